package rules

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Receipt is a booked entry, and what is left after it.
type Receipt struct {
	Entry *models.Entry
	// Remaining is the least that any dollar cap has unspent, if Capped.
	Remaining budget.Money
	Capped    bool
	// Repeated says that the entry was booked before, by a commit that only seemed to fail.
	Repeated bool
}

// Settle ends a hold with the entry that Authorization.Price made. Applying it twice books it once.
// The entry is changed, so a second try needs a new one.
func (t *Tenant) Settle(authorization *Authorization, entry *models.Entry) (Receipt, error) {
	run := t.runOf(authorization)
	payer, err := t.payerOf(&authorization.ref)
	if err != nil {
		return Receipt{}, err
	}
	if err = t.limitLoss(run, entry); err != nil {
		return Receipt{}, err
	}
	if hold := t.Holds[authorization.Hold.ID]; hold != nil {
		t.DropHold(hold)
	} else if booked, err := t.asCorrection(entry, run); booked != nil || err != nil {
		receipt := t.receipt(run, payer, booked)
		receipt.Repeated = true
		return receipt, err
	}
	authorization.leaveForNextCall(run, entry)
	t.post(run, authorization.plan, entry)
	t.alertIfPayerNear(run, payer)
	t.finishSingleCall(run)
	if entry.Flags.Has(models.Overrun) && entry.Charge+entry.Unconfirmed > authorization.Hold.Charge {
		t.alertOverrun(run, entry)
	}
	return t.receipt(run, payer, entry), nil
}

// leaveForNextCall notes in the run what this call's ending means for its next one.
func (a *Authorization) leaveForNextCall(run *models.Run, entry *models.Entry) {
	failed := entry.Flags.Has(models.CallFailed)
	if failed && a.Closing && run.ClosedByRule() {
		run.State.ClosingOwed = true
	}
	cut := a.lowered && entry.Detail.Cut
	if !run.SingleCall && (cut || failed && a.aboveShare) {
		run.State.TakeAll = true
	}
	if a.missedCache(entry) {
		run.State.CacheMissed = true
	}
}

// asCorrection is for a hold that has ended already. If this settlement ended it, it returns that entry.
// If another node took this one for dead, it turns the entry into a correction of the interrupted one.
func (t *Tenant) asCorrection(entry *models.Entry, run *models.Run) (booked *models.Entry, err error) {
	earlier, err := t.env.History.EntriesOfHold(run.ID, entry.HoldID)
	if err != nil {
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

func (t *Tenant) receipt(run *models.Run, p payer, entry *models.Entry) Receipt {
	receipt := Receipt{Entry: entry}
	receipt.Remaining, receipt.Capped = budget.Unspent(t.limitsOf(run, p))
	return receipt
}

// Interrupt ends the hold of a node that is gone, if it is still open. Nobody knows what its call cost,
// so nothing is charged, and the whole hold stays against the caps as unconfirmed.
func (t *Tenant) Interrupt(run *models.Run, holdID int64) error {
	hold := t.Holds[holdID]
	if hold == nil {
		return nil
	}
	if err := t.needRowsOf(run, hold.Spender, hold.Owners.Makers); err != nil {
		return err
	}
	entry := entryFor(hold)
	entry.Flags |= models.Interrupted
	entry.Unconfirmed = hold.Charge
	entry.Detail = models.Detail{OutputLimit: hold.OutputLimit, Held: hold.Charge, Makers: hold.Owners.Makers}
	t.DropHold(hold)
	t.post(run, &t.Terms.Plan, entry)
	return nil
}
