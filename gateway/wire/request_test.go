package wire_test

import (
	"encoding/base64"
	"image/png"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

var dialogues = []wire.Dialogue{wire.Chat, wire.Responses, wire.Messages}

func scan(t *testing.T, protocol wire.Protocol, body string) *wire.Request {
	t.Helper()
	request, err := wire.Scan(protocol, []byte(body))
	testkit.Must(t, err)
	return request
}

func TestAmbiguousRequestsAreRefused(t *testing.T) {
	for _, fields := range []string{
		`"model":"a","model":"b"`, `"model":"a","Model":"b"`, `"MODEL":"b"`, `"model":"a","mod\u0065l":"b"`,
		`"max_tokens":1,"max_to\u212aens":9`, `"ſtream":true`, `"N":5`, `"n_predict":1,"n_predict":9`, `"Tools":[]`,
		`"model":5`, `"stream":"true"`, `"n":"3"`, `"n":0`, `"max_tokens":-2`, `"max_tokens":0`, `"max_tokens":1.5`, `"tools":{}`,
		`"tools":[{"type":"function","type":"web_search"}]`, `"stream_options":{"include_usage":true,"include_usage":false}`,
		`"a":"` + "\xff" + `"`, `"a":` + strings.Repeat("[", 201) + strings.Repeat("]", 201), `"a":1} {"b":2`,
	} {
		_, err := wire.Scan(wire.Chat, []byte(`{"messages":[],`+fields+`}`))
		if !models.Is(err, models.InvalidRequest) {
			t.Errorf("%.60s: got %v", fields, err)
		}
	}
	_, err := wire.Scan(wire.Chat, []byte(`{"messages":[`+strings.Repeat("{},", 1_000_000)+`{}]}`))
	testkit.Refused(t, err, models.TooLarge)
	scan(t, wire.Chat, `{"messages":[{"content":"half \ud83d"}],"unread":1,"unread":2}`)
}

func TestWhatHasNoBoundSaysWhy(t *testing.T) {
	for protocol, cases := range map[wire.Protocol]map[string]string{
		wire.Chat: {
			`"web_search_options":{}`: "web_search_options", `"plugins":[{"id":"web"}]`: "plugins", `"models":["dear"]`: "route",
			`"tools":[{"type":"openrouter:advisor"}]`: "advisor", `"modalities":["image"]`: "image", `"plugins":[]`: "",
			`"tools":[{"type":"function"},{"type":"custom"}]`: "",
		},
		wire.Responses: {
			`"tools":[{"type":"mcp"}]`: "mcp", `"reasoning":{"mode":"pro"}`: "pro", `"background":true`: "background",
			`"prompt":{"id":"p"}`: "stored prompt", `"multi_agent":{}`: "multi_agent", `"tools":[{"type":"tool_search"}]`: "tool_search",
			`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`:           "shell",
			`"input":[{"type":"additional_tools","tools":[{"type":"file_search"}]}]`:       "file_search",
			`"tools":[{"type":"namespace","tools":[{"type":"code_interpreter"}]}]`:         "code_interpreter",
			`"input":[{"role":"user","content":[{"type":"hologram"}]}]`:                    "hologram",
			`"input":[{"role":"u","content":[{"prompt_cache_breakpoint":{"ttl":"12h"}}]}]`: "12h",
			`"tools":[{"type":"shell"},{"type":"tool_search","execution":"client"}]`:       "",
		},
		wire.Messages: {
			`"tools":[{"type":"web_search_20260318","max_uses":1},{"type":"web_search_20250305"}]`: "twice", `"mcp_servers":[{}]`: "mcp_servers", `"fallbacks":"default"`: "route",
			`"system":[{"type":"tool_addition","tool":{"definition":{"type":"advisor_20260301"}}}]`:                                          "advisor",
			`"system":[{"type":"compaction","tool_changes":[{"type":"tool_addition","tool":{"definition":{"type":"web_fetch_20260318"}}}]}]`: "web_fetch",
			`"tools":[{"name":"a"},{"type":"bash_20250124"},{"type":"memory_20250818"}]`:                                                     "",
		},
	} {
		for fields, want := range cases {
			if got := scan(t, protocol, `{"messages":[],`+fields+`}`).Unbounded; !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("%s: got %q, want %q", fields, got, want)
			}
		}
	}
}

func TestEveryDearerFieldIsInTheBound(t *testing.T) {
	for _, test := range []struct {
		protocol wire.Protocol
		fields   string
		want     budget.Bound
	}{
		{wire.Chat, `"n":3,"prediction":{"content":"abc"}`, budget.Bound{Input: 100, Choices: 3, ExtraOutput: 17, CacheWrite: true}},
		{wire.Chat, `"best_of":4,"modalities":["text","audio"]`, budget.Bound{Input: 100, Choices: 4, CacheWrite: true, Audio: true}},
		{wire.Responses, `"context_management":[{"type":"compaction"}]`, budget.Bound{Input: 100, Choices: 1, CompactAt: 1, CacheWrite: true}},
		{wire.Responses, `"context_management":[{"compact_threshold":9000}]`, budget.Bound{Input: 100, Choices: 1, CompactAt: 9000, CacheWrite: true}},
		{wire.Responses, `"tools":[{"type":"web_search"}]`, budget.Bound{Input: 100, Choices: 1, Searches: 10, CacheWrite: true}},
		{wire.Messages, `"tools":[{"type":"web_search_20250305","max_uses":3}]`, budget.Bound{Input: 100, Choices: 1, Searches: 3}},
		{wire.Messages, `"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}`, budget.Bound{Input: 100, Choices: 1}},
		{wire.Messages, `"context_management":{"edits":[{"type":"compact_20260112"}]}`, budget.Bound{Input: 100, Choices: 1, CompactAt: 150_000}},
		{wire.Messages, `"tools":[{"cache_control":{"type":"ephemeral"}}]`, budget.Bound{Input: 100, Choices: 1, CacheWrite: true}},
		{wire.Messages, `"system":[{"type":"text","cache_control":{"ttl":"1h"}}]`, budget.Bound{Input: 100, Choices: 1, CacheWrite: true, CacheWrite1h: true}},
		{wire.Messages, `"system":[{"type":"search_result","content":[{"type":"text","cache_control":{}}]}]`, budget.Bound{Input: 100, Choices: 1, CacheWrite: true}},
		{wire.Messages, `"system":[{"type":"web_fetch_tool_result","content":{"content":{"cache_control":{}}}}]`, budget.Bound{Input: 100, Choices: 1, CacheWrite: true}},
		{wire.Embeddings, `"input":"a"`, budget.Bound{Input: 100}},
	} {
		t.Run(test.fields, func(t *testing.T) {
			testkit.Equal(t, test.fields, scan(t, test.protocol, `{"messages":[],`+test.fields+`}`).Bound(100), test.want)
		})
	}
}

func TestAnImageCountsByItsKindAndNotItsBytes(t *testing.T) {
	data := strings.Repeat("A", 1<<20)
	for protocol, body := range map[wire.Protocol]string{
		wire.Chat:      `{"messages":[{"content":[{"type":"image_url","image_url":{"url":"data:` + data + `"}}]}]}`,
		wire.Responses: `{"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:` + data + `"}]}]}`,
		wire.Messages:  `{"messages":[{"content":[{"type":"tool_result","content":[{"type":"image","source":{"data":"` + data + `"}}]}]}]}`,
	} {
		request := scan(t, protocol, body)
		testkit.Equal(t, "images", request.Images, []wire.Image{{}})
		if request.Input() > 200 {
			t.Errorf("%s: the image's bytes count as %d tokens of text", protocol.Endpoint().Name, request.Input())
		}
	}
}

func TestAReferenceToAToolCountsAsItsDefinition(t *testing.T) {
	tool := `{"name":"big","defer_loading":true,"description":"` + strings.Repeat("a", 10_000) + `"}`
	for _, reference := range []string{
		`{"type":"tool_result","content":[{"type":"tool_reference","tool_name":"big"}]}`,
		`{"type":"tool_addition","tool":{"type":"tool_reference","name":"big"}}`,
	} {
		added := `{"role":"assistant"},{"role":"user","content":[` + reference + `,` + reference + `]}`
		request := scan(t, wire.Messages, `{"messages":[{"role":"user"},`+added+`],"tools":[`+tool+`]}`)
		testkit.Equal(t, "input", request.Input(), int64(len(request.Body())+2*len(tool)))
		testkit.Equal(t, "since the first turn", request.Turns()[0].Since, int64(len(added)-len(",")+2*len(tool)))
		testkit.Equal(t, "opaque", request.Opaque, false)
		testkit.Equal(t, "opaque without the tool", scan(t, wire.Messages, `{"messages":[`+added+`]}`).Opaque, true)
	}
}

func TestACountLeavesOutNothingThatTheModelReads(t *testing.T) {
	const kept = `{"model":"m","messages":[],"compaction":{"type":"summarize","instructions":"Long"}`
	body, _ := scan(t, wire.Messages, kept+`,"max_tokens":5}`).ForCounting(wire.Edit{Model: "m"})
	testkit.Equal(t, "body", string(body), kept+"}")
}

func TestAWithheldCallIsAnsweredInItsOwnKind(t *testing.T) {
	withheld := []wire.Withheld{{Type: "tool_search_call", ID: "a"}, {Type: "computer_call", ID: "b"}}
	input := gjson.GetBytes(scan(t, wire.Responses, `{"input":[]}`).Apply(nil, wire.Edit{Withheld: withheld, Minimal: true}), "input")
	testkit.Equal(t, "items", input.Get("[#.type,#.call_id,#.role,0.tools]").Raw, `[["tool_search_output","computer_call_output"],["a","b"],["developer"],[]]`)
	data := strings.TrimPrefix(input.Get("1.output.image_url").Str, "data:image/png;base64,")
	_, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	testkit.Must(t, err)
}

func TestAPromptIsNeitherStoredNorMadeStrict(t *testing.T) {
	body := fakeprovider.Encode(wire.Responses, "m", wire.Conversation{Tools: []wire.Tool{{Name: "a"}}})
	testkit.Equal(t, "settings", gjson.GetBytes(body, "[store,tools.0.strict]").Raw, "[false,false]")
}

func TestAnthropicIsSentNoBlankText(t *testing.T) {
	body := fakeprovider.Encode(wire.Messages, "m", wire.Conversation{Messages: []wire.Message{
		wire.UserText(" "), wire.Answer{Text: "\n\n", Calls: []wire.ToolCall{{ID: "a", Name: "b"}}}.Message(),
	}})
	testkit.Equal(t, "messages", gjson.GetBytes(body, "messages.#.content").Raw, `["…",[{"type":"tool_use","id":"a","name":"b","input":{}}]]`)
}

func TestAnEditChangesOnlyWhatItNames(t *testing.T) {
	line := []wire.BudgetLine{{After: 1, Text: "L"}}
	for _, test := range []struct {
		protocol wire.Protocol
		body     string
		edit     wire.Edit
		want     string
	}{
		{wire.Chat, `{ "n_predict":9, "max_tokens" : 5,"model": "a", "x": 1.0, "messages": [ ] }`, wire.Edit{Model: "b", Output: 3, LimitField: wire.MaxCompletionTokens},
			`{"model": "b", "x": 1.0, "messages": [ ],"max_completion_tokens":3}`},
		{wire.Chat, `{"stream":true,"stream_options":{"a":1},"messages":[{}]}`, wire.Edit{Output: 3, LimitField: wire.MaxTokens, ToolsOff: true, Lines: line, DeveloperLines: true},
			`{"stream":true,"stream_options":{"a":1,"include_usage":true},"messages":[{},{"role":"developer","content":"L"}],"max_tokens":3,"tool_choice":"none"}`},
		{wire.Responses, `{"input":"Hi"}`, wire.Edit{Output: 16, Lines: line, PinTier: true},
			`{"input":[{"role":"user","content":"Hi"},{"role":"developer","content":"L"}],"max_output_tokens":16,"service_tier":"default"}`},
		{wire.Responses, `{"input":[{"type":"reasoning","id":"rs_1","encrypted_content":"x"},{"id":"msg_farecapA","role":"assistant","content":[{"type":"output_text","text":"No."}]}]}`,
			wire.Edit{Minimal: true}, `{"input":[{"role":"assistant","content":"No."}]}`},
		{wire.Messages, `{"max_tokens":9,"messages":[{"content":"Hi"}]}`, wire.Edit{Output: 9, Lines: line},
			`{"max_tokens":9,"messages":[{"content":[{"type":"text","text":"Hi"},{"type":"text","text":"L"}]}]}`},
	} {
		t.Run(test.body, func(t *testing.T) {
			testkit.Equal(t, test.body, string(scan(t, test.protocol, test.body).Apply(nil, test.edit)), test.want)
		})
	}
}

func TestAHistoryIsTheSameHoweverAClientWritesIt(t *testing.T) {
	history := func(protocol wire.Protocol, body string) wire.Digest {
		return scan(t, protocol, body).Turns()[0].History
	}
	plain := history(wire.Messages, `{"messages":[{"role":"user","content":"é\n"}]}`)
	for _, message := range []string{
		`{ "content": "\u00e9\u000a", "role": "user", "name": null }`,
		`{"role":"user","content":[{"text":"é\n","type":"text","cache_control":{"type":"ephemeral"}}]},{"role":"assistant"}`,
	} {
		testkit.Equal(t, message, history(wire.Messages, `{"messages":[`+message+`]}`), plain)
	}
	testkit.Equal(t, "a bare input", history(wire.Responses, `{"input":"Hi"}`),
		history(wire.Responses, `{"input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"Hi"}]}]}`))
	const use = `{"messages":[{"content":[{"type":"tool_use","input":`
	for first, second := range map[string]string{`{"a":[1]}`: `{"a":[2]}`, `{"cache_control":1}`: `{}`} {
		t.Run(first, func(t *testing.T) {
			if history(wire.Messages, use+first+`}]}]}`) == history(wire.Messages, use+second+`}]}]}`) {
				t.Errorf("%s and %s have one digest", first, second)
			}
		})
	}
}

var samplePrompt = wire.Conversation{
	System: wire.TextParts("Be \"brief\"."), MaxOutput: 50, ToolsOff: true,
	Tools: []wire.Tool{{Name: "search", Description: "Finds", Schema: `{"type":"object","properties":{}}`}},
	Messages: []wire.Message{
		wire.UserText("Find <it>\n"),
		wire.Answer{Text: "Looking.", Calls: []wire.ToolCall{{ID: "1", Name: "search", Arguments: `{"q":"é"}`}, {ID: "2", Name: "search", Arguments: "{}"}}}.Message(),
		{Role: wire.User, Parts: append(wire.ResultsMessage([]wire.ToolResult{{ID: "1", Text: "here"}, {ID: "2", Text: "there"}}...).Parts, wire.Part{Text: "And?"})},
	},
}

func TestAPromptSurvivesEveryProtocol(t *testing.T) {
	for _, dialogue := range dialogues {
		request := scan(t, dialogue, string(fakeprovider.Encode(dialogue, "m", samplePrompt)))
		want := samplePrompt
		want.Source = dialogue.Endpoint().Name
		want.Continued = true
		testkit.Equal(t, want.Source, request.Decode(), want)
		body, _ := request.ForCounting(wire.Edit{Model: "up"})
		counting := gjson.ParseBytes(body)
		if counting.Get("model").Str != "up" || strings.Contains(counting.Get("@keys").Raw, "max_") {
			t.Errorf("a counting endpoint would refuse %s", counting.Raw)
		}
	}
}
