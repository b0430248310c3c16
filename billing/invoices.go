package billing

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// A renewal's invoice stays a draft for an hour by default, and for 72 at most.
const (
	shortestDraft = time.Hour
	longestDraft  = 96 * time.Hour
)

// Verdict is how an invoice line compares with the batches stamped in its period.
type Verdict string

// The verdicts. A line is Unsettled while one of its batches is in doubt, and Resolved once a person has decided.
const (
	Unsettled Verdict = "waiting"
	Agrees    Verdict = "agrees"
	Differs   Verdict = "differs"
	Resolved  Verdict = "resolved"
)

// isUndecided repeats the condition of the index invoice_lines_open word for word.
const isUndecided = "verdict IN ('waiting', 'differs')"

// InvoiceLine is the metered line of a final invoice: the only proof that usage was billed.
type InvoiceLine struct {
	ID       int64 `gorm:"primaryKey"`
	Customer string
	Live     bool
	// Invoice and Number are empty for a period that had batches and got no invoice.
	Invoice, Number string
	Period          models.Span `gorm:"embedded;embeddedPrefix:period_"`
	Billed, Batched budget.Money
	Verdict         Verdict
}

func (v *visit) checkInvoices(ctx context.Context) error {
	if err := v.readInvoices(ctx); err != nil {
		return err
	}
	if err := v.own(ctx).Where(isUndecided).Find(&v.undecided).Error; err != nil {
		return err
	}
	for at := range v.undecided {
		if err := v.judge(ctx, &v.undecided[at]); err != nil {
			return err
		}
	}
	return nil
}

// readInvoices asks Stripe only when a period with batches in it has ended since it last did.
func (v *visit) readInvoices(ctx context.Context) error {
	c, now := &v.customer, v.now()
	unread := models.Span{Start: c.InvoicedTo, End: c.lastRenewal(now)}
	if unread.Start >= unread.End || now < unread.End.Add(shortestDraft) || c.Misfit == NoCustomer {
		return nil
	}
	batches, err := v.stampedIn(ctx, unread)
	if err != nil {
		return err
	}
	if len(batches) == 0 {
		c.InvoicedTo = unread.End
		return nil
	}
	lines, draft, err := v.stripe.invoiceLines(ctx, v.meter, c.ID, unread.Start)
	if err == nil && len(lines) == 0 && !draft && now > unread.End.Add(longestDraft) {
		lines = []InvoiceLine{{Customer: c.ID, Live: c.Live, Period: unread, Verdict: Unsettled}}
	}
	if err != nil || len(lines) == 0 {
		return err
	}
	err = v.commit(ctx, func(tx *gorm.DB) error { return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(lines).Error })
	for _, line := range lines {
		if err == nil {
			c.InvoicedTo = max(c.InvoicedTo, line.Period.End)
		}
	}
	return err
}

func (v *visit) judge(ctx context.Context, line *InvoiceLine) error {
	batches, err := v.stampedIn(ctx, line.Period)
	if err != nil {
		return err
	}
	before := *line
	line.Batched = sum(batches, func(b *Batch) bool { return b.inStripe() || b.State == Accepted })
	switch {
	case line.Batched == line.Billed:
		line.Verdict = Agrees
	case slices.ContainsFunc(batches, (*Batch).inDoubt), v.customer.Difference != 0:
		line.Verdict = Unsettled
	default:
		line.Verdict = Differs
	}
	if *line == before {
		return nil
	}
	return v.commit(ctx, func(tx *gorm.DB) error { return tx.Save(line).Error })
}
