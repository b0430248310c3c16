package ledger

import (
	"context"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// Stop ends a run and its descendants for good, and cuts their open calls on every node. Stopping one that has ended does nothing.
func (l *Ledger) Stop(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.onRun(ctx, actor, tenantID, name, func(t *rules.Tenant, run *models.Run) error { return t.Stop(run, actor) })
}

// StopAll stops every run of a tenant that is running or paused.
func (l *Ledger) StopAll(ctx context.Context, tenantID int64) error {
	var runs []models.Run
	err := l.store.Current(ctx).Select("name").Where("status <> 'finished' AND status IN ('running', 'paused') AND +tenant_id = ?", tenantID).Find(&runs).Error
	if err != nil {
		return err
	}
	return doAll(ctx, l, runs, func(found models.Run) *op {
		return opOnRun(tenantID, found.Name, func(t *rules.Tenant, run *models.Run) error { return t.Stop(run, models.Farecap) })
	})
}

// Finish ends a run that has done its work. Calls that are out are still booked.
func (l *Ledger) Finish(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.onRun(ctx, actor, tenantID, name, func(t *rules.Tenant, run *models.Run) error { return t.End(run, actor, models.Finished, "") })
}

// Fail ends a workflow's run that could not do its work. why is a sentence that the tenant can read.
func (l *Ledger) Fail(ctx context.Context, tenantID int64, name, why string) error {
	return l.onRun(ctx, models.Farecap, tenantID, name, func(t *rules.Tenant, run *models.Run) error {
		return t.End(run, models.Farecap, models.Failed, why)
	})
}

// Resume lets a paused run go on. To raise a limit in the same step, use SetLimits.
func (l *Ledger) Resume(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.onRun(ctx, actor, tenantID, name, func(t *rules.Tenant, run *models.Run) error { return t.Resume(run, actor) })
}

// Reopen lets a workflow's finished run go on under the same caps, as when its result is sent back.
// The caller has checked that the actor may.
func (l *Ledger) Reopen(ctx context.Context, actor models.Actor, tenantID int64, name, why string) error {
	return l.onRun(ctx, actor, tenantID, name, func(t *rules.Tenant, run *models.Run) error { return t.Reopen(run, actor, why) })
}
