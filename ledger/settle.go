package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const (
	longestNote = 500
	// mostPerCall keeps absurd usage from a provider from overflowing the totals.
	mostPerCall = 1_000_000 * budget.Dollar
)

// Outcome is how a call ended.
type Outcome struct {
	// Passes are the provider's usage, with prices. Reported, if the provider named a cost itself,
	// is booked in their place.
	Passes   []budget.Pass
	Reported *budget.Money
	// Estimated says that there was no usage, and Passes are the input and the output seen.
	Estimated bool
	// Partial says that the usage is exact, but that the call also had a fee that can't be priced.
	Partial bool
	// Failed says that the call brought no answer, so it gives its turn back. It costs nothing unless
	// it is Estimated too, as when the provider took the request and fell silent.
	Failed bool
	// RequestID is the provider's own id for the call.
	RequestID string
	// Note is a sentence for the bill. The tenant can read it.
	Note string
	// Also writes the caller's own rows in the entry's commit. It may run again if that commit fails.
	// If it fails itself, the entry is booked all the same.
	Also func(tx *gorm.DB) error
}

// Receipt is a booked entry, and what is left after it.
type Receipt struct {
	Entry *models.Entry
	// Remaining is the least that any dollar cap has unspent, if Capped.
	Remaining budget.Money
	Capped    bool
	// AlsoFailed is the error from Outcome.Also.
	AlsoFailed error
}

// Settle ends a hold with its entry, and returns once that is on disk. If it gives
// ledger_unavailable, the entry is still booked as soon as the database is back: don't call it again.
func (l *Ledger) Settle(ctx context.Context, grant *Grant, outcome Outcome) (Receipt, error) {
	settle, receipt := grant.settlement(outcome)
	if err := l.do(ctx, &op{tenantID: grant.hold.TenantID, run: grant.Run, mustLand: true, apply: settle}); err != nil {
		return Receipt{}, err
	}
	return *receipt, nil
}

// settlement does all it can before the writer, which all calls share. The receipt is filled in by the commit.
func (g *Grant) settlement(outcome Outcome) (apply func(*book) error, receipt *Receipt) {
	priced, receipt := g.price(&outcome), new(Receipt)
	priced.Detail.Encode()
	return func(b *book) error { return b.settle(g, priced, outcome.Also, receipt) }, receipt
}

// price makes the entry for an outcome, at the rates and markup that were fixed with the hold.
func (g *Grant) price(outcome *Outcome) models.Entry {
	entry := entryFor(&g.hold)
	entry.Detail = g.detail
	if outcome.Note != "" {
		entry.Detail.Note = models.Storable(strings.TrimSpace(g.detail.Note+" "+outcome.Note), longestNote)
	}
	entry.Detail.RequestID = label(outcome.RequestID)
	if outcome.Failed {
		entry.Flags |= models.CallFailed
		if !outcome.Estimated {
			return entry
		}
	}
	entry.InputTokens, entry.OutputTokens, entry.Cost, entry.Charge = outcome.amounts(g.detail.Markup)
	entry.Detail.Passes, entry.Detail.Reported = slices.Clone(outcome.Passes), outcome.Reported
	for index := range entry.Detail.Passes {
		entry.Detail.Passes[index].Model = label(entry.Detail.Passes[index].Model)
	}
	held := g.hold.Charge
	switch {
	case outcome.Estimated:
		entry.Flags |= models.Estimated
		if entry.Charge > held && !g.Observing {
			entry.Charge, entry.Cost = held, min(entry.Cost, held)
		}
		entry.Unconfirmed = max(held-entry.Charge, 0)
	case entry.Charge > held && !g.Observing:
		entry.Flags |= models.Overrun
		entry.Charge, entry.Unconfirmed = held, entry.Charge-held
	}
	if outcome.Partial {
		entry.Flags |= models.Estimated
		entry.Unconfirmed = max(entry.Unconfirmed, held-entry.Charge)
	}
	return entry
}

func (o *Outcome) amounts(markup budget.Percent) (input, output int64, cost, charge budget.Money) {
	exact, input, output := budget.Total(o.Passes)
	if o.Reported != nil {
		exact = budget.Exactly(*o.Reported)
	}
	return input, output, min(exact.Cost(), mostPerCall), min(exact.Charge(markup), mostPerCall)
}

func entryFor(hold *models.Hold) models.Entry {
	return models.Entry{HoldID: hold.ID, At: hold.At, Kind: models.CallEntry, Task: hold.Task, Model: hold.Model, Flags: hold.Flags}
}

func (b *book) settle(grant *Grant, entry models.Entry, also func(*gorm.DB) error, receipt *Receipt) error {
	run := b.runs[grant.Run]
	b.ended = append(b.ended, grant.hold.ID)
	if hold := b.holds[grant.hold.ID]; hold != nil {
		b.endHold(hold)
	} else if booked, err := b.asCorrection(&entry, run); booked != nil || err != nil {
		*receipt = b.receipt(run, booked)
		return err
	}
	if grant.closing && entry.Flags.Has(models.CallFailed) && closedByRule(run) {
		run.State.ClosingOwed = true
	}
	b.post(run, grant.plan, &entry)
	b.goIdleIf(run, grant.own)
	if entry.Flags.Has(models.Overrun) {
		b.alertOverrun(run, &entry)
	}
	*receipt = b.receipt(run, &entry)
	b.commit.alsoLater(also, &receipt.AlsoFailed)
	return nil
}

// asCorrection is for a hold that has ended already. If this settlement ended it, in a commit that
// only seemed to fail, it gives that entry. If another node took this one for dead, it turns the
// entry into a correction of the interrupted one.
func (b *book) asCorrection(entry *models.Entry, run *models.Run) (booked *models.Entry, err error) {
	var earlier []models.Entry
	if err = b.commit.db().Where("run_id = ? AND hold_id = ?", run.ID, entry.HoldID).Find(&earlier).Error; err != nil {
		return nil, err
	}
	for _, other := range earlier {
		if other.Kind == models.CallEntry && !other.Flags.Has(models.Interrupted) {
			return &other, nil
		}
		entry.Flags |= models.Correction
		entry.Unconfirmed -= other.Unconfirmed
	}
	return nil, nil
}

func (b *book) receipt(run *models.Run, entry *models.Entry) Receipt {
	receipt := Receipt{Entry: entry}
	receipt.Remaining, receipt.Capped = budget.Unspent(b.limits(run), b.totals(run))
	return receipt
}

// alertOverrun fires once a day for each model, as a model that overruns does so on every call.
func (b *book) alertOverrun(run *models.Run, entry *models.Entry) {
	key := alertKey{kind: models.CallOverrun, limit: entry.Model, window: int64(b.Day.Start)}
	b.alert(key, run, true, func() string {
		return fmt.Sprintf("%s reported more than was held for it. It cost %s, and the tenant was charged the hold of %s. "+
			"Check the model's prices, and that its provider obeys the output limit.", entry.Model, entry.Cost.Dollars(), entry.Charge.Dollars())
	})
}
