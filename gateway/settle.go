package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// settle books the attempt's entry, and says what is to happen next.
func (a *attempt) settle(ctx context.Context) {
	var fault *models.Error
	if a.err != nil {
		fault = a.explain()
		a.err = fault
	}
	providerFailed := a.providerFailed(fault)
	a.tryNext = a.hasNext && ctx.Err() == nil && providerFailed && !a.relayed
	var err error
	if a.receipt.Entry == nil { // Else it was booked as its tool calls were judged.
		ctx = context.WithoutCancel(ctx)
		outcome := a.toBook(ctx, fault)
		a.receipt, err = a.config.Ledger.Settle(ctx, a.grant, outcome, a.writes(&outcome))
	}
	switch {
	case err != nil:
		a.err = err
		a.tryNext = false
	case a.receipt.InTxErr != nil && a.job != nil:
		a.err = a.receipt.InTxErr
		a.tryNext = false
	case a.receipt.InTxErr != nil:
		slog.Warn("a call was booked without its history or its cached answer", "cause", a.receipt.InTxErr)
	default:
		a.flags = a.receipt.Entry.Flags
		a.rememberUsage()
	}
	a.alertIfFailing(ctx, providerFailed)
}

func (a *attempt) toBook(ctx context.Context, fault *models.Error) ledger.Outcome {
	outcome := a.outcome(ctx, fault)
	if fault != nil {
		outcome.Notes = []models.Note{noteFor(fault)}
	}
	outcome.Discardable = a.caller != nil // A workflow's answer is saved with its entry, however late.
	outcome.RequestID = cmp.Or(a.header.Get("Request-Id"), a.header.Get("X-Request-Id"))
	return outcome
}

// providerFailed reports whether the call failed in a way that another model might not.
// A request that is itself at fault would fail anywhere.
func (a *attempt) providerFailed(fault *models.Error) bool {
	switch {
	case fault != nil:
		return fault.Code == models.ProviderUnreachable
	}
	return a.failed && a.status != http.StatusBadRequest && a.status != http.StatusRequestEntityTooLarge && a.status != http.StatusUnprocessableEntity
}

// exact prices the provider's usage, each pass at the rates of its own model.
func (a *attempt) exact(ctx context.Context) ledger.Outcome {
	reply := a.reply
	price := a.priceServed(a.reply)
	outcome := ledger.Outcome{Reported: reply.Cost}
	// A server that bills nothing itself, or knows no price, reports 0. That says nothing of the admin's own price.
	if reply.Cost != nil && *reply.Cost == 0 && a.candidate.model.HasOwnPrice() {
		outcome.Reported = nil
	}
	if tool := unpricedTool(reply, price); tool != "" && outcome.Reported == nil {
		outcome.Partial = true
		outcome.Notes = []models.Note{{Kind: models.NoteUnpricedTool, Subject: tool}}
	}
	if reply.Passes == nil {
		outcome.Passes = []budget.Pass{price.Pass(reply.Usage)}
	}
	for _, pass := range reply.Passes {
		priced := price.Pass(pass.Usage)
		if pass.Model != "" && pass.Model != a.candidate.model.Upstream {
			if other, known := a.priceOf(ctx, pass.Model); known {
				priced = other.Pass(pass.Usage)
			} else {
				outcome.Partial = true
				outcome.Notes = []models.Note{{Kind: models.NoteUnpricedModel, Subject: pass.Model}}
			}
			priced.Model = pass.Model
		}
		outcome.Passes = append(outcome.Passes, priced)
	}
	return outcome
}

// unpricedTool names a tool that the provider ran, and whose fee is not known.
func unpricedTool(reply *wire.Reply, price budget.Price) string {
	switch {
	case reply.Usage.WebSearches > 0 && price.WebSearch == 0:
		return "web search"
	case reply.Usage.FileSearches > 0 && price.FileSearch == 0:
		return "file search"
	}
	return reply.Unpriced
}

// priceServed goes by how the provider says that it served the call, and else by what was asked.
func (a *attempt) priceServed(reply *wire.Reply) budget.Price {
	price := a.candidate.price
	if asked := a.candidate.input.Tier; reply.Tier != "" && reply.Tier != cmp.Or(asked, "default") {
		if served, known := a.candidate.model.PriceAt(a.now, reply.Tier); known {
			price = served
		}
	}
	if reply.Regional {
		return regional(price)
	}
	return price
}

func (a *attempt) priceOf(ctx context.Context, name string) (budget.Price, bool) {
	model, err := a.config.Catalog.Model(ctx, name)
	if err != nil {
		return budget.Price{}, false
	}
	price, known := model.PriceAt(a.now, "")
	if a.reply.Regional {
		price = regional(price)
	}
	return price, known
}

// writes returns the rows that must be on disk when the caller sees the reply's end, or nil for none.
func (a *attempt) writes(outcome *ledger.Outcome) ledger.InTx {
	if a.reply == nil || outcome.Failed {
		return nil
	}
	lines := a.linesToKeep()
	objects := a.objectsMade(outcome)
	cached := a.answerToCache(outcome)
	saves := a.job != nil && a.err == nil && !a.failed
	if lines == nil && objects == nil && cached == nil && !saves {
		return nil
	}
	return func(tx *gorm.DB) error {
		err := errors.Join(a.keepLines.Exec(tx, lines), a.keepObjects.Exec(tx, objects), a.cache.keep(tx, cached))
		if err == nil && saves {
			err = a.save(tx, &a.result)
		}
		return err
	}
}
