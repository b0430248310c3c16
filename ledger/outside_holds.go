package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// How long a hold for outside spend lasts unless its caller says, and the longest that it may. Its entry
// is dated when it was made, so it must end within the next billing period.
const (
	DefaultHoldLife = time.Hour
	MaxHoldLife     = 7 * 24 * time.Hour
)

// HoldOutside sets aside the most that some outside spend can cost. A repeat of an open hold's id returns that hold.
func (l *Ledger) HoldOutside(ctx context.Context, actor models.Actor, ref RunRef, ask OutsideHold) (held models.Hold, err error) {
	if err = mayNameCosts(actor, ref); err != nil {
		return held, err
	}
	ask.Task = cmp.Or(ask.Task, OutsideTask)
	if err = errors.Join(models.CheckName("id", ask.ID), models.CheckName("task", ask.Task), checkAmount("max_cost_usd", ask.MaxCost)); err != nil {
		return held, models.AsError(err)
	}
	if ask.ExpiresIn < time.Second || ask.ExpiresIn > MaxHoldLife {
		return held, models.Invalid("expires_in_seconds", "must be from 1 to %s", budget.Grouped(int64(MaxHoldLife/time.Second)))
	}
	if ref, err = ref.As(actor); err != nil {
		return held, err
	}
	var waiting rules.Waiting
	err = l.inRun(ctx, ref, true, func(tx *tenantTx) error {
		hold, err := tx.tenant.HoldOutside(ref, ask, &waiting)
		if err == nil {
			held = *hold
		}
		return err
	})
	return held, err
}

// SettleOutside ends a hold with what was spent. A repeat counts once.
func (l *Ledger) SettleOutside(ctx context.Context, actor models.Actor, ref RunRef, id string, cost budget.Money) (entry *models.Entry, err error) {
	if err = errors.Join(mayNameCosts(actor, ref), models.CheckName("id", id), checkAmount("cost_usd", cost)); err != nil {
		return nil, models.AsError(err)
	}
	err = l.onRun(ctx, actor, ref.TenantID, ref.Name, func(t *rules.Tenant, run *models.Run) (err error) {
		entry, err = t.SettleOutside(run, id, cost)
		return err
	})
	return entry, err
}

// ReleaseOutside ends a hold with no entry.
func (l *Ledger) ReleaseOutside(ctx context.Context, actor models.Actor, ref RunRef, id string) error {
	if err := errors.Join(mayNameCosts(actor, ref), models.CheckName("id", id)); err != nil {
		return models.AsError(err)
	}
	return l.onRun(ctx, actor, ref.TenantID, ref.Name, func(t *rules.Tenant, run *models.Run) error { return t.ReleaseOutside(run, id) })
}

// ExpireHolds deletes the rows of expired holds. They stop counting against the caps by themselves.
func (l *Ledger) ExpireHolds(ctx context.Context) error {
	var holds []models.Hold
	if err := l.store.Current(ctx).Select("tenant_id, durable").Where("node_id = 0").Find(&holds).Error; err != nil {
		return err
	}
	var tenantIDs []int64
	for _, hold := range holds {
		if expires := hold.Durable.Expires; expires != 0 && expires <= l.store.Clock.Now() {
			tenantIDs = append(tenantIDs, hold.TenantID)
		}
	}
	// Any operation makes its tenant's rules look at the time.
	return doAll(ctx, l, tenantIDs, emptyOp)
}
