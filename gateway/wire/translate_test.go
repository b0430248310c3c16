package wire_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/testkit"
)

var allDialogues = []wire.Dialogue{wire.Chat, wire.Responses, wire.Messages, wire.Gemini}

// emptyRequest is valid in every protocol.
const emptyRequest = `{"messages":[],"input":"","contents":[]}`

func allowAll(calls []wire.ToolCall) (wire.Ruling, error) {
	return wire.Ruling{Refused: make([]bool, len(calls))}, nil
}

// readReply reads a provider's reply as the gateway does.
func readReply(from wire.Dialogue, streamed bool, source io.Reader, reading wire.Reading) (*wire.Reply, error) {
	request, err := wire.Scan(from, []byte(emptyRequest))
	if err != nil {
		return nil, err
	}
	reply := request.NewReply(streamed, reading)
	if !streamed {
		whole, _ := io.ReadAll(source)
		err = reply.Read(whole)
	}
	for events := wire.NewEvents(source, nil); err == nil && !reply.Ending.Done && events.Scan(); {
		err = reply.Read(events.Bytes())
	}
	if err = cmp.Or(err, reply.Untranslatable()); err != nil || reply.Ending.Failed || !reply.Ending.Finished {
		return reply, errors.Join(cmp.Or(err, errUnfinished), reply.Break())
	}
	return reply, reply.End()
}

var errUnfinished = errors.New("the reply did not end well")

func translating(to wire.Dialogue, judge func([]wire.ToolCall) (wire.Ruling, error)) wire.Reading {
	client, _ := wire.Scan(to, []byte(emptyRequest)) // It is a constant.
	return wire.Reading{Judge: judge, Withhold: true, KeepText: true, Translation: &wire.Translation{For: client, Identity: wire.Identity{ID: "r", Model: "m"}}}
}

// completeCalls leaves out the call in which a reply reached its output limit.
func completeCalls(calls []wire.ToolCall, cut bool) []wire.ToolCall {
	if cut && len(calls) > 0 {
		return append([]wire.ToolCall(nil), calls[:len(calls)-1]...)
	}
	return calls
}

// received is all that a client takes from a reply.
type received struct {
	Text, Shown string
	Calls       []wire.ToolCall
	Cut, Halted bool
	Usage       budget.Usage
}

// shownPaths find the reasoning that each protocol's whole reply or events show.
var shownPaths = []string{
	"choices.0.message.reasoning_content", "choices.0.delta.reasoning_content", "content.#.thinking", "delta.thinking",
	"output.#.summary.#.text|@flatten", `[@this].#(type=="response.reasoning_summary_text.delta").delta`, "candidates.0.content.parts.#(thought==true)#.text",
}

func receive(t *testing.T, as wire.Dialogue, streamed bool, body []byte) received {
	t.Helper()
	reply, err := readReply(as, streamed, bytes.NewReader(body), wire.Reading{Judge: allowAll, KeepText: true})
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	answer := reply.Answer()
	got := received{Text: answer.Text, Calls: answer.Calls, Cut: answer.Cut, Halted: reply.Ending.Halted, Usage: reply.Meter.Usage}
	for line := range strings.Lines(string(body)) {
		for _, path := range shownPaths {
			for _, piece := range gjson.Get(strings.TrimPrefix(line, "data: "), path).Array() {
				got.Shown += piece.Str
			}
		}
	}
	return got
}

// sampleReply is an answer that a test writes out as each vendor would, with none of the gateway's writers.
type sampleReply struct {
	thought, text string
	arguments     []string
	cut           bool
	random        *rand.Rand
}

func randomReply(random *rand.Rand) sampleReply {
	text := func() string {
		var words strings.Builder
		for range random.IntN(12) {
			words.WriteString([]string{"word ", "\n\n", `"`, `\`, "é", "😀", "data: ", "{", "[DONE]", " "}[random.IntN(10)])
		}
		return words.String()
	}
	sample := sampleReply{thought: "Hm" + text(), text: text(), random: random, cut: random.IntN(5) == 0}
	for range random.IntN(4) {
		sample.arguments = append(sample.arguments, `{"q":`+quoted(text())+`}`)
	}
	return sample
}

func quoted(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// pieces cuts text at random, and writes each piece into a frame at its %s.
func (s sampleReply) pieces(text, frame string) (frames []string) {
	for letters := []rune(text); len(letters) > 0; {
		size := 1 + s.random.IntN(len(letters))
		frames = append(frames, fmt.Sprintf(frame, quoted(string(letters[:size]))))
		letters = letters[size:]
	}
	return frames
}

func (s sampleReply) ending(cut, calls, done string) string {
	switch {
	case s.cut:
		return cut
	case len(s.arguments) > 0:
		return calls
	}
	return done
}

func (s sampleReply) chat() (whole string, frames []string) {
	const usage = `"usage":{"prompt_tokens":100,"completion_tokens":30,"prompt_tokens_details":{"cached_tokens":60}}`
	frames = append(s.pieces(s.thought, `{"choices":[{"delta":{"reasoning_content":%s}}]}`), s.pieces(s.text, `{"choices":[{"delta":{"content":%s}}]}`)...)
	var calls []string
	for at, arguments := range s.arguments {
		const delta = `{"choices":[{"delta":{"tool_calls":[{"index":%d,%s}]}}]}`
		calls = append(calls, fmt.Sprintf(`{"id":"call_no_%d","function":{"name":"find","arguments":%s}}`, at, quoted(arguments)))
		frames = append(frames, fmt.Sprintf(delta, at, fmt.Sprintf(`"id":"call_no_%d","function":{"name":"find"}`, at)))
		frames = append(frames, s.pieces(arguments, fmt.Sprintf(delta, at, `"function":{"arguments":%s}`))...)
	}
	reason := s.ending("length", "tool_calls", "stop")
	whole = fmt.Sprintf(`{"choices":[{"message":{"content":%s,"tool_calls":[%s],"reasoning_content":%s},"finish_reason":%q}],%s}`,
		quoted(s.text), strings.Join(calls, ","), quoted(s.thought), reason, usage)
	return whole, append(frames, `{"choices":[{"delta":{},"finish_reason":"`+reason+`"}]}`, `{"choices":[],`+usage+`}`, "[DONE]")
}

func (s sampleReply) responses() (whole string, frames []string) {
	var items []string
	add := func(begun, done, event, text string) {
		frame := fmt.Sprintf(`{"output_index":%d,"type":"response.`, len(items))
		frames = append(frames, frame+`output_item.added","item":`+begun+`}`)
		frames = append(frames, s.pieces(text, frame+event+`.delta","delta":%s}`)...)
		frames = append(frames, frame+`output_item.done","item":`+done+`}`)
		items = append(items, done)
	}
	add(`{"type":"reasoning"}`, `{"type":"reasoning","encrypted_content":"c2ln","summary":[{"text":`+quoted(s.thought)+`}]}`, "reasoning_summary_text", s.thought)
	add(`{"type":"message"}`, `{"type":"message","content":[{"type":"output_text","text":`+quoted(s.text)+`}]}`, "output_text", s.text)
	for at, arguments := range s.arguments {
		call := fmt.Sprintf(`{"type":"function_call","call_id":"call_no_%d","name":"find","arguments":`, at)
		add(call+`""}`, call+quoted(arguments)+`}`, "function_call_arguments", arguments)
	}
	status := s.ending("incomplete", "completed", "completed")
	whole = fmt.Sprintf(`{"status":%q,"output":[%s],"usage":{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"cached_tokens":60}}}`,
		status, strings.Join(items, ","))
	return whole, append(frames, `{"type":"response.`+status+`","response":`+whole+`}`)
}

func (s sampleReply) messages() (whole string, frames []string) {
	const input = `"input_tokens":40,"cache_read_input_tokens":60`
	frames = []string{`{"type":"message_start","message":{"content":[],"usage":{` + input + `,"output_tokens":1}}}`, `{"type":"ping"}`}
	var blocks []string
	add := func(begun, done string, deltas ...[2]string) {
		frame := fmt.Sprintf(`{"index":%d,"type":"content_block_`, len(blocks))
		frames = append(frames, frame+`start","content_block":`+begun+`}`)
		for _, delta := range deltas {
			frames = append(frames, s.pieces(delta[1], frame+`delta","delta":{"`+delta[0]+`":%s}}`)...)
		}
		frames = append(frames, frame+`stop"}`)
		blocks = append(blocks, done)
	}
	add(`{"type":"thinking","thinking":""}`, `{"type":"thinking","signature":"c2ln","thinking":`+quoted(s.thought)+`}`,
		[2]string{"thinking", s.thought}, [2]string{"signature", "c2ln"})
	add(`{"type":"text","text":""}`, `{"type":"text","text":`+quoted(s.text)+`}`, [2]string{"text", s.text})
	for at, arguments := range s.arguments {
		call := fmt.Sprintf(`{"type":"tool_use","id":"call_no_%d","name":"find","input":`, at)
		add(call+`{}}`, call+arguments+`}`, [2]string{"partial_json", arguments})
	}
	reason := `"stop_reason":"` + s.ending("max_tokens", "tool_use", "end_turn") + `"`
	whole = `{"content":[` + strings.Join(blocks, ",") + `],` + reason + `,"usage":{` + input + `,"output_tokens":30}}`
	return whole, append(frames, `{"type":"message_delta","delta":{`+reason+`},"usage":{"output_tokens":30}}`, `{"type":"message_stop"}`)
}

func (s sampleReply) gemini() (whole string, frames []string) {
	const piece = `{"candidates":[{"content":{"parts":[%s]}}],"usageMetadata":{"promptTokenCount":999}}`
	frames = append(s.pieces(s.thought, fmt.Sprintf(piece, `{"thought":true,"text":%s}`)), s.pieces(s.text, fmt.Sprintf(piece, `{"text":%s}`))...)
	parts := []string{`{"thought":true,"text":` + quoted(s.thought) + `}`, `{"text":` + quoted(s.text) + `}`}
	signature := `,"thoughtSignature":"c2ln"`
	for at, arguments := range s.arguments {
		call := fmt.Sprintf(`{"functionCall":{"id":"call_no_%d","name":"find","args":%s}%s}`, at, arguments, signature)
		signature = ""
		parts = append(parts, call)
		frames = append(frames, fmt.Sprintf(piece, call))
	}
	last := `{"candidates":[{"content":{"parts":[%s]},"finishReason":"` + s.ending("MAX_TOKENS", "STOP", "STOP") + `"}],` +
		`"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":10,"thoughtsTokenCount":20}}`
	return fmt.Sprintf(last, strings.Join(parts, ",")), append(frames, fmt.Sprintf(last, `{"text":""}`))
}

func (s sampleReply) in(dialogue wire.Dialogue) (whole, events string) {
	writers := map[wire.Dialogue]func() (string, []string){wire.Chat: s.chat, wire.Responses: s.responses, wire.Messages: s.messages, wire.Gemini: s.gemini}
	whole, frames := writers[dialogue]()
	return whole, strings.ReplaceAll(stream(frames...), "\n", []string{"\n", "\r\n"}[s.random.IntN(2)])
}

// choppy gives its bytes in reads of random sizes.
type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(into []byte) (int, error) {
	return c.Reader.Read(into[:min(len(into), 1+c.random.IntN(60))])
}

func everyPair(t *testing.T, test func(t *testing.T, from, to wire.Dialogue)) {
	for _, from := range allDialogues {
		for _, to := range allDialogues {
			t.Run(from.Endpoint().Name+" to "+to.Endpoint().Name, func(t *testing.T) { test(t, from, to) })
		}
	}
}

func TestAnySplitOfAStreamTranslatesToTheUnstreamedReply(t *testing.T) {
	everyPair(t, func(t *testing.T, from, to wire.Dialogue) {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 0))
			sample := randomReply(random)
			whole, events := sample.in(from)
			unstreamed, err := readReply(from, false, strings.NewReader(whole), translating(to, allowAll))
			testkit.Must(t, err)
			streamed, err := readReply(from, true, choppy{strings.NewReader(events), random}, translating(to, allowAll))
			testkit.Must(t, err)

			want := received{Text: sample.text, Shown: sample.thought, Cut: sample.cut, Usage: budget.Usage{Input: 100, CacheRead: 60, Output: 30}}
			for at, arguments := range sample.arguments {
				want.Calls = append(want.Calls, wire.ToolCall{ID: fmt.Sprint("call_no_", at), Name: "find", Arguments: arguments})
			}
			want.Calls = completeCalls(want.Calls, sample.cut)
			if to == wire.Messages && strings.TrimSpace(sample.text) == "" {
				want.Text = ""
			}
			if from == wire.Chat { // Its reasoning is unsigned, so the calls get new ids, which both forms must share.
				for at, call := range unstreamed.Answer().Calls {
					want.Calls[at].ID = call.ID
				}
			}
			what := fmt.Sprint("seed ", seed)
			testkit.Equal(t, what+", unstreamed", receive(t, to, false, unstreamed.Out), want)
			testkit.Equal(t, what+", streamed", receive(t, to, true, streamed.Out), want)
			testkit.Equal(t, what+", reasoning to keep", streamed.Answer().Reasoning, unstreamed.Answer().Reasoning)
			testkit.Equal(t, what+", pieces of reasoning", len(streamed.Answer().Reasoning), min(len(want.Calls), 1))
		}
	})
}

func TestAProvidersErrorReachesEveryClient(t *testing.T) {
	failures := map[wire.Dialogue]string{
		wire.Chat:      stream(`{"error":{"message":"Slow down","type":"rate_limit_error"}}`),
		wire.Responses: stream(`{"type":"response.failed","response":{"error":{"message":"Slow down","code":"rate_limit_exceeded"}}}`),
		wire.Messages:  stream(`{"type":"error","error":{"message":"Slow down","type":"rate_limit_error"}}`),
		wire.Gemini:    "{\n \"error\": {\"message\":\"Slow down\",\"code\":429}\n}\n",
	}
	everyPair(t, func(t *testing.T, from, to wire.Dialogue) {
		reply, _ := readReply(from, true, strings.NewReader(failures[from]), translating(to, allowAll))
		again, _ := readReply(to, true, bytes.NewReader(reply.Out), wire.Reading{})
		status, _ := wire.TranslateError(wire.OpenAI, 0, again.Failure)
		testkit.Equal(t, "error", fmt.Sprint(status, " ", wire.ErrorMessage(again.Failure)), "429 Slow down")
	})
}

func TestErrorsTakeTheClientsOwnTerms(t *testing.T) {
	for name, test := range map[string]struct {
		to         wire.Family
		status     int
		body, want string
	}{
		"overloaded": {wire.Google, 529, `{"error":{"type":"overloaded_error","message":"Busy"}}`, `503 {"error":{"code":503,"message":"Busy","status":"UNAVAILABLE"}}`},
		"too long for Claude Code": {
			wire.Anthropic, 400, `{"error":{"code":"context_length_exceeded","message":"No."}}`,
			`400 {"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: No."}}`,
		},
		"too long for Codex": {
			wire.OpenAI, 400, `{"error":{"message":"prompt is too long"}}`,
			`400 {"error":{"message":"prompt is too long","type":"invalid_request_error","param":null,"code":"context_length_exceeded"}}`,
		},
		"a proxy's page": {wire.Anthropic, 504, `<html>`, `504 {"type":"error","error":{"type":"api_error","message":"Gateway Timeout"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			status, body := wire.TranslateError(test.to, test.status, []byte(test.body))
			testkit.Equal(t, "error", fmt.Sprint(status, " ", string(body)), test.want)
		})
	}
}
