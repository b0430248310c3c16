package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
)

// FuzzTranslatedRequest checks that any request is refused by name, or becomes the same valid request every time. It also
// checks that an edited Gemini request has just the limit that was decided.
func FuzzTranslatedRequest(f *testing.F) {
	rich := samplePrompt
	rich.Format = &wire.Format{Strict: true, Schema: `{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"string"}}}`}
	rich.Messages = append([]wire.Message{{Role: wire.User, Parts: wire.Parts{{Media: &wire.Media{Type: "image/png", Data: "UE5H"}, Cache: wire.CacheForHour}}}}, rich.Messages...)
	for at, dialogue := range allDialogues {
		f.Add(uint8(at), fakeprovider.Encode(dialogue, "m", rich))
	}
	f.Add(uint8(1), []byte(`{"tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"a.b"}]}],"reasoning":{"effort":"low"},"input":[{"type":"custom_tool_call"},{"role":"developer","content":"a"}]}`))
	f.Add(uint8(2), []byte(`{"thinking":{"budget_tokens":2000},"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"name":"a"}},{"type":"document","source":{"type":"text","data":"a"}}]}]}`))
	f.Add(uint8(3), []byte(`{"generation_config":{"max_output_tokens":9,"response_schema":{"type":"ARRAY","nullable":true,"max_items":"2","any_of":[{"ref":"#/defs/a"}]}},"contents":{"parts":{"text":"a"}}}`))
	f.Add(uint8(0), []byte(`{"messages":[{"role":"user","content":"half \ud83d a\/b"},{"role":"assistant","content":" \n","tool_calls":[{"id":"1","function":{"name":"a","arguments":"{\"a\":[1,{}]}"}}]},{"role":"tool","tool_call_id":"1","content":"\"x\""},{"role":"system","content":"b"}]}`))
	f.Add(uint8(3), []byte(`{"tools":[{"functionDeclarations":[{"name":"a","parametersJsonSchema":{"type":"array"}}]}],"contents":[{"role":"model","parts":{"functionCall":{"name":"a"}}},{"parts":{"function_response":{"name":"a"}}}]}`))
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		from := allDialogues[int(which)%len(allDialogues)]
		request, err := wire.Scan(from, body)
		if err != nil {
			return
		}
		if from == wire.Gemini {
			checkGeminiEdit(t, request)
		}
		conversation := request.Decode()
		dialect := reasoningModel
		dialect.CacheMarkers = which&4 != 0
		dialect.DeveloperRole = which&8 != 0
		dialect.ThinksByBudget = which&16 != 0
		if request.Misfits(&dialect) && from == wire.Gemini && !dialect.ThinksByBudget {
			t.Fatal("a thinking level misfits a model that takes levels")
		}
		for _, to := range allDialogues {
			translated, err := wire.Encode(to, &conversation, &dialect)
			if unsupported, refused := errors.AsType[*wire.Unsupported](err); refused && unsupported.Why != "" {
				continue
			}
			if again, _ := wire.Encode(to, &conversation, &dialect); !json.Valid(translated) || !bytes.Equal(translated, again) {
				t.Fatalf("%v: %s, and then %s", err, translated, again)
			}
			if _, err = wire.Scan(to, translated); err != nil && !strings.Contains(err.Error(), "nested") {
				t.Fatalf("%v: %s", err, translated)
			}
			checkShortcuts(t, request, to, &dialect, translated)
		}
	})
}

func checkGeminiEdit(t *testing.T, request *wire.Request) {
	edit := wire.Edit{Model: "m", Output: 1500, ToolsOff: true, DropReasoning: true}
	for _, turn := range request.Turns() {
		if turn.Messages > 0 {
			edit.Lines = append(edit.Lines, wire.BudgetLine{After: turn.Messages, Text: "line"})
		}
	}
	if counting, _ := request.ForCounting(edit); !json.Valid(counting) {
		t.Fatalf("for counting: %s", counting)
	}
	edited := request.Apply(nil, edit)
	if again, err := wire.Scan(wire.Gemini, edited); err != nil || again.Output != edit.Output {
		t.Fatalf("%v: %s", err, edited)
	}
}

// FuzzTranslatedReply checks that whatever a provider sends, a client can read what it gets, which has no refused call.
func FuzzTranslatedReply(f *testing.F) {
	for at, dialogue := range allDialogues {
		sample := randomReply(rand.New(rand.NewPCG(1, 0)))
		sample.arguments = []string{`{"a":1}`, `{}`}
		whole, events := sample.in(dialogue)
		f.Add(uint8(at), false, strings.Replace(whole, "find", "bad", 1))
		f.Add(uint8(at), true, strings.Replace(events, "find", "bad", 1))
	}
	f.Add(uint8(3), true, stream(`{"promptFeedback":{"blockReason":"SAFETY"},"candidates":[{"groundingMetadata":{"webSearchQueries":["a"]}}]}`)+`{"error":{}}`)
	f.Fuzz(func(t *testing.T, which uint8, streamed bool, text string) {
		from := allDialogues[int(which)%len(allDialogues)]
		for _, to := range allDialogues {
			reading := translating(to, refuseBad)
			if from == to && from != wire.Gemini { // FuzzReply has those.
				continue
			} else if from == to {
				reading.Translation = nil
			}
			reply, err := readReply(from, streamed, strings.NewReader(text), reading)
			if u := reply.Meter.Usage; min(u.Input-u.CacheRead-u.AudioInput, u.CacheRead-u.CacheAudioRead, u.Output-u.AudioOutput-u.ImageOutput) < 0 {
				t.Fatalf("usage %+v", u)
			}
			if err != nil {
				continue
			}
			again, err := readReply(to, streamed, bytes.NewReader(reply.Out), wire.Reading{Judge: refuseBad, Withhold: true})
			if err != nil || len(again.Withheld()) > 0 || !streamed && !gjson.ValidBytes(reply.Out) {
				t.Fatalf("%v: %q", err, reply.Out)
			}
		}
	})
}

// checkShortcuts checks that text which stays quoted says the same, and that a request which is indexed as it is
// written is the one that scanning its body gives.
func checkShortcuts(t *testing.T, request *wire.Request, to wire.Dialogue, dialect *wire.Dialect, translated []byte) {
	t.Helper()
	written, err := wire.EncodeRequest(nil, to, new(request.DecodeToTranslate()), dialect)
	if err != nil {
		if !strings.Contains(err.Error(), "nested") {
			t.Fatalf("%v: %s", err, translated)
		}
		return
	}
	defer written.Release()
	if got, want := withPlainStrings(written.Body()), withPlainStrings(translated); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	scanned, err := wire.Scan(to, written.Body())
	if err != nil {
		return // It is nested too deeply, counting from the root.
	}
	if !wire.SameScan(written, scanned) {
		t.Fatalf("the index of %s is wrong", written.Body())
	}
}

// withPlainStrings rewrites JSON with the fewest escapes.
func withPlainStrings(body []byte) string {
	text := jsontext.Value(slices.Clone(body))
	_ = text.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}
