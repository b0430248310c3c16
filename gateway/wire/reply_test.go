package wire_test

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/testkit"
)

// refuseBad refuses each tool whose name starts with "bad".
func refuseBad(calls []wire.ToolCall) (ruling wire.Ruling, _ error) {
	for _, call := range calls {
		ruling.Refused = append(ruling.Refused, strings.HasPrefix(call.Name, "bad"))
	}
	ruling.Notice = "No."
	return ruling, nil
}

// relay reads a reply as the gateway does, a byte at a time. early is what could go out before its entry.
func relay(protocol wire.Protocol, streamed bool, text string) (reply *wire.Reply, early string, err error) {
	request, err := wire.Scan(protocol, []byte(`{"messages":[],"input":""}`))
	if err != nil {
		return nil, "", err
	}
	reply = request.NewReply(streamed, wire.Reading{Judge: refuseBad, Withhold: true, KeepText: true})
	if !streamed {
		err = reply.Read([]byte(text))
	}
	for events := wire.NewEvents(iotest.OneByteReader(strings.NewReader(text)), nil); err == nil && !reply.Ending.Done && events.Scan(); {
		err = reply.Read(events.Bytes())
	}
	if early = string(reply.Out); err != nil || reply.Ending.Failed || !reply.Ending.Finished {
		return reply, early, errors.Join(err, reply.Break())
	}
	return reply, early, reply.End()
}

func stream(frames ...string) string { return "data: " + strings.Join(frames, "\n\ndata: ") + "\n\n" }

func relayed(t *testing.T, protocol wire.Protocol, frames ...string) string {
	t.Helper()
	reply, _, err := relay(protocol, true, stream(frames...))
	testkit.Must(t, err)
	return string(reply.Out)
}

func TestAStreamPassesUnchanged(t *testing.T) {
	text := ": comment\r\n\r\ndata:{\"choices\":[{\"delta\":\r\ndata: {\"content\":\"a \\\"usage\\\"\"}}],\"usage\":null}\r\n\r\n"
	const finish = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"length\"}]}\n\n"
	reply, early, err := relay(wire.Chat, true, text+finish+stream(`{"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":4}}`)+"data: [DONE]")
	testkit.Must(t, err)
	testkit.Equal(t, "before the entry", early, text)
	testkit.Equal(t, "less the usage that was not asked for", string(reply.Out), text+finish+"data: [DONE]\n\n")
	testkit.Equal(t, "answer", reply.Answer(), wire.Answer{Text: `a "usage"`, Cut: true})
	testkit.Equal(t, "usage", reply.Meter.Usage, budget.Usage{Input: 3, Output: 4})
}

func TestUsageIsExactOnlyOnceItIsFinal(t *testing.T) {
	const running = `{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":5,"output_tokens":1}}}`
	for _, test := range []struct {
		protocol wire.Protocol
		text     string
		exact    bool
		usage    budget.Usage
	}{
		{wire.Chat, stream(running), false, budget.Usage{Input: 3, Output: 1}},
		{wire.Chat, stream(running, "[DONE]"), true, budget.Usage{Input: 3, Output: 1}},
		{wire.Chat, stream(`{"choices":[{"finish_reason":"stop"}],"x_groq":{"usage":{"prompt_tokens":3,"completion_tokens":2}}}`), true, budget.Usage{Input: 3, Output: 2}},
		{wire.Chat, stream(`{"choices":[],"usage":{}}`, "[DONE]"), false, budget.Usage{}},
		{wire.Chat, stream(`{"choices":[],"usage":{"prompt_tokens":-3,"completion_tokens":2}}`, "[DONE]"), false, budget.Usage{}},
		{wire.Messages, stream(start), false, budget.Usage{Input: 8, CacheRead: 5, Output: 1}},
		{wire.Messages, stream(start, "[DONE]"), false, budget.Usage{Input: 8, CacheRead: 5, Output: 1}},
		{wire.Messages, stream(start, `{"type":"message_delta","usage":{"input_tokens":4,"cache_read_input_tokens":null,"output_tokens":9}}`), true, budget.Usage{Input: 9, CacheRead: 5, Output: 9}},
		{wire.Responses, stream(`{"type":"response.failed","response":{"usage":{"input_tokens":3,"output_tokens":2}}}`), true, budget.Usage{Input: 3, Output: 2}},
	} {
		t.Run(test.text, func(t *testing.T) {
			reply, _, err := relay(test.protocol, true, test.text)
			testkit.Must(t, err)
			testkit.Equal(t, "exact: "+test.text, reply.Meter.Exact, test.exact)
			testkit.Equal(t, test.text, reply.Meter.Usage, test.usage)
		})
	}
}

func TestChatCallsAreRenumberedInEachChoice(t *testing.T) {
	got := relayed(t, wire.Chat,
		`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"bad"}},{"index":0,"id":"b","function":{"name":"good"}},{"index":2,"id":"c","function":{"name":"good"}}]}}]}`,
		`{"choices":[{"index":1,"delta":{"function_call":{"name":"ba"}}}]}`,
		`{"choices":[{"index":1,"delta":{"function_call":{"name":"d"}},"finish_reason":"function_call"}]}`,
		`{"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`)
	testkit.Equal(t, "stream", got, stream(
		`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"b","function":{"name":"good"}},{"index":1,"id":"c","function":{"name":"good"}}]}}]}`,
		`{"choices":[{"index":1,"delta":{}}]}`,
		`{"choices":[{"index":1,"delta":{"content":"No."},"finish_reason":"stop"}]}`,
		`{"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`))
}

func TestInterleavedBlocksAreRenumberedAndLaterThinkingGoes(t *testing.T) {
	got := relayed(t, wire.Messages,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","name":"bad","input":{}}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","name":"good","input":{}}}`,
		`{"type":"ping"}`,
		`{"type":"content_block_stop","index":0}`, `{"type":"content_block_stop","index":1}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"thinking"}}`, `{"type":"content_block_stop","index":2}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"text"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)
	testkit.Equal(t, "stream", got, stream(
		`{"type":"ping"}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","name":"good","input":{}}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`))
}

func TestResponsesEventsStayInSequence(t *testing.T) {
	for _, names := range [][]string{{"bad"}, {"bad", "good", "bad2", "good2"}} {
		served := wire.Served{ID: "r", Answer: wire.Answer{Text: "Hi there"}}
		for _, name := range names {
			served.Calls = append(served.Calls, wire.ToolCall{ID: name, Name: name, Arguments: "{}"})
		}
		reply, _, err := relay(wire.Responses, true, string(bytes.Join(served.Events(wire.Responses), nil)))
		testkit.Must(t, err)
		var items []string
		var last gjson.Result
		for at, data := range regexp.MustCompile(`data: (.*)`).FindAllStringSubmatch(string(reply.Out), -1) {
			last = gjson.Parse(data[1])
			testkit.Equal(t, "sequence number", last.Get("sequence_number").Int(), int64(at))
			if last.Get("type").Str == "response.output_item.done" {
				testkit.Equal(t, "output index", last.Get("output_index").Int(), int64(len(items)))
				items = append(items, last.Get("item").Raw)
			}
		}
		testkit.Equal(t, "the last event's output", last.Get("response.output").Raw, "["+strings.Join(items, ",")+"]")
		if strings.Contains(string(reply.Out), "bad") {
			t.Errorf("a refused call is in %s", reply.Out)
		}
	}
}

func TestAFailedResponseShowsNoUnjudgedCall(t *testing.T) {
	got := relayed(t, wire.Responses, `{"type":"response.failed","response":{"output":[{"type":"function_call","name":"good"}]}}`)
	testkit.Equal(t, "stream", got, stream(`{"type":"response.failed","response":{"output":[]}}`))
}

func TestAReplyMayHaveOnlySoManyCalls(t *testing.T) {
	_, _, err := relay(wire.Messages, false, `{"content":[`+strings.Repeat(`{"type":"tool_use"},`, 1000)+`{"type":"tool_use"}]}`)
	if !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyASearchHasAFee(t *testing.T) {
	var items []string
	for _, action := range []string{`{"type":"search"}`, `{"type":"open_page"}`, `{"type":"find_in_page"}`, `null`} {
		items = append(items, `{"type":"web_search_call","action":`+action+`}`)
	}
	reply, _, err := relay(wire.Responses, false, `{"output":[`+strings.Join(items, ",")+`]}`)
	testkit.Must(t, err)
	testkit.Equal(t, "searches", reply.Meter.Usage.WebSearches, 2)
}

func TestAToolSearchIsJudgedIfTheCallerRunsIt(t *testing.T) {
	reply, _, err := relay(wire.Responses, false, `{"output":[{"type":"tool_search_call","execution":"server"},`+
		`{"type":"tool_search_call","execution":"client","call_id":"a","arguments":{"query":"q"}}]}`)
	testkit.Must(t, err)
	testkit.Equal(t, "calls", reply.Answer().Calls, []wire.ToolCall{{ID: "a", Name: "tool_search", Arguments: `{"query":"q"}`}})
}

func TestAnAnswerThatTheProviderHaltedIsNotWhole(t *testing.T) {
	for _, test := range []struct {
		protocol    wire.Protocol
		text        string
		cut, halted bool
	}{
		{wire.Chat, `{"choices":[{"finish_reason":"stop"}]}`, false, false},
		{wire.Chat, `{"choices":[{"finish_reason":"length"}]}`, true, false},
		{wire.Chat, `{"choices":[{"finish_reason":"content_filter"}]}`, true, true},
		{wire.Responses, `{"output":[],"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`, true, false},
		{wire.Responses, `{"output":[],"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`, true, true},
		{wire.Messages, `{"content":[],"stop_reason":"max_tokens"}`, true, false},
		{wire.Messages, `{"content":[],"stop_reason":"refusal"}`, true, true},
	} {
		t.Run(test.text, func(t *testing.T) {
			reply, _, err := relay(test.protocol, false, test.text)
			testkit.Must(t, err)
			testkit.Equal(t, test.text, []bool{reply.Ending.Cut, reply.Ending.Halted}, []bool{test.cut, test.halted})
		})
	}
}

func TestOutputIsSeenInEachKindOfDelta(t *testing.T) {
	for _, test := range []struct {
		protocol wire.Protocol
		frame    string
		seen     int64
	}{
		{wire.Chat, `{"choices":[{"delta":{"audio":{"transcript":"12345678","data":"AAAAAAAA"}}}]}`, 2},
		{wire.Messages, `{"type":"content_block_delta","delta":{"type":"compaction_delta","content":"12345678"}}`, 2},
		{wire.Responses, `{"type":"response.reasoning_text.delta","delta":"12345678"}`, 2},
		{wire.Responses, `{"type":"response.audio.delta","delta":"AAAAAAAA"}`, 0},
		{wire.Responses, `{"type":"response.shell_call_output_content.delta","delta":{"stdout":"12345678"}}`, 0},
	} {
		t.Run(test.frame, func(t *testing.T) {
			reply, _, err := relay(test.protocol, true, stream(test.frame))
			testkit.Must(t, err)
			testkit.Equal(t, test.frame, reply.Meter.Seen, test.seen)
		})
	}
}

func TestUsageWithAnEmptyChoiceStaysBehindTheFinish(t *testing.T) {
	frames := []string{
		`{"choices":[{"delta":{},"finish_reason":"stop"}]}`,
		`{"choices":[{"delta":{"content":""}}],"usage":{"prompt_tokens":3,"completion_tokens":4}}`, "[DONE]",
	}
	testkit.Equal(t, "stream", relayed(t, wire.Chat, frames...), stream(frames...))
}
