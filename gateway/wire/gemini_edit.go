package wire

import "slices"

func (g gemini) edit(r *Request, e *Edit, p *patch) {
	g.editHistory(r, e, p)
	if e.Minimal {
		return
	}
	limit := digits(e.Output)
	switch config := r.body.field("generationConfig"); {
	case e.Unlimited:
	case config.exists():
		p.setField(config, "maxOutputTokens", limit)
	default:
		p.setField(r.body, "generationConfig", `{"maxOutputTokens":`+limit+`}`)
	}
	if e.ToolsOff {
		p.setField(r.body, "toolConfig", `{"functionCallingConfig":{"mode":"NONE"}}`)
	}
}

func (gemini) editHistory(r *Request, e *Edit, p *patch) {
	for _, line := range e.Lines {
		text := `{"text":` + quote(line.Text) + `}`
		content := r.messages[line.After-1].value
		switch parts := content.field("parts"); {
		case hasFunctionResponse(parts) && r.body.field("contents").isList(): // Vertex refuses text after one in the same content.
			p.wrap(content, "", `,{"role":"user","parts":[`+text+`]}`)
		case parts.isList():
			p.add(parts, text)
		case parts.exists():
			p.wrap(parts, "[", ","+text+"]")
		}
	}
	if !e.DropReasoning {
		return
	}
	for _, m := range r.messages {
		for part := range m.field("parts").oneOrMany() {
			if signature := part.field("thoughtSignature"); signature.exists() {
				p.replace(signature, quote(foreignSignature))
			}
		}
	}
}

func hasFunctionResponse(parts value) bool {
	for part := range parts.oneOrMany() {
		if part.field("functionResponse").exists() {
			return true
		}
	}
	return false
}

var geminiCountedFields = []string{"contents", "systemInstruction", "tools", "toolConfig", "generationConfig", "cachedContent"}

// forCounting writes the request for countTokens. Vertex takes fewer fields, and takes them unwrapped.
func (g gemini) forCounting(r *Request, e *Edit) []byte {
	var p patch
	for member := range r.body.children() {
		name := member.fieldName()
		if !slices.Contains(geminiCountedFields, name) || e.OnVertex && (name == "toolConfig" || name == "cachedContent") {
			p.remove(member)
		}
	}
	g.editHistory(r, e, &p)
	if !e.OnVertex {
		p.add(r.body, `"model":`+quote("models/"+e.Model))
		p.wrap(r.body, `{"`+countWrapper+`":`, "}")
	}
	return p.apply(nil, r.doc.text)
}
