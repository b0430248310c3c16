package wire

import "fmt"

func outputText(text string) string {
	return `{"type":"output_text","text":` + quote(text) + `,"annotations":[]}`
}

func messageItem(id, status, content string) string {
	return fmt.Sprintf(`{"type":"message","id":%s,"status":"%s","role":"assistant","content":%s}`, quote(id), status, content)
}

func servedCall(c ToolCall, status string) string {
	return callItem(c, fmt.Sprintf(`"id":%s,"status":"%s",`, quote("fc_"+c.ID), status))
}

func (s *Served) response(status string, output []string, more string) string {
	return fmt.Sprintf(`{"id":%s,"object":"response","created_at":%d,"status":"%s","error":null,"model":%s,"output":%s%s}`,
		quote(s.ID), s.Created, status, quote(s.Model), list(output), more)
}

func (s *Served) status() string { return s.ending("incomplete", "completed", "completed") }

func (responses) whole(s Served) []byte {
	var output []string
	if s.Text != "" {
		output = append(output, messageItem("msg_"+s.ID, "completed", "["+outputText(s.Text)+"]"))
	}
	output = append(output, each(s.Calls, func(c ToolCall) string { return servedCall(c, "completed") })...)
	details := `,"incomplete_details":` + s.ending(`{"reason":"max_output_tokens"}`, "null", "null")
	return []byte(s.response(s.status(), output, details+s.openAIUsage(responsesUsage)))
}

func (p responses) events(s Served) [][]byte {
	var stream numbered
	stream.add("response.created", `,"response":`+s.response("in_progress", nil, ""))
	var index int64
	if s.Text != "" {
		stream.text("msg_"+s.ID, 0, s.Text, words(s.Text))
		index++
	}
	for at, c := range s.Calls {
		stream.call(index+int64(at), c)
	}
	stream.add("response."+s.status(), `,"response":`+string(p.whole(s)))
	return stream.events
}

// numbered writes the events of a Responses stream, which count themselves.
type numbered struct {
	events [][]byte
	next   int64
}

func (n *numbered) add(name, members string) {
	n.events = append(n.events, event(name, `,"sequence_number":`+digits(n.next)+members))
	n.next++
}

func (n *numbered) text(id string, index int64, text string, pieces []string) {
	item := `,"output_index":` + digits(index)
	part := item + `,"item_id":` + quote(id) + `,"content_index":0`
	n.add("response.output_item.added", item+`,"item":`+messageItem(id, "in_progress", "[]"))
	n.add("response.content_part.added", part+`,"part":`+outputText(""))
	for _, piece := range pieces {
		n.add("response.output_text.delta", part+`,"delta":`+quote(piece)+`,"logprobs":[]`)
	}
	n.add("response.output_text.done", part+`,"text":`+quote(text)+`,"logprobs":[]`)
	n.add("response.content_part.done", part+`,"part":`+outputText(text))
	n.add("response.output_item.done", item+`,"item":`+messageItem(id, "completed", "["+outputText(text)+"]"))
}

func (n *numbered) call(index int64, c ToolCall) {
	item := `,"output_index":` + digits(index)
	about := item + `,"item_id":` + quote("fc_"+c.ID)
	n.add("response.output_item.added", item+`,"item":`+servedCall(ToolCall{ID: c.ID, Name: c.Name}, "in_progress"))
	for _, half := range halves(c.Arguments) {
		n.add("response.function_call_arguments.delta", about+`,"delta":`+quote(half))
	}
	n.add("response.function_call_arguments.done", about+`,"name":`+quote(c.Name)+`,"arguments":`+quote(c.Arguments))
	n.add("response.output_item.done", item+`,"item":`+servedCall(c, "completed"))
}
