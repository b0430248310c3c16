package steps

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Means are what calls use up.
type Means struct {
	Money         budget.Money
	Tokens, Turns int64
}

// Covers reports whether there is enough of each for a need.
func (m Means) Covers(need Means) bool {
	return need.Money <= m.Money && need.Tokens <= m.Tokens && need.Turns <= m.Turns
}

// Plus adds two needs.
func (m Means) Plus(other Means) Means {
	return Means{m.Money + other.Money, m.Tokens + other.Tokens, m.Turns + other.Turns}
}

func (m Means) less(other Means) Means {
	return Means{max(m.Money-other.Money, 0), max(m.Tokens-other.Tokens, 0), max(m.Turns-other.Turns, 0)}
}

// ByModel is the most that a call can use on each usable model of its route, in order. It is never empty.
type ByModel []Means

func byMoney(a, b Means) int { return cmp.Compare(a.Money, b.Money) }

// Cheapest is the need on the model that charges least.
func (b ByModel) Cheapest() Means { return slices.MinFunc(b, byMoney) }

// MostExpensive is the need on the model that charges most.
func (b ByModel) MostExpensive() Means { return slices.MaxFunc(b, byMoney) }

// Within returns the need on the first model that fits, or else on the cheapest.
func (b ByModel) Within(remaining Means) (need Means, fits bool) {
	if at := slices.IndexFunc(b, remaining.Covers); at >= 0 {
		return b[at], true
	}
	return b.Cheapest(), false
}

// Standing is where the run stands against its limits now.
func (r *Run) Standing(ctx context.Context) (ledger.Standing, error) {
	return r.Ledger.Standing(ctx, r.Terms.Tenant.ID, r.Name)
}

// Left returns what is unspent under every limit. On an observe-only plan nothing runs out.
func (r *Run) Left(ctx context.Context) (Means, error) {
	left := Means{budget.MaxMoney, math.MaxInt64, math.MaxInt64}
	standing, err := r.Standing(ctx)
	if err != nil {
		return left, err
	}
	limits := r.Terms.Enforced(standing.Limits)
	if unspent, capped := budget.Unspent(limits); capped {
		left.Money = unspent
	}
	if tokens, limited := budget.Find(limits, budget.TokensPerRun); limited {
		left.Tokens = tokens.Unspent()
	}
	if turns, limited := budget.Find(limits, budget.TurnsPerRun); limited {
		left.Turns = turns.Unspent()
	}
	return left, nil
}

// Reserve takes a call's worst case out of what remains, if that leaves what must be kept. A call whose reply
// is saved needs none.
func (r *Run) Reserve(ctx context.Context, call Call, remaining *Means, keep Means) (fits bool, err error) {
	if _, found, err := Saved[Reply](ctx, r, call.Step); found || err != nil {
		return found && err == nil, err
	}
	byModel, err := r.Worst(ctx, call.Task, call.Prompt)
	if err != nil {
		return false, err
	}
	need, fits := byModel.Within(remaining.less(keep))
	if fits {
		*remaining = remaining.less(need)
	}
	return fits, nil
}

// Worst is WorstByModel for this run.
func (r *Run) Worst(ctx context.Context, task string, prompt wire.Conversation) (ByModel, error) {
	return WorstByModel(ctx, r.Gateway, r.Terms, task, prompt)
}

// WorstByModel returns a call's worst cases. With no usable model it needs only its turn: it will be
// refused for nothing, with the reason.
func WorstByModel(ctx context.Context, through *gateway.Gateway, terms *models.Terms, task string, prompt wire.Conversation) (byModel ByModel, err error) {
	route := terms.Policy.Routes[task]
	narrowed := *terms
	for _, model := range terms.Policy.Routes[task].Models {
		route.Models = []string{model}
		narrowed.Policy.Routes = map[string]budget.Route{task: route}
		worst, err := through.Worst(ctx, &narrowed, task, prompt)
		if models.Is(err, models.Internal) {
			return nil, err
		}
		if err == nil {
			byModel = append(byModel, Means{worst.Charge, worst.Tokens, worst.Turns})
		}
	}
	if byModel == nil {
		byModel = ByModel{{Turns: 1}}
	}
	return byModel, nil
}

// Interrupted returns the error for a run that must do nothing more: a person has stopped or finished it,
// or its tenant may not spend. A run that a rule stopped is still owed its closing answer.
func (r *Run) Interrupted(ctx context.Context) error {
	current, err := r.CurrentTerms(ctx, r.Terms.Tenant.ID)
	if err != nil {
		return err
	}
	run, err := ledger.FindRun(r.Store.Current(ctx), current.Tenant.ID, r.Name)
	switch {
	case err != nil:
		return err
	case run.State.StoppedOutright:
		return models.Errorf(models.RunStopped, "It was stopped before its work was done.")
	case run.Status == models.Finished || run.Status == models.Failed:
		return models.Errorf(models.RunFinished, "It was ended before its work was done.")
	}
	return current.Blocked()
}
