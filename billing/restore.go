package billing

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// locateExcess works out what a person's decision about an excess in Stripe needs: how much of it is
// batches that were replaced but reached Stripe after all, and when the last of it was stamped.
func (v *visit) locateExcess(ctx context.Context, span models.Span) (twice budget.Money, until models.Time, err error) {
	batches, err := v.stampedIn(ctx, span)
	if err != nil {
		return 0, 0, err
	}
	excessIn := func(part models.Span) (budget.Money, error) {
		counted, err := v.stripe.counted(ctx, v.meter, v.customer.ID, part)
		known := sum(batches, func(b *Batch) bool { return part.Contains(b.Stamp) && (b.inStripe() || b.in(Uncertain, Accepted)) })
		return counted - known, err
	}
	for _, batch := range batches {
		if batch.State != Void {
			continue
		}
		excess, err := excessIn(models.Span{Start: minuteOf(batch.Stamp), End: minuteOf(batch.Stamp).Add(time.Minute)})
		if err != nil {
			return 0, 0, err
		}
		if excess >= batch.Value {
			twice += batch.Value
		}
	}
	last := span
	for last.End.Sub(last.Start) > time.Minute {
		middle := minuteOf(last.Start + (last.End-last.Start)/2)
		excess, err := excessIn(models.Span{Start: middle, End: span.End})
		switch {
		case err != nil:
			return 0, 0, err
		case excess > 0:
			last.Start = middle
		default:
			last.End = middle
		}
	}
	return twice, last.End, nil
}

// before returns the book as it was at an instant, but never behind its cursor.
func (b *book) before(db *gorm.DB, at models.Time) (*book, error) {
	earlier := *b
	seq, err := b.lastSeqBefore(db, at)
	if err != nil {
		return nil, err
	}
	earlier.account.Seq = max(seq, b.cursor.Seq)
	earlier.account.LastAt = min(b.account.LastAt, at-1)
	since, err := b.sumEntries(db, entryRange{earlier.account.Seq, b.account.Seq}, allTime)
	earlier.account.Owed -= since.Owed
	earlier.account.Credited -= since.Credited
	return &earlier, err
}

// adoptUsage sets usage that Stripe has, and no batch explains, against what was waiting when it was sent.
// The rest was used after the backup was made: the ledger has lost it, so it must not come off later usage.
func (b *book) adoptUsage(tx *gorm.DB, excess budget.Money, sentBefore, now models.Time) error {
	earlier, err := b.before(tx, sentBefore)
	if err != nil {
		return err
	}
	pending, err := earlier.claim(tx, now)
	if err != nil {
		return err
	}
	reclaimed, err := b.reclaimedSince(tx, sentBefore)
	if err != nil {
		return err
	}
	covered := min(pending.value()+pending.after.cursor.Carry/Unit*Unit+reclaimed, excess)
	earlier.cursor.Carry -= covered
	if pending, err = earlier.claim(tx, now); err != nil {
		return err
	}
	if err := pending.save(tx, now); err != nil {
		return err
	}
	return excludeAmount(tx, b.cursor, FoundInStripe, covered-excess, min(sentBefore-1, now))
}

// reclaimedSince returns what was waiting before an instant and is in batches that were first sent after it, or not
// at all. A restored database makes those while Stripe's summaries still lag.
func (b *book) reclaimedSince(db *gorm.DB, at models.Time) (total budget.Money, err error) {
	var open []*Batch
	if err = db.Where(isOpen).Find(&open, "tenant_id = ? AND live = ?", b.tenant.ID, b.cursor.Live).Error; err != nil {
		return 0, err
	}
	for _, batch := range slices.DeleteFunc(open, func(batch *Batch) bool { return batch.State != Ready && batch.Created < at }) {
		later, err := b.sumEntries(db, entryRange{batch.FirstSeq - 1, batch.LastSeq}, models.Span{Start: at, End: models.Forever})
		if err != nil {
			return 0, err
		}
		total += max(batch.Value-later.net(), 0)
	}
	return total, nil
}

// adoptCredit does the same for credit that Stripe has and the database has forgotten.
func (b *book) adoptCredit(tx *gorm.DB, credit *stripeCredit, now models.Time) error {
	earlier, err := b.before(tx, credit.Created.Add(time.Second))
	if err != nil {
		return err
	}
	pending, err := earlier.claim(tx, now)
	if err != nil {
		return err
	}
	unapplied := pending.after.unappliedCredit()
	covered := min(max(credit.Value, min(unapplied, 0)), max(unapplied, 0))
	if covered != 0 {
		pending.after.takeCredit(covered)
		err = pending.save(tx, now)
	}
	if err != nil {
		return err
	}
	if err := tx.Create(credit).Error; err != nil {
		return err
	}
	return excludeAmount(tx, b.cursor, FoundInStripe, credit.Value-covered, min(credit.Created, now))
}
