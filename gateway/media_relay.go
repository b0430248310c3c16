package gateway

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/media"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// exchangeMedia is the send and relay stages of a media call.
func (g *Gateway) exchangeMedia(ctx context.Context, a *attempt, watch *watchdog) *response {
	c := a.call
	model := a.candidate.model
	served := mediaModel(model, a.candidate.price)
	path := c.media.Endpoint.Path
	if c.media.Endpoint.IsGemini {
		path = pathOf("/v1beta/models", strings.TrimPrefix(model.Upstream, "models/")) + path
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(a.authorization.Out, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	answer, err := providerAPI{g, model, c.run.TenantID, c.caller.request}.send(traced, http.MethodPost, path, c.media.Encode(served))
	got := g.receive(ctx, model, answer, &response{connected: connected.Load(), err: err})
	if got.unread == nil {
		return got
	}
	got.media = c.media.NewReply(served, got.header.Get("Content-Type"))
	got.err = g.relayMedia(a, got, watch)
	got.body = got.media.Rest
	if got.err == nil && got.media.Failed {
		got.failed = true
		got.body = scrub(got.body, &model.Provider, answer)
		got.err = g.accountFailure(ctx, model, http.StatusOK, got.body)
	}
	return got
}

func (g *Gateway) relayMedia(a *attempt, got *response, watch *watchdog) error {
	reply := got.media
	from := &source{body: got.unread.Body, watch: watch, memory: replyMemory{ctx: a.authorization.Out, ticket: a.call.ticket}}
	if !reply.Streamed {
		whole := a.call.buffer()
		if err := from.readAll(whole, got.unread.ContentLength); err != nil {
			return err
		}
		return reply.Whole(whole.bytes)
	}
	got.streamed = true
	opening := a.result(got)
	return reply.Stream(from, func(part []byte) {
		if len(part) > 0 {
			got.relayed = true
			a.call.caller.beginMedia(opening)
			a.call.caller.stream(opening, part)
			from.memory.buffered -= int64(len(part))
		}
	})
}

// mediaOutcome is outcome for a media call that may have reached its provider. Such a provider bills
// the whole of the work, so whatever was not charged may still be the admin's cost.
func (g *Gateway) mediaOutcome(a *attempt, got *response, fault *models.Error) ledger.Outcome {
	price := a.candidate.price
	reply := cmp.Or(got.media, a.call.media.NewReply(mediaModel(a.candidate.model, price), ""))
	usage, exact := reply.Usage()
	outcome := ledger.Outcome{Passes: []budget.Pass{price.Pass(usage)}, Estimated: !exact}
	switch {
	case fault == nil && !reply.Failed:
	case isLedgerFailure(fault), !got.relayed && !wasStopped(fault):
		outcome = ledger.Outcome{Failed: true}
	default:
		outcome.Estimated = true
	}
	switch {
	case reply.Failed:
		outcome.Notes = []models.Note{{Kind: models.NoteProviderError}}
	case fault != nil:
		outcome.AtMost = price.Worst(a.authorization.Bound, 0)
		outcome.Outage = fault.Code == models.ProviderUnreachable && !got.relayed && g.config.Store.Clock().Sub(a.sent) < outageWithin
	case !exact:
		outcome.Notes = []models.Note{{Kind: models.NoteNoUsage}}
	}
	return outcome
}

// finishMedia is finish for a media call. An error can't be put into audio, so only a broken connection can tell of one.
func (c *caller) finishMedia(r *result, err error) {
	if c.begun && (err != nil || r.failed) && !strings.HasPrefix(c.w.Header().Get("Content-Type"), streamType) {
		if err != nil {
			_ = c.logged(err)
		}
		panic(http.ErrAbortHandler)
	}
	if err == nil && r.failed && !c.begun && r.status < http.StatusMultipleChoices { // Its status said success.
		err = r.failure()
	}
	if err == nil && r.streamed {
		c.beginMedia(r)
	}
	c.finish(r, err)
}

func (c *caller) beginMedia(r *result) {
	if !c.begun {
		c.begin(r)
		c.w.Header().Set("Content-Type", r.mediaType)
	}
}

func contentTypeOf(reply *media.Reply) string {
	if reply == nil {
		return ""
	}
	return reply.ContentType
}
