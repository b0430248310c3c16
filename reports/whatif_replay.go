package reports

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/models"
)

// replay puts past entries and events to the rules again, in order, under other terms.
type replay struct {
	terms *models.Terms
	now   time.Time
	model func(name string) (*catalog.Model, error)

	runs    []*pastRun
	byID    map[int64]*pastRun
	entries []models.Entry
	events  []models.Event
	typical map[string]budget.Usage

	// totals and limits are those of the step that is being replayed.
	day, month models.Span
	totals     budget.Totals
	limits     []budget.Limit
}

// pastRun is a run that is being replayed.
type pastRun struct {
	models.Run
	was, would Replayed
	used       budget.Amounts
	// peak is the cap that the run needs for none of its calls to be changed.
	peak budget.Money
	// closed says that a rule has ended it, and closingOwed that it still gets one answer.
	begun, closed, closingOwed bool
	// drafts counts a digest's drafts since it began, or since it was last sent back.
	drafts int64
}

func (r *replay) play() (err error) {
	entries, events := r.entries, r.events
	for err == nil && len(entries)+len(events) > 0 {
		if entryIsNext(entries, events) {
			err, entries = r.playEntry(&entries[0]), entries[1:]
		} else {
			err, events = r.playEvent(&events[0]), events[1:]
		}
	}
	return err
}

func (r *replay) turnOver(at models.Time) {
	if at >= r.day.End {
		r.day, r.totals[budget.PerDay] = models.SpanOf(r.terms.Calendar.Day(at.Time())), budget.Tally{}
	}
	if at >= r.month.End {
		r.month, r.totals[budget.PerMonth] = models.SpanOf(r.terms.Calendar.Month(at.Time())), budget.Tally{}
	}
}

// enter moves the replay to a run at an instant.
func (r *replay) enter(runID int64, at models.Time) *pastRun {
	run := r.byID[runID]
	r.turnOver(at)
	run.used.Seconds = run.Used(at, r.terms).Seconds
	r.totals[budget.PerRun].Used, r.limits = run.used, r.terms.Limits(at, &run.Run)
	if !run.begun {
		run.begun, run.closed = true, !r.take(run, budget.Amounts{Runs: 1})
	}
	return run
}

// take uses fixed amounts if they fit.
func (r *replay) take(run *pastRun, amounts budget.Amounts) bool {
	if run.closed || budget.Decide(r.limits, &r.totals, budget.Ask{Amounts: amounts}).Verdict == budget.Refuse {
		run.would.note(models.Refused)
		return false
	}
	r.use(run, amounts)
	return true
}

func (r *replay) use(run *pastRun, amounts budget.Amounts) {
	r.totals.Use(amounts)
	run.used.Add(amounts)
	run.would.Charge += amounts.Charge
	run.would.Calls += int(amounts.Turns)
}

func (r *replay) playEntry(entry *models.Entry) error {
	run := r.enter(entry.RunID, entry.At)
	run.was.Charge += entry.Charge
	run.was.note(entry.Flags)
	if entry.IsTurn() {
		run.was.Calls++
	}
	if r.skipsDraft(run, entry.Task, entry.IsTurn()) {
		return nil
	}
	switch route := gateway.RouteOf(r.terms, entry.Task, entry.Detail.Asked); {
	case entry.Kind == models.ChargeEntry:
		run.peak = max(run.peak, run.was.Charge)
		r.take(run, budget.Amounts{Charge: budget.Exactly(entry.Cost).Charge(r.terms.Plan.Markup)})
	case entry.Flags.Has(models.Cached) && route.CacheTTLSeconds > 0:
		r.take(run, budget.Amounts{Turns: 1})
	case entry.IsTurn():
		return r.playCall(run, callOf(entry), run.was.Charge-entry.Charge)
	default: // A failed call or a correction, which no policy decided.
		r.use(run, budget.Amounts{Charge: entry.Charge})
	}
	return nil
}

func (r *replay) playEvent(event *models.Event) error {
	run := r.enter(event.RunID, event.At)
	if event.Kind == models.StatusEvent { // It was resumed or sent back.
		run.drafts = 0
		return nil
	}
	if event.Kind != models.ToolEvent {
		run.was.note(models.Refused)
	}
	switch asked := event.Detail.Asked; {
	case event.Kind != models.RefusalEvent:
		r.playToolCall(run, event)
	case r.skipsDraft(run, event.Name, true):
	case asked.Bound != budget.Bound{}:
		asked.Counted = true // There is no count on record to tighten its bound by.
		return r.playCall(run, pastCall{task: event.Name, asked: asked, usage: []budget.Usage{r.guessUsage(event.Name, asked)}}, run.was.Charge)
	case event.Detail.Reason.Measure() == budget.Charge: // Spend outside the gateway.
		r.take(run, budget.Amounts{Charge: budget.Money(event.Detail.Reason.Needed)})
	default: // A cache hit.
		r.take(run, budget.Amounts{Turns: 1})
	}
	return nil
}

func (r *replay) guessUsage(task string, asked models.Asked) budget.Usage {
	usage, known := r.typical[task]
	if !known {
		return budget.Usage{Input: asked.Bound.Input, Output: budget.MaxCount}
	}
	usage.Input = min(usage.Input, asked.Bound.Input)
	return usage
}
