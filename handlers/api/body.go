package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
		return models.Errorf(models.TooLarge, "This call's body may be %d MiB at most.", limit>>20)
	}
	if err != nil {
		return models.Errorf(models.InvalidRequest, "The body did not arrive whole within %s.", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 {
		return nil
	}
	if err = json.Unmarshal(data, into, json.RejectUnknownMembers(true)); err != nil {
		return explain(err)
	}
	return nil
}

// explain names the field at fault, and never repeats a value that could be a secret.
func explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return models.Errorf(models.InvalidRequest, "The body is not valid JSON: %.100v, at byte %d.", syntax.Err, syntax.ByteOffset)
	}
	// A field that reads itself wraps the error of what is inside it.
	var path []string
	var innermost *json.SemanticError
	for fault, ok := errors.AsType[*json.SemanticError](err); ok; fault, ok = errors.AsType[*json.SemanticError](fault.Err) {
		path, innermost = slices.AppendSeq(path, fault.JSONPointer.Tokens()), fault
	}
	field := models.Storable(cmp.Or(strings.Join(path, "."), "body"), 2*models.LongestName)
	switch {
	case innermost == nil || innermost.GoType == nil:
		return models.Errorf(models.InvalidRequest, "The body is not valid JSON.")
	case errors.Is(innermost.Err, json.ErrUnknownName):
		return models.Invalid(field, "is not a known field")
	case slices.Contains(decimalTypes, innermost.GoType):
		return models.Invalid(field, "is not usable: %v", innermost.Err)
	}
	return models.Invalid(field, "must be %s", kindInWords(innermost.GoType))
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
