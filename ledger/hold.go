package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Call is a model call that wants to go out.
type Call struct {
	Run  RunRef
	Task string
	// Options are the route's models, in order. There must be one at least.
	Options []budget.Option
	// Asked is kept on the entry. The ledger fills in its Bound, Counted and Keep.
	Asked models.Asked
	// Tighten counts the input for a Countable option, outside any commit.
	Tighten func(ctx context.Context, option int) InputCount
	// Keep is money that the call must leave unspent, for a later step.
	Keep                    budget.Money
	OffersTools, ForcesTool bool
	// AfterFailure says that the route's earlier models failed, which makes this one a downgrade.
	// It is the sentence that the bill shows.
	AfterFailure string
	// WouldRefuse, on an observe-only plan, is the sentence with which the gateway itself would have
	// refused the call.
	WouldRefuse string
}

// InputCount is a closer look at a call's input.
type InputCount struct {
	// Tokens bounds it. One that is 0, or no lower than the option's, is ignored.
	Tokens int64
	// Exact, if set, is the only part of Tokens that was counted. A second look could count the rest.
	Exact int64
	// CachedPrefix is how many of its first tokens the provider should still have in its prompt cache.
	CachedPrefix int64
}

// tighten applies the count to an option, and reports whether that lowered its bound.
func (count InputCount) tighten(option *budget.Option) bool {
	option.Countable = count.Exact > option.CountedInput
	option.CountedInput = count.Exact
	option.CachedPrefix = count.CachedPrefix
	if count.Tokens <= 0 || count.Tokens >= option.Bound.Input {
		return false
	}
	option.Bound.Input = count.Tokens
	return true
}

// Grant is a stored hold: leave for one call to go out. It must be settled exactly once.
type Grant struct {
	Run string
	// Option is the index of the model to call, and Output the limit that it must get.
	Option int
	Output int64
	// Unlimited says that no limit need be sent, as the provider writes no more than Output anyway.
	Unlimited bool
	Flags     models.Flags
	// Bound is the one that was held, which may have been tightened, and may allow fewer searches.
	Bound budget.Bound
	// Line is the budget line to add, if any. ToolsOff says that the call must go with tools switched
	// off, and that tool calls in its reply are withheld.
	Line     string
	ToolsOff bool
	// JudgeTools says that a rule could refuse a tool call, so the caller must not see one unjudged.
	JudgeTools bool
	// Observing says that the plan is observe-only: the request must go as it is.
	Observing bool
	// Out is the context for the call. It ends, with a coded error as its cause, when a person stops
	// the run, suspends its tenant or halts everything. Cut ends it for any other cause.
	Out context.Context
	Cut context.CancelCauseFunc

	hold    models.Hold
	plan    *models.Plan
	detail  models.Detail
	own     bool
	closing bool
	// lowered and aboveShare are as in budget.Decision.
	lowered, aboveShare bool
}

// WaitedMS is how many milliseconds the call waited for other calls to end.
func (g *Grant) WaitedMS() int64 { return g.detail.WaitedMS }

// Closing reports whether the call is the one that a run gets after a violation. Tools are off for
// any other call only on its run's last turn.
func (g *Grant) Closing() bool { return g.closing }

// Hold decides a call, waits until it fits, and stores its hold. A refusal is a coded error, and
// then nothing may go out.
func (l *Ledger) Hold(ctx context.Context, call Call) (*Grant, error) {
	if err := call.Run.check(); err != nil {
		return nil, err
	}
	var counted []int
	var waited *waiting
	for {
		var grant *Grant
		var toCount int
		ask := &op{tenantID: call.Run.TenantID, run: call.Run.Name, singleCall: call.Run.Own, asks: true, waiting: waited, apply: func(b *book) (err error) {
			grant, toCount, err = b.hold(&call, counted)
			return err
		}}
		if err := l.do(ctx, ask); err != nil {
			return nil, err
		}
		if grant != nil {
			return grant, nil
		}
		waited = ask.waiting
		call.Options = slices.Clone(call.Options)
		if call.Tighten(ctx, toCount).tighten(&call.Options[toCount]) {
			counted = append(counted, toCount)
		}
	}
}

// hold gives a grant, or else the option to count.
func (b *book) hold(call *Call, counted []int) (*Grant, int, error) {
	if b.commit.shuttingDown.Load() {
		return nil, 0, ErrShuttingDown
	}
	run, err := b.enter(call.Run)
	if err != nil {
		return nil, 0, err
	}
	closing := run.State.ClosingOwed && call.OffersTools
	if err = closedError(run); err != nil && !closing {
		return nil, 0, err
	}
	r := request{task: label(call.Task), Ask: budget.Ask{
		Options: call.Options, Markup: b.terms.Plan.Markup,
		SingleCall: call.Run.Own, TakeAll: run.State.TakeAll, Cache: b.cacheTrust(run),
	}}
	r.detail = models.Detail{Asked: call.Asked, Note: models.Storable(cmp.Or(call.WouldRefuse, call.AfterFailure), longestNote)}
	r.detail.Asked.Keep = call.Keep
	r.detail.Asked.SingleCall = call.Run.Own
	noteBound := func(option int) {
		r.detail.Asked.Bound, r.detail.Asked.Counted = call.Options[option].Bound, slices.Contains(counted, option)
	}
	noteBound(0) // A refusal keeps the first model's.
	decision, flags, err := b.decide(run, &r)
	if err != nil || decision.Verdict == budget.Count {
		b.goIdleIf(run, call.Run.Own && err != nil && !errors.Is(err, errWait))
		return nil, decision.Option, err
	}
	if call.AfterFailure != "" {
		flags |= models.Downgraded
	}
	if call.WouldRefuse != "" {
		flags, r.detail.Reason = models.WouldRefuse, nil
	}
	option := &call.Options[decision.Option]
	noteBound(decision.Option)
	r.detail.OutputLimit = decision.Output
	r.detail.Held = decision.Needs.Charge - decision.RunDiscount
	r.detail.Markup = r.Markup
	if decision.RunDiscount > 0 {
		r.detail.CachedPrefix = option.CachedPrefix
	}
	if decision.AboveShare {
		run.State.TakeAll = false
		b.save(run)
	}
	grant := &Grant{
		Run: run.Name, Option: decision.Option, Output: decision.Output, Flags: flags, Bound: option.Bound,
		Unlimited: decision.Unlimited, lowered: decision.Lowered, aboveShare: decision.AboveShare,
		Observing: b.terms.Plan.ObserveOnly, plan: &b.terms.Plan, detail: r.detail, own: call.Run.Own, closing: closing,
		hold: models.Hold{
			ID: b.commit.nextID(b.now), TenantID: b.TenantID, RunID: run.ID, NodeID: b.commit.node, At: b.now,
			Task: r.task, Model: label(option.Model), Flags: flags,
			Charge: decision.Needs.Charge, Tokens: decision.Needs.Tokens, OutputLimit: decision.Output, RunDiscount: decision.RunDiscount,
		},
	}
	grant.Bound.Searches = decision.Searches
	grant.Out, grant.Cut = context.WithCancelCause(context.Background())
	b.ruleOnTools(run, call, grant)
	b.addHold(&grant.hold)
	b.granted = append(b.granted, grant)
	return grant, 0, nil
}

// cacheTrust allows a run one call at a time that relies on the prompt cache, and none after a miss.
func (b *book) cacheTrust(run *models.Run) budget.CacheTrust {
	if run.State.CacheMissed || run.State.ClosingOwed { // Switching tools off changes the cached prefix.
		return budget.CacheNotTrusted
	}
	if b.relyOnCache == 0 {
		return budget.CacheTrusted
	}
	for _, hold := range b.holds {
		if hold.RunID == run.ID && hold.RunDiscount > 0 {
			return budget.CacheTrustInUse
		}
	}
	return budget.CacheTrusted
}

func (b *book) ruleOnTools(run *models.Run, call *Call, grant *Grant) {
	if grant.closing {
		run.State.ClosingOwed, grant.ToolsOff = false, true
		b.save(run)
	}
	if grant.Observing {
		return
	}
	limits := b.limits(run)
	grant.JudgeTools = budget.MayRefuseTools(limits, b.terms.Policy.OnStuck)
	if !call.OffersTools {
		return
	}
	totals := b.totals(run)
	grant.ToolsOff = grant.ToolsOff || !call.ForcesTool && budget.LastTurn(limits, totals)
	if b.terms.Policy.InjectsRemaining() {
		grant.Line = budget.Line(limits, totals)
	}
}

// label makes a task's, a model's or a tool's name safe to store: one bad row would fail everyone's commit.
func label(name string) string { return models.Storable(name, models.LongestName) }

// trackGrants runs after a commit. It notes which calls are out, and cuts those that must stop.
func (w *writer) trackGrants(b *book) {
	open := w.open[b.TenantID]
	if open == nil && len(b.granted) > 0 {
		open = map[int64]*Grant{}
		w.open[b.TenantID] = open
	}
	for _, grant := range b.granted {
		open[grant.hold.ID] = grant
	}
	for _, id := range b.ended {
		delete(open, id)
	}
	if len(open) == 0 {
		delete(w.open, b.TenantID)
	}
	if b.recheck || b.controlled {
		blocked := b.terms.Blocked()
		if w.shuttingDown.Load() {
			blocked = ErrShuttingDown
		}
		for _, grant := range open {
			grant.cutIf(blocked, b.runs[grant.Run])
		}
	}
}

func (g *Grant) cutIf(blocked error, run *models.Run) {
	if blocked == nil && run != nil && run.State.StoppedOutright {
		blocked = closedError(run)
	}
	if blocked != nil {
		g.Cut(blocked)
	}
}
