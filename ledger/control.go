package ledger

import (
	"context"

	"github.com/farecap/farecap/models"
)

// Stop ends a run for good, and cuts its open calls on every node. Stopping one that has ended does nothing.
func (l *Ledger) Stop(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.control(ctx, actor, tenantID, name, func(b *book, run *models.Run) error {
		if err := mayEnd(actor); err != nil || hasEnded(run) && run.Status != models.Stopped {
			return err
		}
		if run.Status != models.Stopped && !actor.Spends() && actor.Kind != models.System {
			b.alertStopped(run, actor)
		}
		run.State.StoppedOutright, run.State.ClosingOwed = true, false
		b.setStatus(run, models.Stopped, actor, "")
		return nil
	})
}

// Finish ends a run that has done its work. Calls that are out are still booked.
func (l *Ledger) Finish(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.end(ctx, actor, tenantID, name, models.Finished, "")
}

// Fail ends a workflow's run that could not do its work. why is a sentence that the tenant can read.
func (l *Ledger) Fail(ctx context.Context, tenantID int64, name, why string) error {
	return l.end(ctx, models.Farecap, tenantID, name, models.Failed, why)
}

func (l *Ledger) end(ctx context.Context, actor models.Actor, tenantID int64, name string, status models.RunStatus, note string) error {
	return l.control(ctx, actor, tenantID, name, func(b *book, run *models.Run) error {
		if err := mayEnd(actor); err != nil || hasEnded(run) {
			return err
		}
		run.State.ClosingOwed = false
		b.setStatus(run, status, actor, note)
		return nil
	})
}

// Resume lets a paused run go on. To raise a limit in the same step, use SetLimits.
func (l *Ledger) Resume(ctx context.Context, actor models.Actor, tenantID int64, name string) error {
	return l.control(ctx, actor, tenantID, name, func(b *book, run *models.Run) error {
		if err := b.mayResume(actor, run); err != nil {
			return err
		}
		b.resume(run, actor, "")
		return nil
	})
}

// Reopen lets a workflow's finished run go on under the same caps, as when its result is sent back.
// The caller has checked that the actor may.
func (l *Ledger) Reopen(ctx context.Context, actor models.Actor, tenantID int64, name, note string) error {
	return l.control(ctx, actor, tenantID, name, func(b *book, run *models.Run) error {
		if run.Status == models.Stopped {
			return errEnded(run)
		}
		b.resume(run, actor, note)
		return nil
	})
}

func (l *Ledger) control(ctx context.Context, actor models.Actor, tenantID int64, name string, apply func(*book, *models.Run) error) error {
	if err := actor.ReadRun(tenantID, name); err != nil {
		return err
	}
	if models.CheckID("run", name) != nil {
		return errNoRun()
	}
	return l.do(ctx, &op{tenantID: tenantID, run: name, apply: func(b *book) error {
		if run := b.runs[name]; run != nil {
			return apply(b, run)
		}
		return errNoRun()
	}})
}

func errNoRun() error { return models.Errorf(models.NotFound, "There is no such run.") }

func errEnded(run *models.Run) error {
	return models.Errorf(models.Conflict, "This run has ended (%s), so it can't go on. Start a new one.", run.Status)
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

func (b *book) mayResume(actor models.Actor, run *models.Run) error {
	err := actor.May(models.MayCaps, b.terms)
	if err == nil && hasEnded(run) {
		err = errEnded(run)
	}
	return err
}

func (b *book) resume(run *models.Run, actor models.Actor, note string) {
	if run.Status != models.Running {
		run.State = models.RunState{Granted: run.State.Granted, Lowered: run.State.Lowered, Pauses: run.State.Pauses}
		b.setStatus(run, models.Running, actor, note)
	}
}

func (b *book) setStatus(run *models.Run, status models.RunStatus, actor models.Actor, note string) {
	b.controlled = true
	b.save(run)
	if run.Status == status && !run.Idle {
		return
	}
	run.Status, run.Idle = status, false
	// Only a paused run can be resumed, and only a workflow's finished one sent back.
	run.State.Pauses = run.State.Pauses.Switched(status == models.Paused || status != models.Running && run.WorkflowID != 0, b.now)
	detail := models.Detail{By: label(actor.Name), Note: models.Storable(note, longestNote)}
	if run.ClosedByRule() {
		detail.Reason = run.State.Violation
	}
	b.record(run, &models.Event{Kind: models.StatusEvent, Name: string(status), Detail: detail})
}
