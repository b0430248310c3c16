package store

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/farecap/farecap/models"
)

// fill gives every exported field a value. Pointers to numbers point at 0, which must not come back as nil.
func fill(value reflect.Value, next *int64) {
	*next++
	switch {
	case value.Type() == reflect.TypeFor[models.Detail]():
	case value.CanInt():
		value.SetInt(*next % 100)
	case value.CanUint():
		value.SetUint(uint64(*next % 100))
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.Kind() == reflect.String:
		value.SetString("café")
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		if !value.Elem().CanInt() {
			fill(value.Elem(), next)
		}
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), next)
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() && field.Tag.Get("gorm") != "-" && field.Tag.Get("json") != "-" {
				fill(inner, next)
			}
		}
	}
}

func TestTheLogKeepsEveryFieldOfARecord(t *testing.T) {
	var want models.Record
	fill(reflect.ValueOf(&want).Elem(), new(int64))
	want.Account.Version = want.Version
	want.Entries[0].Detail.Note = "kept as text"

	logged, _, err := new(encoder).records([]*models.Record{&want})
	if err != nil {
		t.Fatal(err)
	}
	got, err := logged[0].decode()
	if err != nil {
		t.Fatal(err)
	}
	asColumn := cmp.Transformer("column", func(detail models.Detail) any {
		column, _ := detail.Value()
		return column
	})
	if diff := cmp.Diff(&want, got, asColumn, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the record (-want +got):\n%s", diff)
	}
}
