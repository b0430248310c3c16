package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
)

const maxErrorBytes = 1 << 20

// refusedFieldsKept is how long a server that refused one of our fields is not sent it again.
const refusedFieldsKept = time.Hour

// servedModel is one model at one server.
type servedModel struct{ baseURL, upstream string }

// refusedFields are the optional fields that a server was found to refuse.
type refusedFields struct {
	names []string
	at    time.Time
}

// send posts the request, and returns once the provider has begun to answer. If the server refuses the request
// because of one of our edits, which is never billed, it sends the request again with that put right.
func (g *Gateway) send(ctx context.Context, a *attempt) *response {
	model := a.candidate.model
	in := a.candidate.input
	server := servedModel{model.Provider.BaseURL, model.Upstream}
	edit := g.editFor(a)
	var omitted []string
	if known, found := g.refused.Get(server); found && a.call.now.Sub(known.at) < refusedFieldsKept {
		omitted = slices.Clip(known.names)
	}
	for knownCount := len(omitted); ; {
		for _, field := range omitted {
			edit.Omit(field)
		}
		got := g.sendOnce(ctx, a, edit, slices.Contains(omitted, betasField))
		if got.err != nil {
			return got
		}
		switch field := refusedField(in, edit, got); {
		case field != "":
			omitted = append(omitted, field)
		case refusesBetas(model, got) && !slices.Contains(omitted, betasField):
			omitted = append(omitted, betasField)
		case madeThinkingStale(in, edit, got):
			edit.DropStaleThinking = true
		case hasOthersReasoning(a, edit, got):
			edit.DropReasoning = true
		default:
			// Only success shows that a field was at fault: a caller can make an error say anything.
			if len(omitted) > knownCount && got.status == http.StatusOK {
				g.refused.Add(server, refusedFields{omitted, a.call.now})
			}
			if got.failed && in.translated() {
				got.status, got.body = wire.TranslateError(a.call.caller.family(), got.status, got.body)
			}
			return got
		}
	}
}

// sendOnce reads a provider's error whole, and leaves a success unread.
func (g *Gateway) sendOnce(ctx context.Context, a *attempt, edit wire.Edit, cloudBetasOnly bool) *response {
	model := a.candidate.model
	body := newBuffer()
	body.bytes = a.candidate.input.Apply(body.bytes, edit)
	out := a.call.outbound(model, a.candidate.input.Protocol, body.bytes)
	out.cloudBetasOnly = cloudBetasOnly
	out.stream = a.candidate.input.Stream
	if edit.DropStaleThinking {
		out.betas = []string{wire.StaleThinkingBeta}
	}
	var begun, written atomic.Int64
	traced := httptrace.WithClientTrace(a.authorization.Out, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { begun.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { written.Add(1) },
	})
	answer, err := g.post(traced, out)
	if written.Load() == 1 && begun.Load() == 1 { // Else the transport may still be reading it.
		body.release()
	}
	return g.receive(ctx, model, answer, &response{connected: begun.Load() > 0, err: err})
}

// receive completes the response to a request, unless that failed.
func (g *Gateway) receive(ctx context.Context, model *catalog.Model, answer *http.Response, got *response) *response {
	if got.err != nil {
		return got
	}
	got.status = answer.StatusCode
	got.header = answer.Header
	if got.status < http.StatusMultipleChoices {
		got.unread = answer
		return got
	}
	defer answer.Body.Close()
	if isRedirect(got.status) {
		got.err = errors.New(answer.Status)
		return got
	}
	got.failed = true
	got.body = readError(answer, &model.Provider)
	got.err = g.accountFailure(ctx, model, got.status, got.body)
	return got
}

// readError returns the body of a provider's error, without its secrets.
func readError(answer *http.Response, provider *catalog.Provider) []byte {
	text, _ := io.ReadAll(io.LimitReader(answer.Body, maxErrorBytes)) // Its status says enough if it breaks off.
	return scrub(bytes.TrimSpace(text), provider, answer)
}

// madeThinkingStale reports whether our edits may be why Claude refused its own earlier thinking. That is signed
// over the tools and messages, and the limit that we put on a search tool can change from turn to turn.
func madeThinkingStale(in *input, edit wire.Edit, got *response) bool {
	edited := in.Searches() || len(edit.Lines) > 0 || in.translated()
	return got.status == http.StatusBadRequest && edited && !edit.DropStaleThinking && in.RefusedStaleThinking(got.body)
}

// hasOthersReasoning reports whether the provider refused reasoning that another of the route may have issued.
func hasOthersReasoning(a *attempt, edit wire.Edit, got *response) bool {
	mayHave := a.hasPeers || a.candidate.input.translated()
	return got.status == http.StatusBadRequest && mayHave && !edit.DropReasoning && wire.RefusesReasoning(got.body)
}

// refusedField returns the optional field that the provider's error names, if any.
func refusedField(in *input, edit wire.Edit, got *response) string {
	if got.status != http.StatusBadRequest && got.status != http.StatusUnprocessableEntity {
		return ""
	}
	for _, field := range in.OptionalFields(edit) {
		if bytes.Contains(got.body, []byte(field)) {
			return field
		}
	}
	return ""
}
