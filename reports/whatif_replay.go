package reports

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/media"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// replay puts past entries and events to the ledger's own rules again, in order, under other terms.
type replay struct {
	terms *models.Terms
	now   time.Time
	model func(name string) (*catalog.Model, error)

	runs    []*pastRun
	byID    map[int64]*pastRun
	entries []models.Entry
	events  []models.Event
	typical map[string]budget.Usage
	// account has what the first run's windows had used before it.
	account  models.Account
	spenders pastSpenders
	balance  pastBalance
	// batches has the lines of the provider batches that are still to be replayed, by hold.
	batches map[int64][]*models.Entry

	// spender is that of the step that is being replayed.
	spender models.Spender
	tenant  *rules.Tenant
	open    openCalls
}

// pastRun is a run that is being replayed.
type pastRun struct {
	models.Run
	was, would Replayed
	// peak is the cap that the run needs for none of its calls to be changed.
	peak budget.Money
	// drafts counts a digest's drafts since it began, or since it was last sent back.
	drafts  int64
	started bool
}

func (r *replay) play() (err error) {
	var lastID int64
	nextID := func(models.Time) int64 {
		lastID++
		return lastID
	}
	env := rules.Env{History: rules.NoHistory{}, NextID: nextID, Alerted: map[rules.AlertKey]bool{}, Tasks: map[int64]rules.SlotTasks{}, AllLoaded: true}
	r.tenant = rules.New(env, r.account, nil)
	maps.Copy(r.tenant.Users, r.spenders.users)
	maps.Copy(r.tenant.Keys, r.spenders.keys)
	entries := r.entries
	events := r.events
	for err == nil && len(entries)+len(events) > 0 {
		if entryIsNext(entries, events) {
			err = r.playEntry(&entries[0])
			entries = entries[1:]
		} else {
			err = r.playEvent(&events[0])
			events = events[1:]
		}
	}
	for _, run := range r.runs {
		if replayed := r.tenant.Runs[run.Name]; replayed != nil {
			run.would.Charge = replayed.Charge
			run.would.Calls = int(replayed.Turns)
			run.would.note(replayed.Flags)
		}
	}
	return err
}

// enter moves the replay to a step of a run.
func (r *replay) enter(run *pastRun, at models.Time, spender models.Spender) error {
	r.tenant.Changes = rules.Changes{}
	r.spender = spender
	if err := r.start(run); err != nil {
		return err
	}
	r.balance.changeUntil(at, &r.tenant.Account.Balance)
	return r.tenant.Advance(r.termsAt(at), at)
}

// start makes a run with its own limits if it is new, after its parent if that is replayed too.
func (r *replay) start(run *pastRun) error {
	if run.started {
		return nil
	}
	ref := rules.RunRef{TenantID: run.TenantID, Name: run.Name, User: run.UserLabel, WorkflowID: run.WorkflowID}
	if parent := r.byID[run.ParentID]; parent != nil {
		ref.Parent = parent.Name
		if err := r.start(parent); err != nil {
			return err
		}
	}
	if err := r.tenant.Advance(r.termsAt(run.Started), max(run.Started, r.tenant.Now)); err != nil {
		return err
	}
	if replayed, err := r.tenant.Open(ref); err == nil { // Else each of its steps is refused likewise.
		run.started = true
		replayed.State.Raised = run.State.Raised
		replayed.State.Lowered = run.State.Lowered
		replayed.State.Pauses = run.State.Pauses
	}
	return nil
}

// noteAnswer takes the rules' answer to one of a run's steps. A refusal is no error of the replay's.
func (run *pastRun) noteAnswer(err error) error {
	if isRateLimit(err) {
		run.would.RateLimited = 1
		return nil
	}
	if err == nil || models.Is(err, models.Internal) {
		return err
	}
	run.would.note(models.Refused)
	return nil
}

// isRateLimit takes a wait for one too: with no call open, only a workflow at a rate limit has to wait.
func isRateLimit(err error) bool {
	return models.Is(err, models.RateLimited) || errors.Is(err, rules.ErrWait)
}

func hasNote(entry *models.Entry, kind models.NoteKind) bool {
	return slices.ContainsFunc(entry.Detail.Notes, func(note models.Note) bool { return note.Kind == kind })
}

// hasFixedCost is for calls that can't be trimmed, and that no other model is tried for.
func hasFixedCost(asked models.Asked) bool {
	return asked.Protocol == models.ProviderBatchProtocol || media.IsEndpoint(asked.Protocol)
}

func (r *replay) playCacheHit(run *pastRun) error {
	_, err := r.tenant.CacheHit(&rules.Hit{Run: r.refFor(run)}, new(rules.Waiting))
	return run.noteAnswer(err)
}

func (r *replay) playEntry(entry *models.Entry) error {
	run := r.byID[entry.RunID]
	if err := r.enter(run, entry.At, entry.Spender); err != nil {
		return err
	}
	run.was.Charge += entry.Charge
	run.was.note(entry.Flags)
	if entry.IsTurn() {
		run.was.Calls++
	}
	if r.skipsDraft(run, entry.Task, entry.IsTurn()) {
		return nil
	}
	err := r.playSpend(run, entry)
	wentOut := len(r.tenant.Changes.Entries) > 0 || entry.Flags.Has(models.CallFailed)
	if wentOut && r.open.isDelayed(r.terms, entry) {
		run.would.RateLimited = 1
	}
	return err
}

func (r *replay) playSpend(run *pastRun, entry *models.Entry) error {
	switch route := gateway.RouteOf(r.terms, entry.Task, entry.Detail.Asked); {
	case hasNote(entry, models.NoteToolPrice): // Its tool call is replayed.
		run.peak = max(run.peak, run.was.Charge)
	case isBatchLine(entry):
		return r.playBatch(run, entry)
	case entry.Flags.Has(models.Cached) && route.CacheTTLSeconds > 0:
		return r.playCacheHit(run)
	case entry.IsTurn():
		return r.playCall(run, callOf(entry), run.was.Charge-entry.Charge)
	case entry.Kind == models.ChargeEntry && entry.HoldID != 0:
		return r.playOutsideHold(run, entry)
	case entry.Charge > 0 || hasNote(entry, models.NoteAlreadySpent): // Spend outside the gateway, or the late usage of an interrupted call.
		run.peak = max(run.peak, run.was.Charge)
		return r.playCharge(run, rules.Outside{Task: entry.Task, Cost: entry.Cost, AlreadySpent: hasNote(entry, models.NoteAlreadySpent)})
	}
	return nil
}

func (r *replay) playEvent(event *models.Event) error {
	run := r.byID[event.RunID]
	if err := r.enter(run, event.At, event.Spender); err != nil {
		return err
	}
	if event.Kind == models.StatusEvent { // It was resumed or sent back.
		run.drafts = 0
		if replayed := r.tenant.Runs[run.Name]; replayed != nil {
			return run.noteAnswer(r.tenant.Resume(replayed, models.Farecap))
		}
		return nil
	}
	if event.Kind == models.ApprovedEvent || event.Kind == models.DeniedEvent {
		run.noteRuling(event, r.terms)
		return nil
	}
	if event.Kind != models.ToolEvent {
		run.was.note(models.Refused)
	}
	switch asked := event.Detail.Asked; {
	case event.Kind != models.RefusalEvent:
		return r.playToolCall(run, event)
	case r.skipsDraft(run, event.Name, true):
		return nil
	case asked.Bound != budget.Bound{} && !hasFixedCost(asked):
		asked.Counted = true // There is no count on record to tighten its bound by.
		return r.playCall(run, pastCall{task: event.Name, asked: asked, usage: []budget.Usage{r.guessUsage(event.Name, asked)}}, run.was.Charge)
	case event.Detail.Reason.Measure() == budget.Charge: // Spend outside the gateway, of which only the charge is on record.
		return r.playCharge(run, rules.Outside{Task: event.Name, Cost: costOf(budget.Money(event.Detail.Reason.Needed), event.Detail.Markup)})
	}
	return r.playCacheHit(run)
}

func (r *replay) guessUsage(task string, asked models.Asked) budget.Usage {
	usage, known := r.typical[task]
	if !known {
		return budget.Usage{Input: asked.Bound.Input, Output: budget.MaxCount}
	}
	usage.Input = min(usage.Input, asked.Bound.Input)
	return usage
}
