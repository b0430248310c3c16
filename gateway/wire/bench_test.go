package wire_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func BenchmarkScanAndEdit(b *testing.B) {
	const sentence = "The harbour ferry leaves at \"seven\", as it should.\n"
	for _, shape := range [][2]int{{1, 20}, {1, 2000}, {200, 10}} {
		message := wire.UserText(strings.Repeat(sentence, shape[1]))
		body := fakeprovider.Encode(wire.Chat, "m", wire.Conversation{Messages: slices.Repeat([]wire.Message{message}, shape[0])})
		b.Run(fmt.Sprint(len(body)>>10, "KB in ", shape[0]), func(b *testing.B) {
			var out []byte
			for b.Loop() {
				request, err := wire.Scan(wire.Chat, body)
				if err != nil {
					b.Fatal(err)
				}
				out = request.Apply(out[:0], wire.Edit{Model: "up", Output: 100, LimitField: wire.MaxTokens})
			}
		})
	}
}

func BenchmarkTranslate(b *testing.B) {
	text := strings.Repeat("The harbour ferry leaves at \"seven\", as it should.\n", 9)
	turns := slices.Repeat([]wire.Message{wire.AssistantText(text), wire.UserText(text)}, 100)
	body := fakeprovider.Encode(wire.Chat, "m", wire.Conversation{Messages: turns})
	var buffer []byte
	for b.Loop() {
		request, err := wire.Scan(wire.Chat, body)
		testkit.Must(b, err)
		translated, err := wire.EncodeRequest(buffer, wire.Messages, new(request.DecodeToTranslate()), &reasoningModel)
		testkit.Must(b, err)
		buffer = translated.Body()
		translated.Release()
		request.Release()
	}
}

func BenchmarkStreamOfAHundred(b *testing.B) {
	for _, dialogue := range dialogues {
		request, err := wire.Scan(dialogue, fakeprovider.Encode(dialogue, "m", samplePrompt))
		testkit.Must(b, err)
		served := wire.Served{ID: "reply_0123456789", Model: "m", Usage: &testkit.UnitCall, Answer: wire.Answer{Text: strings.Repeat("word ", 100)}}
		text := bytes.Join(served.Events(dialogue), nil)
		space := make([]byte, 4096)
		out := []byte(nil)
		b.Run(dialogue.Endpoint().Name, func(b *testing.B) {
			for b.Loop() {
				reply := request.NewReply(true, wire.Reading{})
				reply.Out = out[:0]
				for events := wire.NewEvents(bytes.NewReader(text), space); events.Scan(); {
					if err := reply.Read(events.Bytes()); err != nil {
						b.Fatal(err)
					}
				}
				out = reply.Out
			}
		})
	}
}
