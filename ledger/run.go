package ledger

import (
	"context"
	"errors"
	"strings"

	"github.com/oklog/ulid/v2"
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// NewRunName makes an id for a run whose caller chose none. Later ones sort later.
func NewRunName() string { return "run_" + strings.ToLower(ulid.Make().String()) }

// Open makes a run if it doesn't exist, and returns it. inTx, if set, runs in the same commit, and the run fails with it.
func (l *Ledger) Open(ctx context.Context, ref RunRef, inTx func(*gorm.DB, models.Run) error) (opened models.Run, err error) {
	err = l.inRun(ctx, ref, false, func(tx *tenantTx) error {
		run, err := tx.tenant.Open(ref)
		if err != nil {
			return err
		}
		opened = *run
		if inTx == nil {
			return nil
		}
		if err = tx.writeNow(func(db *gorm.DB) error { return inTx(db, opened) }); err != nil {
			tx.tenant.FailToStart(run)
			return models.AsError(err)
		}
		return nil
	})
	return opened, err
}

// SetLimits starts a run with its own limits, or changes them.
func (l *Ledger) SetLimits(ctx context.Context, actor models.Actor, ref RunRef, change LimitsChange) error {
	if err := errors.Join(actor.ReadRun(ref.TenantID, ref.Name), ref.Check(), change.Set.Validate()); err != nil {
		return models.AsError(err)
	}
	return l.inRun(ctx, ref, false, func(tx *tenantTx) error { return tx.tenant.SetLimits(actor, ref, change) })
}

// inRun applies an operation that makes its run on first use.
func (l *Ledger) inRun(ctx context.Context, ref RunRef, mayWait bool, apply func(*tenantTx) error) error {
	if err := ref.Check(); err != nil {
		return err
	}
	return l.do(ctx, &op{tenantID: ref.TenantID, run: ref.Name, mayWait: mayWait, apply: apply})
}

// onRun applies an operation to a run that must exist, and that the actor must be able to read.
func (l *Ledger) onRun(ctx context.Context, actor models.Actor, tenantID int64, name string, apply func(*rules.Tenant, *models.Run) error) error {
	if err := actor.ReadRun(tenantID, name); err != nil {
		return err
	}
	if models.CheckID("run", name) != nil {
		return rules.ErrNoRun()
	}
	return l.do(ctx, opOnRun(tenantID, name, apply))
}

func opOnRun(tenantID int64, name string, apply func(*rules.Tenant, *models.Run) error) *op {
	return &op{tenantID: tenantID, run: name, apply: func(tx *tenantTx) error {
		if run := tx.tenant.Runs[name]; run != nil {
			return apply(tx.tenant, run)
		}
		return rules.ErrNoRun()
	}}
}
