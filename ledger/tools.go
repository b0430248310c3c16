package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// Judge judges the tool calls in an authorization's reply, and returns once the allowed ones are counted on disk.
func (l *Ledger) Judge(ctx context.Context, authorization *Authorization, calls ...ToolCall) (Judgement, error) {
	return l.judge(ctx, authorization, calls, nil)
}

// JudgeAndSettle is Judge for a reply's last tool calls. If all are allowed it settles too, which
// spares a commit. If the receipt has no Entry, the authorization must still be settled.
func (l *Ledger) JudgeAndSettle(ctx context.Context, authorization *Authorization, outcome Outcome, inTx InTx, calls ...ToolCall) (Judgement, Receipt, error) {
	s := newSettlement(authorization, outcome, inTx)
	judgement, err := l.judge(ctx, authorization, calls, s)
	if err != nil {
		return judgement, Receipt{}, err
	}
	return judgement, s.receipt, nil
}

func (l *Ledger) judge(ctx context.Context, authorization *Authorization, calls []ToolCall, ifAllowed *settlement) (judgement Judgement, err error) {
	hashed := make([]rules.HashedToolCall, len(calls))
	for index, call := range calls {
		hashed[index] = call.Hash()
	}
	// Calls that the caller has seen already must be counted, even if it has left since.
	if !authorization.JudgeTools {
		ctx = context.WithoutCancel(ctx)
	}
	judge := opOnAuthorization(authorization)
	judge.apply = func(tx *tenantTx) (err error) {
		if ifAllowed == nil {
			judgement, err = tx.tenant.Judge(authorization.Authorization, hashed)
			return err
		}
		judgement, err = tx.tenant.JudgeAtCost(authorization.Authorization, ifAllowed.entry, hashed)
		if err != nil || slices.Contains(judgement.Allowed, false) {
			return err
		}
		return ifAllowed.apply(tx)
	}
	err = l.do(ctx, judge)
	return judgement, err
}

// JudgeOutside judges a tool call that no model asked for. A repeat of an allowed id is counted once.
func (l *Ledger) JudgeOutside(ctx context.Context, actor models.Actor, ref RunRef, call ToolCall) (judgement Judgement, err error) {
	if ref, err = refOf(actor, ref); err != nil {
		return judgement, err
	}
	if actor.Kind == models.Member {
		return judgement, models.Errorf(models.Forbidden, "Tool calls are posted with a key.")
	}
	if err = errors.Join(models.CheckName("name", call.Name), checkRef(call.ID)); err != nil {
		return judgement, models.AsError(err)
	}
	hashed := call.Hash()
	var waiting rules.Waiting
	err = l.inRun(ctx, ref, true, func(tx *tenantTx) (err error) {
		judgement, err = tx.tenant.JudgeOutside(ref, hashed, &waiting)
		return err
	})
	return judgement, hideIfOutOfReach(err)
}

// RecordRuling adds the decision on a tool call that needed approval to its run.
func (l *Ledger) RecordRuling(ctx context.Context, tenantID int64, run string, ruling Ruling) error {
	return l.do(ctx, opOnRun(tenantID, run, func(t *rules.Tenant, run *models.Run) error { return t.RecordRuling(run, ruling) }))
}
