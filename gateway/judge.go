package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// judge rules on tool calls of the reply.
func (g *Gateway) judge(ctx context.Context, a *attempt, got *response, toolCalls []wire.ToolCall) (wire.Ruling, error) {
	allRefused := wire.Ruling{Refused: slices.Repeat([]bool{true}, len(toolCalls))}
	switch {
	case a.call.job != nil: // A workflow's answer is saved even if the workflow has stopped waiting for it.
		ctx = context.WithoutCancel(ctx)
	case ctx.Err() != nil && a.authorization.JudgeTools: // Nobody will run them, so they count for nothing.
		return allRefused, nil
	}
	if a.authorization.ToolsOff && !a.authorization.Closing {
		allRefused.Notice = "[Budget] No tool was run: this is the last turn that " + budget.TurnsPerRun.Name + " allows."
		return allRefused, nil
	}
	calls := a.toJudge(got, toolCalls)
	err := g.judgeCalls(ctx, a, got, calls)
	switch {
	case err == nil:
		return rulingOn(calls, got.violation), nil
	case ctx.Err() != nil:
		return allRefused, nil // The usage is still to be read.
	case got.settledEarly && approvals.IsRunRefusal(err): // The reply is paid for, and its status may have gone out.
		allRefused.Notice = "[Budget] No tool was run. " + models.AsError(err).Message
		return allRefused, nil
	}
	return allRefused, forCaller(err)
}

// toJudge leaves a workflow's free calls uncounted, and also those for which it must first get an approval itself.
func (a *attempt) toJudge(got *response, toolCalls []wire.ToolCall) []*judgedCall {
	costs := a.call.terms.Policy.ToolCosts
	calls := make([]*judgedCall, len(toolCalls))
	for at, call := range toolCalls {
		calls[at] = &judgedCall{ToolCall: call, refused: a.authorization.ToolsOff}
		switch {
		case a.isFree(call):
		case a.call.job != nil && a.authorization.JudgeTools && !a.authorization.ToolsOff && costs.NeedsApproval(call.Name):
			got.unjudgedTools = append(got.unjudgedTools, call.Name)
		default:
			calls[at].counted = ledgerCalls(call, costs)
		}
	}
	return calls
}

// judgeCalls marks each call that is refused. No call is counted until every approval that the reply needs is decided.
func (g *Gateway) judgeCalls(ctx context.Context, a *attempt, got *response, calls []*judgedCall) (err error) {
	needApproval := a.needingApproval(calls)
	if len(needApproval) > 0 {
		defer func() { err = errors.Join(err, g.giveBackApprovals(ctx, needApproval, err != nil)) }()
		if err = g.awaitApprovals(ctx, a, got, needApproval); err != nil {
			return err
		}
	}
	judgement, err := g.askLedger(ctx, a, got, countedCalls(calls), len(needApproval) == 0)
	if err != nil {
		return err
	}
	for _, call := range calls {
		count := len(call.counted)
		call.refused = call.refused || slices.Contains(judgement.Allowed[:count], false)
		judgement.Allowed = judgement.Allowed[count:]
	}
	got.violation = cmp.Or(got.violation, judgement.Violation)
	return nil
}

func countedCalls(calls []*judgedCall) (counted []ledger.ToolCall) {
	for _, call := range calls {
		counted = append(counted, call.counted...)
	}
	return counted
}

func rulingOn(calls []*judgedCall, violation *budget.Reason) (ruling wire.Ruling) {
	var reasons, notices []string
	for _, call := range calls {
		ruling.Refused = append(ruling.Refused, call.refused)
		reasons = append(reasons, call.notice)
		if call.notice != "" {
			notices = append(notices, call.notice)
		}
	}
	if notices != nil {
		ruling.Reasons = reasons
	}
	switch {
	case violation != nil && notices != nil:
		notices = append(notices, "[Budget] A tool call was refused: "+violation.String()+".")
	case violation != nil:
		notices = []string{"[Budget] No tool was run: " + violation.String() + "."}
	case notices == nil:
		notices = []string{"[Budget] No tool was run: this run has reached a limit."}
	}
	ruling.Notice = strings.Join(notices, "\n")
	return ruling
}

// askLedger books a whole reply in the same commit, if it may, as the reply stands if none of its calls is refused.
func (g *Gateway) askLedger(ctx context.Context, a *attempt, got *response, calls []ledger.ToolCall, maySettle bool) (judgement ledger.Judgement, err error) {
	if !maySettle || !got.whole || a.authorization.ToolsOff {
		return g.config.Ledger.Judge(ctx, a.authorization, calls...)
	}
	outcome := g.toBook(context.WithoutCancel(ctx), a, got, nil)
	judgement, got.receipt, err = g.config.Ledger.JudgeAndSettle(ctx, a.authorization, outcome, g.writes(a, got, &outcome), calls...)
	return judgement, err
}

func (a *attempt) isFree(call wire.ToolCall) bool {
	return a.call.job != nil && a.call.job.FreeTool != "" && call.Name == a.call.job.FreeTool
}
