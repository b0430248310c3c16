package rules

import "github.com/farecap/farecap/models"

// Stop ends a run and its descendants for good. A run that has ended keeps its status.
func (t *Tenant) Stop(run *models.Run, actor models.Actor) error {
	if err := mayEnd(actor); err != nil {
		return err
	}
	if hasEnded(run) && run.Status != models.Stopped {
		run.State.StoppedOutright = run.State.Tree.Descendants > 0
		t.saveRun(run)
		return t.closeDescendants(run, actor)
	}
	if run.Status != models.Stopped && !actor.Spends() && actor.Kind != models.System {
		t.alertStopped(run, actor)
	}
	run.State.StoppedOutright = true
	run.State.ClosingOwed = false
	t.setStatus(run, models.Stopped, actor, models.Detail{})
	return t.closeDescendants(run, actor)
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

// Resume lets a paused run go on, with the descendants that were paused along with it.
func (t *Tenant) Resume(run *models.Run, actor models.Actor) error {
	if err := t.mayResume(actor, run); err != nil {
		return err
	}
	return t.resume(run, actor, "")
}

// Reopen lets a workflow's finished run go on under the same caps. The caller has checked that the actor may.
func (t *Tenant) Reopen(run *models.Run, actor models.Actor, why string) error {
	if run.Status == models.Stopped {
		return errEnded(run)
	}
	return t.resume(run, actor, why)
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
	if err := actor.May(models.MayCaps, t.Terms); err != nil {
		return err
	}
	if hasEnded(run) {
		return errEnded(run)
	}
	return t.checkAncestorsGoOn(run)
}

func (t *Tenant) resume(run *models.Run, actor models.Actor, why string) error {
	if run.Status == models.Running {
		return nil
	}
	t.resumeAlone(run, actor, models.Detail{Note: why})
	return t.resumeDescendants(run, actor)
}

func (t *Tenant) resumeAlone(run *models.Run, actor models.Actor, detail models.Detail) {
	old := run.State
	run.State = models.RunState{Raised: old.Raised, Lowered: old.Lowered, Pauses: old.Pauses, Tree: old.Tree}
	t.setStatus(run, models.Running, actor, detail)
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
