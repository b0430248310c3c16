package wire

import (
	"slices"
	"strings"
)

// clientTools start the types of the tools that Anthropic defines and the caller runs.
var clientTools = []string{"bash_", "text_editor_", "computer_", "browser_", "memory_", "wait_"}

func (messages) scanTool(r *Request, tool value) {
	r.OffersTools = true
	r.scanCaching(tool)
	switch kind := tool.get("type").text(); {
	case kind == "", kind == "custom":
	case slices.ContainsFunc(clientTools, func(prefix string) bool { return strings.HasPrefix(kind, prefix) }):
		r.allowance += typedToolTokens
	case isWebSearch(tool):
		r.scanWebSearch(tool, "max_uses")
	default:
		r.hostedTool([]byte(kind), tool)
	}
}

// scanAddition reads a tool that is added in mid-conversation, by its definition or by its name.
func (m messages) scanAddition(r *Request, tool value) {
	definition := tool.get("definition")
	m.scanTool(r, definition)
	if definition.exists() {
		r.knownTools().add(definition)
	} else {
		r.expandTool(tool.get("name"))
	}
}

// expandTool counts a reference to a tool, which the provider replaces with the whole definition. A
// deferred one is in no earlier count, and nothing says that a second reference is free.
func (r *Request) expandTool(name value) {
	tokens, known := r.knownTools()[name.text()]
	if !known && r.OmitsThreadTools() {
		r.inheritedReferences++
		return
	}
	r.allowance += tokens
	r.Opaque = r.Opaque || !known
}

// toolSizes bounds the tokens of each tool's definition, by name.
type toolSizes map[string]int64

// knownTools lists the tools on first use, which most requests never need.
func (r *Request) knownTools() toolSizes {
	if r.toolSizes == nil {
		r.toolSizes = toolSizes{}
		for tool := range r.body.get("tools").children() {
			r.toolSizes.add(tool)
		}
	}
	return r.toolSizes
}

func (sizes toolSizes) add(tool value) {
	name := tool.get("name").text()
	tokens := int64(len(tool.raw()))
	if kind := tool.get("type"); kind.exists() && !kind.is("custom") {
		tokens += typedToolTokens
	}
	sizes[name] = max(sizes[name], tokens)
}
