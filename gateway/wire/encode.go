package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

func list(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

func each[T any](things []T, write func(T) string) []string {
	written := make([]string, len(things))
	for at, thing := range things {
		written[at] = write(thing)
	}
	return written
}

// object returns JSON text on one line if it is an object, and else the fallback.
func object(text, fallback string) string {
	compact := jsontext.Value(text)
	if compact.Compact() != nil || compact.Kind() != '{' {
		return fallback
	}
	return string(compact)
}

// describe writes the members that every protocol gives a tool, with its own name for the schema.
func (t Tool) describe(schemaKey string) string {
	schema := object(t.Schema, `{"type":"object","properties":{}}`)
	return fmt.Sprintf(`"name":%s,"description":%s,"%s":%s`, quote(t.Name), quote(t.Description), schemaKey, schema)
}

// envelope is what differs between the protocols' requests, apart from their messages and tools.
type envelope struct{ limitKey, systemKey, messagesKey, toolsOff, settings, lowEffort string }

func (e envelope) around(model string, prompt Prompt, messages, tools []string) []byte {
	body := fmt.Appendf(nil, `{"model":%s%s`, quote(model), e.settings)
	if prompt.MaxOutput > 0 {
		body = fmt.Appendf(body, `,"%s":%d`, e.limitKey, prompt.MaxOutput)
	}
	if prompt.LowEffort {
		body = append(body, e.lowEffort...)
	}
	if prompt.System != "" && e.systemKey != "" {
		body = fmt.Appendf(body, `,"%s":%s`, e.systemKey, quote(prompt.System))
	}
	if len(tools) > 0 {
		body = fmt.Appendf(body, `,"tools":%s`, list(tools))
	}
	if len(tools) > 0 && prompt.ToolsOff {
		body = fmt.Appendf(body, `,"tool_choice":%s`, e.toolsOff)
	}
	return fmt.Appendf(body, `,"%s":%s}`, e.messagesKey, list(messages))
}

func plainMessage(role Role, text string) string {
	return fmt.Sprintf(`{"role":"%s","content":%s}`, role, quote(text))
}

func (chat) Encode(model string, prompt Prompt) []byte {
	var messages []string
	if prompt.System != "" {
		messages = append(messages, plainMessage("system", prompt.System))
	}
	for _, m := range prompt.Messages {
		for _, result := range m.Results {
			messages = append(messages, fmt.Sprintf(`{"role":"tool","tool_call_id":%s,"content":%s}`, quote(result.ID), quote(result.Text)))
		}
		if len(m.Calls) > 0 {
			messages = append(messages, chatAssistant(m.Text, m.Calls, m.Echo))
		} else if m.Text != "" || len(m.Results) == 0 {
			messages = append(messages, plainMessage(m.Role, m.Text))
		}
	}
	tools := each(prompt.Tools, func(t Tool) string { return `{"type":"function","function":{` + t.describe("parameters") + `}}` })
	return envelope{MaxCompletionTokens, "", "messages", `"none"`, "", `,"reasoning_effort":"low"`}.around(model, prompt, messages, tools)
}

func chatAssistant(text string, calls []ToolCall, echo Echo) string {
	if len(calls) == 0 {
		return plainMessage(Assistant, text)
	}
	content := "null"
	if text != "" {
		content = quote(text)
	}
	return `{"role":"assistant","content":` + content + string(echo) + `,"tool_calls":` + list(each(calls, func(c ToolCall) string {
		return fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}%s}`, quote(c.ID), quote(c.Name), quote(c.Arguments), c.Echo)
	})) + `}`
}

func (responses) Encode(model string, prompt Prompt) []byte {
	var items []string
	for _, m := range prompt.Messages {
		for _, result := range m.Results {
			items = append(items, fmt.Sprintf(`{"type":"function_call_output","call_id":%s,"output":%s}`, quote(result.ID), quote(result.Text)))
		}
		if m.Text != "" || len(m.Results)+len(m.Calls) == 0 {
			items = append(items, plainMessage(m.Role, m.Text))
		}
		items = append(items, each(m.Calls, func(c ToolCall) string { return callItem(c, "") })...)
	}
	tools := each(prompt.Tools, func(t Tool) string { return `{"type":"function","strict":false,` + t.describe("parameters") + `}` })
	// Unless told otherwise, OpenAI makes every argument required, and keeps the conversation.
	return envelope{"max_output_tokens", "instructions", "input", `"none"`, `,"store":false`, `,"reasoning":{"effort":"low"}`}.around(model, prompt, items, tools)
}

func callItem(c ToolCall, more string) string {
	return fmt.Sprintf(`{"type":"function_call",%s"call_id":%s,"name":%s,"arguments":%s}`, more, quote(c.ID), quote(c.Name), quote(c.Arguments))
}

func (messages) Encode(model string, prompt Prompt) []byte {
	var written []string
	for at, m := range prompt.Messages {
		// The last message's marker writes the cache. The one before the model's turn reads what the previous request
		// wrote, which Anthropic would look for only 20 blocks back. Turning tools off discards that cache.
		fromEnd := len(prompt.Messages) - at
		written = append(written, messagesTurn(m, prompt.Continued && !prompt.ToolsOff && (fromEnd == 1 || fromEnd == 3)))
	}
	tools := each(prompt.Tools, func(t Tool) string { return "{" + t.describe("input_schema") + "}" })
	return envelope{MaxTokens, "system", "messages", `{"type":"none"}`, "", `,"output_config":{"effort":"low"}`}.around(model, prompt, written, tools)
}

func messagesTurn(m Message, cacheMarker bool) string {
	blocks := append(each(m.Results, resultBlock), answerBlocks(unlessBlank(m.Text), m.Calls)...)
	if len(m.Results)+len(m.Calls) == 0 {
		text := cmp.Or(unlessBlank(m.Text), "…")
		if !cacheMarker {
			return plainMessage(m.Role, text)
		}
		blocks = []string{textBlock(text)}
	}
	if last := len(blocks) - 1; cacheMarker {
		blocks[last] = strings.TrimSuffix(blocks[last], "}") + `,"cache_control":{"type":"ephemeral"}}`
	}
	return fmt.Sprintf(`{"role":"%s","content":%s}`, m.Role, list(blocks))
}

// unlessBlank is for Anthropic, which refuses text that is empty or all spaces, although its models write some.
func unlessBlank(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return text
}

func answerBlocks(text string, calls []ToolCall) []string {
	var blocks []string
	if text != "" {
		blocks = append(blocks, textBlock(text))
	}
	return append(blocks, each(calls, useBlock)...)
}

func textBlock(text string) string { return `{"type":"text","text":` + quote(text) + `}` }

func useBlock(c ToolCall) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, quote(c.ID), quote(c.Name), object(c.Arguments, "{}"))
}

func resultBlock(result ToolResult) string {
	return fmt.Sprintf(`{"type":"tool_result","tool_use_id":%s,"content":%s,"is_error":%t}`, quote(result.ID), quote(result.Text), result.Failed)
}
