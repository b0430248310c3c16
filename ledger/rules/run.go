package rules

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// RunRef names a run, and who is spending in it.
type RunRef struct {
	TenantID int64
	Name     string
	// Parent, if set, names the run that this one is a child of.
	Parent string
	// User is the end user that the spend is for. A key's call that names none has none; other spend is for the run's first user.
	User string
	// KeyID is the key that spends, or 0 for a person or a workflow. Caller has its limits. As sets both.
	KeyID  int64
	Caller models.Actor
	// Cap and WorkflowID only matter when the run is made, on first use. Cap applies if it is lower than the policy's.
	Cap        *budget.Money
	WorkflowID int64
	// SingleCall says that the call named no run, and so is a run of its own, which ends with it.
	SingleCall bool
}

// As returns the reference as an actor uses it. A key that is bound to a user can't name another.
func (r RunRef) As(actor models.Actor) (RunRef, error) {
	r.Caller = actor
	r.KeyID = actor.KeyID()
	if bound := actor.User(); bound != "" {
		if r.User != "" && r.User != bound {
			return r, models.Errorf(models.Forbidden, "This key is bound to a user, and can't name another. Leave the user out.")
		}
		r.User = bound
	}
	return r, nil
}

// Check refuses a name, a parent or a user that can't be stored.
func (r *RunRef) Check() error {
	if r.Parent != "" {
		if r.Parent == r.Name {
			return models.Invalid("parent", "must be another run than the one that it is the parent of")
		}
		if err := models.CheckID("parent", r.Parent); err != nil {
			return err
		}
	}
	if r.User != "" {
		if err := models.CheckName("user", r.User); err != nil {
			return err
		}
	}
	return models.CheckID("run", r.Name)
}

// spender says whose spend it is. run is nil if it is yet to be made.
func (r *RunRef) spender(run *models.Run) models.Spender {
	if r.User == "" && r.KeyID == 0 && run != nil {
		return models.Spender{UserLabel: run.UserLabel}
	}
	return models.Spender{KeyID: r.KeyID, UserLabel: r.User}
}

// forRunsUser is for what is posted to a run and is no model call: without a user of its own, it is for the run's.
func (t *Tenant) forRunsUser(ref RunRef) RunRef {
	if run := t.Runs[ref.Name]; run != nil && ref.User == "" {
		ref.User = run.UserLabel
	}
	return ref
}

// Open returns a run, which it makes if there is none.
func (t *Tenant) Open(ref RunRef) (*models.Run, error) {
	run, err := t.enter(ref)
	if err == nil {
		t.countRun(run)
	}
	return run, err
}

// enter returns the run for new work: it makes a new one, and opens again one that went idle.
// A new run doesn't count against max_runs_per_day until countRun.
func (t *Tenant) enter(ref RunRef) (*models.Run, error) {
	if err := t.Terms.Blocked(); err != nil {
		return nil, err
	}
	run := t.Runs[ref.Name]
	if err := t.checkPlace(&ref, run); err != nil {
		return nil, err
	}
	var objection *budget.Reason
	if run == nil || run.Uncounted {
		objection = budget.Decide(t.Limits(nil), budget.Ask{Amounts: budget.Amounts{Runs: 1}}).Reason
	}
	if objection != nil && t.enforcement().Refuses {
		return nil, t.refuse(nil, &request{detail: models.Detail{Reason: objection}})
	}
	if run == nil {
		run = t.createRun(ref)
	}
	if ref.Parent != "" && run.ParentID == 0 {
		t.adopt(&ref, run)
	}
	run.SingleCall = ref.SingleCall
	if objection != nil && !run.Flags.Has(models.WouldRefuse) {
		run.Flags |= models.WouldRefuse
		t.record(run, &models.Event{Kind: models.StatusEvent, Name: string(models.Running), Detail: models.Detail{Reason: objection}})
	}
	t.followAncestors(run)
	t.wake(run)
	return run, nil
}

// wake opens a run again if it went idle.
func (t *Tenant) wake(run *models.Run) {
	if run.Idle {
		run.Status = models.Running
		run.Idle = false
		t.noteActivity(run)
	}
}

func (t *Tenant) createRun(ref RunRef) *models.Run {
	run := &models.Run{
		ID: t.env.NextID(t.Now), TenantID: t.Account.TenantID, Name: ref.Name, UserLabel: ref.User, WorkflowID: ref.WorkflowID,
		Status: models.Running, Started: t.Now, Uncounted: true,
	}
	run.State.Lowered.MaxUSDPerRun = ref.Cap
	t.Runs[run.Name] = run
	t.recordCap(run, t.Terms.Limits(t.Now, run))
	t.noteActivity(run)
	return run
}

// countRun counts a run among those of the day on which it began, the first time that it does something.
func (t *Tenant) countRun(run *models.Run) {
	if !run.Uncounted {
		return
	}
	run.Uncounted = false
	t.use(run.Started, budget.Amounts{Runs: 1})
	t.noteActivity(run)
	for _, limit := range t.Terms.Limits(t.Now, nil) {
		if limit.Measure == budget.Runs {
			t.alertIfNearOne(run, t.Count(limit, run))
		}
	}
}

// recordCap keeps the cap with the run, so that an old bill doesn't change with the policy.
func (t *Tenant) recordCap(run *models.Run, limits []budget.Limit) {
	current := models.CapAmong(limits)
	if run.Cap != current {
		run.Cap = current
		t.saveRun(run)
	}
}

// FinishIfIdle finishes a run that has had no call out since an instant. It opens again on its next call.
func (t *Tenant) FinishIfIdle(run *models.Run, quietSince models.Time) {
	if _, holds := t.held[runCounter(run.ID)]; run.LastAt < quietSince && !holds {
		t.goIdle(run)
	}
}

// finishSingleCall finishes a run that was one call, as nobody else will.
func (t *Tenant) finishSingleCall(run *models.Run) {
	if run.SingleCall {
		t.goIdle(run)
	}
}

func (t *Tenant) goIdle(run *models.Run) {
	if run.Status == models.Running {
		run.Status = models.Finished
		run.Idle = true
		t.saveRun(run)
	}
}

// closedError says why a run takes no calls, or is nil if it does.
func closedError(run *models.Run) error {
	violation := run.State.Violation
	switch {
	case run.Status == models.Running:
		return nil
	case run.Status == models.Paused:
		return &models.Error{Code: models.RunPaused, Reason: violation,
			Message: "This run is paused: " + violation.String() + ". A person can raise the limit and resume it."}
	case run.Status != models.Stopped:
		return models.Errorf(models.RunFinished, "This run has finished. Name a new one in Farecap-Run.")
	case !run.State.StoppedOutright:
		return &models.Error{Code: models.RunStopped, Reason: violation,
			Message: "This run was stopped: " + violation.String() + ". Name a new one in Farecap-Run."}
	}
	return models.Errorf(models.RunStopped, "This run was stopped. Name a new one in Farecap-Run.")
}
