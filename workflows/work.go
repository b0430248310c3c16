package workflows

import (
	"context"
	"errors"
	"time"

	"github.com/farecap/farecap/internal/traceparent"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/digest"
	"github.com/farecap/farecap/workflows/steps"
)

const (
	// maxFailures is how often a run is tried again after a fault of Farecap's own.
	maxFailures = 6
	queuedFor   = 250 * time.Millisecond
)

// work takes a run as far as it can go. Its result is stored first and the ledger is told after, so
// whoever sees the status change finds the result, and a crash between the two is mended by the next attempt.
func (s *Service) work(ctx context.Context, job jobs.Job) (next time.Time, err error) {
	run, err := jobs.Row[Run](s.store.Read.WithContext(ctx), job)
	if run == nil {
		return next, err
	}
	if run.State == Working {
		if behind, err := s.isBehindAnother(ctx, run); err != nil || behind {
			return s.store.Clock().Add(queuedFor), err
		}
		if err = s.advance(ctx, run, job.Failures >= maxFailures); err != nil {
			return next, err
		}
	}
	defer s.store.Publish(store.Progressed, run.TenantID)
	switch {
	case run.State != Ended:
		return next, nil
	case run.Failed:
		return next, s.config.Ledger.Fail(ctx, run.TenantID, run.Name, run.Note)
	}
	return next, s.config.Ledger.Finish(ctx, models.Farecap, run.TenantID, run.Name)
}

// isBehindAnother has a digest's runs take turns, as each compares with what the one before it reported.
func (s *Service) isBehindAnother(ctx context.Context, run *Run) (bool, error) {
	if run.Kind != Digest || run.Comments != nil {
		return false, nil
	}
	var earlier int64
	err := working(s.store.Current(ctx)).Where("workflow_id = ? AND id < ?", run.WorkflowID, run.ID).Count(&earlier).Error
	return earlier > 0, err
}

// isTransient is true of a fault that says nothing about the work itself.
func isTransient(err error) bool {
	return models.Is(err, models.Internal) || models.Is(err, models.LedgerUnavailable)
}

func (s *Service) advance(ctx context.Context, run *Run, lastTry bool) error {
	defer s.endAttempt(ctx, run)
	sources, err := s.perform(traceparent.With(ctx, run.TraceParent), run)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, agent.ErrAwaitingApproval):
		run.State = Waiting
	case isTransient(err) && !lastTry:
		return err
	case models.Is(err, models.RunPaused), models.Is(err, models.TenantSuspended) && s.outlastsBlock(ctx, run):
		run.State = Waiting
	case err != nil:
		sources = nil
		run.endedByPerson = models.Is(err, models.RunStopped) || models.Is(err, models.RunFinished) || models.Is(err, models.TenantSuspended)
		run.State = Ended
		run.Failed = run.Comments == nil
		run.Note = models.AsError(err).Message
		run.NeedsReview = run.Comments != nil
	}
	return s.record(ctx, run, sources)
}

// outlastsBlock reports whether a run can go on once its tenant may spend again. It errs towards waiting,
// which the next look puts right.
func (s *Service) outlastsBlock(ctx context.Context, run *Run) bool {
	terms, termsErr := s.config.Terms(ctx, run.TenantID)
	booked, err := ledger.FindRun(s.store.Current(ctx), run.TenantID, run.Name)
	return termsErr != nil || err != nil || canWait(terms, booked.Status)
}

func canWait(terms *models.Terms, status models.RunStatus) bool {
	return terms.Tenant.Closed == 0 && status.IsOpen()
}

// perform does the steps, until they end or the run is interrupted, and fills in their result.
func (s *Service) perform(ctx context.Context, run *Run) (sources []digest.SourceOutcome, err error) {
	if err = s.beginAttempt(ctx, run); err != nil {
		return nil, err
	}
	if err = s.prepare(ctx, run); err != nil {
		return nil, err
	}
	terms, err := s.config.Terms(ctx, run.TenantID)
	if err != nil {
		return nil, err
	}
	stepper := s.stepper(terms, run)
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	look := func(ctx context.Context) error {
		if err := stepper.Interrupted(ctx); err != nil && !isTransient(err) {
			interrupt(err)
		}
		return nil
	}
	_ = look(ctx)
	go jobs.Follow(ctx, s.store, "watching a run", look, store.Controlled, store.Refreshed)
	if run.Comments != nil {
		err = s.redraft(ctx, stepper, run)
	} else {
		sources, err = s.firstPass(ctx, stepper, run)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return sources, err
}

// prepare tells the ledger what it has missed if the server died as a digest was being sent back, or a workflow deleted.
func (s *Service) prepare(ctx context.Context, run *Run) error {
	if run.Comments != nil {
		return s.config.Ledger.Reopen(ctx, models.Farecap, run.TenantID, run.Name, sentBack)
	}
	if deleted, err := isDeleted(s.store.Read.WithContext(ctx), run.WorkflowID); err != nil || !deleted {
		return err
	}
	if err := s.config.Ledger.Stop(ctx, models.Farecap, run.TenantID, run.Name); err != nil {
		return err
	}
	return models.Errorf(models.RunStopped, "Its workflow was deleted before its work was done.")
}

func (s *Service) stepper(terms *models.Terms, run *Run) *steps.Run {
	return &steps.Run{
		Store: s.store, Ledger: s.config.Ledger, Gateway: s.config.Gateway, Approvals: s.config.Approvals,
		Terms: terms, CurrentTerms: s.config.Terms, ID: run.ID, Name: run.Name,
	}
}

func (s *Service) firstPass(ctx context.Context, stepper *steps.Run, run *Run) ([]digest.SourceOutcome, error) {
	work, _, err := steps.Saved[Work](ctx, stepper, workStep)
	if err != nil {
		return nil, err
	}
	if run.Kind == Agent {
		result, err := agent.Work(ctx, stepper, s.transport, work.Agent, run.Input)
		run.Iterations = max(run.Iterations, result.Turns)
		if err == nil {
			run.takeAnswer(result)
		}
		return nil, err
	}
	result, err := digest.Make(ctx, stepper, s.reader, work.Sources, s.baselinesOf(run.WorkflowID))
	if err == nil {
		run.takeDigest(result)
	}
	return result.Sources, err
}
