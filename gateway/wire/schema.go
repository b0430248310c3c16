package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// schemaEdit changes a JSON Schema by splicing, which keeps the order of its properties: models write them in that order.
type schemaEdit struct {
	patch
	root value
}

// editSchema takes JSON text. What can't be read has no parts to visit, and stays as it is.
func editSchema(text []byte) *schemaEdit {
	doc := &document{indexAll: true}
	root, _ := doc.parse(text)
	return &schemaEdit{root: root}
}

func (s *schemaEdit) result(text string) string { return string(s.apply(nil, []byte(text))) }

// visitSchemas calls visit on a schema and on every schema within it.
func visitSchemas(schema value, visit func(schema value)) {
	if !schema.isObject() {
		return
	}
	visit(schema)
	for member := range schema.children() {
		switch member.fieldName() {
		case "properties", "$defs", "defs", "definitions", "patternProperties", "anyOf", "oneOf", "allOf", "prefixItems":
			for inner := range member.children() {
				visitSchemas(inner, visit)
			}
		case "items", "additionalProperties", "not":
			visitSchemas(member, visit)
		}
	}
}

func describesObject(schema value) bool {
	return schema.get("properties").exists() || slices.Contains(textsOf(schema.get("type")), "object")
}

// closeObjects forbids the properties that a schema doesn't name, as both vendors' strict modes demand. Whatever then
// matches it also matches the original. It reports false if some object exists to take other properties.
func (s *schemaEdit) closeObjects() (closed bool) {
	closed = true
	visitSchemas(s.root, func(schema value) {
		switch others := schema.get("additionalProperties"); {
		case !describesObject(schema), others.kind() == 'f':
		case others.exists(), !schema.get("properties").exists():
			closed = false
		default:
			s.set(schema, "additionalProperties", "false")
		}
	})
	return closed
}

// firstKeyword returns the first of some keywords that the schema uses anywhere, or nothing.
func (s *schemaEdit) firstKeyword(keywords ...string) (found string) {
	visitSchemas(s.root, func(schema value) {
		for _, keyword := range keywords {
			if found == "" && schema.get(keyword).exists() {
				found = keyword
			}
		}
	})
	return found
}

// isRecursive reports whether following references can lead back to where it began.
func (s *schemaEdit) isRecursive() bool {
	targets := map[string]value{"#": s.root}
	for _, group := range [...]string{"$defs", "definitions"} {
		for definition := range s.root.get(group).children() {
			targets["#/"+group+"/"+string(definition.key())] = definition
		}
	}
	const following, finished = 1, 2
	states := map[string]int{}
	recursive := false
	var follow func(reference string, depth int)
	follow = func(reference string, depth int) {
		recursive = recursive || states[reference] == following || depth > deepestNesting
		if recursive || states[reference] == finished {
			return
		}
		states[reference] = following
		visitSchemas(targets[reference], func(schema value) {
			if next := schema.get("$ref"); next.exists() {
				follow(next.text(), depth+1)
			}
		})
		states[reference] = finished
	}
	follow("#", 0)
	return recursive
}

// forOpenAI returns a schema, and whether it can go in strict mode, where every property must be required.
func forOpenAI(schema string, strict bool) (string, bool) {
	if !strict {
		return withImpliedKeywords(schema), false
	}
	edit := editSchema([]byte(schema))
	strict = edit.closeObjects() && describesObject(edit.root) && edit.firstKeyword("oneOf", "allOf", "not") == ""
	visitSchemas(edit.root, func(schema value) {
		strict = strict && schema.get("properties").childCount() == schema.get("required").childCount() && !lacksItems(schema)
	})
	if !strict {
		return withImpliedKeywords(schema), false
	}
	return edit.result(schema), true
}

func lacksItems(schema value) bool {
	return !schema.get("items").exists() && slices.Contains(textsOf(schema.get("type")), "array")
}

// withImpliedKeywords spells out what OpenAI refuses a schema for leaving out: the root's properties, and every array's items.
func withImpliedKeywords(schema string) string {
	if !strings.Contains(schema, `"array"`) && gjson.Get(schema, "properties").Exists() {
		return schema
	}
	edit := editSchema([]byte(schema))
	if describesObject(edit.root) && !edit.root.get("properties").exists() {
		edit.set(edit.root, "properties", "{}")
	}
	visitSchemas(edit.root, func(schema value) {
		if lacksItems(schema) {
			edit.set(schema, "items", "{}")
		}
	})
	return edit.result(schema)
}

// refuseUnionOfArguments is for Claude and OpenAI, which refuse a tool whose whole schema is a choice among schemas.
func (e *encoder) refuseUnionOfArguments(tool Tool) {
	if !strings.Contains(tool.Schema, `Of"`) {
		return
	}
	for _, keyword := range [...]string{"anyOf", "oneOf", "allOf"} {
		if gjson.Get(tool.Schema, keyword).Exists() {
			e.refuse(toolsFeature, "has "+keyword+" at the top of the schema of "+quotedName(tool.Name)+", which "+notTaken)
		}
	}
}

// forClaude returns a schema for Claude's strict mode, or refuses it as that feature.
func (e *encoder) forClaude(schema string, what feature) string {
	edit := editSchema([]byte(schema))
	keyword := edit.firstKeyword("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems")
	visitSchemas(edit.root, func(schema value) {
		if keyword == "" && schema.get("minItems").number() > 1 {
			keyword = "minItems above 1"
		}
	})
	switch {
	case keyword != "":
		e.refuse(what, "has a schema with "+keyword+", which this model can't enforce")
	case edit.isRecursive():
		e.refuse(what, "has a recursive schema, which this model can't enforce")
	case !edit.closeObjects():
		e.refuse(what, "has a schema for an object with any properties, which this model can't enforce")
	}
	return edit.result(schema)
}
