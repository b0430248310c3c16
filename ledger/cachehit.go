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
	err = l.spend(ctx, hit.Run, func(b *book, run *models.Run) error {
		_, flags, err := b.decide(run, &r)
		if err != nil {
			return err
		}
		plan := &b.terms.Plan
		entry := &models.Entry{At: b.now, Kind: models.CallEntry, Task: r.task, Model: label(hit.Model), Flags: flags | models.Cached, Detail: r.detail}
		entry.Detail.Passes, entry.Detail.Markup = hit.Passes, plan.Markup
		_, _, entry.SavedCost, entry.Saved = (&Outcome{Passes: hit.Passes, Reported: hit.Reported}).amounts(plan.Markup)
		b.post(run, plan, entry)
		receipt = b.receipt(run, entry)
		receipt.AlsoFailed = b.commit.also(hit.Also)
		return nil
	})
	return receipt, err
}

// spend runs an operation that books an entry at once, with no hold, in a run that must be open.
func (l *Ledger) spend(ctx context.Context, ref RunRef, apply func(*book, *models.Run) error) error {
	return l.inRun(ctx, ref, true, func(b *book, run *models.Run) error {
		err := closedError(run)
		if err == nil {
			err = apply(b, run)
		}
		b.goIdleIf(run, ref.Own && !errors.Is(err, errWait))
		return err
	})
}
