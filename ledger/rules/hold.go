package rules

import (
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
	// Asked is kept on the entry. The rules fill in its Bound, Counted, Keep and SingleCall.
	Asked models.Asked
	// Keep is money that the call must leave unspent, for a later step.
	Keep                    budget.Money
	OffersTools, ForcesTool bool
	// FailedModel is the route's model that failed just before, which makes this call a downgrade.
	FailedModel string
	// Retried is for a replay: it lets the call past the rate limits, as a client's retry would have got past them.
	Retried bool
	// WouldRefuse, on an observe-only plan, is why the gateway itself would have refused the call.
	WouldRefuse *models.Note

	// counted lists the options whose bound a count has lowered.
	counted []int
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

// Tighten applies a count to one of the call's options.
func (c *Call) Tighten(index int, count InputCount) {
	c.Options = slices.Clone(c.Options)
	option := &c.Options[index]
	option.Countable = count.Exact > option.CountedInput
	option.CountedInput = count.Exact
	option.CachedPrefix = count.CachedPrefix
	if count.Tokens > 0 && count.Tokens < option.Bound.Input {
		option.Bound.Input = count.Tokens
		c.counted = append(c.counted, index)
	}
}

// asked returns what the call asked for, with the bound of one of its options.
func (c *Call) asked(option int) models.Asked {
	asked := c.Asked
	asked.Keep = c.Keep
	asked.SingleCall = c.Run.SingleCall
	asked.Bound = c.Options[option].Bound
	asked.Counted = slices.Contains(c.counted, option)
	return asked
}

func (c *Call) notes() []models.Note {
	switch {
	case c.WouldRefuse != nil:
		return storableNotes(nil, *c.WouldRefuse)
	case c.FailedModel != "":
		return storableNotes(nil, models.Note{Kind: models.NoteFailedOver, Subject: c.FailedModel})
	}
	return nil
}

func storableNotes(earlier []models.Note, more ...models.Note) []models.Note {
	notes := slices.Clip(earlier)
	for _, note := range more {
		note.Subject = models.Storable(note.Subject, maxNoteBytes)
		notes = append(notes, note)
	}
	return notes
}

// Authorization is a hold, which authorizes one provider call. It must be settled exactly once.
type Authorization struct {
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
	// Closing marks the one call that a run gets after a violation. Tools are off for any other
	// call only on its run's last turn.
	Closing bool
	// JudgeTools says that a rule could refuse a tool call, so the caller must not see one unjudged.
	JudgeTools bool
	// Enforcement is that of the plan when the hold was authorized.
	Enforcement models.Enforcement
	Hold        models.Hold

	ref RunRef
	// ancestors are the names of the run's.
	ancestors []string
	plan      *models.Plan
	detail    models.Detail
	// lowered and aboveShare are as in budget.Decision.
	lowered, aboveShare bool
	// enforcedOutput is as in request.
	enforcedOutput int64
}

// Ref returns the run and the caller that the hold is for.
func (a *Authorization) Ref() *RunRef { return &a.ref }

// Ancestors names the runs above the hold's.
func (a *Authorization) Ancestors() []string { return a.ancestors }

// WaitedMS is how many milliseconds the call waited for other calls to end.
func (a *Authorization) WaitedMS() int64 { return a.detail.WaitedMS }

// Hold decides a call, and holds its worst case. If it returns no authorization and no error, the input of
// the option toCount is bounded too loosely: count it, Tighten the call, and ask again.
func (t *Tenant) Hold(call *Call, waiting *Waiting) (authorization *Authorization, toCount int, err error) {
	payer, err := t.admitPayer(&call.Run)
	if err != nil {
		return nil, 0, err
	}
	use := rateUse{isNew: call.FailedModel == "" && !call.Retried, goesOut: !call.Retried}
	throttled, err := t.throttle(&call.Run, payer, use)
	if err != nil {
		return nil, 0, err
	}
	run, err := t.enter(call.Run)
	if err != nil {
		return nil, 0, err
	}
	closing := run.State.ClosingOwed && call.OffersTools
	if err = closedError(run); err != nil && !closing {
		return nil, 0, err
	}
	r := request{
		Ask: budget.Ask{
			Options: call.Options, Markup: t.Terms.Plan.Markup,
			SingleCall: run.SingleCall, TakeAll: run.State.TakeAll, Cache: t.cacheTrust(run),
		},
		payer: payer, throttled: throttled, task: label(call.Task), waiting: waiting,
		detail: models.Detail{Asked: call.asked(0), Notes: call.notes(), Makers: payer.key.MakerIDs()},
	}
	decision, flags, err := t.decide(run, &r)
	if err != nil && !errors.Is(err, ErrWait) {
		t.finishSingleCall(run)
	}
	if err != nil || decision.Verdict == budget.Count {
		return nil, decision.Option, err
	}
	authorization = t.authorize(run, call, &r, &decision, flags)
	authorization.Closing = closing
	t.applyToolRules(run, call, authorization)
	t.addHold(&authorization.Hold)
	if use.isNew {
		t.countCall(payer)
	}
	return authorization, 0, nil
}

func (t *Tenant) authorize(run *models.Run, call *Call, r *request, decision *budget.Decision, flags models.Flags) *Authorization {
	option := &call.Options[decision.Option]
	detail := r.detail
	detail.Asked = call.asked(decision.Option)
	detail.OutputLimit = decision.Output
	detail.Held = decision.Needs.Charge - decision.RunDiscount
	detail.Markup = r.Markup
	if decision.RunDiscount > 0 {
		detail.CachedPrefix = option.CachedPrefix
	}
	if call.FailedModel != "" {
		flags |= models.Downgraded
	}
	if call.WouldRefuse != nil {
		flags = models.WouldRefuse
		detail.Reason = nil
	}
	if decision.AboveShare {
		run.State.TakeAll = false
		t.saveRun(run)
	}
	bound := option.Bound
	bound.Searches = decision.Searches
	return &Authorization{
		Run: run.Name, Option: decision.Option, Output: decision.Output, Unlimited: decision.Unlimited, Flags: flags, Bound: bound,
		Enforcement: t.enforcement(), ref: call.Run, ancestors: run.State.Tree.Ancestors,
		plan: &t.Terms.Plan, detail: detail, lowered: decision.Lowered, aboveShare: decision.AboveShare, enforcedOutput: r.enforcedOutput,
		Hold: models.Hold{
			ID: t.env.NextID(t.Now), TenantID: run.TenantID, RunID: run.ID, NodeID: t.env.Node, At: t.Now, Spender: r.payer.Spender,
			Task: r.task, Model: label(option.Model), Flags: flags,
			Charge: decision.Needs.Charge, Tokens: decision.Needs.Tokens, OutputLimit: decision.Output, RunDiscount: decision.RunDiscount,
			Owners: t.ownersOf(run, r.payer),
		},
	}
}

func (t *Tenant) ownersOf(run *models.Run, p payer) models.HoldOwners {
	return models.HoldOwners{Ancestors: t.ancestorIDs(run), Makers: p.key.MakerIDs(), Workflow: p.user == nil}
}

// runOf returns an authorization's run, which may have been loaded again since.
func (t *Tenant) runOf(authorization *Authorization) *models.Run {
	run := t.Runs[authorization.Run]
	run.SingleCall = authorization.detail.Asked.SingleCall
	return run
}

// cacheTrust allows a run one call at a time that relies on the prompt cache, and none after a miss.
func (t *Tenant) cacheTrust(run *models.Run) budget.CacheTrust {
	if run.State.CacheMissed || run.State.ClosingOwed { // Switching tools off changes the cached prefix.
		return budget.CacheNotTrusted
	}
	if t.relyingOnCache == 0 {
		return budget.CacheTrusted
	}
	for _, hold := range t.Holds {
		if hold.RunID == run.ID && hold.RunDiscount > 0 {
			return budget.CacheTrustInUse
		}
	}
	return budget.CacheTrusted
}

func (t *Tenant) applyToolRules(run *models.Run, call *Call, authorization *Authorization) {
	if authorization.Closing {
		run.State.ClosingOwed = false
		authorization.ToolsOff = true
		authorization.detail.Notes = storableNotes(authorization.detail.Notes, models.Note{Kind: models.NoteClosingCall})
		t.saveRun(run)
	}
	if !authorization.Enforcement.Refuses {
		return
	}
	inherited := t.InheritedLimits(run)
	authorization.JudgeTools = t.judgesTools(run, inherited)
	if !call.OffersTools {
		return
	}
	limits := append(t.Limits(run), inherited...)
	authorization.ToolsOff = authorization.ToolsOff || !call.ForcesTool && budget.LastTurn(limits)
	if t.Terms.Policy.InjectsRemaining() {
		authorization.Line = budget.Line(limits)
	}
}

// judgesTools reports whether any rule could refuse a tool call of a run, which inherits those limits.
func (t *Tenant) judgesTools(run *models.Run, inherited []budget.Limit) bool {
	onStuck := t.Terms.Policy.OnStuck
	return t.Terms.NeedsApprovals || t.Terms.PricesTools ||
		budget.MayRefuseTools(t.Terms.Limits(t.Now, run), onStuck) || budget.MayRefuseTools(inherited, onStuck)
}

// MustCut returns why an open call must end now, or nil if it may go on.
func (t *Tenant) MustCut(authorization *Authorization) error {
	if err := t.Terms.Blocked(); err != nil {
		return err
	}
	if run := t.Runs[authorization.Run]; run != nil && run.State.StoppedOutright {
		return closedError(run)
	}
	if authorization.Hold.Owners.Workflow {
		return nil
	}
	return suspensionError(t.Users[models.UserAccountName(authorization.Hold.UserLabel)])
}
