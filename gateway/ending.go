package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const (
	bytesPerToken = 4
	// tokensPerSecond is how fast a model is taken to have written while a call that brought no usage was open.
	tokensPerSecond = 200
)

// outcome decides what a call is charged, by how it ended. fault is nil if the provider ended it itself.
func (a *attempt) outcome(ctx context.Context, fault *models.Error) ledger.Outcome {
	reply := cmp.Or(a.reply, &wire.Reply{})
	var outcome ledger.Outcome
	switch {
	case a.reply == nil && a.status != 0:
		return ledger.Outcome{Failed: true, Notes: []models.Note{{Kind: models.NoteProviderStatus, Number: int64(a.status)}}}
	case !a.connected.Load() && a.reply == nil:
		return ledger.Outcome{Failed: true}
	case reply.Exact:
		outcome = a.exact(ctx)
	case a.isChargeable(reply, fault):
		outcome = ledger.Outcome{Estimated: true, Notes: []models.Note{{Kind: models.NoteNoUsage}}}
		outcome.Passes = []budget.Pass{a.priceServed(reply).Pass(a.estimateUsage(reply))}
	case reply.Usage.Input > 0:
		outcome.Passes = []budget.Pass{a.priceServed(reply).Pass(reply.Usage)}
	}
	outcome.Failed = !a.isChargeable(reply, fault)
	outcome.ReachedLimit = reply.Cut && !reply.Halted
	switch {
	case reply.Failed:
		outcome.Notes = []models.Note{{Kind: models.NoteProviderError}}
	case !reply.Exact:
		outcome.AtMost = a.possibleCost(reply, fault)
	}
	return outcome
}

// noteFor returns the reason that the bill gives for a call that broke.
func noteFor(fault *models.Error) models.Note {
	switch {
	case fault.Note != nil:
		return *fault.Note
	case fault.Code == models.RunStopped:
		return models.Note{Kind: models.NoteRunStopped}
	case fault.Code == models.TenantSuspended:
		return models.Note{Kind: models.NoteSuspended}
	case errors.Is(fault, ledger.ErrShuttingDown):
		return models.Note{Kind: models.NoteShuttingDown}
	}
	return models.Note{Kind: models.NoteDiscarded}
}

// isChargeable reports whether the caller got some of an answer, or is itself why it got none.
func (a *attempt) isChargeable(reply *wire.Reply, fault *models.Error) bool {
	switch {
	case fault == nil && !reply.Failed:
		return true
	case fault != nil && fault.Code == models.LedgerUnavailable && !errors.Is(fault, ledger.ErrShuttingDown):
		return false
	}
	return a.caller != nil && a.streamed && reply.HasOutput || wasStopped(fault)
}

// wasStopped reports whether the call was cut because its caller left, or because a person stopped it.
func wasStopped(fault *models.Error) bool {
	return fault != nil && (fault.Code == models.CallerLeft || fault.Code == models.RunStopped || fault.Code == models.TenantSuspended)
}

// estimateUsage is the input, taking the prefix to be cached as on the previous turn, and the output that was seen.
func (a *attempt) estimateUsage(reply *wire.Reply) budget.Usage {
	usage := reply.Usage
	next := a.candidate
	if usage.Input == 0 {
		previous := a.previousTurn(next)
		text := next.input.TextBytes()/bytesPerToken + next.input.recalled
		usage.Input = min(cmp.Or(next.counted, previous.inputEstimate, text), a.grant.Bound.Input)
		usage.CacheRead = min(previous.cachedPrefix, usage.Input)
	}
	usage.Output = max(usage.Output, reply.Seen)
	if !a.grant.Observing {
		usage.Output = min(usage.Output, a.grant.Output*a.grant.Bound.Choices)
	}
	return usage
}

// possibleCost is the most that a call which brought no usage is taken to have cost.
func (a *attempt) possibleCost(reply *wire.Reply, fault *models.Error) budget.Exact {
	open := a.config.Store.Clock().Sub(a.sent)
	output := min(reply.Seen+int64(max(open, 0)*tokensPerSecond/time.Second), a.grant.Output)
	if a.billedWhole() && (wasStopped(fault) || errors.Is(a.err, ledger.ErrShuttingDown)) {
		output = a.grant.Output
	}
	if bound := a.grant.Bound; reply.Usage.Input == 0 || bound.Searches > 0 || bound.CompactAt > 0 {
		return a.candidate.option.Price.Worst(bound, output)
	}
	usage := reply.Usage
	usage.Output = output * a.grant.Bound.Choices
	return a.priceServed(reply).Of(usage)
}

// billedWhole reports whether the provider bills the whole reply even if the connection is closed.
func (a *attempt) billedWhole() bool {
	return !a.candidate.input.Stream || a.candidate.model.Provider.Traits().BillsWholeReply
}
