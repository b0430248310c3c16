package ledger

import (
	"cmp"
	"context"
	"errors"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// OutsideTask labels a charge that names no task.
const OutsideTask = "outside"

// Charge holds outside spend to the caps, and books it.
func (l *Ledger) Charge(ctx context.Context, actor models.Actor, ref RunRef, spend Outside) (entry *models.Entry, err error) {
	if err = mayNameCosts(actor, ref); err != nil {
		return nil, err
	}
	spend.Task = cmp.Or(spend.Task, OutsideTask)
	if err = errors.Join(checkRef(spend.ID), models.CheckName("task", spend.Task), checkAmount("cost_usd", spend.Cost)); err != nil {
		return nil, models.AsError(err)
	}
	if ref, err = ref.As(actor); err != nil {
		return nil, err
	}
	var waiting rules.Waiting
	err = l.inRun(ctx, ref, true, func(tx *tenantTx) (err error) {
		entry, err = tx.tenant.Charge(ref, spend, &waiting)
		return err
	})
	return entry, err
}

// mayNameCosts lets only service keys and admins through: a tenant must not name its own costs.
func mayNameCosts(actor models.Actor, ref RunRef) error {
	if actor.User() != "" && actor.Reach(ref.TenantID) == nil {
		return models.Errorf(models.Forbidden, "A key that is bound to a user can't record a charge or a hold. "+
			"Use a service key that has no user, and name the user in the request.")
	}
	if err := actor.ReadRun(ref.TenantID, ref.Name); err != nil {
		return err
	}
	if !actor.IsAdmin() && actor.Kind != models.ServiceKey {
		return models.Errorf(models.Forbidden, "Only a service key or an admin may record a charge.")
	}
	return nil
}

func checkAmount(field string, amount budget.Money) error {
	if amount < 0 || amount > rules.MaxPerCall {
		return models.Invalid(field, "must be from $0 to %s", rules.MaxPerCall.Dollars())
	}
	return nil
}

func checkRef(id string) error {
	if id == "" {
		return nil
	}
	return models.CheckName("id", id)
}
