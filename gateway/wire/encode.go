package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Dialect is what one model at one provider takes, within its protocol.
type Dialect struct {
	// Model is the provider's name for it. Only Issuer's own reasoning is sent.
	Model, Issuer string
	// LimitField is Chat's output limit, and CacheKeyField the field for Conversation.CacheKey, if there is one.
	LimitField, CacheKeyField string

	// Efforts are those that it takes, lowest first. A model that doesn't reason has none.
	Efforts []Effort
	// ThinksByBudget says that it takes a number of tokens in place of an effort.
	ThinksByBudget bool
	// EncryptsReasoning says that Responses returns its reasoning in a form that can come back.
	EncryptsReasoning bool
	// TakesVerbosity says that it has OpenAI's setting. Others are told in the system prompt.
	TakesVerbosity bool
	// These are settings that it refuses. OneSampler refuses temperature together with top_p.
	NoSampling, OneSampler, NoTopK, NoForcedTool, NoStop bool
	// HasOpenAILimits says that it takes only four stop sequences, and only an object as a structured answer or a tool's arguments.
	HasOpenAILimits bool

	// The rest is for Chat, whose servers differ most.

	// DeveloperRole says that instructions may come in mid-conversation.
	DeveloperRole bool
	// AlternatingRoles says that a user's message can't follow a tool's.
	AlternatingRoles bool
	// ShortCallIDs says that a tool call's id must be nine letters or digits.
	ShortCallIDs bool
	// NeedsReasoningText and NeedsCallSignature say that tool calls are refused without those, even another model's.
	NeedsReasoningText, NeedsCallSignature bool
	// CacheMarkers says that it caches only what is marked, in Anthropic's way.
	CacheMarkers bool
}

// Encode writes a conversation as a request to one model. It fails with *Unsupported if that would change the answer.
// The same conversation always gives the same bytes, and one that extends it gives the same start.
func Encode(to Dialogue, conversation *Conversation, dialect *Dialect) ([]byte, error) {
	written, err := encode(builder{}, new(scratch), to, conversation, dialect)
	return written.bytes, err
}

// EncodeRequest is Encode and then Scan, without parsing what it has just written. It reuses the memory of buffer.
func EncodeRequest(buffer []byte, to Dialogue, conversation *Conversation, dialect *Dialect) (*Request, error) {
	memory := newScratch()
	written, err := encode(builder{bytes: buffer[:0], index: slices.Grow(memory.nodes, usualValues)}, memory, to, conversation, dialect)
	if err != nil {
		return nil, err
	}
	if len(written.index) > maxValues {
		written.fault = errTooManyValues
	}
	if written.fault != nil {
		return nil, unreadable(written.fault)
	}
	r := &Request{Protocol: to, scratch: memory, doc: document{text: written.bytes, nodes: written.index}}
	if err = r.scan(); err != nil {
		return nil, err
	}
	r.Stream = conversation.Stream // Gemini's body doesn't tell.
	return r, nil
}

func encode(b builder, memory *scratch, to Dialogue, conversation *Conversation, dialect *Dialect) (builder, error) {
	if conversation.Unsupported != nil {
		return builder{}, conversation.Unsupported
	}
	b.bytes = slices.Grow(b.bytes, conversation.size())
	e := encoder{builder: b, scratch: memory, Conversation: *conversation, dialect: dialect, names: newToolNames(conversation.Tools)}
	e.narrowTools()
	e.fitEffort()
	e.checkSettings()
	e.tellVerbosity()
	e.object(element, func() { to.encode(&e) })
	if e.Unsupported != nil {
		return builder{}, e.Unsupported
	}
	return e.builder, nil
}

// size estimates the bytes of the encoded request.
func (c *Conversation) size() int {
	const framing = 96
	size := 4 * framing
	add := func(parts Parts) {
		for _, part := range parts {
			size += framing + len(part.Text) + len(part.Quoted)
			switch {
			case part.Media != nil:
				size += len(part.Media.Data)
			case part.Call != nil:
				size += len(part.Call.Arguments)
			case part.Result != nil:
				size += len(part.Result.Text)
			}
		}
	}
	add(c.System)
	for _, message := range c.Messages {
		add(message.Parts)
	}
	for _, tool := range c.Tools {
		size += framing + len(tool.Description) + len(tool.Schema)
	}
	return size + size/16
}

// encoder has what the protocols share in writing a request. Its Conversation is a shallow copy, which it fits to the model.
type encoder struct {
	builder
	Conversation
	scratch *scratch
	dialect *Dialect
	names   toolNames
}

func (e *encoder) refuse(what feature, why string) {
	if e.Unsupported != nil {
		return
	}
	e.Unsupported = &Unsupported{Field: what.fieldIn(e.Source), Why: why}
	if what == formatFeature && e.FormatField != "" {
		e.Unsupported.Field = e.FormatField
	}
}

const notTaken = "is not accepted by this model"

// refuseIfSet refuses a setting that has a value.
func (e *encoder) refuseIfSet(what feature, setting string) {
	if setting != "" {
		e.refuse(what, notTaken)
	}
}

// refuseRareSampling is for the protocols that have neither a seed nor penalties.
func (e *encoder) refuseRareSampling() {
	e.refuseIfSet(seedFeature, e.Sampling.Seed)
	e.refuseIfSet(frequencyPenaltyFeature, e.Sampling.FrequencyPenalty)
	e.refuseIfSet(presencePenaltyFeature, e.Sampling.PresencePenalty)
}

func (e *encoder) refuseMedia(media *Media) {
	what := quotedName(media.Type) + " content"
	if media.URL != "" {
		what += " by URL"
	}
	e.refuse(messagesFeature, "has "+what+", which this model doesn't accept")
}

// narrowTools leaves AllowedTools set only if it forces one tool, which every protocol can say. Else the other tools are left out.
func (e *encoder) narrowTools() {
	if len(e.AllowedTools) == 0 || e.ToolRequired && len(e.AllowedTools) == 1 {
		return
	}
	allowed := map[string]bool{}
	for _, name := range e.AllowedTools {
		allowed[name] = true
	}
	e.Tools = slices.DeleteFunc(slices.Clone(e.Tools), func(tool Tool) bool { return !allowed[tool.Name] })
	e.AllowedTools = nil
}

// forcedTool returns the provider's name for the one tool that must be called, if there is one.
func (e *encoder) forcedTool() string {
	if len(e.AllowedTools) == 0 {
		return ""
	}
	return e.names.forProvider("", e.AllowedTools[0])
}

func (e *encoder) fitEffort() {
	taken := e.dialect.Efforts
	if len(taken) == 0 {
		e.Effort = ""
		e.Think = false
		e.ShowReasoning = false
	}
	if e.Effort == "" {
		return
	}
	nearest := e.Effort.nearest(taken)
	if e.Effort == NoEffort && nearest != NoEffort && nearest != MinimalEffort {
		e.refuse(effortFeature, "switches reasoning off, and this model always reasons")
	}
	e.Effort = nearest
}

func (e *encoder) checkSettings() {
	if e.dialect.NoSampling {
		e.refuseIfSet(temperatureFeature, e.Sampling.Temperature)
		e.refuseIfSet(topPFeature, e.Sampling.TopP)
	}
	if e.dialect.NoSampling || e.dialect.NoTopK {
		e.refuseIfSet(topKFeature, e.Sampling.TopK)
	}
	if e.dialect.OneSampler && e.Sampling.Temperature != "" && e.Sampling.TopP != "" {
		e.refuse(topPFeature, notTaken+" together with a temperature")
	}
	if e.dialect.NoForcedTool && e.ToolRequired {
		e.refuse(toolChoiceFeature, "forces a tool call, which "+notTaken)
	}
	if e.dialect.NoStop && len(e.Stop) > 0 {
		e.refuse(stopFeature, notTaken)
	}
	if e.dialect.HasOpenAILimits {
		e.limitStops(maxOpenAIStops)
	}
}

const maxOpenAIStops, maxGeminiStops = 4, 5

func (e *encoder) limitStops(most int) {
	if len(e.Stop) > most {
		e.refuse(stopFeature, fmt.Sprintf("has more than the %d sequences that this model takes", most))
	}
}

var verbosityInstructions = map[string]string{"low": "Keep your answers brief.", "high": "Give thorough, detailed answers."}

func (e *encoder) tellVerbosity() {
	if !e.dialect.TakesVerbosity {
		e.System = append(slices.Clip(e.System), TextParts(verbosityInstructions[e.Verbosity])...)
		e.Verbosity = ""
	}
}

// describe writes the members that every protocol gives a tool, with its own key for the schema.
func (e *encoder) describe(tool Tool, schemaKey, schema string) {
	e.text("name", e.names.forProvider(tool.Namespace, tool.Name))
	e.textIfAny("description", tool.Description)
	e.raw(schemaKey, schema)
}

// flaggedResultText returns a result's text for the protocols that have no other way to say that a tool failed.
func (p Part) flaggedResultText() Part {
	if !p.Result.Failed {
		return p.resultText()
	}
	text := p.resultText().plain()
	if !strings.Contains(strings.ToLower(text[:min(len(text), 32)]), "error") {
		text = "Error: " + text
	}
	return Part{Text: text}
}

// openAIFormat writes the members of a response format that Chat nests and Responses doesn't.
func (e *encoder) openAIFormat() {
	if e.dialect.HasOpenAILimits && !describesObject(editSchema([]byte(e.Format.Schema)).root) {
		e.refuse(formatFeature, "asks for something other than an object, which this model can't answer with")
	}
	schema, strict := forOpenAI(e.Format.Schema, e.Format.Strict)
	e.text("name", cmp.Or(e.Format.Name, "answer"))
	e.textIfAny("description", e.Format.Description)
	e.flag("strict", strict)
	e.raw("schema", schema)
}

// openAIToolSchema returns a tool's schema, and whether it can go in strict mode.
func (e *encoder) openAIToolSchema(tool Tool) (schema string, strict bool) {
	if e.dialect.HasOpenAILimits {
		e.refuseUnionOfArguments(tool)
	}
	return forOpenAI(tool.schema(), tool.Strict)
}

// openAIToolChoice writes the choice, with name writing the members of one that forces a tool.
func (e *encoder) openAIToolChoice(name func(tool string)) {
	switch forced := e.forcedTool(); {
	case e.ToolsOff:
		e.text("tool_choice", "none")
	case forced != "":
		e.typed("tool_choice", "function", func() { name(forced) })
	case e.ToolRequired:
		e.text("tool_choice", "required")
	}
	if e.SingleCall {
		e.flag("parallel_tool_calls", false)
	}
}

// openAISettings writes the fields that Chat and Responses share.
func (e *encoder) openAISettings(limitField string) {
	e.text("model", e.dialect.Model)
	if e.Stream {
		e.flag("stream", true)
	}
	if e.MaxOutput > 0 {
		e.number(limitField, e.MaxOutput)
	}
	if e.dialect.CacheKeyField != "" {
		e.textIfAny(e.dialect.CacheKeyField, e.CacheKey)
	}
	e.rawIfAny("temperature", e.Sampling.Temperature)
	e.rawIfAny("top_p", e.Sampling.TopP)
	// JSON mode is refused unless a message asks for JSON.
	if e.Format != nil && e.Format.Schema == "" {
		e.System = append(slices.Clip(e.System), Part{Text: "Answer in JSON."})
	}
}
