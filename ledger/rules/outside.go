package rules

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// OutsideHold asks to set aside the most that some spend outside the gateway can cost.
type OutsideHold struct {
	ID, Task  string
	MaxCost   budget.Money
	ExpiresIn time.Duration
}

// holdRefPrefix keeps the ids of holds apart from those of charges and of provider batches.
const holdRefPrefix = "hold "

// OutsideID returns the id that a hold for outside spend was given, or nothing for any other hold.
func OutsideID(hold *models.Hold) string {
	if hold.Durable.Expires == 0 {
		return ""
	}
	return hold.Durable.Ref[len(holdRefPrefix):]
}

// HoldOutside holds a cost and its markup until it is settled, released or expired. A repeat returns the same hold.
func (t *Tenant) HoldOutside(ref RunRef, ask OutsideHold, waiting *Waiting) (*models.Hold, error) {
	ref = t.forRunsUser(ref)
	holdRef := holdRefPrefix + ask.ID
	if run := t.Runs[ref.Name]; run != nil {
		if hold := t.durableHold(run, holdRef); hold != nil {
			if hold.Charge != budget.Exactly(ask.MaxCost).Hold(hold.Durable.Markup) {
				return nil, models.Errorf(models.Conflict, "That id is in use for a hold of another amount. Give each its own id.")
			}
			return hold, nil
		}
		settled, err := t.env.History.EntryWithRef(run.ID, holdRef)
		if err != nil {
			return nil, err
		}
		if settled != nil {
			return nil, models.Errorf(models.Conflict, "The hold with that id has been settled. Give each its own id.")
		}
	}
	plan := &t.Terms.Plan
	durable := models.NewDurable(holdRef, plan)
	durable.Expires = t.Now.Add(ask.ExpiresIn)
	needs := budget.Amounts{Charge: budget.Exactly(ask.MaxCost).Hold(plan.Markup)}
	return t.holdDurably(ref, durableAsk{task: ask.Task, needs: needs, durable: durable}, waiting)
}

// SettleOutside ends a hold with what was spent, however its run has ended since. A repeat returns the same entry.
// A cost above the hold is an overrun, as for a call.
func (t *Tenant) SettleOutside(run *models.Run, id string, cost budget.Money) (*models.Entry, error) {
	hold := t.durableHold(run, holdRefPrefix+id)
	if hold == nil {
		return t.settledBefore(run, id, cost)
	}
	if err := t.needRowsOf(run, hold.Spender, hold.Owners.Makers); err != nil {
		return nil, err
	}
	entry := authorizationOf(hold, hold.Charge).Price(&Outcome{Reported: &cost})
	entry.Kind = models.ChargeEntry
	entry.Ref = hold.Durable.Ref
	t.DropHold(hold)
	t.postUnder(run, hold, entry)
	return entry, nil
}

func (t *Tenant) settledBefore(run *models.Run, id string, cost budget.Money) (*models.Entry, error) {
	entry, err := t.env.History.EntryWithRef(run.ID, holdRefPrefix+id)
	switch {
	case err != nil:
		return nil, err
	case entry == nil:
		return nil, models.Errorf(models.NotFound, "There is no such hold, or it has expired or been released. "+
			"To book money that was spent all the same, post it to /charges with already_spent.")
	case entry.Cost != cost:
		return nil, models.Errorf(models.Conflict, "That hold was settled at another cost.")
	}
	return entry, nil
}

// ReleaseOutside ends a hold with no entry. Releasing one that has gone does nothing, unless it was settled.
func (t *Tenant) ReleaseOutside(run *models.Run, id string) error {
	if hold := t.durableHold(run, holdRefPrefix+id); hold != nil {
		t.DropHold(hold)
		return nil
	}
	settled, err := t.env.History.EntryWithRef(run.ID, holdRefPrefix+id)
	if settled != nil {
		return models.Errorf(models.Conflict, "That hold has been settled, so it can't be released. An admin can credit its charge.")
	}
	return err
}

// bookSpent books money that has gone already, whatever has been stopped or suspended. The whole cost is
// booked, and the charge is at most what every dollar cap has free.
func (t *Tenant) bookSpent(ref RunRef, spend Outside) (*models.Entry, error) {
	if t.Terms.Tenant.Closed != 0 {
		return nil, models.Errorf(models.Conflict, "This tenant is closed, and its last statement can't change.")
	}
	payer, err := t.payerOf(&ref)
	if err != nil {
		return nil, err
	}
	run := t.Runs[ref.Name]
	if run == nil {
		run = t.createRun(ref)
	}
	if entry, err := t.bookedBefore(run, models.ChargeEntry, spend.ID, spend.Cost); entry != nil || err != nil {
		return entry, err
	}
	t.countRun(run)
	plan := &t.Terms.Plan
	entry := &models.Entry{
		At: t.Now, Kind: models.ChargeEntry, Ref: refOf(models.ChargeEntry, spend.ID), Spender: payer.Spender, Task: spend.Task,
		Sums:   models.Sums{Cost: spend.Cost, Charge: budget.Exactly(spend.Cost).Charge(plan.Markup)},
		Detail: models.Detail{Markup: plan.Markup, Makers: payer.key.MakerIDs()},
	}
	for _, limit := range t.limitsOf(run, payer) {
		if free := budget.Money(max(limit.Free(), 0)); limit.Measure == budget.Charge && free < entry.Charge && t.enforcement().CapsCharges {
			entry.Charge = free
			entry.Flags |= models.Overrun
			entry.Detail.Held = free
			entry.Detail.Notes = []models.Note{{Kind: models.NoteAlreadySpent, Subject: limit.Name}}
		}
	}
	t.post(run, plan, entry)
	t.alertIfPayerNear(run, payer)
	return entry, nil
}
