package ledger

import (
	"context"

	"github.com/farecap/farecap/ledger/rules"
)

// Authorization is a stored hold, which authorizes one provider call. It must be settled exactly once.
type Authorization struct {
	*rules.Authorization
	// Out is the context for the call. It ends, with a coded error as its cause, when a person stops
	// the run, suspends its tenant or halts everything. Cut ends it for any other cause.
	Out context.Context
	Cut context.CancelCauseFunc
}

// CountInput counts the input for one of a call's options. It runs outside any commit.
type CountInput func(ctx context.Context, option int) InputCount

// Hold decides a call, waits until it fits, and stores its hold. A refusal is a coded error, and
// then nothing may go out. count may be nil if no option is Countable.
func (l *Ledger) Hold(ctx context.Context, call Call, count CountInput) (*Authorization, error) {
	if err := call.Run.Check(); err != nil {
		return nil, err
	}
	var waiting rules.Waiting
	for {
		var authorization *Authorization
		var toCount int
		hold := opInRun(&call.Run)
		hold.mayWait = true
		hold.apply = func(tx *tenantTx) error {
			if l.status.shuttingDown.Load() {
				return ErrShuttingDown
			}
			authorized, option, err := tx.tenant.Hold(&call, &waiting)
			toCount = option
			if authorized != nil {
				authorization = &Authorization{Authorization: authorized}
				authorization.Out, authorization.Cut = context.WithCancelCause(context.Background())
				tx.authorized = append(tx.authorized, authorization)
			}
			return err
		}
		if err := l.do(ctx, hold); err != nil {
			return nil, err
		}
		if authorization != nil {
			return authorization, nil
		}
		call.Tighten(toCount, count(ctx, toCount))
	}
}
