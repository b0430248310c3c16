package agent

import (
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestSchemasAreFlattenedForProviders(t *testing.T) {
	for name, c := range map[string]struct{ given, want string }{
		"none":  {`null`, `{"properties":{},"type":"object"}`},
		"plain": {`{"properties":{"a":{"anyOf":[{}]}},"required":["a"],"title":null}`, `{"properties":{"a":{"anyOf":[{}]}},"required":["a"],"type":"object"}`},
		"alternatives": {
			`{"anyOf":[{"properties":{"kind":{"const":"id"},"id":{}},"required":["kind","id"]},{"properties":{"kind":{"const":"name"}},"required":["kind"]}]}`,
			`{"properties":{"id":{},"kind":{"anyOf":[{"const":"id"},{"const":"name"}]}},"required":["kind"],"type":"object"}`,
		},
		"one of two fields": {
			`{"properties":{"a":{},"b":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{"properties":{"a":{},"b":{}},"type":"object"}`,
		},
		"references in a cycle": {
			`{"allOf":[{"$ref":"#/$defs/x"}],"$defs":{"x":{"$ref":"#/$defs/x","properties":{"a":{}},"required":["a"]}}}`,
			`{"$defs":{"x":{"$ref":"#/$defs/x","properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
		},
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "schema", providerSchema([]byte(c.given)), c.want) })
	}
}
