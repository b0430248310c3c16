package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// attempt is a call on one model, under one hold.
type attempt struct {
	*call
	result
	candidate *candidate
	grant     *ledger.Grant
	hasNext   bool

	// connected says that the request may have reached the provider, and written that all of it has left.
	connected, written atomic.Bool
	silence            *time.Timer
	sent               time.Time
	// relayed says that the caller has had frames of this reply, so that no other model can take over.
	relayed bool
	// line is the budget line that went with it, and kept its stream so far, for the cache.
	line string
	kept []byte
	// whole says that the reply has been read to its end, with no error.
	whole bool

	// err is what the caller gets in place of the result. tryNext says that the next model should be tried.
	err     error
	tryNext bool
}

var (
	errSilent     = errors.New("the provider went silent")
	errCallerLeft = errors.New("the caller left")
	errBrokeOff   = errors.New("the reply broke off")
)

// make forwards the call, and settles its hold however it ends.
func (a *attempt) make(ctx context.Context) {
	a.model = a.candidate.model.Name
	a.provider = a.candidate.model.Provider.Name
	a.flags = a.grant.Flags
	a.output = a.grant.Output
	a.waitedMS = a.grant.WaitedMS()
	a.sent = a.config.Store.Clock()
	// The provider bills a call whose caller has left, so it is read on for its usage.
	upstream := a.grant.Out
	cut := a.grant.Cut
	defer cut(nil)
	a.silence = time.AfterFunc(a.timeouts.silence, func() { cut(errSilent) })
	defer a.silence.Stop()
	if !a.billedWhole() {
		defer context.AfterFunc(ctx, a.cutAfterGrace)()
	}

	var response *http.Response
	func() {
		defer a.settle(ctx) // Even after a panic, no hold is left behind.
		a.err = errBrokeOff
		response, a.err = a.exchange(ctx, upstream) //nolint:bodyclose // It is drained and closed below.
		if a.err != nil && upstream.Err() != nil {
			a.err = context.Cause(upstream)
		}
	}()
	if response != nil {
		a.drain(response)
	}
}

// cutAfterGrace ends a stream a while after its caller has left.
func (a *attempt) cutAfterGrace() {
	select {
	case <-a.grant.Out.Done():
	case <-time.After(a.timeouts.grace):
		a.grant.Cut(errCallerLeft)
	}
}

func (a *attempt) forward(upstream context.Context, edit wire.Edit) (*http.Response, error) {
	in := a.candidate.input
	body := newBuffer()
	body.bytes = in.Apply(body.bytes, edit)
	upstream = httptrace.WithClientTrace(upstream, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { a.connected.Store(true) },
		WroteRequest: func(httptrace.WroteRequestInfo) { a.written.Store(true) },
	})
	var betas []string
	if edit.DropStaleThinking {
		betas = []string{wire.StaleThinkingBeta}
	}
	response, err := a.send(upstream, a.candidate.model, in.Protocol, in.Protocol.Endpoint().Path, body.bytes, betas...)
	if a.written.Load() { // Else the transport may still be reading it.
		body.release()
	}
	return response, err
}

func (a *attempt) edit() wire.Edit {
	in := a.candidate.input
	model := a.candidate.model
	edit := wire.Edit{
		Model: model.Upstream, Observing: a.grant.Observing && a.job == nil, Output: a.grant.Output, LimitField: model.Provider.LimitField,
		Unlimited: a.grant.Unlimited, Searches: a.grant.Bound.Searches,
		PinTier: a.pinsTier(a.candidate), ToolsOff: a.grant.ToolsOff, Lines: in.lines, Withheld: in.withheld,
	}
	a.fitVendor(&edit)
	if a.grant.Line != "" && in.TakesLine() {
		a.line = a.grant.Line
		turns := in.turns()
		edit.Lines = append(slices.Clip(in.lines), wire.BudgetLine{After: turns[len(turns)-1].Messages, Text: a.line})
	}
	return edit
}

// drain reads what follows a stream's last event, so that its connection can be used again.
func (a *attempt) drain(response *http.Response) {
	if a.err == nil && a.streamed {
		const within = 50 * time.Millisecond
		a.silence.Reset(within)
		_, _ = response.Body.Read(make([]byte, 8)) // If that is not the end, the connection is closed.
	}
	response.Body.Close()
}

// explain returns the caller's error for a call that broke, and the sentence for its bill.
func (a *attempt) explain() *models.Error {
	if known, ok := errors.AsType[*models.Error](a.err); ok {
		return known
	}
	note := models.Note{Kind: models.NoteUnreachable, Subject: a.model}
	switch {
	case errors.Is(a.err, errCallerLeft):
		return models.Note{Kind: models.NoteCallerLeft, Number: int64(a.timeouts.grace)}.AsError(models.CallerLeft, "")
	case errors.Is(a.err, errSilent):
		note.Kind = models.NoteTimedOut
		note.Number = int64(a.timeouts.silence)
	case isRedirect(a.status):
		note.Kind = models.NoteRedirected
	case errors.Is(a.err, wire.ErrMalformed):
		note.Kind = models.NoteUnreadable
	case a.connected.Load():
		note.Kind = models.NoteBrokeOff
	}
	fault := note.AsError(models.ProviderUnreachable, "")
	fault.Cause = a.err
	return fault
}
