package wire

import (
	"cmp"
	"slices"
	"strings"
)

// messagesDecoder follows the tools, which a Messages conversation can load, add and remove as it goes.
type messagesDecoder struct {
	// offered says whether the model has each tool by now. One that is not listed always had.
	offered map[string]bool
}

func (messages) decode(d *decoder, r *Request) {
	m := messagesDecoder{offered: map[string]bool{}}
	for member := range r.body.children() {
		m.setting(d, member)
	}
	m.thinking(d, r.body.get("thinking"), r.body.get("output_config").get("effort"))
	for at, message := range r.messages {
		d.message = at
		d.add(d.roleOf(message.value), d.content(message.get("content"), m.block)...)
	}
	d.Tools = slices.DeleteFunc(d.Tools, func(tool Tool) bool {
		offered, listed := m.offered[tool.Name]
		return listed && !offered
	})
}

// billingLine starts a system block that Claude Code sends for Anthropic's accounting. It changes from
// request to request, so anywhere else it would only spoil the prompt cache.
const billingLine = "x-anthropic-billing-header:"

func (m messagesDecoder) setting(d *decoder, member value) {
	switch string(member.key()) {
	case "model", "messages", MaxTokens, "stream", "metadata", serviceTierField, "speed", "thinking", "cache_control":
	case "system":
		d.System = slices.DeleteFunc(d.content(member, m.block), func(part Part) bool { return strings.HasPrefix(part.plain(), billingLine) })
	case "tools":
		for tool := range member.children() {
			m.tool(d, tool)
		}
	case "tool_choice":
		kind := member.get("type")
		d.ToolsOff = kind.is("none")
		d.ToolRequired = kind.is("any") || kind.is("tool")
		d.AllowedTools = textsOf(member.get("name"))
		d.SingleCall = member.get("disable_parallel_tool_use").isTrue()
	case "stop_sequences":
		d.Stop = textsOf(member)
	case "temperature":
		d.Sampling.Temperature = d.number(member, 1)
	case "top_p":
		d.Sampling.TopP = d.number(member, 1)
	case "top_k":
		d.Sampling.TopK = d.number(member, noDefault)
	case "output_format":
		m.format(d, member)
	case "output_config":
		m.outputConfig(d, member)
	case "context_management":
		for edit := range member.get("edits").children() {
			if !strings.HasPrefix(edit.get("type").text(), "clear_thinking") { // Claude's thinking is not carried anyway.
				d.refuseField("", member)
			}
		}
	case "safeguards":
		for safeguard := range member.oneOrMany() {
			// Claude Code runs no tool unchecked: if a reply has no verdicts, it checks the tool itself or refuses it.
			if !safeguard.get("type").is("dangerous_tool_use") {
				d.refuseField("", member)
			}
		}
	case "inference_geo":
		if !member.is("global") {
			d.refuseField("", member)
		}
	default:
		d.refuseField("", member)
	}
}

func (m messagesDecoder) outputConfig(d *decoder, config value) {
	for member := range config.children() {
		switch string(member.key()) {
		case "effort":
		case "format":
			m.format(d, member)
		default:
			d.refuseField("output_config.", member)
		}
	}
}

func (messagesDecoder) format(d *decoder, format value) {
	if format.isObject() {
		d.Format = &Format{Schema: string(format.get("schema").raw()), Strict: true}
	}
}

func (messagesDecoder) thinking(d *decoder, thinking, effort value) {
	d.setEffort(effort.text())
	d.ShowReasoning = thinking.get("display").is("summarized")
	switch budget := thinking.get("budget_tokens"); {
	case thinking.get("type").is("disabled"):
		d.setEffort(string(NoEffort))
	case budget.exists() && !effort.exists():
		d.setEffort(string(effortOfBudget(budget.number())))
	case thinking.exists():
		d.Think = true
	}
}

func (m messagesDecoder) tool(d *decoder, tool value) {
	if kind := tool.get("type"); kind.exists() && !kind.is("custom") {
		d.refuseTool(kind.text())
		return
	}
	name := tool.get("name").text()
	description := tool.get("description").text()
	if examples := tool.get("input_examples"); examples.exists() {
		description = paragraphs(description, "Examples of input: "+string(examples.raw()))
	}
	if tool.get("defer_loading").isTrue() {
		m.offered[name] = false
	}
	d.Tools = append(d.Tools, Tool{
		Name: name, Description: description, Schema: string(tool.get("input_schema").raw()), Strict: tool.get("strict").isTrue(), Cache: cacheTimeOf(tool),
	})
}

func (m messagesDecoder) block(d *decoder, parts Parts, block value) Parts {
	switch kind := block.get("type"); string(kind.bytes()) {
	case "text":
		return append(parts, d.textPart(block.get("text")))
	case "image":
		return m.media(d, parts, block.get("source"), anyImageType)
	case "document":
		return m.document(d, parts, block)
	case "tool_use":
		return append(parts, Part{Call: new(toolUseOf(block))})
	case "tool_result":
		part := resultOf(block.get("tool_use_id").text(), d.content(block.get("content"), m.block))
		part.Result.Failed = block.get("is_error").isTrue()
		return append(parts, part)
	case "tool_reference":
		return m.offer(parts, block.get("tool_name").text())
	case "tool_addition":
		definition := block.get("tool").get("definition")
		if definition.exists() {
			m.tool(d, definition)
		}
		return m.offer(parts, cmp.Or(definition, block.get("tool")).get("name").text())
	case "tool_removal":
		m.offered[block.get("tool").get("name").text()] = false
	case "thinking", "redacted_thinking": // It is only for the model that wrote it.
	default:
		d.refuseType(kind)
	}
	return parts
}

func toolUseOf(block value) ToolCall {
	return ToolCall{ID: block.get("id").text(), Name: block.get("name").text(), Arguments: string(block.get("input").raw())}
}

// offer loads a deferred tool. Other protocols have all their tools in one list, so it goes there.
func (m messagesDecoder) offer(parts Parts, name string) Parts {
	m.offered[name] = true
	return append(parts, Part{Text: "The tool " + name + " is now available."})
}

func (messagesDecoder) media(d *decoder, parts Parts, source value, usualType string) Parts {
	switch kind := source.get("type"); {
	case kind.is("base64"):
		return append(parts, Part{Media: &Media{Type: source.get("media_type").text(), Data: source.get("data").text()}})
	case kind.is("url"):
		return append(parts, mediaAt(source.get("url").text(), usualType).asPart())
	}
	d.refuseContent("a file_id")
	return parts
}

func (m messagesDecoder) document(d *decoder, parts Parts, document value) Parts {
	if document.get("citations").get("enabled").isTrue() {
		d.refuseContent("a document with citations")
	}
	parts = append(parts, TextParts(paragraphs(document.get("title").text(), document.get("context").text()))...)
	switch source := document.get("source"); {
	case source.get("type").is("text"):
		return append(parts, d.textPart(source.get("data")))
	case source.get("type").is("content"):
		return append(parts, d.content(source.get("content"), m.block)...)
	default:
		return m.media(d, parts, source, pdfType)
	}
}
