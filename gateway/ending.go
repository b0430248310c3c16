package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	// outageWithin is too soon for any proxy's idle timeout, which a caller could run into on purpose.
	outageWithin = 10 * time.Second
)

// outcome decides what a call is charged, by how it ended. fault is nil if the provider ended it itself.
func (g *Gateway) outcome(ctx context.Context, a *attempt, got *response, fault *models.Error) ledger.Outcome {
	reply := cmp.Or(got.reply, &wire.Reply{})
	chargeable := isChargeable(reply, fault, a.call.caller != nil && got.streamed)
	var outcome ledger.Outcome
	switch {
	case got.reply == nil && got.media == nil && got.status != 0:
		return ledger.Outcome{Failed: true, Notes: []models.Note{{Kind: models.NoteProviderStatus, Number: int64(got.status)}}}
	case !got.connected && got.reply == nil:
		return ledger.Outcome{Failed: true}
	case a.call.media != nil:
		return g.mediaOutcome(a, got, fault)
	case reply.Meter.Exact:
		outcome = g.priceUsage(ctx, a, &reply.Meter)
	case chargeable:
		outcome = ledger.Outcome{Estimated: true, Notes: []models.Note{{Kind: models.NoteNoUsage}}}
		outcome.Passes = []budget.Pass{a.priceServed(&reply.Meter).Pass(g.estimateUsage(a, reply))}
	case reply.Meter.Usage.Input > 0:
		outcome.Passes = []budget.Pass{a.priceServed(&reply.Meter).Pass(reply.Meter.Usage)}
	}
	outcome.Failed = !chargeable
	outcome.Untranslatable = reply.Untranslatable() != nil
	outcome.ReachedLimit = reply.Ending.Cut && !reply.Ending.Halted
	switch {
	case reply.Ending.Failed:
		outcome.Notes = []models.Note{{Kind: models.NoteProviderError}}
	case !reply.Meter.Exact:
		open := g.config.Store.Clock().Sub(a.sent)
		outcome.AtMost = a.possibleCost(reply, fault, open)
		outcome.Outage = fault != nil && fault.Code == models.ProviderUnreachable && reply.Meter.Seen == 0 && open < outageWithin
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
	case fault.Code == models.UserSuspended:
		return models.Note{Kind: models.NoteUserSuspended}
	case errors.Is(fault, ledger.ErrShuttingDown):
		return models.Note{Kind: models.NoteShuttingDown}
	}
	return models.Note{Kind: models.NoteDiscarded}
}

// isChargeable reports whether the caller got some of an answer, or is itself why it got none.
func isChargeable(reply *wire.Reply, fault *models.Error, streamedToCaller bool) bool {
	switch {
	case fault == nil && !reply.Ending.Failed:
		return true
	case isLedgerFailure(fault):
		return false
	}
	return streamedToCaller && reply.HasOutput || wasStopped(fault)
}

// isLedgerFailure reports whether the call broke because the ledger could not be written.
func isLedgerFailure(fault *models.Error) bool {
	return fault != nil && fault.Code == models.LedgerUnavailable && !errors.Is(fault, ledger.ErrShuttingDown)
}

// wasStopped reports whether the call was cut because its caller left, or because a person stopped it.
func wasStopped(fault *models.Error) bool {
	return fault != nil && slices.Contains([]models.Code{models.CallerLeft, models.RunStopped, models.TenantSuspended, models.UserSuspended}, fault.Code)
}

// estimateUsage is the input, taking the prefix to be cached as on the previous turn, and the output that was seen.
func (g *Gateway) estimateUsage(a *attempt, reply *wire.Reply) budget.Usage {
	usage := reply.Meter.Usage
	next := a.candidate
	if usage.Input == 0 {
		previous := g.turns.previous(a.call, next)
		text := next.input.TextBytes()/bytesPerToken + next.input.recalled
		usage.Input = min(cmp.Or(next.counted, previous.inputEstimate, text), a.authorization.Bound.Input)
		usage.CacheRead = min(previous.cachedPrefix, usage.Input)
	}
	usage.Output = max(usage.Output, reply.Meter.Seen)
	if a.call.enforcement().EditsRequests {
		usage.Output = min(usage.Output, a.authorization.Output*a.authorization.Bound.Choices)
	}
	return usage
}

// possibleCost is the most that a call which brought no usage is taken to have cost.
func (a *attempt) possibleCost(reply *wire.Reply, fault *models.Error, open time.Duration) budget.Exact {
	output := min(reply.Meter.Seen+int64(max(open, 0)*tokensPerSecond/time.Second), a.authorization.Output)
	if a.billedWhole() && (wasStopped(fault) || fault != nil && errors.Is(fault, ledger.ErrShuttingDown)) {
		output = a.authorization.Output
	}
	if bound := a.authorization.Bound; reply.Meter.Usage.Input == 0 || bound.Searches > 0 || bound.CompactAt > 0 {
		return a.candidate.option.Price.Worst(bound, output)
	}
	usage := reply.Meter.Usage
	usage.Output = output * a.authorization.Bound.Choices
	return a.priceServed(&reply.Meter).Of(usage)
}
