package wire_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// recordedVariable names a file of real calls, one to a line: {"name","protocol","request","reply","streamed"}.
const recordedVariable = "FARECAP_TEST_RECORDED_CALLS"

var vendorOf = map[wire.Dialogue]string{wire.Chat: "openai", wire.Responses: "openai", wire.Messages: "anthropic", wire.Gemini: "google"}

// TestRecordedCalls sends every recorded request and reply through every pair. Each must arrive whole, or be refused by name.
func TestRecordedCalls(t *testing.T) {
	path := os.Getenv(recordedVariable)
	if path == "" {
		t.Skipf("set %s to a file of recorded calls", recordedVariable)
	}
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	outcomes := map[string]int{}
	everyPair(t, func(t *testing.T, from, to wire.Dialogue) {
		for line := range strings.Lines(string(text)) {
			if call := gjson.Parse(line); call.Get("protocol").Str == from.Endpoint().Name && from != to {
				outcomes["request "+checkRecordedRequest(t, call, from, to)]++
				outcomes["reply "+checkRecordedReply(t, call, from, to)]++
			}
		}
	})
	t.Log(outcomes)
	if outcomes["request carried"] == 0 || outcomes["reply carried"] == 0 {
		t.Error("nothing was carried")
	}
}

// contentKeys are those under which any protocol has something that a model reads.
var contentKeys = []string{"text", "content", "output", "instructions", "input", "system", "description", "data", "url", "image_url", "file_data", "fileUri", "file_uri"}

// contentOf lists a request's strings under those keys, without the gateway's decoders. Reasoning and tools that are not loaded are left out.
func contentOf(v gjson.Result, key string) (texts []string) {
	switch kind := v.Get("type").Str; {
	case v.Type == gjson.String && slices.Contains(contentKeys, key):
		return []string{v.Str}
	case v.Type != gjson.JSON, strings.Contains(kind, "thinking"), kind == "reasoning", v.Get("thought").Bool(), v.Get("defer_loading").Bool():
		return nil
	}
	v.ForEach(func(inner, child gjson.Result) bool {
		texts = append(texts, contentOf(child, inner.Str)...)
		return true
	})
	return texts
}

// flatten joins a request's strings, so that text is found whatever JSON it has been wrapped in.
func flatten(v gjson.Result) string {
	if v.Type == gjson.String && gjson.Valid(v.Str) && gjson.Parse(v.Str).Type == gjson.JSON {
		return v.Str + flatten(gjson.Parse(v.Str))
	}
	if v.Type != gjson.JSON {
		return v.Str
	}
	var all strings.Builder
	v.ForEach(func(_, child gjson.Result) bool {
		all.WriteString(flatten(child))
		return true
	})
	return all.String()
}

var urlSafe = strings.NewReplacer("-", "+", "_", "/")

func checkRecordedRequest(t *testing.T, call gjson.Result, from, to wire.Dialogue) (outcome string) {
	name := call.Get("name").Str
	request, err := wire.Scan(from, []byte(call.Get("request").Raw))
	if err != nil {
		return "invalid"
	}
	request.Output = 4096
	request.NoLimit = false
	conversation := request.Decode()
	body, err := wire.Encode(to, &conversation, &reasoningModel)
	if err == nil {
		checkShortcuts(t, request, to, &reasoningModel, body)
	}
	if unsupported, refused := errors.AsType[*wire.Unsupported](err); refused {
		field, _, _ := strings.Cut(unsupported.Field, "[")
		return "refused for " + field
	}
	if objection := fakeprovider.Objection(vendorOf[to], to, body); objection != "" && !strings.HasPrefix(objection, "top_k") {
		t.Errorf("%s: %s", name, objection)
	}
	sent := urlSafe.Replace(flatten(gjson.ParseBytes(body)))
	for _, text := range contentOf(call.Get("request"), "") {
		if _, data, isDataURL := strings.Cut(text, ";base64,"); isDataURL {
			text = data
		}
		if !strings.Contains(sent, urlSafe.Replace(strings.TrimSpace(text))) && !isTextFile(call, text) && len(conversation.AllowedTools) == 0 {
			t.Errorf("%s: %.80q is lost", name, text)
		}
	}
	count := func(c wire.Conversation) (calls, results int) {
		for _, message := range c.Messages {
			calls += len(message.Calls())
			results += len(message.Results())
		}
		return calls, results
	}
	calls, results := count(conversation)
	sentCalls, sentResults := count(scan(t, to, string(body)).Decode())
	testkit.Equal(t, name+": calls and results", [2]int{sentCalls, sentResults}, [2]int{calls, results})
	return "carried"
}

// isTextFile reports whether base64 may be that of a text file, which is sent as its text.
func isTextFile(call gjson.Result, text string) bool {
	return !strings.Contains(text, " ") && strings.Contains(call.Get("request").Raw, "text/")
}

func checkRecordedReply(t *testing.T, call gjson.Result, from, to wire.Dialogue) (outcome string) {
	streamed := call.Get("streamed").Bool()
	text := call.Get("reply").Str
	original, err := readReply(from, streamed, strings.NewReader(text), wire.Reading{Judge: allowAll, KeepText: true})
	if err != nil {
		return "is an error"
	}
	translated, err := readReply(from, streamed, strings.NewReader(text), translating(to, allowAll))
	if translated.Untranslatable() != nil {
		return "refused"
	}
	testkit.Must(t, err)
	got := receive(t, to, streamed, translated.Out)
	want := original.Answer()
	usage := original.Meter.Usage
	name := call.Get("name").Str
	if !got.Halted { // A refusal's words become the text.
		testkit.Equal(t, name+": text", got.Text, want.Text)
		testkit.Equal(t, name+": cut", got.Cut, want.Cut)
	}
	testkit.Equal(t, name+": calls", describeCalls(got.Calls), describeCalls(completeCalls(want.Calls, want.Cut)))
	testkit.Equal(t, name+": usage", [3]int64{got.Usage.Input, got.Usage.CacheRead, got.Usage.Output}, [3]int64{usage.Input, usage.CacheRead, usage.Output})
	testkit.Equal(t, name+": booked usage", translated.Meter.Usage, usage)
	return "carried"
}

func describeCalls(calls []wire.ToolCall) (described []string) {
	for _, call := range calls {
		described = append(described, call.Name+gjson.Get(call.Arguments, "@ugly").Raw)
	}
	return described
}
