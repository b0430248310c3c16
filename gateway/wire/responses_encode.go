package wire

import (
	"cmp"
	"slices"
)

const minResponsesOutput = 16

func (s responses) encode(e *encoder) {
	if e.Source != "" && e.MaxOutput > 0 { // Other protocols' clients ask for one token to test a key.
		e.MaxOutput = max(e.MaxOutput, minResponsesOutput)
	}
	e.openAISettings("max_output_tokens")
	e.arrange(turnRules{systemRole: true, reasoning: []ReasoningKind{responsesItem, responsesPhase}, validID: isPlainID})
	s.encodeSettings(e)
	s.encodeTools(e)
	// JSON mode looks for its request in the input, and not in the instructions.
	jsonMode := e.Format != nil && e.Format.Schema == ""
	if !jsonMode {
		e.textIfAny("instructions", e.System.Text())
	}
	e.list("input", func() {
		if jsonMode && len(e.System) > 0 {
			s.encodeMessage(e, System, e.System, "")
		}
		for _, message := range e.Messages {
			s.encodeItems(e, message)
		}
	})
}

func (responses) encodeSettings(e *encoder) {
	e.refuseRareSampling()
	e.refuseIfSet(topKFeature, e.Sampling.TopK)
	if len(e.Stop) > 0 {
		e.refuse(stopFeature, notTaken)
	}
	e.flag("store", false) // Unless told otherwise, OpenAI keeps the conversation.
	if e.dialect.EncryptsReasoning && len(e.Tools) > 0 {
		e.raw("include", `["reasoning.encrypted_content"]`)
	}
	if e.Effort != "" || e.ShowReasoning {
		e.object("reasoning", func() {
			e.textIfAny("effort", string(e.Effort))
			if e.ShowReasoning {
				e.text("summary", "auto")
			}
		})
	}
	if e.Format == nil && e.Verbosity == "" {
		return
	}
	e.object("text", func() {
		e.textIfAny("verbosity", e.Verbosity)
		switch {
		case e.Format == nil:
		case e.Format.Schema == "":
			e.raw("format", `{"type":"json_object"}`)
		default:
			e.typed("format", "json_schema", e.openAIFormat)
		}
	})
}

func (responses) encodeTools(e *encoder) {
	if len(e.Tools) == 0 {
		return
	}
	e.list("tools", func() {
		for _, tool := range e.Tools {
			schema, strict := e.openAIToolSchema(tool)
			e.typed(element, "function", func() {
				e.flag("strict", strict) // Unless told otherwise, OpenAI makes every argument required.
				e.describe(tool, "parameters", schema)
			})
		}
	})
	e.openAIToolChoice(func(tool string) { e.text("name", tool) })
}

// encodeItems writes an item for each call, result and piece of reasoning, and a message for each run of other parts.
func (s responses) encodeItems(e *encoder, message Message) {
	isItem := func(part Part) bool { return part.Media == nil && !part.isText() }
	phase := ""
	if slices.ContainsFunc(message.Parts, isPhase) {
		phase = commentary
		message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), isPhase)
	}
	for parts := message.Parts; len(parts) > 0; {
		run := slices.IndexFunc(parts, isItem)
		switch {
		case run == 0:
			s.encodeItem(e, parts[0])
			run = 1
		case run < 0:
			run = len(parts)
			fallthrough
		default:
			s.encodeMessage(e, message.Role, parts[:run], phase)
		}
		parts = parts[run:]
	}
}

func isPhase(part Part) bool { return part.Reasoning != nil && part.Reasoning.Kind == responsesPhase }

func (s responses) encodeItem(e *encoder, part Part) {
	switch {
	case part.Reasoning != nil:
		e.typed(element, "reasoning", func() {
			e.raw("summary", "[]")
			e.text("encrypted_content", part.Reasoning.Signature)
		})
	case part.Call != nil:
		e.typed(element, "function_call", func() {
			e.text("call_id", part.Call.ID)
			e.text("name", e.names.forProvider(part.Call.Namespace, part.Call.Name))
			e.text("arguments", part.Call.argumentsJSON())
		})
	default:
		e.typed(element, "function_call_output", func() {
			e.text("call_id", part.Result.ID)
			s.encodeContent(e, "output", part.Result.content(part.flaggedResultText()))
		})
	}
}

// content returns some text and then the result's media.
func (r *ToolResult) content(text Part) Parts {
	parts := text.asParts()
	for at := range r.Media {
		parts = append(parts, Part{Media: &r.Media[at]})
	}
	return parts
}

func (s responses) encodeMessage(e *encoder, role Role, parts Parts, phase string) {
	switch role {
	case Assistant:
		e.checkAssistant(parts)
	case System:
		role = "developer"
	}
	e.object(element, func() {
		e.text("role", string(role))
		e.textIfAny("phase", phase)
		s.encodeContent(e, "content", parts)
	})
}

func (s responses) encodeContent(e *encoder, key string, parts Parts) {
	if !slices.ContainsFunc(parts, func(part Part) bool { return part.Media != nil }) {
		e.partText(key, parts.joinedText())
		return
	}
	e.list(key, func() {
		for _, part := range parts {
			s.encodePart(e, part)
		}
	})
}

func (responses) encodePart(e *encoder, part Part) {
	switch media := part.Media; {
	case media == nil:
		e.typed(element, "input_text", func() { e.partText("text", part) })
	case media.isCommonImage():
		e.typed(element, "input_image", func() {
			e.text("image_url", media.url())
			e.text("detail", cmp.Or(media.Detail, "auto"))
		})
	case media.Type == pdfType && media.URL != "":
		e.typed(element, "input_file", func() { e.text("file_url", media.URL) })
	case media.Type == pdfType:
		e.typed(element, "input_file", func() {
			e.text("filename", media.fileName())
			e.text("file_data", media.url())
		})
	default:
		e.refuseMedia(media)
	}
}
