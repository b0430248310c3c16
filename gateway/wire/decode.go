package wire

import (
	"cmp"
	"strings"
)

// Prompt reads the request back as a Prompt, leaving out all that is not text or tools.
func (r *Request) Prompt() Prompt {
	choice := r.body.get("tool_choice")
	prompt := Prompt{
		System:    textOf(cmp.Or(r.body.get("system"), r.body.get("instructions"))),
		ToolsOff:  choice.is("none") || choice.get("type").is("none"),
		MaxOutput: r.Output,
	}
	for tool := range r.body.get("tools").children() {
		tool = cmp.Or(tool.get("function"), tool)
		schema := cmp.Or(tool.get("parameters"), tool.get("input_schema"))
		prompt.Tools = append(prompt.Tools, Tool{tool.get("name").text(), tool.get("description").text(), string(schema.raw())})
	}
	for _, m := range r.messages {
		prompt.add(m)
	}
	return prompt
}

// add joins a message to the one before if the same side wrote both, as a Prompt has one for each turn.
func (p *Prompt) add(m message) {
	role := User
	text := textOf(cmp.Or(m.get("content"), m.value))
	results := resultsIn(m.value)
	switch appendText := m.get("role"); {
	case m.fromModel:
		role = Assistant
	case appendText.is("tool"):
		text = ""
	case len(p.Messages) == 0 && (appendText.is("system") || appendText.is("developer")):
		p.System = paragraphs(p.System, text)
		return
	}
	if len(p.Messages) == 0 || p.Messages[len(p.Messages)-1].Role != role {
		p.Messages = append(p.Messages, Message{Role: role})
	}
	last := &p.Messages[len(p.Messages)-1]
	last.Text = paragraphs(last.Text, text)
	last.Calls = append(last.Calls, callsIn(m.value)...)
	last.Results = append(last.Results, results...)
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

// textOf returns the text of a content that is a string or a list of parts.
func textOf(content value) string {
	if !content.isList() {
		return content.text()
	}
	var text strings.Builder
	for part := range content.children() {
		piece := part.get("text").bytes()
		if text.Len() > 0 && len(piece) > 0 && piece[0] != '\n' {
			text.WriteString("\n\n")
		}
		text.Write(piece)
	}
	return text.String()
}

// callsIn finds the tool calls of a message in any protocol.
func callsIn(m value) (calls []ToolCall) {
	if isClientCall(m) {
		return []ToolCall{callOf(m)}
	}
	for c := range m.get("tool_calls").children() {
		function := c.get("function")
		calls = append(calls, ToolCall{ID: c.get("id").text(), Name: function.get("name").text(), Arguments: function.get("arguments").text()})
	}
	for block := range m.get("content").children() {
		if block.get("type").is("tool_use") {
			calls = append(calls, ToolCall{ID: block.get("id").text(), Name: block.get("name").text(), Arguments: string(block.get("input").raw())})
		}
	}
	return calls
}

// resultsIn finds the tool results of a message in any protocol.
func resultsIn(m value) (results []ToolResult) {
	switch {
	case m.get("role").is("tool"):
		return []ToolResult{{ID: m.get("tool_call_id").text(), Text: textOf(m.get("content"))}}
	case m.get("type").is("function_call_output"):
		return []ToolResult{{ID: m.get("call_id").text(), Text: textOf(m.get("output"))}}
	}
	for block := range m.get("content").children() {
		if block.get("type").is("tool_result") {
			results = append(results, ToolResult{block.get("tool_use_id").text(), textOf(block.get("content")), block.get("is_error").isTrue()})
		}
	}
	return results
}
