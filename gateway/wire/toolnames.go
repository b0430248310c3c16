package wire

import (
	"strings"

	"github.com/tidwall/gjson"
)

const maxToolNameLength = 64

// freeTextKey is the one argument of the function that stands for a tool which takes free text.
const freeTextKey = "input"

// toolNames maps the names that a provider knows tools by to the client's tools. A tool keeps its own name
// unless some protocol refuses that, or an earlier tool in another namespace has it.
type toolNames map[string]Tool

func newToolNames(tools []Tool) toolNames {
	if len(tools) == 0 {
		return nil
	}
	names := make(toolNames, len(tools))
	for _, tool := range tools {
		names[names.forProvider(tool.Namespace, tool.Name)] = tool
	}
	return names
}

func (names toolNames) forProvider(namespace, name string) string {
	if owner, taken := names[name]; isPlainName(name, maxToolNameLength) && (!taken || owner.Namespace == namespace || namespace == "" && owner.Namespace == "functions") {
		return name
	}
	plain := strings.Map(func(char rune) rune {
		if isOddInName(char) {
			return '_'
		}
		return char
	}, strings.TrimPrefix(namespace+"_"+name, "_"))
	return plain[:min(len(plain), maxToolNameLength-shortCallIDLength-1)] + "_" + derivedID(namespace+" "+name, true)
}

// schema returns the schema of a tool's arguments, which every provider wants to be an object's.
func (t Tool) schema() string {
	if t.FreeText {
		return `{"type":"object","properties":{"` + freeTextKey + `":{"type":"string"}},"required":["` + freeTextKey + `"],"additionalProperties":false}`
	}
	schema, isObject := compactObject(t.Schema)
	switch {
	case !isObject || schema == "{}":
		return `{"type":"object","properties":{}}`
	case !gjson.Get(schema, "type").Exists():
		return `{"type":"object",` + schema[1:]
	}
	return schema
}

// argumentsJSON returns a call's arguments for the protocols that carry them as text.
func (c *ToolCall) argumentsJSON() string {
	switch {
	case c.FreeText:
		return `{"` + freeTextKey + `":` + quote(c.Arguments) + `}`
	case c.Arguments == "", c.Arguments == "null":
		return "{}"
	}
	return c.Arguments
}

// argumentsObject returns them for the protocols that need an object. What the model wrote is kept even if it is none.
func (c *ToolCall) argumentsObject() string {
	if arguments, isObject := compactObject(c.argumentsJSON()); isObject {
		return arguments
	}
	return `{"invalid_json":` + quote(c.Arguments) + `}`
}
