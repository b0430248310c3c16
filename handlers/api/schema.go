package api

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/strictjson"
)

const schemaPrefix = "#/components/schemas/"

// schemas is a huma.Registry that knows our decimals and models.Field, so that the packages below
// need not know huma.
type schemas struct {
	byRef map[string]*huma.Schema
	refs  map[reflect.Type]string
	// Registry has the methods that the API has no use for.
	huma.Registry
}

// publishedNames has the schemas whose name differs from their Go type's. Generated clients depend on these names.
var publishedNames = map[string]string{"Issue": "Matter", "Resolution": "Decision", "StepEstimate": "Line", "TopUpRequest": "TopUp"}

func newSchemas() *schemas {
	return &schemas{map[string]*huma.Schema{}, map[reflect.Type]string{}, huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)}
}

func (s *schemas) content(mediaType string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: s.Schema(t, true, "")}}
}

func (s *schemas) Schema(t reflect.Type, allowRef bool, hint string) *huma.Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return orNull(s.Schema(t.Elem(), allowRef, hint))
	case isField(t):
		value, _ := t.FieldByName("Value")
		return s.Schema(value.Type, allowRef, hint)
	case slices.Contains(strictjson.DecimalTypes, t):
		return &huma.Schema{
			AnyOf:       []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber, Minimum: new(0.0)}},
			Description: "A decimal string. A request may send a number", Examples: []any{"0.05"},
		}
	case t == reflect.TypeFor[jsontext.Value]():
		return &huma.Schema{}
	case t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]():
		return huma.SchemaFromType(s, t)
	case t.Name() == "" || !allowRef:
		return s.object(t)
	}
	return &huma.Schema{Ref: s.refOf(t)}
}

func isField(t reflect.Type) bool {
	return t.PkgPath() == reflect.TypeFor[models.Actor]().PkgPath() && strings.HasPrefix(t.Name(), "Field[")
}

func orNull(schema *huma.Schema) *huma.Schema {
	null := &huma.Schema{Type: "null"}
	switch {
	case schema.Ref != "":
		return &huma.Schema{AnyOf: []*huma.Schema{schema, null}}
	case schema.AnyOf != nil:
		schema.AnyOf = append(schema.AnyOf, null)
	case schema.Type != "":
		schema.Nullable = true
	}
	return schema
}

func (s *schemas) refOf(t reflect.Type) string {
	if ref, known := s.refs[t]; known {
		return ref
	}
	name := huma.DefaultSchemaNamer(t, "")
	name = cmp.Or(publishedNames[name], name)
	if s.byRef[schemaPrefix+name] != nil {
		name = path.Base(t.PkgPath()) + "." + name
	}
	ref := schemaPrefix + name
	s.refs[t] = ref
	s.byRef[ref] = &huma.Schema{} // A type may contain itself.
	s.byRef[ref] = s.object(t)
	return ref
}

// object makes optional every field that may be null, or that an embedded pointer brings.
func (s *schemas) object(t reflect.Type) *huma.Schema {
	schema := huma.SchemaFromType(s, t)
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		optional := isField(field.Type) || field.Type.Kind() == reflect.Pointer || t.Field(field.Index[0]).Type.Kind() == reflect.Pointer
		if optional && field.Tag.Get("required") == "" {
			schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
		}
		if property := schema.Properties[name]; property != nil && property.Nullable && property.Enum != nil {
			property.Enum = append(property.Enum, nil)
		}
	}
	return schema
}

func (s *schemas) SchemaFromRef(ref string) *huma.Schema { return s.byRef[ref] }

func (s *schemas) Map() map[string]*huma.Schema {
	byName := map[string]*huma.Schema{}
	for ref, schema := range s.byRef {
		byName[strings.TrimPrefix(ref, schemaPrefix)] = schema
	}
	return byName
}

// MarshalJSON uses the standard package, which huma's schemas are written for.
func (s *schemas) MarshalJSON() ([]byte, error) { return json.Marshal(s.Map()) }
