// Package offline is the provider of the offline models: a transport that speaks the real protocols,
// and answers in process, by rules.
package offline

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// TaskHeader tells the rules which task a call is for.
const TaskHeader = "Farecap-Task"

const bytesPerToken = 4

// Transport answers requests for the offline models. It dials nothing.
type Transport struct{ Clock models.Clock }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	path := r.URL.Path
	if !strings.HasPrefix(path, "/v1") { // OpenAI's paths leave it to the base URL.
		path = "/v1" + path
	}
	protocol, counting := wire.Route(path)
	dialogue, converses := protocol.(wire.Dialogue)
	if !converses {
		return nil, fmt.Errorf("the offline models don't serve %s", r.URL.Path)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if counting {
		body = wire.RequestToCount(protocol, body)
	}
	request, err := wire.Scan(protocol, body)
	if err != nil {
		return nil, err
	}
	request.Address(path)
	if counting {
		return respond(r, "application/json", wire.CountReply(protocol, inputTokens(request.Decode()))), nil
	}
	served := t.serve(request, r.Header.Get(TaskHeader))
	if request.Stream {
		return respond(r, "text/event-stream", bytes.Join(served.Events(dialogue), nil)), nil
	}
	return respond(r, "application/json", served.Whole(dialogue)), nil
}

func (t Transport) serve(request *wire.Request, task string) wire.Served {
	prompt := request.Decode()
	answer := Answer(request.Model, task, prompt)
	output := tokens(size(answer.Text, answer.Calls))
	if !request.NoLimit && output > request.Output {
		text := answer.Text[:min(int64(len(answer.Text)), request.Output*bytesPerToken)]
		answer = wire.Answer{Text: strings.ToValidUTF8(text, ""), Cut: true}
		output = request.Output
	}
	return wire.Served{
		ID: "offline_" + rand.Text(), Model: request.Model, Created: t.Clock().Unix(), Answer: answer,
		Usage: &budget.Usage{Input: inputTokens(prompt), Output: output},
	}
}

func inputTokens(prompt wire.Conversation) int64 {
	total := len(prompt.System.Text())
	for _, tool := range prompt.Tools {
		total += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, message := range prompt.Messages {
		total += size(message.Text(), message.Calls())
		for _, result := range message.Results() {
			total += len(result.Text)
		}
	}
	return max(tokens(total), 1)
}

func size(text string, calls []wire.ToolCall) int {
	total := len(text)
	for _, call := range calls {
		total += len(call.Name) + len(call.Arguments)
	}
	return total
}

func tokens(size int) int64 { return int64(size+bytesPerToken-1) / bytesPerToken }

func respond(to *http.Request, contentType string, body []byte) *http.Response {
	return &http.Response{
		Request: to, StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}},
		ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}
}
