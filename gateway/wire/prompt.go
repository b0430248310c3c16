package wire

import "slices"

// Prompt is a request in no protocol: what a workflow sends, and what an offline model reads.
type Prompt struct {
	System   string
	Messages []Message
	Tools    []Tool
	// ToolsOff keeps the tools in the prompt, but asks for a text answer.
	ToolsOff bool
	// MaxOutput is the output limit to ask for. Zero names none.
	MaxOutput int64
	// Continued says that later requests will extend this one, so that it is worth the provider's caching.
	Continued bool
	// LowEffort asks the model to reason little. Set it only for a model that takes that.
	LowEffort bool
}

// Role says who a message is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn. An assistant's may call tools, and the user's next one carries their results,
// which come before its text.
type Message struct {
	Role    Role         `json:"role"`
	Text    string       `json:"text,omitzero"`
	Calls   []ToolCall   `json:"calls,omitzero"`
	Results []ToolResult `json:"results,omitzero"`
	Echo    Echo         `json:"echo,omitzero"`
	// Provider is where an assistant's message came from, and so the only one to get its echoes.
	Provider string `json:"provider,omitzero"`
}

// For returns the prompt without the echoes of other providers, as a strict server refuses fields that it doesn't know.
func (p Prompt) For(provider string) Prompt {
	p.Messages = slices.Clone(p.Messages)
	for at := range p.Messages {
		if message := &p.Messages[at]; message.Provider != provider {
			message.Echo = ""
			message.Calls = slices.Clone(message.Calls)
			for index := range message.Calls {
				message.Calls[index].Echo = ""
			}
		}
	}
	return p
}

// Echo is the reasoning that a Chat server sent with a tool call, as JSON members. DeepSeek and Gemini
// refuse the next request unless it comes back.
type Echo string

// Tool is something that a model may call.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of its arguments. Empty means any object.
	Schema string
}

// ToolCall is a model's request to run a tool. Arguments is JSON text, as the model wrote it.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Echo      Echo   `json:"echo,omitzero"`
	// A stream that can't be split with certainty has other readings, which are judged with the call:
	// Extra more calls of the same tool, or a call of each of the NameParts that Name came in.
	Extra     int      `json:"-"`
	NameParts []string `json:"-"`
}

// ToolResult answers the ToolCall with that ID.
type ToolResult struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitzero"`
}

// Answer is a reply in no protocol.
type Answer struct {
	Text  string
	Calls []ToolCall
	Echo  Echo
	// Provider is set by whoever knows where the reply came from.
	Provider string
	// Cut says that it ended early, at the output limit or by the provider's filter.
	Cut bool
}
