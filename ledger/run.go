package ledger

import (
	"context"
	"strings"

	"github.com/oklog/ulid/v2"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// RunRef names a run. The fields after Name only matter when it is made, on first use.
type RunRef struct {
	TenantID int64
	Name     string
	User     string
	// Cap applies if it is lower than the policy's.
	Cap        *budget.Money
	WorkflowID int64
	// Own says that the call is a run of its own, which ends with it.
	Own bool
}

// NewRunName makes an id for a run whose caller chose none. Later ones sort later.
func NewRunName() string { return "run_" + strings.ToLower(ulid.Make().String()) }

func (r *RunRef) check() error {
	if r.User != "" {
		if err := models.CheckName("user", r.User); err != nil {
			return err
		}
	}
	return models.CheckID("run", r.Name)
}

// Open makes a run if it doesn't exist, and gives it. Also, if set, runs in the same commit.
func (l *Ledger) Open(ctx context.Context, ref RunRef, also func(*gorm.DB, models.Run) error) (opened models.Run, err error) {
	err = l.inRun(ctx, ref, false, func(b *book, run *models.Run) error {
		opened = *run
		if also == nil {
			return nil
		}
		if err := b.commit.also(func(tx *gorm.DB) error { return also(tx, opened) }); err != nil {
			b.setStatus(run, models.Failed, models.Farecap, "It could not be started.")
			return models.AsError(err)
		}
		return nil
	})
	return opened, err
}

// inRun applies an operation in a run. One that asks for room counts the run only when it is admitted.
func (l *Ledger) inRun(ctx context.Context, ref RunRef, asks bool, apply func(*book, *models.Run) error) error {
	if err := ref.check(); err != nil {
		return err
	}
	return l.do(ctx, &op{tenantID: ref.TenantID, run: ref.Name, singleCall: ref.Own, asks: asks, apply: func(b *book) error {
		run, err := b.enter(ref)
		if err != nil {
			return err
		}
		return apply(b, run)
	}})
}

// enter returns the run for new work: it makes a new one, and opens again one that went idle.
func (b *book) enter(ref RunRef) (*models.Run, error) {
	if err := b.terms.Blocked(); err != nil {
		return nil, err
	}
	run := b.runs[ref.Name]
	var wouldRefuse *budget.Reason
	if run == nil || run.Uncounted {
		wouldRefuse = budget.Decide(b.limits(nil), b.totals(nil), budget.Ask{Amounts: budget.Amounts{Runs: 1}}).Reason
	}
	if wouldRefuse != nil && !b.terms.Plan.ObserveOnly {
		return nil, b.refuse(nil, &request{detail: models.Detail{Reason: wouldRefuse}})
	}
	if run == nil {
		run = b.createRun(ref)
	}
	if wouldRefuse != nil && !run.Flags.Has(models.WouldRefuse) {
		run.Flags |= models.WouldRefuse
		b.record(run, &models.Event{Kind: models.StatusEvent, Name: string(models.Running), Detail: models.Detail{Reason: wouldRefuse}})
	}
	if run.Idle {
		run.Status, run.Idle = models.Running, false
		b.active(run)
	}
	if !b.op.asks {
		b.countRun(run)
	}
	return run, nil
}

func (b *book) createRun(ref RunRef) *models.Run {
	run := &models.Run{
		ID: b.commit.nextID(b.now), TenantID: b.TenantID, Name: ref.Name, UserLabel: ref.User, WorkflowID: ref.WorkflowID,
		Status: models.Running, Started: b.now, Uncounted: true,
	}
	run.State.Lowered.MaxUSDPerRun = ref.Cap
	b.runs[run.Name] = run
	b.noteCap(run, b.limits(run))
	b.active(run)
	return run
}

// countRun counts a run among those of the day on which it began, the first time that it does something.
func (b *book) countRun(run *models.Run) {
	if !run.Uncounted {
		return
	}
	run.Uncounted = false
	b.Day.Runs += one(b.Day.Contains(run.Started))
	b.active(run)
	if _, limited := budget.Find(b.limits(run), budget.RunsPerDay); limited {
		b.alertIfNear(run)
	}
}

// noteCap keeps the cap with the run, so that an old bill doesn't change with the policy.
func (b *book) noteCap(run *models.Run, limits []budget.Limit) {
	current := models.NoCap
	if limit, set := budget.Find(limits, budget.USDPerRun); set {
		current = budget.Money(limit.Max)
	}
	if run.Cap != current {
		run.Cap = current
		b.save(run)
	}
}

// admit decides spend that is booked at once, with no hold.
func (b *book) admit(run *models.Run, r *request) (models.Flags, error) {
	if err := closedError(run); err != nil {
		return 0, err
	}
	_, flags, err := b.decide(run, r)
	return flags, err
}

// goIdleIf finishes a run that nobody will finish: a quiet one, or one that was a single call.
func (b *book) goIdleIf(run *models.Run, idle bool) {
	if idle && run.Status == models.Running {
		run.Status, run.Idle = models.Finished, true
		b.save(run)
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
