package agent

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// schema is the members of a JSON Schema, unparsed.
type schema map[string]json.RawMessage

func (s schema) member(name string, into any) {
	_ = json.Unmarshal(s[name], into) // A member that is missing or of another type counts as empty.
}

func (s schema) set(name string, value any) {
	s[name], _ = json.Marshal(value) // It was read from JSON.
}

// providerSchema returns an MCP tool's input schema as every provider takes it: an object with properties, and with no
// anyOf, oneOf or allOf at the top, for which Anthropic and OpenAI refuse the whole request. The branches' properties
// are merged. That accepts more than the original, and the tool's server still checks what it is sent.
func providerSchema(given []byte) string {
	var root schema
	if json.Unmarshal(given, &root) != nil || root == nil {
		root = schema{}
	}
	maps.DeleteFunc(root, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	flat := flattener{definitions: map[string]schema{}}
	for _, section := range []string{"$defs", "definitions"} {
		var named map[string]schema
		root.member(section, &named)
		for name, definition := range named {
			flat.definitions["#/"+section+"/"+name] = definition
		}
	}
	required := flat.merge(root)
	for _, name := range []string{"anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref", "required"} {
		delete(root, name)
	}
	root.set("type", "object")
	root.set("properties", flat.mergedProperties())
	if len(required) > 0 {
		root.set("required", required)
	}
	text, _ := json.Marshal(root) // It was read from JSON.
	return string(text)
}

// flattener gathers the properties of a schema and of its branches.
type flattener struct {
	definitions map[string]schema
	// variants has each property's distinct schemas.
	variants map[string][]json.RawMessage
	merged   int
}

// merge takes in a schema's properties, and returns the names that it requires whichever branch is taken.
func (f *flattener) merge(s schema) (required []string) {
	const maxBranches = 200 // References may form a cycle.
	f.merged++
	if f.merged > maxBranches {
		return nil
	}
	f.addProperties(s)
	s.member("required", &required)
	var reference string
	var all []schema
	s.member("$ref", &reference)
	s.member("allOf", &all)
	if target, found := f.definitions[reference]; found {
		all = append(all, target)
	}
	for _, branch := range all {
		required = append(required, f.merge(branch)...)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		var branches []schema
		s.member(keyword, &branches)
		required = append(required, f.mergeAlternatives(branches)...)
	}
	slices.Sort(required)
	return slices.Compact(required)
}

func (f *flattener) mergeAlternatives(branches []schema) (requiredByAll []string) {
	for at, branch := range branches {
		required := f.merge(branch)
		if at == 0 {
			requiredByAll = required
			continue
		}
		requiredByAll = slices.DeleteFunc(requiredByAll, func(name string) bool {
			_, found := slices.BinarySearch(required, name)
			return !found
		})
	}
	return requiredByAll
}

func (f *flattener) addProperties(s schema) {
	var properties schema
	s.member("properties", &properties)
	if f.variants == nil {
		f.variants = map[string][]json.RawMessage{}
	}
	for name, property := range properties {
		if !slices.ContainsFunc(f.variants[name], func(known json.RawMessage) bool { return bytes.Equal(known, property) }) {
			f.variants[name] = append(f.variants[name], property)
		}
	}
}

// mergedProperties lets a property that differs between branches take any of its forms, which is allowed below the top.
func (f *flattener) mergedProperties() schema {
	properties := schema{}
	for name, variants := range f.variants {
		properties[name] = variants[0]
		if len(variants) > 1 {
			properties.set(name, map[string][]json.RawMessage{"anyOf": variants})
		}
	}
	return properties
}
