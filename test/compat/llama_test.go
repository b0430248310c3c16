package compat

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
)

// startLlama serves a tiny model whose replies always run to their limit, at about a token a byte.
func startLlama(t *testing.T) (url string) {
	need(t, "llama-server", "install llama.cpp")
	need(t, "python3", "it writes the test model")
	model := filepath.Join(t.TempDir(), "tiny.gguf")
	testkit.Must(t, exec.Command("python3", "testdata/tiny-model.py", model).Run())
	port := strconv.Itoa(testkit.FreePort(t))
	server := exec.CommandContext(t.Context(), "llama-server", "-m", model, "--host", "127.0.0.1", "--port", port,
		"--offline", "--chat-template", "chatml", "--embeddings", "--pooling", "mean", "-c", "8192", "-b", "8192", "-ub", "8192", "-np", "1", "-t", "1")
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's end has killed it.
	url = "http://127.0.0.1:" + port
	testkit.Eventually(t, "llama-server is ready", func() bool {
		health, err := apptest.NewClient(t, url, "").Try(http.MethodGet, "/health", "")
		return err == nil && health.Status == http.StatusOK
	})
	return url
}

// ownCount asks the server itself, and reads its usage without any of our code.
func ownCount(t *testing.T, url, path, body string) [2]int64 {
	usage := apptest.NewClient(t, url, "").Do(http.MethodPost, path, body).Get("usage")
	sum := func(names ...string) (total int64) {
		for _, name := range names {
			total += gjson.Get(usage.Raw, name).Int()
		}
		return total
	}
	return [2]int64{sum("prompt_tokens", "input_tokens", "cache_read_input_tokens"), sum("completion_tokens", "output_tokens")}
}

func TestTheLedgerEqualsLlamaServersOwnCounts(t *testing.T) {
	url := startLlama(t)
	text := strings.Repeat("Hello, wörld. ", 100)
	for protocol, fields := range map[wire.Protocol]string{
		wire.Chat:       `"max_tokens":20,"messages":[{"role":"user","content":"` + text + `"}]`,
		wire.Messages:   `"max_tokens":20,"messages":[{"role":"user","content":"` + text + `"}]`,
		wire.Responses:  `"max_output_tokens":20,"input":"` + text + `"`,
		wire.Embeddings: `"input":"` + text + `"`,
	} {
		t.Run(protocol.Endpoint().Name, func(t *testing.T) {
			r := gatewaytest.Start(t, protocol, "{}")
			r.PutProvider("fake", url)
			want := ownCount(t, url, r.Path(), "{"+fields+"}")
			t.Log(want)
			if want[0] == 0 {
				t.Fatal("the server reported no usage")
			}
			for at, stream := range []bool{false, protocol != wire.Embeddings} {
				// Left in, n_predict would override the limit.
				response := r.Call(fmt.Sprintf(`{"model":"S","stream":%t,"n_predict":50,%s}`, stream, fields))
				testkit.Equal(t, response.Body, response.Status, http.StatusOK)
				entry := r.Entries()[at]
				testkit.Equal(t, "tokens", [2]int64{entry.InputTokens, entry.OutputTokens}, want)
				testkit.Equal(t, "flags", entry.Flags.Names(), []string{})
			}
		})
	}
	t.Run("messages through chat", func(t *testing.T) { answerMessagesThroughChat(t, url) })
}

func answerMessagesThroughChat(t *testing.T, url string) {
	r := gatewaytest.Start(t, wire.Messages, "{}")
	r.PutProviderWith("fake", `{"protocol":"openai","vendor":"llama.cpp","base_url":"`+url+`/v1"}`)
	want := ownCount(t, url, "/v1/chat/completions", `{"max_tokens":20,"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hello"}]}`)
	params := anthropic.MessageNewParams{
		Model: "S", MaxTokens: 20, System: []anthropic.TextBlockParam{{Text: "Be brief."}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello"))},
	}
	for at, streamed := range []bool{false, true} {
		message, err := askMessages(t, anthropicClient(r), params, streamed)
		testkit.Must(t, err)
		if len(message.Content) != 1 || message.Content[0].Text == "" || message.StopReason != "max_tokens" {
			t.Errorf("got %s", message.RawJSON())
		}
		usage := message.Usage
		testkit.Equal(t, "the client's usage", [2]int64{usage.InputTokens + usage.CacheReadInputTokens, usage.OutputTokens}, want)
		entry := r.Entries()[at]
		testkit.Equal(t, "the ledger's", [2]int64{entry.InputTokens, entry.OutputTokens}, want)
	}
}
