package gateway_test

import (
	"strings"
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
)

func messagesUsage(start, delta string) fakeprovider.Reply {
	return events(`{"type":"message_start","message":{"content":[],"usage":`+start+`}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":`+delta+`}`, `{"type":"message_stop"}`)
}

func TestCompatibleServersUsageIsPriced(t *testing.T) {
	t.Parallel()
	chat := func(fields string) fakeprovider.Reply {
		return reporting(`"usage":{"prompt_tokens":1000,"completion_tokens":0,` + fields + `}`)
	}
	lastChoice := func(index string) string {
		return `{"choices":[{"index":` + index + `,"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":100,"completion_tokens":400,"total_tokens":500}}]}`
	}
	chatWhole := form{wire.Chat, false}
	chatStream := form{wire.Chat, true}
	messagesStream := form{wire.Messages, true}
	for name, test := range map[string]struct {
		form  form
		reply fakeprovider.Reply
		want  string
	}{
		"input repeated as zero": {messagesStream, messagesUsage(`{"input_tokens":20000,"output_tokens":1}`, `{"input_tokens":0,"output_tokens":100}`), "0.0615"},
		"cache repeated as zero": {
			messagesStream,
			messagesUsage(`{"input_tokens":1000,"cache_read_input_tokens":10000}`, `{"input_tokens":1000,"cache_read_input_tokens":0,"output_tokens":100}`), "0.0075",
		},
		"input moved to the cache": {
			messagesStream, messagesUsage(`{"input_tokens":20000}`, `{"input_tokens":0,"cache_read_input_tokens":20000,"output_tokens":100}`), "0.0075",
		},
		"usage in the choice":  {chatStream, events(lastChoice("0"), "[DONE]"), "0.0063"},
		"usage in two choices": {chatStream, events(lastChoice("0"), lastChoice("1"), "[DONE]"), "0.0123"},
		"zeros after the usage": {
			chatStream, events(lastChoice("0"), `{"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`, "[DONE]"), "0.0063",
		},
		"Mistral":                {chatWhole, chat(`"num_cached_tokens":1000`), "0.0003"},
		"Mistral's details":      {chatWhole, chat(`"prompt_token_details":{"cached_tokens":1000}`), "0.0003"},
		"Moonshot":               {chatWhole, chat(`"cached_tokens":1000`), "0.0003"},
		"a write in the details": {chatWhole, chat(`"prompt_tokens_details":{"cache_creation_input_tokens":1000}`), "0.00375"},
		"Claude's counts within": {chatWhole, chat(`"total_tokens":1000,"cache_read_input_tokens":600,"cache_creation_input_tokens":400`), "0.00168"},
		"Claude's counts beside": {chatWhole, chat(`"total_tokens":2000,"cache_read_input_tokens":600,"cache_creation_input_tokens":400`), "0.00468"},
		"an hour's write":        {chatWhole, chat(`"cache_creation_input_tokens":1000,"cache_creation":{"ephemeral_1h_input_tokens":1000}`), "0.006"},
		"searches in tool_usage": {
			form{wire.Responses, false}, reporting(`"usage":{"input_tokens":1000,"output_tokens":0},"tool_usage":{"web_search":{"num_requests":2}}`), "0.023",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := test.form.start(t, policy(""))
			r.PutModel("S", `{"web_search_usd":0.01}`)
			r.Provider.Always(test.reply)
			r.answer(r.Call(r.encode("S", says(strings.Repeat("a", 21_000), 1000))))
			r.booked("S " + test.want)
		})
	}
}
