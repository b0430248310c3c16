package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// approvalNotice starts each sentence that takes the place of a call which was not approved.
const approvalNotice = "[Approval] "

// judgedCall is one of a reply's tool calls on its way to a ruling.
type judgedCall struct {
	wire.ToolCall
	// counted is all that the ledger counts it as. It is nil for a call that the ledger is not to judge.
	counted []ledger.ToolCall
	refused bool
	// notice, if set, tells the model why it was refused. approval is set once this call has used one.
	notice   string
	approval *approvals.Approval
}

func (c *judgedCall) refuse(notice string) {
	c.counted = nil
	c.refused = true
	c.notice = notice
}

// mayAwaitApproval reports whether a tool call of the reply may have to wait for a person. If so, none is judged
// until the reply has ended, so that it can be settled first. A workflow does its own waiting.
func (a *attempt) mayAwaitApproval() bool {
	return a.call.terms.NeedsApprovals && a.call.caller != nil && a.authorization.JudgeTools && !a.authorization.ToolsOff
}

// needingApproval returns those of the calls that a person must approve.
func (a *attempt) needingApproval(calls []*judgedCall) []*judgedCall {
	if !a.mayAwaitApproval() {
		return nil
	}
	needsApproval := func(call ledger.ToolCall) bool { return a.call.terms.Policy.ToolCosts.NeedsApproval(call.Name) }
	return slices.DeleteFunc(slices.Clone(calls), func(call *judgedCall) bool { return !slices.ContainsFunc(call.counted, needsApproval) })
}

// awaitApprovals settles the reply, and waits until each of the calls is approved or refused.
func (g *Gateway) awaitApprovals(ctx context.Context, a *attempt, got *response, calls []*judgedCall) error {
	calls, err := g.refuseOverLimits(ctx, a, got, calls)
	if err != nil || len(calls) == 0 {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	outcome := g.toBook(lasting, a, got, nil)
	outcome.Conversation = models.Conversation{} // It depends on which calls the caller gets.
	got.receipt, err = g.config.Ledger.Settle(lasting, a.authorization, outcome, nil)
	if err != nil {
		return err
	}
	got.settledEarly = true

	ctx, stopWaiting := g.keepWaiting(ctx, a, got)
	defer stopWaiting()
	requested := map[*judgedCall]approvals.Approval{}
	for _, call := range calls {
		approval, err := g.config.Approvals.Request(ctx, approvals.Call{
			Terms: a.call.terms, Run: a.authorization.Run, User: a.call.run.User, Tool: call.Name, Arguments: []byte(call.Arguments),
		})
		switch {
		case models.Is(err, models.TooLarge), models.Is(err, models.RateLimited):
			call.refuse(approvalNotice + "The call of " + call.Name + " was not run. " + models.AsError(err).Message)
		case err != nil:
			return err
		default:
			requested[call] = approval
		}
	}
	for call, approval := range requested {
		requested[call], err = g.config.Approvals.Await(ctx, approval)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// No decision is used until all are in, so that a caller who leaves meanwhile can come back for them.
	for _, call := range calls {
		if approval, found := requested[call]; found {
			err = errors.Join(err, g.useDecision(lasting, call, approval))
		}
	}
	return err
}

// refuseOverLimits returns the calls that lack only an approval: nobody is asked about one that a limit refuses anyway.
func (g *Gateway) refuseOverLimits(ctx context.Context, a *attempt, got *response, calls []*judgedCall) (waiting []*judgedCall, err error) {
	judgement, err := g.config.Ledger.Judge(ctx, a.authorization, countedCalls(calls)...)
	if err != nil {
		return nil, err
	}
	got.violation = judgement.Violation
	at := 0
	for _, call := range calls {
		count := len(call.counted)
		switch {
		case slices.Contains(judgement.NeedApproval, at) && judgement.Violation == nil:
			waiting = append(waiting, call)
		case slices.Contains(judgement.Allowed[at:at+count], false):
			call.refuse("")
		default: // The policy has just stopped asking for approval, and the call is counted.
			call.counted = nil
		}
		at += count
	}
	return waiting, nil
}

func (g *Gateway) useDecision(ctx context.Context, call *judgedCall, approval approvals.Approval) error {
	isOurs, err := g.config.Approvals.Use(ctx, approval, "")
	switch {
	case approval.Status != approvals.Approved:
		call.refuse(approvalNotice + approval.Denial())
	case !isOurs:
		call.refuse(approvalNotice + "This call of " + call.Name + " was not run: the same call was approved once, and has gone to another request.")
	default:
		call.approval = &approval
		for index := range call.counted {
			call.counted[index].Approved = true
		}
	}
	return err
}

// giveBackApprovals keeps for a later request the approvals of calls that will not reach this caller.
func (g *Gateway) giveBackApprovals(ctx context.Context, calls []*judgedCall, allFailed bool) (err error) {
	for _, call := range calls {
		if (allFailed || call.refused) && call.approval != nil {
			err = errors.Join(err, g.config.Approvals.GiveBack(ctx, *call.approval))
		}
	}
	return err
}

// keepWaiting keeps the caller's connection alive until stop is called. The context that it returns also ends when
// the server shuts down, so that the caller can ask another node, where its request joins the same approval.
func (g *Gateway) keepWaiting(ctx context.Context, a *attempt, got *response) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	to := a.call.caller
	opening := a.result(got)
	opening.receipt = got.receipt
	newDownstream(a, got, g.timeouts.keepAlive).flush()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-g.config.Closing:
				cancel(ledger.ErrShuttingDown)
			case <-time.After(g.timeouts.keepAlive):
				to.keepAlive(opening)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-stopped
	}
}
