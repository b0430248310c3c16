package wire

import (
	"cmp"
	"slices"
	"strings"
)

func (c chat) encode(e *encoder) {
	e.openAISettings(cmp.Or(e.dialect.LimitField, MaxCompletionTokens))
	e.arrange(turnRules{systemRole: true, reasoning: []ReasoningKind{chatText, chatDetails, chatExtraContent}, validID: e.isChatID})
	if e.dialect.CacheMarkers {
		e.placeCacheMarkers()
	}
	c.encodeSettings(e)
	c.encodeTools(e)
	e.list("messages", func() {
		if len(e.System) > 0 {
			c.encodeMessage(e, "system", e.System)
		}
		for _, message := range c.withoutSystemRole(e) {
			switch message.Role {
			case Assistant:
				c.encodeAssistant(e, message.Parts)
			case System:
				c.encodeMessage(e, "developer", message.Parts)
			case User:
				c.encodeUser(e, message.Parts)
			}
		}
	})
}

// isChatID leaves a server's own ids alone, as some models read meaning into them.
func (e *encoder) isChatID(id string) bool {
	if e.dialect.ShortCallIDs {
		return len(id) == shortCallIDLength && isPlainID(id) && !strings.ContainsAny(id, "_-")
	}
	return id != "" && len(id) <= maxCallIDLength
}

func (chat) encodeSettings(e *encoder) {
	e.textsIfAny("stop", e.Stop)
	e.rawIfAny("top_k", e.Sampling.TopK)
	e.rawIfAny("seed", e.Sampling.Seed)
	e.rawIfAny("frequency_penalty", e.Sampling.FrequencyPenalty)
	e.rawIfAny("presence_penalty", e.Sampling.PresencePenalty)
	e.textIfAny(EffortField, string(e.Effort))
	e.textIfAny("verbosity", e.Verbosity)
	switch {
	case e.Format == nil:
	case e.Format.Schema == "":
		e.raw("response_format", `{"type":"json_object"}`)
	default:
		e.typed("response_format", "json_schema", func() { e.object("json_schema", e.openAIFormat) })
	}
}

func (chat) encodeTools(e *encoder) {
	if len(e.Tools) == 0 {
		return
	}
	e.list("tools", func() {
		for _, tool := range e.Tools {
			schema, strict := e.openAIToolSchema(tool)
			e.typed(element, "function", func() {
				e.object("function", func() {
					e.describe(tool, "parameters", schema)
					if strict {
						e.flag("strict", true)
					}
				})
			})
		}
	})
	e.openAIToolChoice(func(tool string) { e.object("function", func() { e.text("name", tool) }) })
}

// withoutSystemRole is for servers whose templates take instructions only at the start. Later ones join the
// message before them, as budget lines do.
func (chat) withoutSystemRole(e *encoder) []Message {
	if e.dialect.DeveloperRole {
		return e.Messages
	}
	var joined []Message
	for _, message := range e.Messages {
		last := len(joined) - 1
		if message.Role == Assistant || last < 0 || joined[last].Role == Assistant {
			if message.Role == System {
				message.Role = User
			}
			joined = append(joined, message)
			continue
		}
		parts := joined[last].Parts
		if end := &parts[len(parts)-1]; end.Result != nil && message.Role == System {
			end.Result.Text = paragraphs(end.resultText().plain(), message.Text())
			end.Quoted = nil
		} else {
			joined[last].Parts = append(joined[last].Parts, message.Parts...)
		}
	}
	return joined
}

// encodeUser writes a message for each result. A tool's message holds only text, so its media follow in the user's.
func (c chat) encodeUser(e *encoder, parts Parts) {
	var rest Parts
	for _, part := range parts {
		if part.Result == nil {
			rest = append(rest, part)
			continue
		}
		e.object(element, func() {
			e.text("role", "tool")
			e.text("tool_call_id", part.Result.ID)
			text := part.flaggedResultText()
			text.Cache = part.Cache
			c.encodeContent(e, Parts{text})
		})
		rest = append(rest, part.Result.mediaParts()...)
	}
	if len(rest) == 0 {
		return
	}
	if e.dialect.AlternatingRoles && parts[0].Result != nil {
		c.encodeMessage(e, "assistant", TextParts(placeholder))
	}
	c.encodeMessage(e, "user", rest)
}

// mediaParts returns a result's media for a protocol that has to send them after it.
func (r *ToolResult) mediaParts() (parts Parts) {
	if len(r.Media) > 0 {
		parts = TextParts("The result of the tool call " + r.ID + " includes:")
	}
	for at := range r.Media {
		parts = append(parts, Part{Media: &r.Media[at]})
	}
	return parts
}

func (c chat) encodeMessage(e *encoder, role string, parts Parts) {
	e.object(element, func() {
		e.text("role", role)
		c.encodeContent(e, parts)
	})
}

// encodeContent prefers a string, which is all that some servers take.
func (c chat) encodeContent(e *encoder, parts Parts) {
	if !e.dialect.CacheMarkers && !slices.ContainsFunc(parts, func(part Part) bool { return part.Media != nil }) {
		e.partText("content", parts.joinedText())
		return
	}
	e.list("content", func() {
		for _, part := range parts {
			switch {
			case part.Media != nil:
				e.object(element, func() { c.encodeMedia(e, part.Media) })
			case part.isText():
				e.typed(element, "text", func() {
					e.partText("text", part)
					if e.dialect.CacheMarkers {
						e.cacheControl(part.Cache)
					}
				})
			}
		}
	})
}

func (chat) encodeMedia(e *encoder, media *Media) {
	member := func(kind string, members func()) {
		e.text("type", kind)
		e.object(kind, members)
	}
	switch format := audioFormats[media.Type]; {
	case media.isCommonImage():
		member("image_url", func() {
			e.text("url", media.url())
			e.textIfAny("detail", media.Detail)
		})
	case media.Type == pdfType && media.URL == "":
		member("file", func() {
			e.text("filename", media.fileName())
			e.text("file_data", media.url())
		})
	case format != "" && media.URL == "":
		member("input_audio", func() {
			e.text("data", media.Data)
			e.text("format", format)
		})
	default:
		e.refuseMedia(media)
	}
}

func (c chat) encodeAssistant(e *encoder, parts Parts) {
	e.checkAssistant(parts)
	e.object(element, func() {
		e.text("role", "assistant")
		if text := parts.joinedText(); !text.isEmpty() {
			e.partText("content", text)
		} else {
			e.raw("content", "null")
		}
		if parts.FirstCall() == nil {
			return
		}
		if own := parts.reasoningOf(chatText); own.Kind != "" {
			e.text(string(chatText), own.Text)
		} else if e.dialect.NeedsReasoningText {
			e.text(string(chatText), " ")
		}
		if details := parts.reasoningOf(chatDetails).Signature; details != "" {
			e.raw(string(chatDetails), "["+details+"]")
		}
		e.list("tool_calls", func() { c.encodeCalls(e, parts) })
	})
}

// checkAssistant refuses media in the model's own turn, which only Gemini takes.
func (e *encoder) checkAssistant(parts Parts) {
	for _, part := range parts {
		if part.Media != nil {
			e.refuse(messagesFeature, "has an image or a file in the model's own turn, which this model doesn't accept")
		}
	}
}

func (parts Parts) reasoningOf(kind ReasoningKind) Reasoning {
	for _, part := range parts {
		if part.Reasoning != nil && part.Reasoning.Kind == kind {
			return *part.Reasoning
		}
	}
	return Reasoning{}
}

func (chat) encodeCalls(e *encoder, parts Parts) {
	var extraContent string
	if e.dialect.NeedsCallSignature {
		extraContent = `{"google":{"thought_signature":"` + foreignSignature + `"}}`
	}
	for _, part := range parts {
		switch call := part.Call; {
		case part.Reasoning != nil && part.Reasoning.Kind == chatExtraContent:
			extraContent = part.Reasoning.Signature
		case call != nil:
			e.object(element, func() {
				e.chatCall(call.ID, e.names.forProvider(call.Namespace, call.Name), call.argumentsJSON())
				e.rawIfAny(string(chatExtraContent), extraContent)
			})
			extraContent = ""
		}
	}
}

// chatCall writes the members of an entry of tool_calls.
func (b *builder) chatCall(id, name, arguments string) {
	b.text("id", id)
	b.text("type", "function")
	b.object("function", func() {
		b.text("name", name)
		b.text("arguments", arguments)
	})
}
