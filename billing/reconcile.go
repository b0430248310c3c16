package billing

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Stripe states no bound on how far its summaries lag. A batch counts as missing only if it is absent
// from two reads, readsApart apart, that both come at least maxLag after its last attempt.
const (
	maxLag     = 6 * time.Hour
	readsApart = time.Hour
	// recheckClosedPeriodFor is how long an ended period is still compared, in case a voided batch turns up.
	recheckClosedPeriodFor = 72 * time.Hour
	// latestStamp is as far ahead as Stripe takes an event.
	latestStamp = 6 * time.Minute
)

// reconcile compares Stripe's summaries with the batches: the open period, and any earlier time that
// is not settled yet. It never sends a difference, since lag would turn that into double billing.
func (v *visit) reconcile(ctx context.Context) error {
	c := &v.customer
	if err := v.replaceFutureBatches(ctx); err != nil {
		return err
	}
	if err := v.holdUnreadable(ctx); err != nil || c.Period.Start == 0 || c.SubscriptionProblem == NoCustomer {
		return err
	}
	start := minuteOf(c.Period.Start)
	spans := []models.Span{{Start: start, End: minuteOf(max(v.now(), start).Add(latestStamp))}}
	if from := minuteOf(c.CheckedFrom); from < start {
		spans = append(spans, models.Span{Start: from, End: start})
	}
	var found budget.Money
	var foundIn models.Span
	for _, span := range spans {
		difference, settled, err := v.compare(ctx, span)
		if err != nil {
			return err
		}
		if difference != 0 && found <= 0 {
			found = difference
			foundIn = span
		}
		if settled && span.End == start && v.now() > start.Add(recheckClosedPeriodFor) {
			c.CheckedFrom = start
		}
	}
	if found > 0 && (found != c.Difference || c.DifferenceUntil == 0) {
		twice, until, err := v.locateExcess(ctx, foundIn)
		if err != nil {
			return err
		}
		c.CountedTwice = min(twice, found)
		c.DifferenceUntil = until
	}
	c.Difference = found
	c.DifferenceAt = foundIn.Start
	return nil
}

// replaceFutureBatches sends again what Stripe refused because our clock had jumped ahead when it was stamped.
func (v *visit) replaceFutureBatches(ctx context.Context) error {
	open, err := v.openBatches(ctx)
	for _, batch := range open {
		if err == nil && batch.State == Held && batch.Stamp > v.now().Add(clockJump) {
			err = v.commit(ctx, func(tx *gorm.DB) error {
				return batch.replace(tx, batch.Customer, nextIdentifier("replaces "+batch.Identifier), v.now())
			})
		}
	}
	return err
}

// holdUnreadable hands a person the batches that no summary can speak for any more.
func (v *visit) holdUnreadable(ctx context.Context) error {
	open, err := v.openBatches(ctx)
	var held []*Batch
	for _, batch := range open {
		unreadable := batch.in(Uncertain, Accepted) && batch.Meter != v.meter
		if unreadable || batch.State != Held && v.customer.SubscriptionProblem == NoCustomer {
			batch.State = Held
			batch.Note = "The customer or the meter that it was meant for is gone, so it can't be checked."
			held = append(held, batch)
		}
	}
	if err != nil {
		return err
	}
	return v.saveBatches(ctx, held...)
}

// compare returns what Stripe has in a span beyond all that could have arrived, or short of all that
// was seen to arrive. It reads single minutes only on a mismatch, to spare Stripe's read allowance.
func (v *visit) compare(ctx context.Context, span models.Span) (difference budget.Money, settled bool, err error) {
	counted, err := v.stripe.counted(ctx, v.meter, v.customer.ID, span)
	if err != nil {
		return 0, false, err
	}
	batches, err := v.stampedIn(ctx, span)
	if err != nil {
		return 0, false, err
	}
	batches = slices.DeleteFunc(batches, func(b *Batch) bool { return b.Meter != v.meter })
	minimum := sum(batches, (*Batch).inStripe)
	if counted == minimum+sum(batches, (*Batch).inDoubt) {
		err = v.confirm(ctx, batches)
		return 0, !slices.ContainsFunc(batches, (*Batch).inDoubt), err
	}
	if err = v.readBack(ctx, batches); err != nil {
		return 0, false, err
	}
	maximum := sum(batches, func(b *Batch) bool { return b.inStripe() || b.in(Uncertain, Accepted) })
	return counted - min(max(counted, minimum), maximum), false, nil
}

// confirm leaves alone a batch that can still be resent: Stripe's answer to that is the better proof.
func (v *visit) confirm(ctx context.Context, batches []*Batch) error {
	var confirmed []*Batch
	for _, batch := range batches {
		if batch.inDoubt() && !batch.sendable(v.now()) {
			batch.State = Confirmed
			batch.Note = ""
			confirmed = append(confirmed, batch)
		}
	}
	return v.saveBatches(ctx, confirmed...)
}

// readBack reads the minute of each batch in doubt that resending can't settle.
func (v *visit) readBack(ctx context.Context, batches []*Batch) error {
	minutes := map[models.Time][]*Batch{}
	for _, batch := range batches {
		if batch.Attempts > 0 {
			minutes[minuteOf(batch.Stamp)] = append(minutes[minuteOf(batch.Stamp)], batch)
		}
	}
	for minute, sharing := range minutes {
		if slices.ContainsFunc(sharing, v.needsReadBack) {
			if err := v.readMinute(ctx, minute, sharing); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *visit) needsReadBack(b *Batch) bool {
	return b.inDoubt() && !b.sendable(v.now()) && (b.State != Accepted || v.pastLag(b))
}

func (v *visit) pastLag(b *Batch) bool { return v.now() >= b.LastAttempt.Add(maxLag) }

func (v *visit) readMinute(ctx context.Context, minute models.Time, batches []*Batch) error {
	counted, err := v.stripe.counted(ctx, v.meter, v.customer.ID, models.Span{Start: minute, End: minute.Add(time.Minute)})
	if err != nil {
		return err // A failed read is not a zero.
	}
	rest := counted - sum(batches, (*Batch).inStripe)
	if rest == sum(batches, (*Batch).inDoubt) {
		return v.confirm(ctx, batches)
	}
	for _, batch := range batches {
		if v.needsReadBack(batch) && v.pastLag(batch) && batch.State != Held {
			if err = v.notFound(ctx, batch, rest); err != nil {
				return err
			}
		}
	}
	return nil
}

// notFound deals with a batch whose minute holds something other than its value.
func (v *visit) notFound(ctx context.Context, batch *Batch, found budget.Money) error {
	now := v.now()
	switch {
	case batch.Missed == 0:
		batch.Missed = now
	case now < batch.Missed.Add(readsApart):
		return nil
	case found != 0:
		batch.State = Held
		batch.Note = "Stripe has " + found.Dollars() + " in the minute that it was sent for."
	case batch.State == Accepted:
		batch.State = Held
		batch.Note = "Stripe accepted it, but never counted it."
	case batch.Replaces != 0:
		batch.State = Held
		batch.Note = "It never reached Stripe, and nor did the batch that it replaced."
	default:
		return v.commit(ctx, func(tx *gorm.DB) error {
			return batch.replace(tx, batch.Customer, nextIdentifier("replaces "+batch.Identifier), now)
		})
	}
	return v.saveBatches(ctx, batch)
}
