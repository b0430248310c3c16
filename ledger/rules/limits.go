package rules

import (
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
func (t *Tenant) SetLimits(actor models.Actor, ref RunRef, change LimitsChange) error {
	// The change is tried on a copy, so that a refused one leaves no trace, not even a new run.
	run := t.Runs[ref.Name]
	if err := t.checkPlace(&ref, run); err != nil {
		return err
	}
	trial := models.Run{Status: models.Running}
	if run != nil {
		trial = *run
	}
	if err := t.changeLimits(actor, &trial, change); err != nil {
		return models.AsError(err)
	}
	if run == nil || ref.Parent != "" && run.ParentID == 0 {
		var err error
		if run, err = t.Open(ref); err != nil {
			return err
		}
	}
	run.State.Raised = trial.State.Raised
	run.State.Lowered = trial.State.Lowered
	t.Changes.Controlled = true
	t.recordCap(run, t.Limits(run))
	detail := models.Detail{By: label(actor.Name)}
	if change.Set != (budget.Limits{}) {
		detail.Limits = &change.Set
	}
	if detail.Limits != nil || len(change.Reset) > 0 {
		t.record(run, &models.Event{Kind: models.LimitsEvent, Detail: detail})
	}
	if change.Resume {
		return t.resume(run, actor, "")
	}
	return nil
}

func (t *Tenant) changeLimits(actor models.Actor, run *models.Run, change LimitsChange) error {
	if change.Resume {
		if err := t.mayResume(actor, run); err != nil {
			return err
		}
	}
	if !actor.Spends() {
		if err := actor.May(models.MayCaps, t.Terms); err != nil {
			return err
		}
	}
	before := t.Limits(run)
	state := &run.State
	for _, kind := range change.Reset {
		state.Raised.Clear(kind)
		state.Lowered.Clear(kind)
	}
	for _, limit := range change.Set.List() {
		if limit.Scope != budget.PerRun {
			return models.Invalid(limit.Name, "is not a limit of one run: set it in the tenant's policy")
		}
		state.Lowered.Set(limit.Kind, limit.Max)
		if current, _ := budget.Find(t.Limits(run), limit.Kind); current.Max < limit.Max {
			state.Raised.Set(limit.Kind, limit.Max)
		}
	}
	return t.mayRaise(actor, before, t.Limits(run))
}

func (t *Tenant) mayRaise(actor models.Actor, before, after []budget.Limit) error {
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
			if err := raised.Within(t.Terms.Plan.Policy.Limits); err != nil {
				return err
			}
		}
	}
	return nil
}
