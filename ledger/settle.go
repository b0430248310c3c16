package ledger

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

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
	if err := l.do(ctx, &op{tenantID: grant.hold.TenantID, run: grant.Run, singleCall: grant.own, mustLand: true, apply: settle}); err != nil {
		return Receipt{}, err
	}
	return *receipt, nil
}

// settlement does all it can before the writer, which all calls share. The receipt is filled in by the commit.
func (g *Grant) settlement(outcome Outcome) (apply func(*book) error, receipt *Receipt) {
	priced := g.price(&outcome)
	priced.Detail.Encode()
	receipt = new(Receipt)
	return func(b *book) error {
		if !outcome.Discarded || !b.op.answered() {
			return b.settle(g, priced, outcome.Also, receipt)
		}
		discarded := outcome
		discarded.Failed = true
		discarded.Note = "Farecap could not book the answer in time, and discarded it."
		return b.settle(g, g.price(&discarded), nil, receipt)
	}, receipt
}

func (b *book) settle(grant *Grant, entry models.Entry, also func(*gorm.DB) error, receipt *Receipt) error {
	run := b.runs[grant.Run]
	b.ended = append(b.ended, grant.hold.ID)
	if err := b.limitLoss(run, &entry); err != nil {
		return err
	}
	if hold := b.holds[grant.hold.ID]; hold != nil {
		b.endHold(hold)
	} else if booked, err := b.asCorrection(&entry, run); booked != nil || err != nil {
		*receipt = b.receipt(run, booked)
		return err
	}
	grant.leaveForNextCall(run, &entry)
	b.post(run, grant.plan, &entry)
	b.goIdleIf(run, grant.own)
	if entry.Charge+entry.Unconfirmed > grant.hold.Charge && entry.Flags.Has(models.Overrun) {
		b.alertOverrun(run, &entry)
	}
	*receipt = b.receipt(run, &entry)
	b.commit.alsoLater(also, &receipt.AlsoFailed)
	return nil
}

// leaveForNextCall notes in the run what this call's ending means for its next one.
func (g *Grant) leaveForNextCall(run *models.Run, entry *models.Entry) {
	failed := entry.Flags.Has(models.CallFailed)
	if failed && g.closing && run.ClosedByRule() {
		run.State.ClosingOwed = true
	}
	cut := g.lowered && entry.Detail.Cut
	if !g.own && (cut || failed && g.aboveShare) {
		run.State.TakeAll = true
	}
	if g.missedCache(entry) {
		run.State.CacheMissed = true
	}
}

// asCorrection is for a hold that has ended already. If this settlement ended it, in a commit that
// only seemed to fail, it returns that entry. If another node took this one for dead, it turns the
// entry into a correction of the interrupted one.
func (b *book) asCorrection(entry *models.Entry, run *models.Run) (booked *models.Entry, err error) {
	var earlier []models.Entry
	if err = b.commit.db().Where("run_id = ? AND hold_id = ?", run.ID, entry.HoldID).Find(&earlier).Error; err != nil {
		return nil, err
	}
	var unconfirmed budget.Money
	for _, other := range earlier {
		if other.Kind == models.CallEntry && !other.Flags.Has(models.Interrupted) {
			return &other, nil
		}
		entry.Flags |= models.Correction
		unconfirmed += other.Unconfirmed
	}
	if len(earlier) > 0 && unconfirmed == 0 { // The hold was released, so other calls may have spent that money.
		waive(entry)
	}
	entry.Unconfirmed -= unconfirmed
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
