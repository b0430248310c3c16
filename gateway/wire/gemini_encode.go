package wire

import (
	"cmp"
	"slices"
	"strings"
)

func (g gemini) encode(e *encoder) {
	if e.Format != nil { // Its format has no description of its own.
		e.System = append(slices.Clip(e.System), TextParts(e.Format.Description)...)
	}
	e.arrange(turnRules{reasoning: []ReasoningKind{geminiSignature}, validID: isPlainID})
	e.object("generationConfig", func() { g.encodeGeneration(e) })
	g.encodeTools(e)
	toolOfCall := map[string]string{}
	if len(e.System) > 0 {
		e.object("systemInstruction", func() { g.encodeParts(e, e.System, toolOfCall) })
	}
	e.list("contents", func() {
		for _, message := range e.Messages {
			if message.Role == Assistant {
				g.encodeContent(e, geminiModelRole, message.Parts, toolOfCall)
				continue
			}
			results, others := splitResults(message.Parts)
			g.encodeContent(e, string(User), results, toolOfCall)
			g.encodeContent(e, string(User), others, toolOfCall)
		}
	})
}

// splitResults parts a user's tool results from all else, their own media included. Vertex refuses a content that has both.
func splitResults(parts Parts) (results, others Parts) {
	count := 0
	for ; count < len(parts) && parts[count].Result != nil; count++ {
		others = append(others, parts[count].Result.mediaParts()...)
	}
	if others == nil {
		return parts[:count], parts[count:]
	}
	return parts[:count], append(others, parts[count:]...)
}

func (g gemini) encodeContent(e *encoder, role string, parts Parts, toolOfCall map[string]string) {
	if len(parts) == 0 {
		return
	}
	e.object(element, func() {
		e.text("role", role)
		g.encodeParts(e, parts, toolOfCall)
	})
}

func (g gemini) encodeGeneration(e *encoder) {
	if e.MaxOutput > 0 {
		e.number("maxOutputTokens", e.MaxOutput)
	}
	e.limitStops(maxGeminiStops)
	e.textsIfAny("stopSequences", e.Stop)
	e.rawIfAny("temperature", e.Sampling.Temperature)
	e.rawIfAny("topP", e.Sampling.TopP)
	e.rawIfAny("topK", e.Sampling.TopK)
	e.rawIfAny("seed", e.Sampling.Seed)
	e.rawIfAny("frequencyPenalty", e.Sampling.FrequencyPenalty)
	e.rawIfAny("presencePenalty", e.Sampling.PresencePenalty)
	if e.Effort != "" || e.ShowReasoning {
		e.object("thinkingConfig", func() { g.encodeThinking(e) })
	}
	if e.Format == nil {
		return
	}
	e.text("responseMimeType", "application/json")
	e.rawIfAny("responseJsonSchema", e.Format.Schema)
	if keyword := editSchema([]byte(e.Format.Schema)).firstKeyword("pattern", "minLength", "maxLength"); keyword != "" && e.Format.Strict {
		e.refuse(formatFeature, "has a schema with "+keyword+", which this model can't enforce")
	}
}

func (gemini) encodeThinking(e *encoder) {
	switch {
	case e.Effort == "":
	case e.dialect.ThinksByBudget:
		e.number("thinkingBudget", thinkingBudgets[e.Effort])
	default:
		e.text("thinkingLevel", strings.ToUpper(string(e.Effort)))
	}
	if e.ShowReasoning {
		e.flag("includeThoughts", true)
	}
}

func (gemini) encodeTools(e *encoder) {
	if len(e.Tools) == 0 {
		return
	}
	if e.SingleCall && !e.ToolsOff {
		e.refuse(singleCallFeature, "forbids parallel calls, and this model has no such setting")
	}
	e.list("tools", func() {
		e.object(element, func() {
			e.list("functionDeclarations", func() {
				for _, tool := range e.Tools {
					// The older field, parameters, refuses $ref, const and additionalProperties.
					e.object(element, func() { e.describe(tool, "parametersJsonSchema", tool.schema()) })
				}
			})
		})
	})
	var mode string
	switch {
	case e.ToolsOff:
		mode = "NONE"
	case e.ToolRequired:
		mode = "ANY"
	case slices.ContainsFunc(e.Tools, func(tool Tool) bool { return tool.Strict }):
		mode = "VALIDATED"
	default:
		return
	}
	e.object("toolConfig", func() {
		e.object("functionCallingConfig", func() {
			e.text("mode", mode)
			if forced := e.forcedTool(); forced != "" && !e.ToolsOff {
				e.textsIfAny("allowedFunctionNames", []string{forced})
			}
		})
	})
}

// encodeParts puts each signature on the part that follows it. A turn's first call must have one.
func (g gemini) encodeParts(e *encoder, parts Parts, toolOfCall map[string]string) {
	firstCall := parts.FirstCall()
	var signature string
	e.list("parts", func() {
		for _, part := range parts {
			switch {
			case part.Reasoning != nil:
				signature = part.Reasoning.Signature
				continue
			case part.Call != nil && part.Call == firstCall:
				signature = cmp.Or(signature, foreignSignature)
			}
			e.object(element, func() {
				g.encodePart(e, part, toolOfCall)
				e.textIfAny(string(geminiSignature), signature)
			})
			signature = ""
		}
	})
}

func (g gemini) encodePart(e *encoder, part Part, toolOfCall map[string]string) {
	switch {
	case part.Media != nil:
		g.encodeMedia(e, part.Media)
	case part.Call != nil:
		name := e.names.forProvider(part.Call.Namespace, part.Call.Name)
		toolOfCall[part.Call.ID] = name
		e.functionCall(part.Call.ID, name, part.Call.argumentsObject())
	case part.Result != nil:
		name, called := toolOfCall[part.Result.ID]
		if !called {
			e.refuse(messagesFeature, "has a tool's result without its call, and this model needs the tool's name")
		}
		e.object("functionResponse", func() {
			e.text("id", part.Result.ID)
			e.text("name", name)
			e.object("response", func() {
				if part.Result.Failed {
					e.partText("error", part.resultText())
				} else {
					e.partText("output", part.resultText())
				}
			})
		})
	default:
		e.partText("text", part)
	}
}

func (b *builder) functionCall(id, name, arguments string) {
	b.object("functionCall", func() {
		b.textIfAny("id", id)
		b.text("name", name)
		b.raw("args", arguments)
	})
}

func (gemini) encodeMedia(e *encoder, media *Media) {
	if media.Type == "image/gif" {
		e.refuseMedia(media)
	}
	if media.URL == "" {
		e.object("inlineData", func() {
			e.text("mimeType", media.Type)
			e.text("data", media.Data)
		})
		return
	}
	e.object("fileData", func() {
		// A file of no type could be a video, and would be held as one.
		e.text("mimeType", strings.Replace(media.Type, anyImageType, "image/jpeg", 1))
		e.text("fileUri", media.URL)
	})
}
