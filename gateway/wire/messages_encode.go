package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (m messages) encode(e *encoder) {
	e.text("model", e.dialect.Model)
	if e.Stream {
		e.flag("stream", true)
	}
	if e.MaxOutput > 0 {
		e.number(MaxTokens, e.MaxOutput)
	}
	if e.Format != nil { // Its format has no description of its own.
		e.System = append(slices.Clip(e.System), TextParts(e.Format.Description)...)
	}
	e.arrange(turnRules{reasoning: []ReasoningKind{claudeThinking, claudeRedacted}, validID: isPlainID})
	e.placeCacheMarkers()
	m.encodeSampling(e)
	m.encodeThinking(e)
	m.encodeOutputConfig(e)
	m.encodeTools(e)
	if slices.ContainsFunc(e.System, func(part Part) bool { return !part.isText() }) {
		e.refuse(messagesFeature, "has more than text in its system prompt, which this model doesn't accept")
	} else if len(e.System) > 0 {
		m.encodeContent(e, "system", e.System)
	}
	e.list("messages", func() {
		for _, message := range e.Messages {
			if message.Role == Assistant {
				e.checkAssistant(message.Parts)
			}
			e.object(element, func() {
				e.text("role", string(message.Role))
				m.encodeContent(e, "content", message.Parts)
			})
		}
	})
}

func (messages) encodeSampling(e *encoder) {
	e.refuseRareSampling()
	if temperature, _ := strconv.ParseFloat(e.Sampling.Temperature, 64); temperature > 1 { // None reads as 0.
		e.refuse(temperatureFeature, "is above this model's maximum of 1")
	}
	e.rawIfAny("temperature", e.Sampling.Temperature)
	e.rawIfAny("top_p", e.Sampling.TopP)
	e.rawIfAny("top_k", e.Sampling.TopK)
	if slices.ContainsFunc(e.Stop, func(stop string) bool { return strings.TrimSpace(stop) == "" }) {
		e.refuse(stopFeature, "has a sequence of only white space, which "+notTaken)
	}
	e.textsIfAny("stop_sequences", e.Stop)
}

func (messages) encodeThinking(e *encoder) {
	if e.Effort == NoEffort {
		e.raw("thinking", `{"type":"disabled"}`)
	}
	if !e.Think {
		return
	}
	const why = notTaken + " while it reasons"
	if e.Sampling.Temperature != "" {
		e.refuse(temperatureFeature, why)
	}
	if !e.dialect.ThinksByBudget {
		e.typed("thinking", "adaptive", func() {
			if e.ShowReasoning {
				e.text("display", "summarized")
			}
		})
		return
	}
	tokens := thinkingBudgets[cmp.Or(e.Effort, MediumEffort)]
	if e.MaxOutput > 0 {
		tokens = min(tokens, thinkingWithin(e.MaxOutput))
	}
	switch {
	case e.ToolRequired:
		e.refuse(toolChoiceFeature, "forces a tool call, which "+why)
	case e.MaxOutput > 0 && e.MaxOutput <= minThinkingTokens:
		e.refuse(effortFeature, "needs an output limit above "+digits(minThinkingTokens)+" on this model")
	}
	e.typed("thinking", "enabled", func() { e.number("budget_tokens", tokens) })
}

func (messages) encodeOutputConfig(e *encoder) {
	hasEffort := e.Effort != "" && e.Effort != NoEffort && !e.dialect.ThinksByBudget
	if !hasEffort && e.Format == nil {
		return
	}
	e.object("output_config", func() {
		if hasEffort {
			e.text("effort", string(e.Effort))
		}
		switch {
		case e.Format == nil:
		case e.Format.Schema == "":
			e.refuse(formatFeature, "asks for JSON without a schema, and this model needs one")
		default:
			e.typed("format", "json_schema", func() { e.raw("schema", e.forClaude(e.Format.Schema, formatFeature)) })
		}
	})
}

const maxClaudeStrictTools = 20

func (messages) encodeTools(e *encoder) {
	if len(e.Tools) == 0 {
		return
	}
	strictTools := 0
	e.list("tools", func() {
		for _, tool := range e.Tools {
			e.refuseUnionOfArguments(tool)
			e.object(element, func() {
				if tool.Strict {
					strictTools++
					e.describe(tool, "input_schema", e.forClaude(tool.schema(), toolsFeature))
					e.flag("strict", true)
				} else {
					e.describe(tool, "input_schema", tool.schema())
				}
				e.cacheControl(tool.Cache)
			})
		}
	})
	if strictTools > maxClaudeStrictTools {
		e.refuse(toolsFeature, "has more than the "+digits(maxClaudeStrictTools)+" strict tools that this model takes")
	}
	choice := "auto"
	switch {
	case e.ToolsOff:
		e.raw("tool_choice", `{"type":"none"}`)
		return
	case e.forcedTool() != "":
		choice = "tool"
	case e.ToolRequired:
		choice = "any"
	case !e.SingleCall:
		return
	}
	e.typed("tool_choice", choice, func() {
		e.textIfAny("name", e.forcedTool())
		if e.SingleCall {
			e.flag("disable_parallel_tool_use", true)
		}
	})
}

func (m messages) encodeContent(e *encoder, key string, parts Parts) {
	if len(parts) == 0 || len(parts) == 1 && parts[0].isText() && parts[0].Cache == "" {
		e.partText(key, parts.joinedText())
		return
	}
	e.list(key, func() {
		for _, part := range parts {
			e.object(element, func() {
				m.encodeBlock(e, part)
				e.cacheControl(part.Cache)
			})
		}
	})
}

func (m messages) encodeBlock(e *encoder, part Part) {
	switch {
	case part.Media != nil:
		m.encodeMedia(e, part.Media)
	case part.Call != nil:
		e.toolUse(part.Call.ID, e.names.forProvider(part.Call.Namespace, part.Call.Name), part.Call.argumentsObject())
	case part.Result != nil:
		e.text("type", "tool_result")
		e.text("tool_use_id", part.Result.ID)
		content := slices.DeleteFunc(part.Result.content(part.resultText()), Part.isBlank)
		if len(content) == 0 && part.Result.Failed { // Claude refuses an error that says nothing.
			content = TextParts("Error")
		}
		m.encodeContent(e, "content", content)
		if part.Result.Failed {
			e.flag("is_error", true)
		}
	case part.Reasoning == nil:
		e.text("type", "text")
		e.partText("text", part)
	case part.Reasoning.Kind == claudeRedacted:
		e.text("type", string(claudeRedacted))
		e.text("data", part.Reasoning.Signature)
	default:
		e.text("type", string(claudeThinking))
		e.text("thinking", part.Reasoning.Text)
		e.text("signature", part.Reasoning.Signature)
	}
}

// toolUse writes the members of a tool_use block.
func (b *builder) toolUse(id, name, input string) {
	b.text("type", "tool_use")
	b.text("id", id)
	b.text("name", name)
	b.raw("input", input)
}

func (messages) encodeMedia(e *encoder, media *Media) {
	switch {
	case media.isCommonImage():
		e.text("type", "image")
	case media.Type == pdfType:
		e.text("type", "document")
		e.textIfAny("title", media.Name)
	default:
		e.refuseMedia(media)
	}
	if media.URL != "" {
		e.typed("source", "url", func() { e.text("url", media.URL) })
		return
	}
	e.typed("source", "base64", func() {
		e.text("media_type", media.Type)
		e.text("data", media.Data)
	})
}
