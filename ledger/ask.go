package ledger

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const (
	// Patience is how long a call waits with no hold in its way ending, before it gets budget_busy.
	Patience = 60 * time.Second
	// MostWaiting is how many of one tenant's calls may wait on one node.
	MostWaiting = 5000
)

var errWait = errors.New("wait for room")

// waiting is how long an operation has waited, and when it last saw a hold in its way end.
type waiting struct {
	since, progressed models.Time
	calls             int64
}

// queue is a limit that an earlier operation is short of. Later ones stay behind it there.
type queue struct {
	kind  *budget.Kind
	runID int64
}

func queueFor(kind *budget.Kind, run *models.Run) queue {
	if kind.Scope == budget.PerRun {
		return queue{kind, run.ID}
	}
	return queue{kind: kind}
}

// request is an Ask with what the ledger needs to decide and to explain it.
type request struct {
	budget.Ask
	task   string
	detail models.Detail
}

// decide puts a request to the rules. It records and returns a refusal, or returns errWait; else the
// decision is Go or Count. The flags say what was, or would have been, done to it.
func (b *book) decide(run *models.Run, r *request) (budget.Decision, models.Flags, error) {
	limits, totals := b.limits(run), b.totals(run)
	b.noteCap(run, limits)
	totals.Use(budget.Amounts{Charge: r.detail.Asked.Keep})
	if b.terms.Plan.ObserveOnly {
		decision, would := budget.Observe(limits, totals, r.Ask)
		return decision, r.observed(would), nil
	}
	decision := budget.Decide(limits, totals, r.Ask)
	r.detail.Reason = decision.Reason
	switch decision.Verdict {
	case budget.Refuse:
		return decision, 0, b.refuse(run, r)
	case budget.Count:
		return decision, 0, nil
	}
	if err := b.waitIfShort(run, r, decision); err != nil {
		return decision, 0, err
	}
	var flags models.Flags
	if decision.Option > 0 {
		flags |= models.Downgraded
	}
	if decision.Trimmed {
		flags |= models.Trimmed
	}
	return decision, flags, nil
}

func (r *request) observed(would budget.Decision) models.Flags {
	r.detail.Reason = would.Reason
	switch {
	case would.Verdict == budget.Refuse:
		return models.WouldRefuse
	case would.Option > 0:
		r.detail.WouldUse = r.Options[would.Option].Model
	case would.Reason == nil:
		return 0
	}
	return models.WouldChange
}

// refuse records a refusal. run is nil if it was a new run that was refused.
func (b *book) refuse(run *models.Run, r *request) error {
	reason := r.detail.Reason
	if keep := r.detail.Asked.Keep; keep > 0 && reason.Measure() == budget.Charge {
		r.detail.Note = keep.Dollars() + " was being kept for a later step."
	}
	if run != nil {
		run.Flags |= models.Refused
	}
	b.record(run, &models.Event{Kind: models.RefusalEvent, Name: r.task, Detail: r.detail})
	b.alertReached(run, reason, false)
	return &models.Error{
		Code: models.BudgetExceeded, Reason: reason,
		Message: "Refused by Farecap: " + reason.String() + ". Raise that limit to go on.",
	}
}

func (b *book) waitIfShort(run *models.Run, r *request, decision budget.Decision) error {
	wait, short := &b.op.waiting, decision.Short
	for _, kind := range short {
		if line := queueFor(kind, run); !slices.Contains(b.queues, line) {
			b.queues = append(b.queues, line)
		}
	}
	for _, line := range b.queues {
		if line == queueFor(line.kind, run) && decision.Needs.Of(line.kind.Measure) > 0 {
			short = append(short, line.kind)
		}
	}
	if wait.since != 0 {
		r.detail.WaitedMS = max(b.now.Sub(wait.since).Milliseconds(), 1)
	}
	if len(short) == 0 {
		return nil
	}
	calls := run.Calls - run.CacheHits
	if slices.ContainsFunc(short, func(kind *budget.Kind) bool { return kind.Scope != budget.PerRun }) {
		calls = b.Calls
	}
	if wait.since == 0 || calls != wait.calls {
		*wait = waiting{since: cmp.Or(wait.since, b.now), progressed: b.now, calls: calls}
	}
	if b.waiting++; b.waiting <= MostWaiting && b.now.Sub(wait.progressed) < Patience {
		return errWait
	}
	r.detail.Note = "Other calls were holding what is left of " + short[0].Name + "."
	b.record(run, &models.Event{Kind: models.BusyEvent, Name: r.task, Detail: r.detail})
	return models.Errorf(models.BudgetBusy, "%s Try again when they end. A lower output limit lets more calls run at once.", r.detail.Note)
}
