package ledger

import (
	"context"
	"errors"
	"strconv"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Credit is an amount to take off a bill.
type Credit struct {
	// ID, if set, makes a repeat count once. Run, if set, names the run that it refunds.
	ID, Run string
	Amount  budget.Money
	Reason  string
}

// Credit books an amount that comes off what the tenant is billed. It never refills a cap, and a
// run's refunds together can't exceed what the run owed.
func (l *Ledger) Credit(ctx context.Context, actor models.Actor, tenantID int64, credit Credit) (entry *models.Entry, err error) {
	err = errors.Join(actor.Reach(tenantID), actor.RequireAdmin(), checkRef(credit.ID), checkAmount("amount_usd", credit.Amount))
	switch {
	case err != nil:
		return nil, models.AsError(err)
	case credit.Amount == 0:
		return nil, models.Invalid("amount_usd", "must be more than 0")
	case credit.Run != "" && models.CheckID("run", credit.Run) != nil:
		return nil, errNoRun()
	}
	err = l.do(ctx, &op{tenantID: tenantID, run: credit.Run, apply: func(b *book) (err error) {
		run := b.runs[credit.Run]
		if run == nil && credit.Run != "" {
			return errNoRun()
		}
		if entry, err = b.bookedBefore(run, models.CreditEntry, credit.ID, credit.Amount); entry != nil || err != nil {
			return err
		}
		if run != nil {
			if err = checkRefund(b.commit.db(), run.ID, credit.Amount); err != nil {
				return err
			}
		}
		entry = b.postCredit(actor, run, refOf(models.CreditEntry, credit.ID), credit.Amount, credit.Reason)
		return nil
	}})
	return entry, err
}

func (b *book) postCredit(actor models.Actor, run *models.Run, ref string, amount budget.Money, reason string) *models.Entry {
	entry := &models.Entry{
		At: b.now, Kind: models.CreditEntry, Ref: ref, Sums: models.Sums{Credited: amount},
		Detail: models.Detail{By: label(actor.Name), Note: models.Storable(reason, longestNote)},
	}
	b.post(run, &b.terms.Plan, entry)
	return entry
}

// Refundable returns what a run owed, less its refunds so far.
func Refundable(db *gorm.DB, runID int64) (left budget.Money, err error) {
	err = db.Table("entries").Where("run_id = ?", runID).Select(store.Sum("owed - credited")).Scan(&left).Error
	return max(left, 0), err
}

func checkRefund(db *gorm.DB, runID int64, amount budget.Money) error {
	left, err := Refundable(db, runID)
	switch {
	case err != nil:
		return err
	case left == 0:
		return models.Invalid("amount_usd", "can't be refunded: the run owed nothing, or is refunded in full. Credit the tenant instead")
	case amount > left:
		return models.Invalid("amount_usd", "must be at most %s, which is what the run owed less its refunds", left.Dollars())
	}
	return nil
}

// ReversalRef is the Ref of the entry that reverses a credit.
func ReversalRef(seq int64) string { return "reversal " + strconv.FormatInt(seq, 10) }

// FindCredit returns the credit with an entry number. Any other entry is NotFound.
func FindCredit(db *gorm.DB, tenantID, seq int64) (models.Entry, error) {
	return store.First[models.Entry](db.Where("tenant_id = ? AND seq = ? AND credited > 0", tenantID, seq), "credit")
}

// ReverseCredit takes a credit back, by a credit of the opposite amount. A repeat returns the first reversal.
func (l *Ledger) ReverseCredit(ctx context.Context, actor models.Actor, tenantID, seq int64, reason string) (entry *models.Entry, err error) {
	if err = errors.Join(actor.Reach(tenantID), actor.RequireAdmin()); err != nil {
		return nil, models.AsError(err)
	}
	db := l.store.Read.WithContext(ctx)
	credit, err := FindCredit(db, tenantID, seq)
	if err != nil {
		return nil, err
	}
	var runName string
	if err = db.Table("runs").Where("id = ?", credit.RunID).Select("name").Scan(&runName).Error; err != nil {
		return nil, err
	}
	err = l.do(ctx, &op{tenantID: tenantID, run: runName, apply: func(b *book) error {
		var earlier []*models.Entry
		const sameRef = "tenant_id = ? AND run_id = ? AND ref = ? AND ref <> ''"
		if err := b.commit.db().Find(&earlier, sameRef, tenantID, credit.RunID, ReversalRef(seq)).Error; err != nil {
			return err
		}
		if len(earlier) > 0 {
			entry = earlier[0]
			return nil
		}
		entry = b.postCredit(actor, b.runs[runName], ReversalRef(seq), -credit.Credited, reason)
		return nil
	}})
	return entry, err
}
