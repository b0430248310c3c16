package ledger

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Hit is a call that the cache can answer.
type Hit struct {
	Run         RunRef
	Task, Model string
	Asked       models.Asked
	// Passes and Reported are what the cached answer cost, and Also is as in Outcome.
	Passes   []budget.Pass
	Reported *budget.Money
	Also     func(tx *gorm.DB) error
}

// CacheHit books a $0 entry with what it saved. It is a turn, so it is refused if the run has none
// left. It uses no tokens.
func (l *Ledger) CacheHit(ctx context.Context, hit Hit) (receipt Receipt, err error) {
	r := request{Ask: budget.Ask{Amounts: budget.Amounts{Turns: 1}}, task: label(hit.Task), detail: models.Detail{Asked: hit.Asked}}
	err = l.inRun(ctx, hit.Run, true, func(b *book, run *models.Run) error {
		flags, err := b.admit(run, &r)
		b.goIdleIf(run, hit.Run.Own && !errors.Is(err, errWait))
		if err != nil {
			return err
		}
		plan := &b.terms.Plan
		entry := &models.Entry{At: b.now, Kind: models.CallEntry, Task: r.task, Model: label(hit.Model), Flags: flags | models.Cached, Detail: r.detail}
		entry.Detail.Passes, entry.Detail.Markup = hit.Passes, plan.Markup
		_, _, entry.SavedCost, entry.Saved = (&Outcome{Passes: hit.Passes, Reported: hit.Reported}).amounts(plan.Markup)
		b.post(run, plan, entry)
		receipt = b.receipt(run, entry)
		b.commit.alsoLater(hit.Also, &receipt.AlsoFailed)
		return nil
	})
	return receipt, err
}
