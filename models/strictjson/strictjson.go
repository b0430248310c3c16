// Package strictjson reads the JSON that users write. It refuses unknown fields, and its errors name the field at fault.
package strictjson

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// DecimalTypes are the amounts that are read exactly, from a string or a number.
var DecimalTypes = []reflect.Type{
	reflect.TypeFor[budget.Money](), reflect.TypeFor[budget.Rate](), reflect.TypeFor[budget.Units](), reflect.TypeFor[budget.Percent](),
}

var wholeNumbers = json.UnmarshalFromFunc(readWhole)

// Unmarshal reads data into a value, and fails with a models.Error. Any extra unmarshalers are tried first.
func Unmarshal[T any](data []byte, into *T, extra ...*json.Unmarshalers) error {
	unmarshalers := wholeNumbers
	if len(extra) > 0 {
		unmarshalers = json.JoinUnmarshalers(json.JoinUnmarshalers(extra...), wholeNumbers)
	}
	if err := json.Unmarshal(data, into, json.RejectUnknownMembers(true), json.WithUnmarshalers(unmarshalers)); err != nil {
		return explain(err)
	}
	return nil
}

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
	case slices.Contains(DecimalTypes, fault.GoType):
		return models.Invalid(field, "is not usable: %v", fault.Err)
	case fault.JSONKind == '"' && fault.Err == nil && fault.GoType.Kind() == reflect.Int64:
		return models.Invalid(field, "must be a whole number, without quotes")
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
		return "a whole number"
	}
}
