package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// settlement is how an attempt ended.
type settlement struct {
	result *result
	// err is what the caller gets in place of the result. tryNext says that the route's next model should be tried.
	err     error
	tryNext bool
}

// settle books the attempt's entry, and says what is to happen next.
func (g *Gateway) settle(ctx context.Context, a *attempt, got *response) settlement {
	settled := settlement{result: a.result(got)}
	var fault *models.Error
	if got.err != nil {
		fault = g.explainBreak(a, got)
		settled.err = fault
	}
	settled.tryNext = a.hasNext && ctx.Err() == nil && isProviderFailure(got, fault) && !got.relayed

	ctx = context.WithoutCancel(ctx)
	receipt := got.receipt
	var err error
	if receipt.Entry == nil {
		outcome := g.toBook(ctx, a, got, fault)
		receipt, err = g.config.Ledger.Settle(ctx, a.authorization, outcome, g.writes(a, got, &outcome))
	} else if got.settledEarly && fault == nil {
		err = g.config.Ledger.KeepConversation(ctx, a.authorization, g.toBook(ctx, a, got, nil).Conversation)
	}
	settled.result.receipt = receipt
	settled.result.spent = receipt.Entry != nil && receipt.Entry.Charge+receipt.Entry.PossibleLoss > 0
	switch {
	case err != nil, receipt.InTxErr != nil && a.call.job != nil:
		settled.err = cmp.Or(err, receipt.InTxErr)
		settled.tryNext = false
	case receipt.InTxErr != nil:
		slog.Warn("a call was booked without its cached answer", "cause", receipt.InTxErr)
	default:
		settled.result.flags = receipt.Entry.Flags
		g.turns.remember(a, got.reply, receipt)
	}
	streak := g.health.note(a.candidate.model, sampleOf(a, got, fault, g.config.Store.Clock()))
	g.alertIfFailing(ctx, a.candidate.model, streak)
	return settled
}

// explainBreak returns the caller's error for a call that broke, and the sentence for its bill.
func (g *Gateway) explainBreak(a *attempt, got *response) *models.Error {
	if known, ok := errors.AsType[*models.Error](got.err); ok {
		return known
	}
	note := models.Note{Kind: models.NoteUnreachable, Subject: a.candidate.model.Name}
	switch {
	case errors.Is(got.err, errCallerLeft):
		return models.Note{Kind: models.NoteCallerLeft, Number: int64(g.timeouts.grace)}.AsError(models.CallerLeft, "")
	case errors.Is(got.err, errSilent):
		note.Kind = models.NoteTimedOut
		note.Number = int64(g.timeouts.silence)
	case isRedirect(got.status):
		note.Kind = models.NoteRedirected
	case errors.Is(got.err, wire.ErrMalformed):
		note.Kind = models.NoteUnreadable
	case got.connected:
		note.Kind = models.NoteBrokeOff
	}
	fault := note.AsError(models.ProviderUnreachable, "")
	fault.Cause = got.err
	return fault
}

// isProviderFailure reports whether the call failed in a way that another model might not.
// A request that is itself at fault would fail anywhere.
func isProviderFailure(got *response, fault *models.Error) bool {
	if fault != nil {
		return fault.Code == models.ProviderUnreachable
	}
	return got.failed && got.status != http.StatusBadRequest && got.status != http.StatusRequestEntityTooLarge && got.status != http.StatusUnprocessableEntity
}

func (g *Gateway) toBook(ctx context.Context, a *attempt, got *response, fault *models.Error) ledger.Outcome {
	outcome := g.outcome(ctx, a, got, fault)
	if fault != nil {
		outcome.Notes = []models.Note{noteFor(fault)}
	}
	outcome.Notes = append(slices.Clip(a.candidate.passedOver), outcome.Notes...)
	outcome.Discardable = a.call.caller != nil // A workflow's answer is saved with its entry, however late.
	outcome.RequestID = cmp.Or(got.header.Get("Request-Id"), got.header.Get("X-Request-Id"))
	outcome.Ended = g.config.Store.Clock.Now()
	if model := a.candidate.model; model.Providers != nil {
		outcome.Provider = model.Provider.Name
	}
	if got.reply != nil && !outcome.Failed {
		outcome.Conversation = models.Conversation{
			Lines: g.lines.toKeep(a, got.reply), Objects: objectsMade(a, got.reply, &outcome), Reasoning: g.reasoningToKeep(a, got.reply),
		}
		if got.answered() {
			outcome.Conversation.Objects = append(outcome.Conversation.Objects, providerToKeep(a)...)
		}
	}
	return outcome
}

// writes returns the rows that must be on disk when the caller sees the reply's end, or nil for none.
func (g *Gateway) writes(a *attempt, got *response, outcome *ledger.Outcome) ledger.InTx {
	if got.reply == nil || outcome.Failed {
		return nil
	}
	cached := g.cache.toKeep(a, got, outcome)
	saves := a.call.job != nil && got.answered()
	if cached == nil && !saves {
		return nil
	}
	return func(tx *gorm.DB) error {
		err := g.cache.keep(tx, cached)
		if err == nil && saves {
			err = a.call.save(tx, a.result(got))
		}
		return err
	}
}
