package ledger

import (
	"cmp"
	"context"
	"errors"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// OutsideTask labels a charge that names no task.
const OutsideTask = "outside"

// Outside is spend that doesn't pass through the gateway, asked for beforehand.
type Outside struct {
	// ID, if set, makes a repeat count once.
	ID, Task string
	Cost     budget.Money
}

// Charge holds outside spend to the caps, and books it. It is for service keys and admins: a tenant
// must not name its own costs.
func (l *Ledger) Charge(ctx context.Context, actor models.Actor, ref RunRef, spend Outside) (entry *models.Entry, err error) {
	if err = actor.ReadRun(ref.TenantID, ref.Name); err != nil {
		return nil, err
	}
	if !actor.IsAdmin() && actor.Kind != models.ServiceKey {
		return nil, models.Errorf(models.Forbidden, "Only a service key or an admin may book a charge.")
	}
	task := cmp.Or(spend.Task, OutsideTask)
	if err = errors.Join(checkRef(spend.ID), models.CheckName("task", task), checkAmount("cost_usd", spend.Cost)); err != nil {
		return nil, models.AsError(err)
	}
	err = l.inRun(ctx, ref, true, func(b *book, run *models.Run) (err error) {
		if entry, err = b.bookedBefore(run, models.ChargeEntry, spend.ID, spend.Cost); entry != nil || err != nil {
			return err
		}
		plan := &b.terms.Plan
		charge := budget.Exactly(spend.Cost).Charge(plan.Markup)
		r := request{Ask: budget.Ask{Amounts: budget.Amounts{Charge: charge}}, task: task, detail: models.Detail{Markup: plan.Markup}}
		flags, err := b.admit(run, &r)
		if err != nil {
			return err
		}
		entry = &models.Entry{
			At: b.now, Kind: models.ChargeEntry, Ref: refOf(models.ChargeEntry, spend.ID), Task: task, Flags: flags,
			Sums: models.Sums{Cost: spend.Cost, Charge: charge}, Detail: r.detail,
		}
		b.post(run, plan, entry)
		return nil
	})
	return entry, err
}

func checkAmount(field string, amount budget.Money) error {
	if amount < 0 || amount > mostPerCall {
		return models.Invalid(field, "must be from $0 to %s", mostPerCall.Dollars())
	}
	return nil
}

func refOf(kind models.EntryKind, id string) string {
	if id == "" {
		return ""
	}
	return string(kind) + " " + id
}

// bookedBefore finds the entry that an id already stands for. run may be nil.
func (b *book) bookedBefore(run *models.Run, kind models.EntryKind, id string, amount budget.Money) (*models.Entry, error) {
	if id == "" {
		return nil, nil
	}
	var runID int64
	if run != nil {
		runID = run.ID
	}
	var found []models.Entry
	err := b.commit.db().Where("tenant_id = ? AND run_id = ? AND ref = ? AND ref <> ''", b.TenantID, runID, refOf(kind, id)).Find(&found).Error
	switch {
	case err != nil || len(found) == 0:
		return nil, err
	case found[0].Cost+found[0].Credited != amount:
		return nil, models.Errorf(models.Conflict, "That id was used for a %s of another amount. Give each its own id.", kind)
	}
	return &found[0], nil
}
