package steps

import (
	"context"
	"errors"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Call is a paid step.
type Call struct {
	Step, Task string
	Prompt     wire.Conversation
	// Keep is money that it must leave unspent.
	Keep budget.Money
	// FreeTool names a tool whose calls are neither judged nor counted.
	FreeTool string
	// Retry marks a call that nothing can stand in for, and which is tried again if its providers fail.
	Retry bool
	// Closing marks the turn that a run is owed after a violation. Only it may go out while the run is paused.
	Closing bool
	// InTx, if set, runs in the commit that saves the answer.
	InTx func(tx *gorm.DB, answer wire.Answer) error
}

// Reply is a model's answer, or why none could be had.
type Reply struct {
	wire.Answer
	// Violation is why a tool call was taken out of the answer.
	Violation *budget.Reason
	// UnjudgedTools names the tools whose calls need approval before they are made.
	UnjudgedTools []string `json:",omitzero"`
	// Refusal is a sentence. OverBudget says that a limit was the cause, rather than a provider.
	Refusal    string
	OverBudget bool
}

// Ask makes a call through the gateway, and saves the reply in the commit that books it. Running out of
// money or providers is a Reply too, and is saved like one, so that a resumed run takes the same path.
func (r *Run) Ask(ctx context.Context, call Call) (Reply, error) {
	reply, found, err := Saved[Reply](ctx, r, call.Step)
	if found || err != nil {
		return reply, err
	}
	failure := r.complete(ctx, call)
	// Reading it back makes a first run see exactly what a resumed one would.
	if reply, found, err = Saved[Reply](ctx, r, call.Step); found || err != nil {
		return reply, err
	}
	if reply, err = refusal(failure, call.Closing); err != nil {
		return reply, err
	}
	return reply, Save(r.Store.Write.WithContext(ctx), r.ID, call.Step, reply)
}

// retryDelays come between the tries of a call with Retry. Each try has its own decision, hold and entry.
var retryDelays = []time.Duration{500 * time.Millisecond, 2 * time.Second, 8 * time.Second}

func (r *Run) complete(ctx context.Context, call Call) error {
	job := gateway.Job{
		Run: ledger.RunRef{TenantID: r.Terms.Tenant.ID, Name: r.Name}, Task: call.Task, Prompt: call.Prompt, Keep: call.Keep, FreeTool: call.FreeTool,
		Save: func(tx *gorm.DB, answer gateway.Answer) error {
			err := Save(tx, r.ID, call.Step, Reply{Answer: answer.Answer, Violation: answer.Violation, UnjudgedTools: answer.UnjudgedTools})
			if err != nil || call.InTx == nil {
				return err
			}
			return call.InTx(tx, answer.Answer)
		},
	}
	for tried := 0; ; tried++ {
		_, err := r.Gateway.Complete(ctx, job)
		if !call.Retry || tried == len(retryDelays) || !gateway.Retryable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryDelays[tried]):
		}
	}
}

// refusal returns as an error whatever the run can't step down from.
func refusal(failure error, closing bool) (Reply, error) {
	if failure == nil {
		return Reply{}, errors.New("a call ended without saving its answer")
	}
	cause := models.AsError(failure)
	switch cause.Code {
	case models.Internal, models.LedgerUnavailable, models.TenantSuspended, models.RunFinished:
		return Reply{}, failure
	case models.RunPaused, models.RunStopped:
		if !closing || cause.Reason == nil {
			return Reply{}, failure
		}
	}
	if cause.Reason != nil {
		return Reply{Refusal: "The limit " + cause.Reason.Name() + " was reached: " + cause.Reason.Shortfall() + ".", OverBudget: true}, nil
	}
	const maxLength = 400
	return Reply{Refusal: strings.TrimSuffix(prose.Clip(prose.Tidy(cause.Message), maxLength), ".") + "."}, nil
}
