package billing

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// visit is one turn of a sync at one Stripe customer, under its lease.
type visit struct {
	*lease
	*round
	books        []*book
	subscription subscription
	// sent is what Stripe accepted during the visit, by tenant.
	sent       map[int64]budget.Money
	undecided  []InvoiceLine
	hasMatters bool
}

// run does the visit, then stores how it went and when the next is due.
func (v *visit) run(ctx context.Context) error {
	c := &v.customer
	if v.asked {
		c.ClaimAt = v.now()
	}
	c.ClaimAt = cmp.Or(c.ClaimAt, nextNight(v.now()))
	failure := v.work(ctx)
	c.Visited, c.Failure = v.now(), ""
	if failure != nil {
		c.Failure = models.AsError(failure).Message
	}
	ctx = context.WithoutCancel(ctx)
	open, err := v.openBatches(ctx)
	if err != nil {
		return err
	}
	c.Due = c.nextVisit(open, v.now())
	v.hasMatters = len((&Standing{customer: *c, open: open, lines: v.undecided}).matters()) > 0
	return cmp.Or(v.saveAndRelease(ctx), failure)
}

func (v *visit) work(ctx context.Context) (err error) {
	c := &v.customer
	if v.books, err = loadBooks(v.store.Read.WithContext(ctx), c.Live, where("stripe_customer = ?", c.ID)); err != nil {
		return err
	}
	if err = v.checkCustomer(ctx); err != nil {
		return err
	}
	// Reconciling comes first: if Stripe has more than the books explain, sending could bill twice.
	if err = v.reconcile(ctx); err != nil {
		return err
	}
	if err = v.export(ctx); err != nil {
		return err
	}
	if v.asked && len(v.sent) > 0 {
		_ = v.reconcile(ctx) // Only so that whoever asked sees the match sooner. The next visit reports a fault.
	}
	return v.checkInvoices(ctx)
}

func (v *visit) checkCustomer(ctx context.Context) (err error) {
	c := &v.customer
	if v.subscription, err = v.stripe.subscription(ctx, v.meter, c.ID); err != nil {
		return err
	}
	if c.Misfit = v.subscription.Misfit; c.Misfit == Fits {
		c.Period = v.subscription.Period
		v.startChecking()
	}
	for _, b := range v.books {
		if err = v.followPeriod(ctx, b.tenant, v.subscription); err != nil {
			return err
		}
	}
	return nil
}

// startChecking covers all the time in which a database from before a restore could have sent anything.
func (v *visit) startChecking() {
	c := &v.customer
	if c.CheckedFrom != 0 {
		return
	}
	c.CheckedFrom, c.InvoicedTo = c.Period.Start, c.Period.Start
	calendar := budget.Calendar{Zone: time.UTC, Anchor: v.subscription.Anchor.Time()}
	for _, b := range v.books {
		if began := max(b.tenant.BillFrom, b.tenant.Created); began != 0 {
			c.CheckedFrom = min(c.CheckedFrom, models.At(calendar.Month(began.Time()).Start))
		}
	}
}

// followPeriod makes the tenant's months those of its subscription.
func (s *Service) followPeriod(ctx context.Context, tenant models.Tenant, sub subscription) error {
	if sub.monthAnchor() == 0 || sub.Anchor == tenant.StripeAnchor {
		return nil
	}
	edit := store.Edit{Action: "tenant.period", Subject: tenant.Slug, TenantID: tenant.ID, Refresh: true}
	return s.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error {
		const update = "UPDATE tenants SET stripe_anchor = ?, version = version + 1 WHERE id = ? AND stripe_customer = ?"
		return tx.Exec(update, sub.Anchor, tenant.ID, tenant.StripeCustomer).Error
	})
}

// export claims what is due, and sends whatever is safe to send.
func (v *visit) export(ctx context.Context) error {
	c, now := &v.customer, v.now()
	if c.Misfit != Fits || c.Difference > 0 {
		c.ClaimAt = nextNight(now)
		return nil
	}
	if now >= c.Period.End || c.Period.Start > now.Add(mostAhead) {
		return models.Errorf(models.Conflict, "The subscription's period in Stripe, %s to %s, is not the current one. Usage waits until it is.",
			day(c.Period.Start), day(c.Period.End))
	}
	if c.ClaimAt <= now {
		for _, b := range v.books {
			if err := v.claim(ctx, b); err != nil {
				return err
			}
		}
		c.ClaimAt = nextNight(now)
	}
	if last := c.Period.End.Add(-lastCall); now < last {
		c.ClaimAt = min(c.ClaimAt, last)
	}
	return v.sendOpen(ctx)
}

// claim reads outside the transaction, so that the ledger never waits for it. The cursor's version
// catches anything that moved in between.
func (v *visit) claim(ctx context.Context, b *book) error {
	db, before := v.store.Read.WithContext(ctx), b.cursor
	batches, err := b.claim(db, v.now())
	if err != nil || b.cursor == before {
		return err
	}
	for _, batch := range batches {
		batch.Created = v.now()
		const span = "SELECT COALESCE(MIN(at), 0), COALESCE(MAX(at), 0) FROM entries WHERE tenant_id = ? AND seq IN (?, ?)"
		if err = db.Raw(span, batch.TenantID, min(batch.FirstSeq, batch.LastSeq), batch.LastSeq).Row().Scan(&batch.FirstAt, &batch.LastAt); err != nil {
			return err
		}
	}
	return v.commit(ctx, func(tx *gorm.DB) error {
		if err := store.Put(tx, &b.cursor); err != nil || len(batches) == 0 {
			return err
		}
		return tx.Create(batches).Error
	})
}

// mostAhead is how far ahead of our clock a period may begin. Stripe takes stamps up to 5 minutes ahead.
const mostAhead = 3 * time.Minute
