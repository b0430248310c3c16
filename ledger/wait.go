package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const (
	// MaxWait is how long a call waits with no hold in its way ending, before it gets budget_busy.
	MaxWait = 60 * time.Second
	// SetAsideAfter is how long a call waits before money that is freed is kept for it.
	SetAsideAfter = 10 * time.Second
	// MaxWaiting is how many of one tenant's calls may wait on one node.
	MaxWaiting = 5000
)

var errWait = errors.New("wait for other calls to end")

// waiting is how long an operation has waited, and when it last saw a hold in its way end.
type waiting struct {
	since, progressed models.Time
	calls             int64
	// spare is, for each dollar cap under which money is set aside for it, what other calls may still take.
	spare map[*budget.Kind]budget.Money
}

// reservation is money that is set aside under one dollar cap for the oldest call that is short of it.
type reservation struct {
	kind   *budget.Kind
	runID  int64
	amount budget.Money
	waiter *waiting
}

func (r *reservation) binds(run *models.Run) bool {
	return r.kind.Scope != budget.PerRun || r.runID == run.ID
}

// holdReservations counts the money that is set aside for older calls as held.
func (b *book) holdReservations(run *models.Run, totals *budget.Totals) {
	for _, reserved := range b.reservations {
		if reserved.binds(run) {
			totals[reserved.kind.Scope].Held.Charge += reserved.amount
		}
	}
}

// takeSpare notes that a call has taken money that was not set aside.
func (b *book) takeSpare(run *models.Run, charge budget.Money) {
	for _, reserved := range b.reservations {
		if reserved.binds(run) {
			reserved.waiter.spare[reserved.kind] = max(reserved.waiter.spare[reserved.kind]-charge, 0)
		}
	}
}

// setAside keeps for the current operation all that has been freed under a dollar cap since it
// became the oldest to be short of it. What was free before then stays open to any call.
func (b *book) setAside(run *models.Run, limit budget.Limit, totals *budget.Totals, needed budget.Money) {
	if slices.ContainsFunc(b.reservations, func(r reservation) bool { return r.kind == limit.Kind && r.binds(run) }) {
		return
	}
	wait := b.op.waiting
	free := max(budget.Money(limit.Free(totals)), 0)
	if spare, begun := wait.spare[limit.Kind]; !begun || free < spare {
		wait.spare[limit.Kind] = free
	}
	amount := min(free-wait.spare[limit.Kind], needed)
	b.reservations = append(b.reservations, reservation{limit.Kind, run.ID, amount, wait})
}

// wait returns errWait, or else gives up on an operation that has waited for too long.
func (b *book) wait(run *models.Run, r *request, decision *budget.Decision, limits []budget.Limit, totals *budget.Totals) error {
	calls := run.Calls - run.CacheHits
	if slices.ContainsFunc(decision.Short, func(kind *budget.Kind) bool { return kind.Scope != budget.PerRun }) {
		calls = b.Calls
	}
	if b.op.waiting == nil {
		b.op.waiting = &waiting{since: b.now, progressed: b.now, calls: calls, spare: map[*budget.Kind]budget.Money{}}
	}
	wait := b.op.waiting
	if calls != wait.calls {
		wait.progressed = b.now
		wait.calls = calls
	}
	b.waiting++
	if b.waiting > MaxWaiting || b.now.Sub(wait.progressed) >= MaxWait {
		r.detail.Note = "Other calls were holding what is left of " + decision.Short[0].Name + "."
		b.record(run, &models.Event{Kind: models.BusyEvent, Name: r.task, Detail: r.detail})
		return models.Errorf(models.BudgetBusy, "%s Try again when they end.", r.detail.Note)
	}
	if b.now.Sub(wait.since) >= SetAsideAfter {
		for _, limit := range limits {
			if limit.Measure == budget.Charge && slices.Contains(decision.Short, limit.Kind) {
				b.setAside(run, limit, totals, decision.Needs.Charge)
			}
		}
	}
	return errWait
}
