package models

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Field is one field of a change: left as it is (the zero Field), reset, or set to a value.
// In JSON those are absent, null and the value.
type Field[T any] struct {
	Named bool
	// Value is nil for a reset.
	Value *T
}

// Set makes a Field that sets a value.
func Set[T any](value T) Field[T] { return Field[T]{Named: true, Value: &value} }

// Reset makes a Field that goes back to its default.
func Reset[T any]() Field[T] { return Field[T]{Named: true} }

// Apply makes the change to a stored value whose default is initial.
func (f Field[T]) Apply(stored *T, initial T) {
	switch {
	case f.Value != nil:
		*stored = *f.Value
	case f.Named:
		*stored = initial
	}
}

// ApplyOptional makes the change to a stored value whose default is none.
func (f Field[T]) ApplyOptional(stored **T) {
	if f.Named {
		*stored = f.Value
	}
}

// UnmarshalJSONFrom reads null or a value, under the options of what it is part of.
func (f *Field[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*f = Reset[T]()
	return json.UnmarshalDecode(decoder, &f.Value)
}
