package rules

import "github.com/farecap/farecap/models"

// Stop ends a run for good. Stopping one that has ended does nothing.
func (t *Tenant) Stop(run *models.Run, actor models.Actor) error {
	if err := mayEnd(actor); err != nil || hasEnded(run) && run.Status != models.Stopped {
		return err
	}
	if run.Status != models.Stopped && !actor.Spends() && actor.Kind != models.System {
		t.alertStopped(run, actor)
	}
	run.State.StoppedOutright = true
	run.State.ClosingOwed = false
	t.setStatus(run, models.Stopped, actor, models.Detail{})
	return nil
}

// End finishes or fails a run. Calls that are out are still booked. why is a sentence that the tenant can read.
func (t *Tenant) End(run *models.Run, actor models.Actor, status models.RunStatus, why string) error {
	if err := mayEnd(actor); err != nil || hasEnded(run) {
		return err
	}
	run.State.ClosingOwed = false
	t.setStatus(run, status, actor, models.Detail{Note: why})
	return nil
}

// FailToStart fails a run whose workflow could not be stored.
func (t *Tenant) FailToStart(run *models.Run) {
	t.setStatus(run, models.Failed, models.Farecap, models.Detail{Notes: []models.Note{{Kind: models.NoteNotStarted}}})
}

// Resume lets a paused run go on.
func (t *Tenant) Resume(run *models.Run, actor models.Actor) error {
	if err := t.mayResume(actor, run); err != nil {
		return err
	}
	t.resume(run, actor, "")
	return nil
}

// Reopen lets a workflow's finished run go on under the same caps. The caller has checked that the actor may.
func (t *Tenant) Reopen(run *models.Run, actor models.Actor, why string) error {
	if run.Status == models.Stopped {
		return errEnded(run)
	}
	t.resume(run, actor, why)
	return nil
}

// ErrNoRun returns the error for a run that doesn't exist.
func ErrNoRun() error { return models.Errorf(models.NotFound, "There is no such run.") }

func errEnded(run *models.Run) error {
	return models.Errorf(models.Conflict, "This run has ended (%s), so it can't continue. Start a new one.", run.Status)
}

func hasEnded(run *models.Run) bool {
	return run.Status != models.Running && run.Status != models.Paused && !run.Idle
}

func mayEnd(actor models.Actor) error {
	switch {
	case actor.Kind == models.RunKey:
		return models.Errorf(models.Forbidden, "A run key may only spend in, and read, its own run.")
	case actor.ReadOnly:
		return models.Errorf(models.Forbidden, "Your access is read-only.")
	}
	return nil
}

func (t *Tenant) mayResume(actor models.Actor, run *models.Run) error {
	err := actor.May(models.MayCaps, t.Terms)
	if err == nil && hasEnded(run) {
		err = errEnded(run)
	}
	return err
}

func (t *Tenant) resume(run *models.Run, actor models.Actor, why string) {
	if run.Status != models.Running {
		run.State = models.RunState{Granted: run.State.Granted, Lowered: run.State.Lowered, Pauses: run.State.Pauses}
		t.setStatus(run, models.Running, actor, models.Detail{Note: why})
	}
}

func (t *Tenant) setStatus(run *models.Run, status models.RunStatus, actor models.Actor, detail models.Detail) {
	t.Changes.Controlled = true
	t.saveRun(run)
	if run.Status == status && !run.Idle {
		return
	}
	run.Status = status
	run.Idle = false
	// Only a paused run can be resumed, and only a workflow's finished one sent back.
	run.State.Pauses = run.State.Pauses.Switched(status == models.Paused || status != models.Running && run.WorkflowID != 0, t.Now)
	detail.By = label(actor.Name)
	detail.Note = models.Storable(detail.Note, maxNoteBytes)
	if run.ClosedByRule() {
		detail.Reason = run.State.Violation
	}
	t.record(run, &models.Event{Kind: models.StatusEvent, Name: string(status), Detail: detail})
}
