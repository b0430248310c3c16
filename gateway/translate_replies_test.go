package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// These are replies that real models give now and then, and that a client must be able to read and send back.

// chatReply is a Chat reply whose message has these members, in the form that the rig's client asks for.
func (r rig) chatReply(members string) fakeprovider.Reply {
	const reply = `{"choices":[{%q:{%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}`
	if r.form.stream {
		return events(fmt.Sprintf(reply, "delta", members), "[DONE]")
	}
	return fakeprovider.Reply{Raw: fmt.Sprintf(reply, "message", members)}
}

// responsesReply is a Responses reply with a message for each pair of a phase and a text, and then the other items.
func (r rig) responsesReply(messages [][2]string, items ...string) fakeprovider.Reply {
	var output, frames []string
	for _, message := range messages {
		item := fmt.Sprintf(`{"type":"message","phase":%q,"content":[{"type":"output_text","text":%q}]}`, message[0], message[1])
		output = append(output, item)
		frames = append(frames, fmt.Sprintf(`{"type":"response.output_item.added","item":{"type":"message","phase":%q}}`, message[0]))
		frames = append(frames, fmt.Sprintf(`{"type":"response.output_text.delta","delta":%q}`, message[1]))
		frames = append(frames, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	for _, item := range items {
		output = append(output, item)
		frames = append(frames, `{"type":"response.output_item.added","item":`+item+`}`, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	whole := `{"status":"completed","output":[` + strings.Join(output, ",") + `],"usage":{"input_tokens":9,"output_tokens":9}}`
	if r.form.stream {
		return events(append(frames, `{"type":"response.completed","response":`+whole+`}`)...)
	}
	return fakeprovider.Reply{Raw: whole}
}

// streamedAndNot runs a test on one pair in both forms.
func streamedAndNot(t *testing.T, client, provider wire.Dialogue, test func(*testing.T, rig)) {
	for _, stream := range []bool{false, true} {
		t.Run(fmt.Sprint(client.Endpoint().Name, " stream=", stream), func(t *testing.T) {
			test(t, startPair(t, form{client, stream}, provider, "{}"))
		})
	}
}

const searchCall = `"tool_calls":[{"id":"call_search_0","function":{"name":"search","arguments":"{}"}}]`

func TestRunsKeepTheirOwnReasoningWhenAServerRepeatsCallIDs(t *testing.T) {
	r := startPair(t, form{wire.Messages, false}, wire.Chat, "{}")
	first := agentPrompt()
	second := agentPrompt()
	r.turn(&first, r.chatReply(`"reasoning_content":"Of the first run",`+searchCall), "Farecap-Run", "first")
	r.turn(&second, r.chatReply(`"reasoning_content":"Of the second run",`+searchCall), "Farecap-Run", "second")

	r.turn(&first, unitReply, "Farecap-Run", "first")
	testkit.Equal(t, "the first run's", r.sent("messages.1.reasoning_content").Str, "Of the first run")
	r.turn(&second, unitReply, "Farecap-Run", "second")
	testkit.Equal(t, "the second run's", r.sent("messages.1.reasoning_content").Str, "Of the second run")
}

func TestAMessagesClientGetsNoBlockOfOnlyWhiteSpace(t *testing.T) {
	streamedAndNot(t, wire.Messages, wire.Chat, func(t *testing.T, r rig) {
		r.Provider.Always(r.chatReply(`"content":"\n\n",` + searchCall))
		body := r.Call(r.encode("S", agentPrompt())).Body
		has(t, body, `"type":"tool_use"`)
		lacks(t, body, `"type":"text"`)
	})
}

func TestAConversationGoesOnAtClaudeAfterAnEmptyAnswer(t *testing.T) {
	for _, empty := range []string{`[]`, `""`} {
		t.Run(empty, func(t *testing.T) {
			r := startPair(t, form{wire.Messages, false}, wire.Messages, "{}")
			history := `[{"role":"user","content":"Hi"},{"role":"assistant","content":` + empty + `},{"role":"user","content":"Well?"},{"role":"assistant","content":[]}]`
			r.answer(r.Call(with(r.unit("S"), "messages", history)))
			testkit.Equal(t, "contents", r.sent("messages.#.content").Raw, `["Hi","…","Well?",[]]`)
		})
	}
}

func TestChatsRefusalIsARefusalInResponses(t *testing.T) {
	streamedAndNot(t, wire.Responses, wire.Chat, func(t *testing.T, r rig) {
		r.Provider.Always(r.chatReply(`"content":null,"refusal":"I can't."`))
		body := r.Call(r.unit("S")).Body
		has(t, body, `"content":[{"type":"refusal","refusal":"I can't."}]`)
		lacks(t, body, "output_text", "content_filter")
	})
}

func TestResponsesRefusalIsARefusalInChat(t *testing.T) {
	r := startPair(t, form{wire.Chat, false}, wire.Responses, "{}")
	r.Provider.Always(r.responsesReply(nil, `{"type":"message","content":[{"type":"refusal","refusal":"I can't."}]}`))
	message := r.Call(r.unit("S")).Get("choices.0.message").Raw
	testkit.Equal(t, "message", message, `{"role":"assistant","content":null,"refusal":"I can't."}`)

	r.Provider.Always(unitReply)
	r.answer(r.Call(with(r.unit("S"), "messages.-1", message, "messages.-1", `{"role":"user","content":"Why?"}`)))
	testkit.Equal(t, "sent back", r.sent("input.1.content").Str, "I can't.")
}

func TestCommentaryGoesBackAsCommentary(t *testing.T) {
	streamedAndNot(t, wire.Messages, wire.Responses, func(t *testing.T, r rig) {
		const call = `{"type":"function_call","call_id":"call_search_0","name":"search","arguments":"{}"}`
		prompt := agentPrompt()
		testkit.Equal(t, "text", r.turn(&prompt, r.responsesReply([][2]string{{"commentary", "I'll look."}}, call)).Text, "I'll look.")
		r.turn(&prompt, unitReply)
		testkit.Equal(t, "sent back", r.sent("input.1.[phase,content]").Raw, `["commentary","I'll look."]`)
	})
}

func TestCommentaryStaysOutOfStructuredOutput(t *testing.T) {
	streamedAndNot(t, wire.Chat, wire.Responses, func(t *testing.T, r rig) {
		r.Provider.Always(r.responsesReply([][2]string{{"commentary", "I'll count."}, {"final_answer", `{"n":1}`}}))
		const format = `{"type":"json_schema","json_schema":{"name":"count","schema":{"type":"object","properties":{"n":{"type":"integer"}}}}}`
		response := r.Call(with(r.unit("S"), "response_format", format))
		testkit.Equal(t, "text", r.answer(response).Text, `{"n":1}`)
		has(t, response.Body, `"reasoning_content":"I'll count."`)
	})
}

func TestAGeminiStreamEscapesUnicodesLineSeparators(t *testing.T) {
	const text = "a\u0085b\u2028c\u2029d"
	r := startPair(t, form{wire.Gemini, true}, wire.Chat, "{}")
	r.Provider.Always(r.chatReply(`"content":"` + text + `"`))
	response := r.Call(r.unit("S"))
	testkit.Equal(t, "text", r.answer(response).Text, text)
	lacks(t, response.Body, "\u0085", "\u2028", "\u2029")
}
