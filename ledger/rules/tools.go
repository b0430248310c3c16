package rules

import (
	"cmp"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// ToolCall is a tool call to judge. Its arguments are only hashed, never stored.
type ToolCall struct {
	ID, Name  string
	Arguments []byte
	// Inner counts the calls after this one that the caller can only run together with it, as in a script.
	Inner int
}

// HashedToolCall is a ToolCall with its arguments hashed, which is too slow to do inside a commit.
type HashedToolCall struct {
	ID, Name    string
	Fingerprint uint64
	Inner       int
	// KnownStuck is for a replay, which has no arguments: it says that this call completed a loop.
	KnownStuck bool
}

// Hash prepares the call to be judged.
func (c ToolCall) Hash() HashedToolCall {
	return HashedToolCall{ID: label(c.ID), Name: label(c.Name), Fingerprint: budget.Fingerprint(c.Name, c.Arguments), Inner: c.Inner}
}

// Judgement is the answer for some tool calls.
type Judgement struct {
	// Allowed has one answer for each call. Violation is why the first refused one was.
	Allowed   []bool
	Violation *budget.Reason
	// Line is the budget line afterwards.
	Line string
	// Withheld says that the calls were not judged at all, as their reply was made with tools off.
	Withheld bool
}

// Judge judges the tool calls in a grant's reply, one by one; it may be called several times for one
// reply. Each stands on its own, even after an earlier one of that reply has paused the run.
func (t *Tenant) Judge(grant *Grant, calls []HashedToolCall) (Judgement, error) {
	run := t.runOf(grant)
	if err := t.MustCut(run.Name); err != nil && grant.JudgeTools {
		return Judgement{}, err
	}
	if grant.Closing && run.State.Violation == nil { // Resumed since, but this reply's calls are withheld all the same.
		return Judgement{Allowed: make([]bool, len(calls)), Withheld: true}, nil
	}
	return t.judgeAll(run, calls, grant.Hold.ID, grant.JudgeTools), nil
}

// JudgeOutside judges a tool call that no model asked for. A repeat of an allowed id is counted once.
func (t *Tenant) JudgeOutside(ref RunRef, call HashedToolCall) (Judgement, error) {
	run, err := t.Open(ref)
	if err != nil {
		return Judgement{}, err
	}
	if run.State.StoppedOutright || run.Status == models.Finished || run.Status == models.Failed {
		return Judgement{}, closedError(run)
	}
	if call.ID != "" {
		// The name must match too: an old id must not let another tool through uncounted.
		repeated, err := t.env.History.ToolWasAllowed(run.ID, call.ID, call.Name)
		if repeated || err != nil {
			return Judgement{Allowed: []bool{true}, Line: budget.Line(t.Limits(run))}, err
		}
	}
	return t.judgeAll(run, []HashedToolCall{call}, 0, !t.observing()), nil
}

// judgeAll judges the calls of one reply, whose hold is holdID, or 0 for none.
func (t *Tenant) judgeAll(run *models.Run, calls []HashedToolCall, holdID int64, enforce bool) Judgement {
	var judgement Judgement
	for at := 0; at < len(calls); at++ {
		// None of a group runs if one is refused, so none may be counted.
		group := calls[at : at+1+calls[at].Inner]
		culprit, reason := t.groupObjection(run, group)
		if reason == nil || !enforce {
			group = group[:1]
			culprit = group[0]
			reason = t.objection(run, culprit, holdID)
		}
		refused := reason != nil && enforce
		if refused {
			t.refuseTool(run, culprit, reason, holdID)
			judgement.Violation = cmp.Or(judgement.Violation, reason)
		} else {
			t.allowTool(run, culprit, reason)
		}
		for range group {
			judgement.Allowed = append(judgement.Allowed, !refused)
		}
		at += len(group) - 1
	}
	judgement.Line = budget.Line(t.Limits(run))
	return judgement
}

// groupObjection returns the first of several calls that would take them, together, over a limit.
func (t *Tenant) groupObjection(run *models.Run, group []HashedToolCall) (HashedToolCall, *budget.Reason) {
	if len(group) == 1 {
		return HashedToolCall{}, nil
	}
	var needs budget.Amounts
	for _, call := range group {
		needs.Add(t.Terms.Policy.ToolCosts.Needs(call.Name))
		if reason := t.exceededBy(run, needs, call.Name); reason != nil {
			return call, reason
		}
	}
	return HashedToolCall{}, nil
}

func (t *Tenant) exceededBy(run *models.Run, needs budget.Amounts, tool string) *budget.Reason {
	reason := budget.Decide(t.Limits(run), budget.Ask{Amounts: needs}).Reason
	if reason != nil {
		reason.Tool = tool
	}
	return reason
}

// objection returns the reason to refuse a tool call, or nil.
func (t *Tenant) objection(run *models.Run, call HashedToolCall, holdID int64) *budget.Reason {
	policy := &t.Terms.Policy
	state := &run.State
	if state.Violation != nil && (holdID == 0 || holdID != state.ViolatedIn) {
		return state.Violation
	}
	if reason := t.exceededBy(run, policy.ToolCosts.Needs(call.Name), call.Name); reason != nil {
		return reason
	}
	if !call.KnownStuck && !state.Recent.With(call.Fingerprint).Stuck() {
		return nil
	}
	run.Flags |= models.Stuck
	t.alert(AlertKey{kind: models.RunStuck, window: run.ID}, run, false, func() string {
		return "The run keeps repeating the same tool calls; the latest is " + call.Name + "."
	})
	if policy.OnStuck != budget.Enforce {
		return nil
	}
	return &budget.Reason{Limit: budget.StuckLimit, Needed: 1, Tool: call.Name}
}

// allowTool counts a call. wouldRefuse is set where a rule objects but is not enforced.
func (t *Tenant) allowTool(run *models.Run, call HashedToolCall, wouldRefuse *budget.Reason) {
	needs := t.Terms.Policy.ToolCosts.Needs(call.Name)
	run.ToolCalls++
	run.Risk += needs.Risk
	run.Irreversible += needs.Irreversible
	run.State.Recent = run.State.Recent.With(call.Fingerprint)
	t.use(t.Now, needs)
	if wouldRefuse != nil {
		run.Flags |= models.WouldRefuse
	}
	t.record(run, &models.Event{
		Kind: models.ToolEvent, Name: call.Name, Ref: call.ID, Risk: needs.Risk, Irreversible: needs.Irreversible,
		Detail: models.Detail{Reason: wouldRefuse, Stuck: run.State.Recent.Stuck()},
	})
	t.alertIfNear(run)
}

func (t *Tenant) refuseTool(run *models.Run, call HashedToolCall, reason *budget.Reason, holdID int64) {
	run.Flags |= models.ToolRefused
	t.record(run, &models.Event{
		Kind: models.ToolRefusalEvent, Name: call.Name, Ref: call.ID,
		Detail: models.Detail{Reason: reason, Stuck: run.State.Recent.With(call.Fingerprint).Stuck()},
	})
	onExceeded := t.Terms.Policy.OnExceeded
	t.alertReached(run, reason, reason.IsViolation() && onExceeded == budget.Escalate)
	if !reason.IsViolation() || run.State.Violation != nil || hasEnded(run) {
		return
	}
	run.State.Violation = reason
	run.State.ViolatedIn = holdID
	run.State.ClosingOwed = true
	status := models.Paused
	if onExceeded == budget.Stop {
		status = models.Stopped
	}
	t.setStatus(run, status, models.Farecap, models.Detail{})
	if run.WorkflowID != 0 {
		t.Changes.Violated = append(t.Changes.Violated, run.WorkflowID)
	}
}
