package wire

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fromOpenAPI turns Gemini's subset of OpenAPI into JSON Schema. What can't be read stays as it is.
func fromOpenAPI(text []byte) string {
	root := editSchema(text).root
	if !root.isObject() {
		return string(text)
	}
	var w openAPIWriter
	w.schema(element, root)
	return string(w.bytes)
}

// openAPIWriter writes an OpenAPI schema as the JSON Schema that allows the same answers.
type openAPIWriter struct{ builder }

const nullSchema = `{"type":"null"}`

func (w *openAPIWriter) schema(key string, schema value) {
	if !schema.isObject() {
		w.copy(key, schema)
		return
	}
	nullable := schema.get("nullable").isTrue()
	w.object(key, func() {
		for member := range schema.children() {
			w.keyword(schema, member, nullable)
		}
	})
}

func (w *openAPIWriter) copy(key string, v value) { w.raw(key, string(v.raw())) }

func (w *openAPIWriter) keyword(schema, member value, nullable bool) {
	switch name := member.fieldName(); {
	case name == "nullable", name == "propertyOrdering", name == "example", name == "format" && member.is("enum"):
	case name == "type" && member.isString():
		w.schemaType(strings.ToLower(member.text()), nullable)
	case name == "enum" && member.isList():
		w.enum(member, strings.ToLower(schema.get("type").text()), nullable)
	case name == "properties" && member.isObject():
		w.namedSchemas(name, orderedProperties(member, textsOf(schema.field("propertyOrdering"))))
	case (name == "defs" || name == "$defs") && member.isObject():
		w.namedSchemas("$defs", slices.Collect(member.children()))
	case name == "anyOf" && member.isList():
		w.choices(nullable, func() {
			for choice := range member.children() {
				w.schema(element, choice)
			}
		})
	case name == "ref":
		w.reference(strings.Replace(member.text(), "#/defs/", "#/$defs/", 1), nullable)
	case name == "items", name == "additionalProperties":
		w.schema(name, member)
	case slices.Contains(countKeywords, name):
		w.asNumber(name, member)
	default:
		w.anyKey(name)
		w.copy(element, member)
	}
}

// countKeywords have numbers that Google's SDKs write as strings.
var countKeywords = []string{"minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"}

func (w *openAPIWriter) asNumber(key string, v value) {
	if text := v.text(); gjson.Valid(text) && gjson.Parse(text).Type == gjson.Number {
		w.raw(key, strings.TrimSpace(text))
	} else {
		w.copy(key, v)
	}
}

func (w *openAPIWriter) schemaType(kind string, nullable bool) {
	if nullable && kind != "null" {
		w.textsIfAny("type", []string{kind, "null"})
	} else {
		w.text("type", kind)
	}
}

// enum reads the values as the schema's type: Gemini has only strings here, even for numbers.
func (w *openAPIWriter) enum(values value, kind string, nullable bool) {
	w.list("enum", func() {
		for one := range values.children() {
			if kind == "integer" || kind == "number" {
				w.asNumber(element, one)
			} else {
				w.copy(element, one)
			}
		}
		if nullable {
			w.raw(element, "null")
		}
	})
}

func (w *openAPIWriter) choices(nullable bool, write func()) {
	w.list("anyOf", func() {
		write()
		if nullable {
			w.raw(element, nullSchema)
		}
	})
}

func (w *openAPIWriter) reference(target string, nullable bool) {
	write := func() { w.text("$ref", target) }
	if nullable {
		w.choices(true, func() { w.object(element, write) })
	} else {
		write()
	}
}

func (w *openAPIWriter) namedSchemas(key string, members []value) {
	w.object(key, func() {
		for _, member := range members {
			w.anyKey(string(member.key()))
			w.schema(element, member)
		}
	})
}

// orderedProperties lists properties with the named ones first, in that order. Other vendors' models write them as the schema lists them.
func orderedProperties(properties value, names []string) []value {
	places := make(map[string]int, len(names))
	for place, name := range names {
		places[name] = place + 1
	}
	placeOf := func(property value) int { return cmp.Or(places[string(property.key())], math.MaxInt) }
	return slices.SortedStableFunc(properties.children(), func(a, b value) int { return cmp.Compare(placeOf(a), placeOf(b)) })
}
