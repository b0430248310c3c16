package wire

import (
	"slices"
	"strings"
)

// Conversation is a request in no protocol. Translation goes through it, workflows write one, and the offline models read one.
type Conversation struct {
	System   Parts
	Messages []Message

	Tools []Tool
	// ToolsOff keeps the tools in the prompt, but asks for a text answer. ToolRequired asks for a call.
	ToolsOff, ToolRequired bool
	// AllowedTools, if set, names the only tools that may be called. SingleCall forbids parallel calls.
	AllowedTools []string
	SingleCall   bool

	// MaxOutput is the output limit to ask for. Zero names none.
	MaxOutput int64
	Stream    bool
	Stop      []string
	Sampling  Sampling
	Format    *Format
	// Verbosity is OpenAI's "low" or "high", or empty.
	Verbosity string

	// Effort is empty for the model's default. Think asks for reasoning, and ShowReasoning for its text in the reply.
	Effort               Effort
	Think, ShowReasoning bool

	// Continued says that later requests will extend this one, so that it is worth the provider's caching.
	Continued bool
	// CacheKey is the client's own name for the prefix that its requests share.
	CacheKey string

	// Source is the name of the protocol that it was decoded from, in whose terms a refusal names a field.
	Source string
	// FormatField is where Format came from, in a protocol that has several places for it.
	FormatField string
	// Unsupported, if set, is the first thing in the decoded request that a Conversation can't hold.
	Unsupported *Unsupported
}

// Sampling has the settings that differ from their protocol's defaults, each as a JSON number or empty.
type Sampling struct {
	Temperature, TopP, TopK           string
	Seed                              string
	FrequencyPenalty, PresencePenalty string
}

// Format asks for an answer in JSON.
type Format struct {
	Name, Description string
	// Schema is a JSON Schema, or empty for any object. Strict says that the client relies on the answer matching it.
	Schema string
	Strict bool
}

// Role says who a message is from.
type Role string

// The roles. System is for instructions that come after the conversation has begun.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	System    Role = "system"
)

// Message is one turn. An assistant's may call tools, and the user's next one carries their results.
type Message struct {
	Role Role
	Parts
}

// Parts are the content of a message, in order.
type Parts []Part

// Part is text, unless one of its pointers is set.
type Part struct {
	Text      string
	Media     *Media
	Call      *ToolCall
	Result    *ToolResult
	Reasoning *Reasoning
	// Quoted, if set, is Text or Result.Text as the client's own JSON string. Only DecodeToTranslate sets it.
	Quoted []byte
	// Cache marks the end of a prefix that the provider should cache.
	Cache CacheTime
}

// CacheTime is how long a prefix is to be cached. Empty is no marker.
type CacheTime string

// The cache times.
const (
	CacheBriefly CacheTime = "5m"
	CacheForHour CacheTime = "1h"
)

// Media is an image, a PDF or a sound, in Data as standard base64 or else at URL.
type Media struct {
	// Type is a MIME type. An image by URL whose format is not known has "image/*".
	Type      string
	Data, URL string
	// Name is a file's, and Detail is OpenAI's setting for an image.
	Name, Detail string
}

// Tool is something that a model may call.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of its arguments. Empty means any object.
	Schema string
	// Namespace groups tools in Responses. A FreeText tool takes any text in place of JSON arguments.
	Namespace string    `json:",omitzero"`
	FreeText  bool      `json:",omitzero"`
	Strict    bool      `json:",omitzero"`
	Cache     CacheTime `json:",omitzero"`
}

// ToolCall is a model's request to run a tool. Arguments is JSON text as the model wrote it, unless FreeText.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Namespace string `json:"namespace,omitzero"`
	FreeText  bool   `json:"free_text,omitzero"`
	// A stream that can't be split with certainty has other readings, which are judged with the call:
	// Extra more calls of the same tool, or a call of each of the NameParts that Name came in.
	Extra     int      `json:"-"`
	NameParts []string `json:"-"`
}

// ToolResult answers the ToolCall with that ID.
type ToolResult struct {
	ID     string  `json:"id"`
	Text   string  `json:"text"`
	Failed bool    `json:"failed,omitzero"`
	Media  []Media `json:"media,omitzero"`
}

// Answer is a reply in no protocol.
type Answer struct {
	Text  string
	Calls []ToolCall
	// Reasoning is what the provider wants back with the results of Calls.
	Reasoning []Reasoning `json:",omitzero"`
	// Cut says that it ended early, at the output limit or by the provider's filter.
	Cut bool
}

// Message returns the answer as a turn of the next request.
func (a Answer) Message() Message {
	message := AssistantText(a.Text)
	for _, call := range a.Calls {
		message.Parts = append(message.Parts, Part{Call: &call})
	}
	return message.WithReasoning(a.Reasoning)
}

// TextParts returns content that is only that text. Empty text has no parts.
func TextParts(text string) Parts { return Part{Text: text}.asParts() }

func (p Part) asParts() Parts {
	if p.isEmpty() {
		return nil
	}
	return Parts{p}
}

// UserText returns a user's message that is only text.
func UserText(text string) Message { return Message{User, TextParts(text)} }

// AssistantText returns an assistant's message that is only text.
func AssistantText(text string) Message { return Message{Assistant, TextParts(text)} }

// ResultsMessage returns the user's message that answers tool calls.
func ResultsMessage(results ...ToolResult) Message {
	message := Message{Role: User}
	for _, result := range results {
		message.Parts = append(message.Parts, Part{Result: &result})
	}
	return message
}

func (p Part) isText() bool {
	return p.Media == nil && p.Call == nil && p.Result == nil && p.Reasoning == nil
}

// Text joins the text parts as paragraphs.
func (parts Parts) Text() string {
	if len(parts) == 1 {
		return parts[0].plain()
	}
	var text strings.Builder
	for _, part := range parts {
		paragraph := part.plain()
		if text.Len() > 0 && paragraph != "" && paragraph[0] != '\n' {
			text.WriteString("\n\n")
		}
		text.WriteString(paragraph)
	}
	return text.String()
}

// Calls lists the tool calls among the parts.
func (parts Parts) Calls() (calls []ToolCall) {
	for _, part := range parts {
		if part.Call != nil {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}

// Results lists the tool results among the parts.
func (parts Parts) Results() (results []ToolResult) {
	for _, part := range parts {
		if part.Result != nil {
			results = append(results, *part.Result)
		}
	}
	return results
}

// FirstCall returns the first tool call among the parts, or nil.
func (parts Parts) FirstCall() *ToolCall {
	if at := slices.IndexFunc(parts, func(part Part) bool { return part.Call != nil }); at >= 0 {
		return parts[at].Call
	}
	return nil
}
