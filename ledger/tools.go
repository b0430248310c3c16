package ledger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"gorm.io/gorm"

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

// Judgement is the answer for some tool calls.
type Judgement struct {
	// Allowed has one answer for each call. Violation is why the first refused one was.
	Allowed   []bool
	Violation *budget.Reason
	// Line is the budget line afterwards.
	Line string
}

// judged is a ToolCall ready for a commit.
type judged struct {
	id, name    string
	fingerprint uint64
	inner       int
}

func prepare(call ToolCall) judged {
	return judged{label(call.ID), label(call.Name), budget.Fingerprint(call.Name, call.Arguments), call.Inner}
}

// Judge judges the tool calls in a grant's reply, one by one; it may be called several times for one
// reply. Each stands on its own, even after an earlier one of that reply has paused the run.
func (l *Ledger) Judge(ctx context.Context, grant *Grant, calls ...ToolCall) (Judgement, error) {
	return l.judge(ctx, grant, calls, func(*book) error { return nil })
}

// JudgeAndSettle is Judge for a reply's last tool calls. If all are allowed it settles too, which
// spares a commit. If the receipt has no Entry, the grant must still be settled.
func (l *Ledger) JudgeAndSettle(ctx context.Context, grant *Grant, outcome Outcome, calls ...ToolCall) (Judgement, Receipt, error) {
	settle, receipt := grant.settlement(outcome)
	judgement, err := l.judge(ctx, grant, calls, settle)
	if err != nil {
		return judgement, Receipt{}, err
	}
	return judgement, *receipt, nil
}

func (l *Ledger) judge(ctx context.Context, grant *Grant, calls []ToolCall, ifAllowed func(*book) error) (judgement Judgement, err error) {
	prepared := make([]judged, len(calls))
	for index, call := range calls {
		prepared[index] = prepare(call)
	}
	// Calls that the caller has seen already must be counted, even if it has left since.
	if !grant.JudgeTools {
		ctx = context.WithoutCancel(ctx)
	}
	err = l.do(ctx, &op{tenantID: grant.hold.TenantID, run: grant.Run, singleCall: grant.own, apply: func(b *book) error {
		run := b.runs[grant.Run]
		if err := b.terms.Blocked(); err != nil && grant.JudgeTools {
			return err
		}
		if run.State.StoppedOutright && grant.JudgeTools {
			return closedError(run)
		}
		if grant.closing && run.State.Violation == nil { // Resumed since, but this reply's calls are withheld all the same.
			judgement = Judgement{Allowed: make([]bool, len(calls))}
			return nil
		}
		if judgement = b.judgeAll(run, prepared, grant.hold.ID, grant.JudgeTools); judgement.Violation != nil {
			return nil
		}
		return ifAllowed(b)
	}})
	return judgement, err
}

// JudgeOutside judges a tool call that no model asked for. A repeat of an allowed id is counted once.
func (l *Ledger) JudgeOutside(ctx context.Context, actor models.Actor, ref RunRef, call ToolCall) (judgement Judgement, err error) {
	if err = actor.ReadRun(ref.TenantID, ref.Name); err != nil {
		return judgement, err
	}
	if actor.Kind == models.Member {
		return judgement, models.Errorf(models.Forbidden, "Tool calls are posted with a key.")
	}
	if err = errors.Join(models.CheckName("name", call.Name), checkRef(call.ID)); err != nil {
		return judgement, models.AsError(err)
	}
	prepared := prepare(call)
	err = l.inRun(ctx, ref, false, func(b *book, run *models.Run) error {
		switch repeated, err := b.allowedBefore(run, prepared); {
		case err != nil:
			return err
		case run.State.StoppedOutright || run.Status == models.Finished || run.Status == models.Failed:
			return closedError(run)
		case repeated:
			judgement = Judgement{Allowed: []bool{true}, Line: budget.Line(b.limits(run), b.totals(run))}
		default:
			judgement = b.judgeAll(run, []judged{prepared}, 0, !b.terms.Plan.ObserveOnly)
		}
		return nil
	})
	return judgement, err
}

func checkRef(id string) error {
	if id == "" {
		return nil
	}
	return models.CheckName("id", id)
}

// allowedBefore matches the tool too: an old id must not let another tool through uncounted.
func (b *book) allowedBefore(run *models.Run, call judged) (bool, error) {
	if call.id == "" {
		return false, nil
	}
	var count int64
	err := b.commit.db().Model(&models.Event{}).
		Where("run_id = ? AND ref = ? AND ref <> '' AND kind = ? AND name = ?", run.ID, call.id, models.ToolEvent, call.name).Count(&count).Error
	return count > 0, err
}

// judgeAll judges the calls of one reply, whose hold is holdID, or 0 for none.
func (b *book) judgeAll(run *models.Run, calls []judged, holdID int64, enforce bool) Judgement {
	var judgement Judgement
	for at := 0; at < len(calls); at++ {
		call := calls[at]
		// None of a group runs if one is refused, so none may be counted.
		group := calls[at : at+1+call.inner]
		if culprit, reason := b.groupObjection(run, group); reason != nil && enforce {
			b.refuseTool(run, culprit, reason, holdID)
			judgement.Violation = cmp.Or(judgement.Violation, reason)
			judgement.Allowed = append(judgement.Allowed, make([]bool, len(group))...)
			at += call.inner
			continue
		}
		reason := b.objection(run, call, holdID)
		refused := reason != nil && enforce
		if refused {
			b.refuseTool(run, call, reason, holdID)
			judgement.Violation = cmp.Or(judgement.Violation, reason)
		} else {
			b.allowTool(run, call, reason)
		}
		judgement.Allowed = append(judgement.Allowed, !refused)
	}
	judgement.Line = budget.Line(b.limits(run), b.totals(run))
	return judgement
}

// groupObjection returns the first of several calls that would take them, together, over a limit.
func (b *book) groupObjection(run *models.Run, group []judged) (judged, *budget.Reason) {
	if len(group) == 1 {
		return judged{}, nil
	}
	var needs budget.Amounts
	for _, call := range group {
		needs.Add(b.terms.Policy.ToolCosts.Needs(call.name))
		if decision := budget.Decide(b.limits(run), b.totals(run), budget.Ask{Amounts: needs}); decision.Verdict == budget.Refuse {
			decision.Reason.Tool = call.name
			return call, decision.Reason
		}
	}
	return judged{}, nil
}

// objection gives the reason to refuse a tool call, or nil.
func (b *book) objection(run *models.Run, call judged, holdID int64) *budget.Reason {
	policy, state := &b.terms.Policy, &run.State
	if state.Violation != nil && (holdID == 0 || holdID != state.ViolatedIn) {
		return state.Violation
	}
	decision := budget.Decide(b.limits(run), b.totals(run), budget.Ask{Amounts: policy.ToolCosts.Needs(call.name)})
	if decision.Verdict == budget.Refuse {
		decision.Reason.Tool = call.name
		return decision.Reason
	}
	if !state.Recent.With(call.fingerprint).Stuck() {
		return nil
	}
	run.Flags |= models.Stuck
	b.alert(alertKey{kind: models.RunStuck, window: run.ID}, run, false, func() string {
		return "The run keeps repeating the same tool calls; the latest is " + call.name + "."
	})
	if policy.OnStuck != budget.Enforce {
		return nil
	}
	return &budget.Reason{Limit: budget.StuckLimit, Needed: 1, Tool: call.name}
}

// allowTool counts a call. wouldRefuse is set where a rule objects but is not enforced.
func (b *book) allowTool(run *models.Run, call judged, wouldRefuse *budget.Reason) {
	needs := b.terms.Policy.ToolCosts.Needs(call.name)
	run.ToolCalls, run.Risk, run.Irreversible = run.ToolCalls+1, run.Risk+needs.Risk, run.Irreversible+needs.Irreversible
	b.Day.ToolCalls, b.Day.Risk, b.Day.Irreversible = b.Day.ToolCalls+1, b.Day.Risk+needs.Risk, b.Day.Irreversible+needs.Irreversible
	run.State.Recent = run.State.Recent.With(call.fingerprint)
	if wouldRefuse != nil {
		run.Flags |= models.WouldRefuse
	}
	b.record(run, &models.Event{
		Kind: models.ToolEvent, Name: call.name, Ref: call.id, Risk: needs.Risk, Irreversible: needs.Irreversible,
		Detail: models.Detail{Reason: wouldRefuse, Stuck: run.State.Recent.Stuck()},
	})
	b.alertIfNear(run)
}

func (b *book) refuseTool(run *models.Run, call judged, reason *budget.Reason, holdID int64) {
	run.Flags |= models.ToolRefused
	detail := models.Detail{Reason: reason, Stuck: run.State.Recent.With(call.fingerprint).Stuck()}
	b.record(run, &models.Event{Kind: models.ToolRefusalEvent, Name: call.name, Ref: call.id, Detail: detail})
	onExceeded := b.terms.Policy.OnExceeded
	b.alertReached(run, reason, reason.IsViolation() && onExceeded == budget.Escalate)
	if !reason.IsViolation() || run.State.Violation != nil || hasEnded(run) {
		return
	}
	run.State.Violation, run.State.ViolatedIn, run.State.ClosingOwed = reason, holdID, true
	status := models.Paused
	if onExceeded == budget.Stop {
		status = models.Stopped
	}
	b.setStatus(run, status, models.Farecap, "")
	b.tellWorkflow(run)
}

func (b *book) tellWorkflow(run *models.Run) {
	violated := b.commit.config.Violated
	if run.WorkflowID == 0 || violated == nil {
		return
	}
	if err := b.commit.also(func(tx *gorm.DB) error { return violated(tx, run.WorkflowID) }); err != nil {
		slog.Error("a violation did not suspend its workflow's schedule", "run", run.Name, "cause", err)
	}
}
