package wire

import (
	"fmt"
	"strings"

	"github.com/farecap/farecap/budget"
)

// Served is an answer as a provider would send it.
type Served struct {
	ID, Model string
	Created   int64
	Answer
	// Usage is left out if nil.
	Usage *budget.Usage
}

// renderer writes replies as a provider would. Relaying needs none: it is for the offline models and for fakes.
type renderer interface {
	whole(served Served) []byte
	events(served Served) [][]byte
}

var renderers = map[Endpoint]renderer{Chat.Endpoint(): chat{}, Responses.Endpoint(): responses{}, Messages.Endpoint(): messages{}}

// Whole writes the unstreamed reply that a provider would send.
func (s Served) Whole(dialogue Dialogue) []byte { return renderers[dialogue.Endpoint()].whole(s) }

// Events writes the stream that a provider would send.
func (s Served) Events(dialogue Dialogue) [][]byte { return renderers[dialogue.Endpoint()].events(s) }

// WantsUsage reports whether a provider would put usage in its reply to the request.
func (r *Request) WantsUsage() bool { return r.wantsUsage || !r.Stream || r.Protocol != Chat }

// words splits text into the pieces of a stream.
func words(text string) []string {
	if text == "" {
		return nil
	}
	return strings.SplitAfter(text, " ")
}

// halves splits a call's arguments, which providers send in pieces.
func halves(text string) []string {
	letters := []rune(text)
	return []string{string(letters[:len(letters)/2]), string(letters[len(letters)/2:])}
}

// ending picks a protocol's word for how the answer ended.
func (s *Served) ending(cut, calls, done string) string {
	switch {
	case s.Cut:
		return cut
	case len(s.Calls) > 0:
		return calls
	}
	return done
}

func (s *Served) openAIUsage(names usageNames) string {
	if s.Usage == nil {
		return ""
	}
	return fmt.Sprintf(`,"usage":{"%s":%d,"%s":%d,"total_tokens":%d,"%s":{"cached_tokens":%d,"cache_write_tokens":%d},"%s":{"reasoning_tokens":0}}`,
		names.input, s.Usage.Input, names.output, s.Usage.Output, s.Usage.Input+s.Usage.Output,
		names.inputDetails, s.Usage.CacheRead, s.Usage.CacheWrite, names.outputDetails)
}

func (s *Served) chatObject(kind, choices, more string) string {
	return fmt.Sprintf(`{"id":%s,"object":"%s","created":%d,"model":%s,"choices":[%s]%s}`, quote(s.ID), kind, s.Created, quote(s.Model), choices, more)
}

func (chat) whole(s Served) []byte {
	choice := fmt.Sprintf(`{"index":0,"message":%s,"finish_reason":"%s"}`, chatAssistant(s.Text, s.Calls, s.Echo), s.ending("length", "tool_calls", "stop"))
	return []byte(s.chatObject("chat.completion", choice, s.openAIUsage(chatUsage)))
}

func (chat) events(s Served) (events [][]byte) {
	add := func(delta, reason string) {
		events = append(events, dataEvent(s.chatObject("chat.completion.chunk", `{"index":0,"delta":{`+delta+`},"finish_reason":`+reason+`}`, "")))
	}
	add(`"role":"assistant","content":""`, "null")
	for _, word := range words(s.Text) {
		add(`"content":`+quote(word), "null")
	}
	for at, c := range s.Calls {
		add(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`, at, quote(c.ID), quote(c.Name)), "null")
		for _, half := range halves(c.Arguments) {
			add(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, at, quote(half)), "null")
		}
	}
	add("", quote(s.ending("length", "tool_calls", "stop")))
	if s.Usage != nil {
		events = append(events, dataEvent(s.chatObject("chat.completion.chunk", "", s.openAIUsage(chatUsage))))
	}
	return append(events, dataEvent("[DONE]"))
}

func (s *Served) anthropicMessage(blocks []string, reason string, output int64) string {
	usage := ""
	if u := s.Usage; u != nil {
		written := u.CacheWrite + u.CacheWrite1h
		usage = fmt.Sprintf(`,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,`+
			`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},"output_tokens":%d}`,
			u.Input-u.CacheRead-written, u.CacheRead, written, u.CacheWrite, u.CacheWrite1h, min(output, u.Output))
	}
	return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"stop_sequence":null%s}`,
		quote(s.ID), quote(s.Model), list(blocks), reason, usage)
}

func (s *Served) stopReason() string { return quote(s.ending("max_tokens", "tool_use", "end_turn")) }

func (messages) whole(s Served) []byte {
	return []byte(s.anthropicMessage(answerBlocks(s.Text, s.Calls), s.stopReason(), budget.MaxCount))
}

func (messages) events(s Served) [][]byte {
	events := [][]byte{event("message_start", `,"message":`+s.anthropicMessage(nil, "null", 1))}
	var index int64
	if s.Text != "" {
		events = append(events, textEvents(0, words(s.Text))...)
		index = 1
	}
	for at, c := range s.Calls {
		deltas := each(halves(c.Arguments), func(half string) string { return `{"type":"input_json_delta","partial_json":` + quote(half) + `}` })
		events = append(events, blockEvents(index+int64(at), useBlock(ToolCall{ID: c.ID, Name: c.Name}), deltas)...)
	}
	ending := `,"delta":{"stop_reason":` + s.stopReason() + `,"stop_sequence":null}`
	if s.Usage != nil {
		ending += `,"usage":{"output_tokens":` + digits(s.Usage.Output) + `}`
	}
	return append(events, event("message_delta", ending), event("message_stop", ""))
}

func textEvents(index int64, pieces []string) [][]byte {
	return blockEvents(index, textBlock(""), each(pieces, func(piece string) string { return `{"type":"text_delta","text":` + quote(piece) + `}` }))
}

func blockEvents(index int64, block string, deltas []string) [][]byte {
	at := `,"index":` + digits(index)
	events := [][]byte{event("content_block_start", at+`,"content_block":`+block)}
	for _, delta := range deltas {
		events = append(events, event("content_block_delta", at+`,"delta":`+delta))
	}
	return append(events, event("content_block_stop", at))
}
