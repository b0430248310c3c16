package ledger

import (
	"context"
	"errors"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// LimitsChange changes a run's own limits.
type LimitsChange struct {
	Set budget.Limits
	// Reset lists limits that go back to the policy's.
	Reset []*budget.Kind
	// Resume also lets a paused run go on.
	Resume bool
}

// SetLimits starts a run with its own limits, or changes them. A key that can spend may only lower
// one, a member may raise one as far as the plan's, and an admin beyond it.
func (l *Ledger) SetLimits(ctx context.Context, actor models.Actor, ref RunRef, change LimitsChange) error {
	if err := errors.Join(actor.ReadRun(ref.TenantID, ref.Name), ref.check(), change.Set.Validate()); err != nil {
		return models.AsError(err)
	}
	return l.do(ctx, &op{tenantID: ref.TenantID, run: ref.Name, apply: func(b *book) error {
		// The change is tried on a copy, so that a refused one leaves no trace, not even a new run.
		run, trial := b.runs[ref.Name], models.Run{Status: models.Running}
		if run != nil {
			trial = *run
		}
		err := b.changeLimits(actor, &trial, change)
		if err == nil && run == nil {
			run, err = b.enter(ref)
		}
		if err != nil {
			return models.AsError(err)
		}
		run.State.Granted, run.State.Lowered, b.controlled = trial.State.Granted, trial.State.Lowered, true
		b.noteCap(run, b.limits(run))
		if change.Set != (budget.Limits{}) || len(change.Reset) > 0 {
			b.record(run, &models.Event{Kind: models.LimitsEvent, Detail: models.Detail{Limits: change.Set, By: label(actor.Name)}})
		}
		if change.Resume {
			b.resume(run, actor, "")
		}
		return nil
	}})
}

func (b *book) changeLimits(actor models.Actor, run *models.Run, change LimitsChange) error {
	if change.Resume {
		if err := b.mayResume(actor, run); err != nil {
			return err
		}
	}
	if !actor.Spends() {
		if err := actor.May(models.MayCaps, b.terms); err != nil {
			return err
		}
	}
	before, state := b.limits(run), &run.State
	for _, kind := range change.Reset {
		state.Granted.Clear(kind)
		state.Lowered.Clear(kind)
	}
	for _, limit := range change.Set.List() {
		if limit.Scope != budget.PerRun {
			return models.Invalid(limit.Name, "is not a limit of one run: set it in the tenant's policy")
		}
		state.Lowered.Set(limit.Kind, limit.Max)
		if current, _ := budget.Find(b.limits(run), limit.Kind); current.Max < limit.Max {
			state.Granted.Set(limit.Kind, limit.Max)
		}
	}
	return b.mayRaise(actor, before, b.limits(run))
}

func (b *book) mayRaise(actor models.Actor, before, after []budget.Limit) error {
	for _, old := range before {
		limit, stillSet := budget.Find(after, old.Kind)
		switch {
		case actor.IsAdmin() || stillSet && limit.Max <= old.Max:
		case actor.Spends():
			return models.Errorf(models.Forbidden, "A key that can spend may only lower a limit, and %s is %s. A person can raise it.",
				old.Name, old.Measure.Words(old.Max))
		case stillSet:
			var raised budget.Limits
			raised.Set(limit.Kind, limit.Max)
			if err := raised.Within(b.terms.Plan.Policy.Limits); err != nil {
				return err
			}
		}
	}
	return nil
}
