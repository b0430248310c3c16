package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const (
	jsonType         = "application/json"
	defaultBodyLimit = 1 << 20
	bodyTimeout      = 30 * time.Second
)

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, value any) error {
		return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), value, json.Deterministic(true))
	},
}

// readBody takes JSON under any content type, as curl's -d names another.
func readBody[T any](w http.ResponseWriter, r *http.Request, limit int64, into *T) error {
	if r.ContentLength == 0 {
		return nil
	}
	limit = cmp.Or(limit, defaultBodyLimit)
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return models.Errorf(models.TooLarge, "The request body may be at most %d MiB.", limit>>20)
	}
	if err != nil {
		return models.Errorf(models.InvalidRequest, "The request body was not fully received within %s.", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // What is not text is refused as JSON.
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if err = json.Unmarshal(data, into, reading); err != nil {
		return explain(err)
	}
	return nil
}

var reading = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(readWhole)))

// readWhole takes 1000000.0 and 1e6 too, which is how some languages write a whole number.
func readWhole(decoder *jsontext.Decoder, into *int64) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	text, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	*into, err = strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		*into, err = budget.ParseCount(string(text))
	}
	return err
}

// explain names the field at fault, and never repeats a value that could be a secret.
func explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return models.Errorf(models.InvalidRequest, "The body is not valid JSON: %.100v, at byte %d.", syntax.Err, syntax.ByteOffset)
	}
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok || fault.GoType == nil {
		return models.Errorf(models.InvalidRequest, "The body is not valid JSON.")
	}
	field := models.Storable(cmp.Or(strings.Join(slices.Collect(fault.JSONPointer.Tokens()), "."), "body"), 2*models.MaxNameLength)
	switch {
	case errors.Is(fault.Err, json.ErrUnknownName):
		return models.Invalid(field, "is not a known field")
	case slices.Contains(decimalTypes, fault.GoType):
		return models.Invalid(field, "is not usable: %v", fault.Err)
	}
	return models.Invalid(field, "must be %s", kindInWords(fault.GoType))
}

func kindInWords(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return kindInWords(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number, without quotes"
	}
}
