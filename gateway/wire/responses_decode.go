package wire

import "cmp"

func (s responses) decode(d *decoder, r *Request) {
	for member := range r.body.children() {
		s.decodeSetting(d, member)
	}
	for at, m := range r.messages {
		d.message = at
		s.decodeItem(d, m.value)
	}
}

func (s responses) decodeSetting(d *decoder, member value) {
	switch key := string(member.key()); key {
	case "input", "max_output_tokens", "client_metadata", "max_tool_calls": // The last limits only hosted tools.
	case "instructions":
		d.add(System, d.textPart(member).asParts()...)
	case "tools":
		s.decodeTools(d, member)
	case "text":
		d.openAIFormat(member.get("format"))
		d.setVerbosity(member.get("verbosity"))
	case "reasoning":
		d.setEffort(member.get("effort").text())
		d.ShowReasoning = member.get("summary").exists() && !member.get("summary").is("none")
		if member.get("mode").is("pro") {
			d.refuseField("reasoning.", member.get("mode"))
		}
	case "include":
		for wanted := range member.children() {
			if wanted.is("message.output_text.logprobs") {
				d.refuseField("", member)
			}
		}
	case "truncation":
		if member.is("auto") {
			d.refuseField("", member)
		}
	case "previous_response_id", "conversation":
		if member.kind() != 'n' {
			d.refuse(key, "names history that only its own provider has: send the whole conversation in input")
		}
	default:
		d.openAISetting(member)
	}
}

func (responses) decodeTools(d *decoder, tools value) {
	for tool := range tools.children() {
		switch kind := tool.get("type"); {
		case isWebSearch(tool):
			d.refuse("tools", "has "+quotedName(kind.text())+`, which only its own vendor runs (in Codex, set web_search = "disabled")`)
		case kind.is("namespace"):
			preface := tool.get("description").text()
			for inner := range tool.get("tools").children() {
				d.openAITool(inner, tool.get("name").text(), preface)
				preface = "" // Once is enough, as the namespace's tools stay together.
			}
		default:
			d.openAITool(tool, "", "")
		}
	}
}

func (s responses) decodeItem(d *decoder, item value) {
	switch kind := item.get("type"); {
	case item.isString():
		d.add(User, d.textPart(item).asParts()...)
	case kind.is("item_reference"), (kind.is("") || kind.is("message")) && !item.get("content").exists():
		d.refuseContent("a reference to a stored item (set store to false)")
	case kind.is(""), kind.is("message"):
		d.add(d.roleOf(item), d.content(item.get("content"), s.decodePart)...)
	case kind.is("agent_message"):
		d.add(User, d.content(item.get("content"), s.decodePart)...)
	case kind.is("function_call"), kind.is("custom_tool_call"):
		call := callOf(item)
		call.Namespace = item.get("namespace").text()
		call.FreeText = kind.is("custom_tool_call")
		d.add(Assistant, Part{Call: &call})
	case kind.is("function_call_output"), kind.is("custom_tool_call_output"):
		d.add(User, resultOf(item.get("call_id").text(), d.content(item.get("output"), s.decodePart)))
	case kind.is("additional_tools"):
		s.decodeTools(d, item.get("tools"))
	case kind.is("reasoning"): // It is only for the model that wrote it.
	default:
		d.refuseType(kind)
	}
}

func (responses) decodePart(d *decoder, parts Parts, part value) Parts {
	switch kind := part.get("type"); string(kind.bytes()) {
	case "input_text", "output_text", "text", "refusal":
		return append(parts, d.textPart(cmp.Or(part.get("text"), part.get("refusal"))))
	case "input_image":
		return d.openAIMedia(parts, part.get("image_url"), anyImageType, part)
	case "input_file":
		return d.openAIMedia(parts, cmp.Or(part.get("file_data"), part.get("file_url")), pdfType, part)
	default:
		d.refuseType(kind)
	}
	return parts
}
