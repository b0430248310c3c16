package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// These are faults that recur in gateways which translate. One more, of Bedrock's, is with the clouds' tests.

func TestFaultGeminisSignatureIsLost(t *testing.T) {
	r := startPair(t, form{wire.Chat, true}, wire.Gemini, "{}")
	prompt := agentPrompt()
	r.turn(&prompt, calling("search", "search"))
	r.turn(&prompt, unitReply)
	testkit.Equal(t, "signatures", r.sent("contents.1.parts.#.thoughtSignature").Raw, `["`+fakeprovider.GeminiSignature("call_1_0")+`"]`)
}

func TestFaultClaudesThinkingIsLostBeforeAToolResult(t *testing.T) {
	r := startPair(t, form{wire.Chat, true}, wire.Messages, policy(`"max_tool_calls_per_run":40`))
	prompt := agentPrompt()
	for range 3 { // The strict provider checks each signature against all that came before it.
		r.Provider.Always(calling("search"))
		answer := r.answer(r.Call(with(r.encode("S", prompt), "reasoning_effort", `"high"`)))
		prompt.Messages = append(prompt.Messages, answer.Message(), wire.ResultsMessage(wire.ToolResult{ID: answer.Calls[0].ID, Text: "done"}))
	}
	testkit.Equal(t, "first blocks", r.sent(`messages.#(role=="assistant")#.content.0.type`).Raw, `["thinking","thinking"]`)
	lacks(t, string(r.Provider.Last().Body()), "drop_block")
}

func TestFaultStopIsSentInPlaceOfToolCalls(t *testing.T) {
	for _, provider := range []wire.Dialogue{wire.Gemini, wire.Responses} {
		t.Run(provider.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{wire.Chat, true}, provider, "{}")
			r.Provider.Always(calling("search"))
			body := r.Call(r.encode("S", agentPrompt())).Body
			has(t, body, `"finish_reason":"tool_calls"`)
			lacks(t, body, `"stop"`)
		})
	}
}

func TestFaultArgumentsAreLostWhenTheyArriveWhole(t *testing.T) {
	r := startPair(t, form{wire.Messages, true}, wire.Chat, "{}")
	r.Provider.Always(events(`{"choices":[{"delta":{"tool_calls":[{"id":"call_whole","function":{"name":"search","arguments":"{\"q\":1}"}}]},"finish_reason":"stop"}]}`, "[DONE]"))
	has(t, r.Call(r.encode("S", agentPrompt())).Body, `"partial_json":"{\"q\":1}"`, `"stop_reason":"tool_use"`)
}

func TestFaultStreamBlocksHaveWrongTypesOrIndexes(t *testing.T) {
	r := startPair(t, form{wire.Messages, true}, wire.Chat, "{}")
	delta := func(members string) string { return `{"choices":[{"delta":{` + members + `}}]}` }
	call := func(index int, members string) string {
		return delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{%s}}]`, index, members))
	}
	r.Provider.Always(events(delta(`"content":""`), delta(`"reasoning_content":"Hm"`), delta(`"content":"Hi"`), call(3, `"name":"search"`), call(7, `"name":"search"`),
		call(3, `"arguments":"{}"`), delta(`"content":"!"`), call(7, `"arguments":"{}"`), `{"choices":[{"finish_reason":"tool_calls"}]}`, "[DONE]"))
	var steps []string
	for line := range strings.Lines(r.Call(r.encode("S", agentPrompt())).Body) {
		if event := gjson.Parse(strings.TrimPrefix(line, "data: ")); event.Get("index").Exists() {
			steps = append(steps, event.Get("index").Raw+event.Get("content_block.type").Str+event.Get("delta.type").Str)
		}
	}
	testkit.Equal(t, "events", strings.Join(steps, " "),
		"0thinking 0thinking_delta 0signature_delta 0 1text 1text_delta 1text_delta 1 2tool_use 2input_json_delta 2 3tool_use 3input_json_delta 3")
}

func TestFaultGeminiRejectsToolSchemas(t *testing.T) {
	r := startPair(t, form{wire.Messages, false}, wire.Gemini, "{}")
	prompt := agentPrompt()
	prompt.Tools[0].Schema = `{"type":"object","additionalProperties":false,"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"oneOf":[{"const":1}]}}}`
	r.turn(&prompt, unitReply)
	testkit.Equal(t, "schema", r.sent("tools.0.functionDeclarations.0.parametersJsonSchema").Raw, prompt.Tools[0].Schema)
}

func TestFaultCacheMarkersAreDropped(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Messages, "{}")
	r.answer(r.Call(with(r.unit("S"), "messages.0.content", `[{"type":"text","text":"Long","cache_control":{"type":"ephemeral","ttl":"1h"}},{"type":"text","text":"Short"}]`)))
	testkit.Equal(t, "the client's marker", r.sent("messages.0.content.#.cache_control.ttl").Raw, `["1h"]`)
	testkit.Equal(t, "held at the hour's rate", r.Entries()[0].Detail.Asked.Bound.CacheWrite1h, true)

	prompt := agentPrompt()
	r.turn(&prompt, calling("search"))
	first := r.sent("[tools,messages.0]").Raw
	r.turn(&prompt, unitReply)
	testkit.Equal(t, "our markers", r.sent("messages.#.content.0.cache_control.type").Raw, `["ephemeral","ephemeral"]`)
	testkit.Equal(t, "the cached prefix", r.sent("[tools,messages.0]").Raw, first)
}

func TestFaultCachedTokensAreDoubledOrThinkingIsUncounted(t *testing.T) {
	t.Run("Claude's cache", func(t *testing.T) {
		r := startPair(t, form{wire.Chat, false}, wire.Messages, "{}")
		r.Provider.Always(fakeprovider.Reply{Usage: &budget.Usage{Input: 1000, CacheRead: 600, CacheWrite: 300, Output: 10}})
		testkit.Equal(t, "usage", r.Call(r.unit("S")).Text("usage.[prompt_tokens,prompt_tokens_details.cached_tokens,total_tokens]"), "[1000,600,1010]")
		r.booked("S 0.001755")
	})
	t.Run("Gemini's thinking", func(t *testing.T) {
		r := startPair(t, form{wire.Messages, false}, wire.Gemini, "{}")
		r.Provider.Always(fakeprovider.Reply{Raw: `{"candidates":[{"finishReason":"STOP"}],` +
			`"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":600,"candidatesTokenCount":10,"thoughtsTokenCount":90}}`})
		testkit.Equal(t, "usage", r.Call(r.unit("S")).Text("usage.[input_tokens,cache_read_input_tokens,output_tokens]"), "[400,600,100]")
		r.booked("S 0.00288")
	})
}

// historyWithIDs is a Responses history of parallel calls, whose results come in the other order and among empty messages.
func historyWithIDs(first, second string) string {
	return fmt.Sprintf(`[{"role":"user","content":"Go"},{"role":"assistant","content":""},
		{"type":"function_call","call_id":%[1]q,"name":"search","arguments":"{}"},{"type":"function_call","call_id":%[2]q,"name":"stripe_charge","arguments":""},
		{"type":"function_call_output","call_id":%[2]q,"output":"second"},{"role":"user","content":" "},{"role":"developer","content":"Hurry."},
		{"type":"function_call_output","call_id":%[1]q,"output":"first"}]`, first, second)
}

func TestFaultToolCallIDsAreTooLong(t *testing.T) {
	for _, provider := range []wire.Dialogue{wire.Chat, wire.Messages} {
		t.Run(provider.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{wire.Responses, false}, provider, "{}")
			long := strings.Repeat("a.b:", 30)
			r.answer(r.Call(with(r.unit("S"), "input", historyWithIDs(long+"1", long+"2"))))
			messages := r.Provider.Last().Decode().Messages
			calls := messages[1].Calls()
			results := messages[2].Results()
			if calls[0].ID == calls[1].ID || results[0].ID != calls[0].ID || results[1].ID != calls[1].ID || results[0].Text != "first" {
				t.Errorf("the results %v don't answer %v", results, calls)
			}
		})
	}
}

func TestFaultToolResultsAreMergedWronglyOrEmptyMessagesAreSent(t *testing.T) {
	for provider, test := range map[wire.Dialogue]struct{ path, want string }{
		wire.Messages: {"messages.[#.role,2.content.#.type]", `[["user","assistant","user"],["tool_result","tool_result","text"]]`},
		wire.Gemini:   {"contents.[#.role,2.parts.#.functionResponse.name]", `[["user","model","user","user"],["search","stripe_charge"]]`},
	} {
		t.Run(provider.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{wire.Responses, false}, provider, "{}")
			r.answer(r.Call(with(r.unit("S"), "input", historyWithIDs("a", "b"))))
			testkit.Equal(t, "turns", r.sent(test.path).Raw, test.want)
		})
	}
}

func TestFaultPingsAreDropped(t *testing.T) {
	for client, ping := range map[wire.Dialogue]string{wire.Messages: "event: ping", wire.Chat: ": ping"} {
		t.Run(client.Endpoint().Name, func(t *testing.T) {
			r := startPair(t, form{client, true}, wire.Responses, "{}")
			r.Gateway.Hurry(0, 0, 0, 5*time.Millisecond)
			reply, release := gated(unitReply, 1) // The model then reasons, in silence.
			r.Provider.Always(reply)
			stream := r.open(r.unit("S"))
			stream.until(ping)
			stream.until(ping)
			release()
			stream.until("eight")
		})
	}
}
