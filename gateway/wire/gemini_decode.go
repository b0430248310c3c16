package wire

import (
	"cmp"
	"fmt"
	"strings"
)

// Gemini's own defaults, which Gemini CLI spells out in every request.
const (
	geminiTopP = 0.95
	geminiTopK = 64
)

// geminiDecoder pairs results with calls, whose ids are optional in Gemini.
type geminiDecoder struct {
	*decoder
	// callIDs has every call's id, and unanswered the ids of the model's latest calls, by their tool's name.
	callIDs    map[string]bool
	unanswered map[string][]string
	// modelText is the model's text so far. Google's SDKs keep each piece of a stream as a part of its own.
	modelText []byte
}

func (gemini) decode(d *decoder, r *Request) {
	g := geminiDecoder{decoder: d, callIDs: map[string]bool{}, unanswered: map[string][]string{}}
	for member := range r.body.children() {
		g.setting(member)
	}
	validated := strings.EqualFold(callingConfig(r.body).field("mode").text(), "VALIDATED")
	for at := range d.Tools {
		d.Tools[at].Strict = validated
	}
	for at, m := range r.messages {
		d.message = at
		if m.fromModel && at > 0 && !r.messages[at-1].fromModel {
			clear(g.unanswered)
		}
		g.turn(m)
	}
	g.endText()
}

func (g *geminiDecoder) setting(member value) {
	switch member.fieldName() {
	case "contents", "model", "labels", "serviceTier", "store":
	case "systemInstruction":
		for part := range member.field("parts").oneOrMany() {
			g.System = append(g.System, g.userParts(part)...)
		}
	case "tools":
		for tool := range member.oneOrMany() {
			g.tool(tool)
		}
	case "toolConfig":
		config := member.field("functionCallingConfig")
		mode := strings.ToUpper(config.field("mode").text())
		g.ToolsOff = mode == "NONE"
		g.ToolRequired = mode == "ANY"
		g.AllowedTools = textsOf(config.field("allowedFunctionNames"))
	case "generationConfig":
		for setting := range member.children() {
			g.generation(setting)
		}
	case "safetySettings":
		for setting := range member.oneOrMany() {
			if threshold := setting.field("threshold"); !threshold.is("OFF") && !threshold.is("BLOCK_NONE") {
				g.refuseField("", member)
			}
		}
	default:
		g.refuseField("", member)
	}
}

func (g *geminiDecoder) generation(setting value) {
	const prefix = "generationConfig."
	switch name := setting.fieldName(); name {
	case "maxOutputTokens":
	case "temperature":
		g.Sampling.Temperature = g.number(setting, 1)
	case "topP":
		if g.number(setting, 1) != "" {
			g.Sampling.TopP = g.number(setting, geminiTopP)
		}
	case "topK":
		g.Sampling.TopK = strings.TrimSuffix(g.number(setting, geminiTopK), ".0")
	case "seed":
		g.Sampling.Seed = g.number(setting, noDefault)
	case "frequencyPenalty":
		g.Sampling.FrequencyPenalty = g.number(setting, 0)
	case "presencePenalty":
		g.Sampling.PresencePenalty = g.number(setting, 0)
	case "stopSequences":
		g.Stop = textsOf(setting)
	case "candidateCount":
		if setting.number() > 1 {
			g.refuse(prefix+name, "asks for several answers, and other protocols give one")
		}
	case "responseModalities":
		for _, modality := range textsOf(setting) {
			if !strings.EqualFold(modality, "TEXT") {
				g.refuse(prefix+name, "asks for more than text")
			}
		}
	case "responseMimeType":
		if setting.is("application/json") {
			g.Format = cmp.Or(g.Format, &Format{})
			g.FormatField = cmp.Or(g.FormatField, prefix+name)
		} else if !setting.is("text/plain") {
			g.refuseField(prefix, setting)
		}
	case "responseSchema", "responseJsonSchema":
		if setting.isObject() {
			g.Format = &Format{Schema: schemaIn(setting), Strict: true}
			g.FormatField = prefix + name
		}
	case "thinkingConfig":
		g.thinking(setting)
	default:
		g.refuseField(prefix, setting)
	}
}

// schemaIn returns a member's schema as JSON Schema. Gemini's older fields hold an OpenAPI schema.
func schemaIn(member value) string {
	if !member.exists() || strings.HasSuffix(member.fieldName(), "JsonSchema") {
		return string(member.raw())
	}
	return fromOpenAPI(member.raw())
}

func (g *geminiDecoder) thinking(config value) {
	g.ShowReasoning = config.field("includeThoughts").isTrue()
	if tokens, given := config.field("thinkingBudget").count(); given {
		g.setEffort(string(effortOfBudget(tokens)))
	} else {
		g.Think = config.field("thinkingBudget").exists() // -1 leaves it to the model.
	}
	if level := config.field("thinkingLevel"); !level.is("THINKING_LEVEL_UNSPECIFIED") {
		g.setEffort(level.text())
	}
}

func (g *geminiDecoder) tool(tool value) {
	for member := range tool.children() {
		if member.kind() != 'n' && member.fieldName() != "functionDeclarations" {
			g.refuseTool(member.fieldName())
		}
	}
	for function := range tool.field("functionDeclarations").oneOrMany() {
		schema := schemaIn(cmp.Or(function.field("parametersJsonSchema"), function.field("parameters")))
		g.Tools = append(g.Tools, Tool{Name: function.field("name").text(), Description: function.field("description").text(), Schema: schema})
	}
}

func (g *geminiDecoder) turn(m message) {
	role := Assistant
	if !m.fromModel {
		role = User
		g.endText()
		g.add(User)
	}
	for part := range m.field("parts").oneOrMany() {
		switch call := part.field("functionCall"); {
		case part.field("thought").isTrue(): // It is only for the model that wrote it.
		case call.exists():
			g.endText()
			g.add(Assistant, g.call(call))
		case m.fromModel && part.field("text").exists():
			g.modelText = append(g.modelText, part.field("text").bytes()...)
		default:
			g.endText()
			g.add(role, g.userParts(part)...)
		}
	}
}

func (g *geminiDecoder) endText() {
	if len(g.modelText) > 0 {
		g.add(Assistant, Part{Text: string(g.modelText)})
		g.modelText = g.modelText[:0]
	}
}

func (g *geminiDecoder) call(function value) Part {
	call := geminiCallOf(function)
	if call.ID == "" {
		call.ID = fmt.Sprintf("call_%d_%d", g.message, len(g.callIDs))
	}
	g.callIDs[call.ID] = true
	g.unanswered[call.Name] = append(g.unanswered[call.Name], call.ID)
	return Part{Call: &call}
}

func geminiCallOf(function value) ToolCall {
	return ToolCall{ID: function.field("id").text(), Name: function.field("name").text(), Arguments: string(function.field("args").raw())}
}

func (g *geminiDecoder) userParts(part value) (parts Parts) {
	for member := range part.children() {
		switch name := member.fieldName(); {
		case member.kind() == 'n', name == "thought", name == "thoughtSignature", name == "partMetadata":
		case name == "text":
			parts = append(parts, g.textPart(member))
		case name == "inlineData":
			parts = append(parts, Media{Type: member.field("mimeType").text(), Data: standardBase64(member.field("data").text())}.asPart())
		case name == "fileData" && isPublicFile(member.field("fileUri")):
			parts = append(parts, Part{Media: &Media{Type: member.field("mimeType").text(), URL: member.field("fileUri").text()}})
		case name == "functionResponse":
			parts = append(parts, g.result(member))
		default:
			g.refuseContent(quotedName(name))
		}
	}
	return parts
}

func (g *geminiDecoder) result(function value) Part {
	id := function.field("id").text()
	name := function.field("name").text()
	if waiting := g.unanswered[name]; !g.callIDs[id] && len(waiting) > 0 {
		id = waiting[0]
		g.unanswered[name] = waiting[1:]
	}
	response := function.field("response")
	// Google's convention is an object with the result under one key.
	var text Part
	if only := cmp.Or(response.get("output"), response.get("error")); only.isString() && only.isOnlyChildOf(response) {
		text = g.textPart(only)
	} else {
		text.Text = string(response.raw())
	}
	content := text.asParts()
	for part := range function.field("parts").oneOrMany() {
		content = append(content, g.userParts(part)...)
	}
	part := resultOf(id, content)
	part.Result.Failed = response.get("error").exists()
	return part
}
