package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
)

// judge rules on tool calls of the reply.
func (g *Gateway) judge(ctx context.Context, a *attempt, got *response, calls []wire.ToolCall) (wire.Ruling, error) {
	ruling := wire.Ruling{Refused: slices.Repeat([]bool{true}, len(calls))}
	switch {
	case a.call.job != nil: // A workflow's answer is saved even if the workflow has stopped waiting for it.
		ctx = context.WithoutCancel(ctx)
	case ctx.Err() != nil && a.grant.JudgeTools: // Nobody will run them, so they count for nothing.
		return ruling, nil
	}
	if a.grant.ToolsOff && !a.grant.Closing {
		ruling.Notice = "[Budget] No tool was run: this is the last turn that " + budget.TurnsPerRun.Name + " allows."
		return ruling, nil
	}
	var asked []ledger.ToolCall
	counts := make([]int, len(calls))
	for at, call := range calls {
		if !a.isFree(call) {
			counted := ledgerCalls(call, a.call.terms.Policy.ToolCosts)
			asked = append(asked, counted...)
			counts[at] = len(counted)
		}
	}
	judgement, err := g.askLedger(ctx, a, got, asked)
	if err != nil {
		if ctx.Err() != nil {
			return ruling, nil // The usage is still to be read.
		}
		return ruling, forCaller(err)
	}
	for at, count := range counts {
		ruling.Refused[at] = a.grant.ToolsOff || slices.Contains(judgement.Allowed[:count], false)
		judgement.Allowed = judgement.Allowed[count:]
	}
	ruling.Notice = "[Budget] No tool was run: this run has reached a limit."
	got.violation = cmp.Or(got.violation, judgement.Violation)
	if got.violation != nil {
		ruling.Notice = "[Budget] No tool was run: " + got.violation.String() + "."
	}
	return ruling, nil
}

// askLedger books a whole reply in the same commit, as it stands if none of its calls is refused.
func (g *Gateway) askLedger(ctx context.Context, a *attempt, got *response, calls []ledger.ToolCall) (judgement ledger.Judgement, err error) {
	if !got.whole || a.grant.ToolsOff {
		return g.config.Ledger.Judge(ctx, a.grant, calls...)
	}
	outcome := g.toBook(context.WithoutCancel(ctx), a, got, nil)
	judgement, got.receipt, err = g.config.Ledger.JudgeAndSettle(ctx, a.grant, outcome, g.writes(a, got, &outcome), calls...)
	return judgement, err
}

func (a *attempt) isFree(call wire.ToolCall) bool {
	return a.call.job != nil && a.call.job.FreeTool != "" && call.Name == a.call.job.FreeTool
}
