package wire_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

var protocols = []wire.Protocol{wire.Chat, wire.Responses, wire.Messages, wire.Embeddings}

// FuzzRequest checks that a provider with another JSON parser reads the model and the limit that were decided.
func FuzzRequest(f *testing.F) {
	for at, dialogue := range dialogues {
		f.Add(uint8(at), fakeprovider.Encode(dialogue, "m", samplePrompt))
		f.Add(uint8(at), []byte(`{"n_predict":1,"max_tokens":2000,"stream":true,"stream_options":null,"thinking":{"budget_tokens":1999},"input":"a",`+
			`"messages":[{"content":[{"type":"image","source":{"url":"http"}}]},{"role":"assistant"},{"content":""}],"functions":[{}]}`))
	}
	f.Add(uint8(1), []byte(`{"input":[{"role":"user","content":"a"},{"type":"reasoning"},{"id":"rs_1"},{"id":"msg_farecap"},{"type":"shell_call_output"}]}`))
	f.Add(uint8(1), []byte(`{"input":"It ends where the model is added."}`))
	f.Add(uint8(3), []byte(`{"model":"e","input":[[1,2],"a"]}`))
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		protocol := protocols[int(which)%len(protocols)]
		request, err := wire.Scan(protocol, body)
		if err != nil {
			return
		}
		if !json.Valid(body) || request.Input() <= 0 {
			t.Fatalf("took %q, at %d tokens", body, request.Input())
		}
		request.Decode()
		request.Setting()
		edit := wire.Edit{
			Model: "decided", Output: 1500, LimitField: wire.MaxTokens, ToolsOff: true, PinTier: true,
			Withheld: []wire.Withheld{{Type: "function_call", ID: "w"}},
		}
		for _, turn := range request.Turns() {
			if turn.Messages > 0 {
				edit.Lines = append(edit.Lines, wire.BudgetLine{After: turn.Messages, Text: "line"})
			}
		}
		if counting, _ := request.ForCounting(edit); !json.Valid(counting) {
			t.Fatalf("for counting: %s", counting)
		}
		if counting, _ := request.ChatForCounting("m"); protocol == wire.Chat && counting != nil && !json.Valid(counting) {
			t.Fatalf("for counting in the form of Responses: %s", counting)
		}
		edited := request.Apply(nil, edit)
		var read struct {
			Model     string
			MaxTokens int64 `json:"max_tokens"`
			MaxOutput int64 `json:"max_output_tokens"`
		}
		if protocol == wire.Embeddings {
			err = json.Unmarshal(edited, &struct{ Model *string }{&read.Model})
			read.MaxTokens = edit.Output
		} else {
			err = json.Unmarshal(edited, &read)
		}
		if err != nil || read.Model != edit.Model || read.MaxTokens+read.MaxOutput != edit.Output {
			t.Fatalf("%s reads as %+v, %v", edited, read, err)
		}
	})
}

// FuzzReply checks that what the caller gets is readable, and has no call that would be refused.
func FuzzReply(f *testing.F) {
	for at, dialogue := range dialogues {
		for _, names := range [][2]string{{"bad", "good"}, {"bad", "bad2"}} {
			served := wire.Served{ID: "r", Usage: &testkit.UnitCall, Answer: wire.Answer{Text: "Hi", Calls: []wire.ToolCall{
				{ID: "1", Name: names[0], Arguments: "{}"}, {ID: "2", Name: names[1], Arguments: "{}"},
			}}}
			f.Add(uint8(at), false, string(served.Whole(dialogue)))
			f.Add(uint8(at), true, string(bytes.Join(served.Events(dialogue), nil)))
		}
		f.Add(uint8(at), true, stream(`{"type":"error","error":{},"usage":{"cost":1e-5,"is_byok":true,"iterations":[{}]}}`, "[DONE]"))
	}
	f.Add(uint8(1), true, stream(`{"type":"response.output_item.done","item":{"type":"function_call","name":"bad"}}`, `{"type":"keepalive"}`))
	f.Fuzz(func(t *testing.T, which uint8, streamed bool, text string) {
		protocol := protocols[int(which)%len(protocols)]
		reply, _, err := relay(protocol, streamed, text)
		if usage := reply.Meter.Usage; min(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite, usage.Input-usage.CacheRead-usage.CacheWrite) < 0 {
			t.Fatalf("usage %+v", usage)
		}
		if err != nil || len(reply.Out) == 0 {
			return
		}
		again, _, err := relay(protocol, streamed, string(reply.Out))
		if err != nil {
			t.Fatalf("%q can't be read: %v", reply.Out, err)
		}
		// A provider that contradicts itself can make any reader see anything, so the rest is for whole replies.
		if !streamed && reply.Ending.Finished && !reply.Ending.Failed && (len(again.Withheld()) > 0 || again.Meter.Cost != nil) && !hasTwins(text) {
			t.Fatalf("%s has a refused call or a cost", reply.Out)
		}
	})
}

// hasTwins reports whether an object in some JSON has a key twice.
func hasTwins(text string) bool {
	return !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true))
}

// FuzzSyntax checks that a scan takes just what the standard library does.
func FuzzSyntax(f *testing.F) {
	for _, text := range []string{
		`[1,-0.5e+3,true,false,null,{},[],"a \"long\" text\u00e9\n",{"parameters":{"a":[1]}}]`,
		`01`, `1.`, `-`, `1e`, `[1,]`, `{"a":1,}`, `{"a" 1}`, `"\x"`, `"\u12"`, `tru`, "\"a tab\tin a text\"", `{1:2}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		body := []byte(`{"x":` + text + `,"input":""}`)
		_, err := wire.Scan(wire.Embeddings, body)
		refused := err != nil && strings.Contains(err.Error(), "not JSON")
		if refused == json.Valid(body) && (err == nil || !strings.Contains(err.Error(), "nested")) {
			t.Fatalf("%q: %v", body, err)
		}
	})
}
