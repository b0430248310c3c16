package rules

import (
	"cmp"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// ToolCall is a tool call to judge. Its arguments are only hashed, never stored.
type ToolCall struct {
	ID, Name  string
	Arguments []byte
	// Inner counts the calls after this one that the caller can only run together with it, as in a script.
	Inner int
	// Approved says that a person has approved this very call.
	Approved bool
}

// HashedToolCall is a ToolCall with its arguments hashed, which is too slow to do inside a commit.
type HashedToolCall struct {
	ID, Name    string
	Fingerprint uint64
	Inner       int
	Approved    bool
	// KnownStuck is for a replay, which has no arguments: it says that this call completed a loop.
	KnownStuck bool
}

// Hash prepares the call to be judged.
func (c ToolCall) Hash() HashedToolCall {
	return HashedToolCall{
		ID: label(c.ID), Name: label(c.Name), Fingerprint: budget.Fingerprint(c.Name, c.Arguments), Inner: c.Inner, Approved: c.Approved,
	}
}

// Judgement is the answer for some tool calls.
type Judgement struct {
	// Allowed has one answer for each call. Violation is why the first refused one was.
	Allowed   []bool
	Violation *budget.Reason
	// NeedApproval lists the places of the calls that lack only a person's approval. They are not allowed, and not counted.
	NeedApproval []int
	// User is the end user that the calls are for, if any.
	User string
	// Line is the budget line afterwards.
	Line string
	// Withheld says that the calls were not judged at all, as their reply was made with tools off.
	Withheld bool
}

// Judge judges the tool calls in an authorization's reply, one by one; it may be called several times for one
// reply. Each stands on its own, even after an earlier one of that reply has paused the run.
func (t *Tenant) Judge(authorization *Authorization, calls []HashedToolCall) (Judgement, error) {
	run := t.runOf(authorization)
	payer, err := t.payerOf(&authorization.ref)
	if err != nil {
		return Judgement{}, err
	}
	if slices.ContainsFunc(calls, isApproved) { // The reply was settled some time ago, and its run may have gone idle or ended.
		t.followAncestors(run)
		if run.Status != models.Stopped && hasEnded(run) {
			return Judgement{}, closedError(run)
		}
	}
	if err = t.MustCut(authorization); err != nil && authorization.JudgeTools {
		return Judgement{}, err
	}
	if authorization.Closing && run.State.Violation == nil { // Resumed since, but this reply's calls are withheld all the same.
		return Judgement{Allowed: make([]bool, len(calls)), Withheld: true}, nil
	}
	return t.judgeAll(run, payer, calls, authorization.Hold.ID, authorization.JudgeTools)
}

// JudgeOutside judges a tool call that no model asked for. A repeat of an allowed id is counted once.
func (t *Tenant) JudgeOutside(ref RunRef, call HashedToolCall, waiting *Waiting) (Judgement, error) {
	ref = t.forRunsUser(ref)
	payer, err := t.admitPayer(&ref)
	if err != nil {
		return Judgement{}, err
	}
	run, err := t.Open(ref)
	if err != nil {
		return Judgement{}, err
	}
	if run.State.StoppedOutright || run.Status == models.Finished || run.Status == models.Failed {
		return Judgement{}, closedError(run)
	}
	calls := []HashedToolCall{call}
	// An id says nothing of the arguments, so it can't stand in for an approval.
	if call.ID != "" && (!t.enforcement().Refuses || !t.awaitsApproval(calls)) {
		// The name must match too: an old id must not let another tool through uncounted.
		repeated, err := t.env.History.ToolWasAllowed(run.ID, call.ID, call.Name)
		if repeated || err != nil {
			return Judgement{Allowed: []bool{true}, Line: t.line(run)}, err
		}
	}
	if err = t.awaitToolPrice(run, payer, call.Name, waiting); err != nil {
		return Judgement{}, err
	}
	return t.judgeAll(run, payer, calls, 0, t.enforcement().Refuses)
}

func (t *Tenant) line(run *models.Run) string {
	return budget.Line(append(t.Limits(run), t.InheritedLimits(run)...))
}

// judgeAll judges the calls of one reply, whose hold is holdID, or 0 for none.
func (t *Tenant) judgeAll(run *models.Run, p payer, calls []HashedToolCall, holdID int64, enforce bool) (judgement Judgement, err error) {
	for at := 0; at < len(calls); at++ {
		// None of a group runs if one is refused, so none may be counted.
		group := calls[at : at+1+calls[at].Inner]
		unapproved := enforce && t.awaitsApproval(group)
		culprit, reason := t.groupObjection(run, p, group)
		if reason == nil || !enforce {
			culprit = group[0]
			reason = t.objection(run, p, culprit, holdID)
			if !unapproved {
				group = group[:1]
			}
		}
		refused := reason != nil && enforce
		switch {
		case refused:
			if err = t.refuseTool(run, p, culprit, reason, holdID); err != nil {
				return judgement, err
			}
			judgement.Violation = cmp.Or(judgement.Violation, reason)
		case unapproved:
			judgement.NeedApproval = append(judgement.NeedApproval, at)
		default:
			t.allowTool(run, culprit, reason)
			t.bookToolPrice(run, p, culprit.Name, reason)
		}
		for range group {
			judgement.Allowed = append(judgement.Allowed, !refused && !unapproved)
		}
		at += len(group) - 1
	}
	judgement.Line = t.line(run)
	judgement.User = p.UserLabel
	return judgement, nil
}

// groupObjection returns the first of several calls that would take them, together, over a limit.
func (t *Tenant) groupObjection(run *models.Run, p payer, group []HashedToolCall) (HashedToolCall, *budget.Reason) {
	if len(group) == 1 {
		return HashedToolCall{}, nil
	}
	var needs budget.Amounts
	for _, call := range group {
		needs.Add(t.toolNeeds(call.Name))
		if reason := t.exceededBy(run, p, needs, call.Name); reason != nil {
			return call, reason
		}
	}
	return HashedToolCall{}, nil
}

func (t *Tenant) exceededBy(run *models.Run, p payer, needs budget.Amounts, tool string) *budget.Reason {
	reason := budget.Decide(heldAsUsed(t.limitsOf(run, p)), budget.Ask{Amounts: needs}).Reason
	if reason != nil {
		reason.Tool = tool
	}
	return reason
}

// objection returns the reason to refuse a tool call, or nil.
func (t *Tenant) objection(run *models.Run, p payer, call HashedToolCall, holdID int64) *budget.Reason {
	policy := &t.Terms.Policy
	state := &run.State
	if state.Violation != nil && (holdID == 0 || holdID != state.ViolatedIn || call.Approved) {
		return state.Violation
	}
	if reason := t.exceededBy(run, p, t.toolNeeds(call.Name), call.Name); reason != nil {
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
	t.useInAncestors(run, needs, 0)
	if wouldRefuse != nil {
		run.Flags |= models.WouldRefuse
	}
	t.record(run, &models.Event{
		Kind: models.ToolEvent, Name: call.Name, Ref: call.ID, Risk: needs.Risk, Irreversible: needs.Irreversible,
		Detail: models.Detail{Reason: wouldRefuse, Stuck: run.State.Recent.Stuck()},
	})
	t.alertIfNear(run)
}

func (t *Tenant) refuseTool(run *models.Run, p payer, call HashedToolCall, reason *budget.Reason, holdID int64) error {
	run.Flags |= models.ToolRefused
	t.record(run, &models.Event{
		Kind: models.ToolRefusalEvent, Name: call.Name, Ref: call.ID,
		Detail: models.Detail{Reason: reason, Stuck: run.State.Recent.With(call.Fingerprint).Stuck()},
	})
	t.alertReached(run, p, reason, reason.IsViolation() && t.Terms.Policy.OnExceeded == budget.Escalate)
	if !reason.IsViolation() || run.State.Violation != nil || hasEnded(run) {
		return nil
	}
	run.State.ViolatedIn = holdID
	// A parent's limit is raised on the parent, so that is the run to pause.
	if owner := t.Runs[reason.Owner]; reason.Subject == budget.OfRun && !hasEnded(owner) {
		own := *reason
		own.Subject = ""
		own.Owner = ""
		err := t.violate(owner, &own)
		t.followAncestors(run)
		return err
	}
	return t.violate(run, reason)
}

// violate pauses or stops a run and its descendants, as on_exceeded says.
func (t *Tenant) violate(run *models.Run, reason *budget.Reason) error {
	run.State.Violation = reason
	run.State.ClosingOwed = true
	status := models.Paused
	if t.Terms.Policy.OnExceeded == budget.Stop {
		status = models.Stopped
	}
	t.setStatus(run, status, models.Farecap, models.Detail{})
	if run.WorkflowID != 0 {
		t.Changes.Violated = append(t.Changes.Violated, run.WorkflowID)
	}
	return t.closeDescendants(run, models.Farecap)
}
