package gateway

import (
	"time"

	"github.com/farecap/farecap/ledger"
)

// attempt is a call on one model, under one hold. The stages read it, and don't change it.
type attempt struct {
	call          *call
	candidate     *candidate
	authorization *ledger.Authorization
	sent          time.Time
	// hasNext says that the route has another model to fail over to.
	hasNext bool
	// hasPeers says that the route has other models or providers, so that the history may hold their reasoning.
	hasPeers bool
	// cacheKey is empty unless the answer may be cached.
	cacheKey string
}

// budgetLine returns the line that goes with the request, if any.
func (a *attempt) budgetLine() string {
	if a.authorization.Line == "" || !a.candidate.input.TakesLine() {
		return ""
	}
	return a.authorization.Line
}

// billedWhole reports whether the provider bills the whole reply even if the connection is closed.
func (a *attempt) billedWhole() bool {
	return !a.candidate.input.Stream || a.candidate.model.Provider.Traits().BillsWholeReply
}

// result returns the attempt as its caller sees it so far.
func (a *attempt) result(got *response) *result {
	model := a.candidate.model
	return &result{
		model: model.Name, flags: a.authorization.Flags, output: a.authorization.Output, waitedMS: a.authorization.WaitedMS(),
		status: got.status, header: got.header, body: got.body, streamed: got.streamed, failed: got.failed,
		mediaType: contentTypeOf(got.media), reply: got.reply, violation: got.violation, unjudgedTools: got.unjudgedTools,
	}
}
