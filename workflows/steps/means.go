package steps

import (
	"context"
	"math"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Means are what calls use up.
type Means struct {
	Money budget.Money
	Turns int64
}

// Standing is where the run stands against its limits now.
func (r *Run) Standing(ctx context.Context) (ledger.Standing, error) {
	return r.Ledger.Standing(ctx, r.Terms.Tenant.ID, r.Name)
}

// Left gives what is unspent under every limit. On an observe-only plan nothing runs out.
func (r *Run) Left(ctx context.Context) (Means, error) {
	left := Means{budget.MaxMoney, math.MaxInt32}
	standing, err := r.Standing(ctx)
	if err != nil || r.Terms.Plan.ObserveOnly {
		return left, err
	}
	if unspent, capped := standing.Unspent(); capped {
		left.Money = unspent
	}
	if turns, limited := budget.Find(standing.Limits, budget.TurnsPerRun); limited {
		left.Turns = turns.Unspent(&standing.Totals)
	}
	return left, nil
}

// Reserve takes a call's worst case out of room, if that leaves what must be kept. A call whose reply
// is saved needs none.
func (r *Run) Reserve(ctx context.Context, call Call, room *Means, keep Means) (fits bool, err error) {
	if _, found, err := Saved[Reply](ctx, r, call.Step); found || err != nil {
		return found && err == nil, err
	}
	byModel, err := r.Worst(ctx, call.Task, call.Prompt)
	for _, worst := range byModel {
		if worst <= max(room.Money-keep.Money, 0) && room.Turns > keep.Turns {
			room.Money, room.Turns = room.Money-worst, room.Turns-1
			return true, nil
		}
	}
	return false, err
}

// Worst is WorstByModel for this run.
func (r *Run) Worst(ctx context.Context, task string, prompt wire.Prompt) ([]budget.Money, error) {
	return WorstByModel(ctx, r.Gateway, r.Terms, task, prompt)
}

// WorstByModel gives the most that a call can charge on each usable model of its route, in order. With no
// such model it gives one 0: the call will be refused for nothing, with the reason.
func WorstByModel(ctx context.Context, through *gateway.Gateway, terms *models.Terms, task string, prompt wire.Prompt) (byModel []budget.Money, err error) {
	route, narrowed := terms.Policy.Routes[task], *terms
	for _, model := range terms.Policy.Routes[task].Models {
		route.Models = []string{model}
		narrowed.Policy.Routes = map[string]budget.Route{task: route}
		if worst, err := through.Worst(ctx, &narrowed, task, prompt); models.Is(err, models.Internal) {
			return nil, err
		} else if err == nil {
			byModel = append(byModel, worst)
		}
	}
	if byModel == nil {
		byModel = []budget.Money{0}
	}
	return byModel, nil
}

// Interrupted gives the error for a run that must do nothing more: a person has stopped or finished it,
// or its tenant may not spend. A run that a rule stopped is still owed its closing answer.
func (r *Run) Interrupted(ctx context.Context) error {
	current, err := r.CurrentTerms(ctx, r.Terms.Tenant.ID)
	if err != nil {
		return err
	}
	run, err := ledger.FindRun(r.Store.Read.WithContext(ctx), current.Tenant.ID, r.Name)
	switch {
	case err != nil:
		return err
	case run.State.StoppedBy != "":
		return models.Errorf(models.RunStopped, "It was stopped by %s.", run.State.StoppedBy)
	case run.Status == models.Finished || run.Status == models.Failed:
		return models.Errorf(models.RunFinished, "It was ended before its work was done.")
	}
	return current.Blocked()
}
