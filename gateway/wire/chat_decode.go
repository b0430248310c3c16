package wire

import "cmp"

func (c chat) decode(d *decoder, r *Request) {
	for member := range r.body.children() {
		c.decodeSetting(d, member)
	}
	for at, m := range r.messages {
		d.message = at
		c.decodeMessage(d, m.value)
	}
}

func (chat) decodeSetting(d *decoder, member value) {
	switch string(member.key()) {
	case "messages", MaxTokens, MaxCompletionTokens, "prediction": // A prediction only makes the same answer sooner.
	case "tools":
		for tool := range member.children() {
			d.openAITool(tool, "", "")
		}
	case "n":
		if member.number() > 1 {
			d.refuse("n", "asks for several answers, and other protocols give one")
		}
	case "modalities":
		for modality := range member.children() {
			if !modality.is("text") {
				d.refuse("modalities", "asks for more than text")
			}
		}
	case "stop":
		d.Stop = textsOf(member)
	case "response_format":
		d.openAIFormat(member)
	case "reasoning_effort":
		d.setEffort(member.text())
	case "verbosity":
		d.setVerbosity(member)
	case "seed":
		d.Sampling.Seed = d.number(member, noDefault)
	case "top_k":
		d.Sampling.TopK = d.number(member, noDefault)
	case "frequency_penalty":
		d.Sampling.FrequencyPenalty = d.number(member, 0)
	case "presence_penalty":
		d.Sampling.PresencePenalty = d.number(member, 0)
	default:
		d.openAISetting(member)
	}
}

func (c chat) decodeMessage(d *decoder, m value) {
	content := m.get("content")
	if refusal := m.get("refusal"); refusal.isString() && (!content.exists() || isEmptyContent(content)) {
		content = refusal
	}
	parts := d.content(content, c.decodePart)
	if marker := cacheTimeOf(m); marker != "" && len(parts) > 0 {
		parts[len(parts)-1].Cache = marker
	}
	if m.get("role").is("tool") {
		d.add(User, resultOf(m.get("tool_call_id").text(), parts))
		return
	}
	role := d.roleOf(m)
	if name := m.get("name").text(); name != "" && role == User { // No other protocol tells users apart.
		parts = append(Parts{{Text: name + ":"}}, parts...)
	}
	for _, key := range [...]string{"function_call", "audio"} {
		if m.get(key).exists() {
			d.refuseContent(key)
		}
	}
	for call := range m.get("tool_calls").children() {
		parts = append(parts, Part{Call: new(chatCallOf(call))})
	}
	d.add(role, parts...)
}

func chatCallOf(call value) ToolCall {
	function := cmp.Or(call.get("function"), call.get("custom"))
	arguments := argumentText(cmp.Or(function.get("arguments"), function.get("input")))
	return ToolCall{ID: call.get("id").text(), Name: function.get("name").text(), Arguments: string(arguments), FreeText: call.get("custom").exists()}
}

func (chat) decodePart(d *decoder, parts Parts, part value) Parts {
	switch kind := part.get("type"); string(kind.bytes()) {
	case "text", "refusal":
		return append(parts, d.textPart(part.get(kind.text())))
	case "image_url":
		source := part.get("image_url")
		return d.openAIMedia(parts, cmp.Or(source.get("url"), source), anyImageType, source)
	case "file":
		return d.openAIMedia(parts, part.get("file").get("file_data"), pdfType, part.get("file"))
	case "input_audio":
		audio := part.get("input_audio")
		return append(parts, Part{Media: &Media{Type: "audio/" + audio.get("format").text(), Data: audio.get("data").text()}})
	case "thinking": // It is only for the model that wrote it.
	default:
		d.refuseType(kind)
	}
	return parts
}
