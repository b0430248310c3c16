package billing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// creditLead is how long before a period ends its unapplied credit goes on the invoice. It is over
// a day, so that a sync that runs only nightly is in time too.
const creditLead = 25 * time.Hour

type creditState string

const (
	creditSending creditState = "sending"
	// creditPending is an invoice item that waits for its invoice, and creditApplied one that is on it, or a credit note.
	creditPending creditState = "pending"
	creditApplied creditState = "applied"
	creditHeld    creditState = "held"
	// creditReturned is not in Stripe: its value is unapplied again, or written off.
	creditReturned creditState = "returned"
)

// isOpenCredit repeats the condition of the index stripe_credits_open word for word.
const isOpenCredit = "state IN ('sending', 'pending', 'held')"

// stripeCredit is credit on its way to Stripe: an invoice item for Subscription, or a credit note on Invoice.
// What is sent is frozen in it before the first attempt.
type stripeCredit struct {
	ID                    int64 `gorm:"primaryKey"`
	Identifier            string
	TenantID              int64
	Live                  bool
	Customer              string
	Subscription, Invoice string
	InvoicePaid           bool
	TaxBehavior           string
	// Value is in dollars of charge, and Amount the same in the customer's currency. Both are negative for a reversal.
	Value    budget.Money
	Amount   Amount `gorm:"embedded"`
	State    creditState
	StripeID string
	// KeyNumber counts its idempotency keys. KeySince is when the latest was first used, and Missed when a list then lacked it.
	KeyNumber        int64
	KeySince, Missed models.Time
	Note             string
	Created          models.Time
}

func (c *stripeCredit) isNote() bool { return c.Invoice != "" }

// followCredits compares Stripe's invoice items and credit notes with ours. It comes before any claim, since a
// restored database would otherwise take a credit off usage that Stripe has as an item already.
func (v *visit) followCredits(ctx context.Context) error {
	if v.customer.SubscriptionProblem == NoCustomer {
		return nil
	}
	var ours []*stripeCredit
	if err := v.own(ctx).Order("id").Find(&ours).Error; err != nil {
		return err
	}
	sendingNote := slices.ContainsFunc(ours, func(c *stripeCredit) bool { return c.isNote() && c.State == creditSending })
	theirs, prorations, err := v.stripe.credits(ctx, v.customer.ID, v.customer.SubscriptionProblem == NoSubscription || sendingNote)
	if refusesKey(err) && !slices.ContainsFunc(v.books, func(b *book) bool { return b.account.Credited != 0 }) {
		return nil // A key that may not read them holds up no tenant that has no credit.
	}
	if err != nil {
		return needsCreditPermission(err)
	}
	v.customer.Pricing.Prorations = prorations
	byIdentifier := groupBy(theirs, func(c *stripeCredit) string { return c.Identifier })
	for _, credit := range ours {
		v.creditedTenants[credit.TenantID] = true
		if err = v.followCredit(ctx, credit, byIdentifier[credit.Identifier]); err != nil {
			return err
		}
		delete(byIdentifier, credit.Identifier)
	}
	for _, credit := range slices.Backward(theirs) {
		if byIdentifier[credit.Identifier] == nil || !slices.ContainsFunc(v.books, func(b *book) bool { return b.tenant.ID == credit.TenantID }) {
			continue
		}
		delete(byIdentifier, credit.Identifier)
		err = v.changeBook(ctx, credit.TenantID, func(tx *gorm.DB, b *book) error {
			if err := b.adoptCredit(tx, credit, v.now()); err != nil {
				return err
			}
			return recordNote(tx, credit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// changeBook changes a tenant's book as it stands in the transaction, and then reads the visit's books again.
func (v *visit) changeBook(ctx context.Context, tenantID int64, change func(*gorm.DB, *book) error) error {
	err := v.commit(ctx, func(tx *gorm.DB) error {
		b, err := loadBook(tx, v.customer.Live, tenantID)
		if err != nil {
			return err
		}
		if b.tenant.StripeCustomer == v.customer.ID {
			b.customer = v.customer
		}
		return change(tx, b)
	})
	if err != nil {
		return err
	}
	return v.readBooks(ctx)
}

func (v *visit) followCredit(ctx context.Context, credit *stripeCredit, found []*stripeCredit) error {
	ended := v.customer.SubscriptionProblem == NoSubscription || !v.subscription.has(credit.Subscription)
	switch {
	case len(found) > 1 && credit.State != creditReturned:
		return v.holdCredit(ctx, credit, "Stripe has it more than once. Delete or void all but one.")
	case credit.State == creditApplied || credit.State == creditReturned:
		return nil
	case len(found) == 1 && found[0].State == creditPending && ended:
		if err := v.stripe.deleteItem(ctx, found[0].StripeID); err != nil {
			return needsCreditPermission(err)
		}
		return v.returnCredit(ctx, credit)
	case len(found) == 1 && found[0].State != credit.State:
		return v.bookCredit(ctx, credit, found[0])
	case len(found) == 1, credit.State == creditHeld:
		return nil
	case ended && !credit.isNote():
		return v.returnCredit(ctx, credit)
	case credit.State == creditPending:
		return v.holdCredit(ctx, credit, "Someone deleted its invoice item in Stripe.")
	}
	return v.resendCredit(ctx, credit)
}

// resendCredit keeps one key for as long as Stripe remembers it. Since a 500 is replayed under that key, two
// lists an hour apart that lack the credit allow one new key.
func (v *visit) resendCredit(ctx context.Context, credit *stripeCredit) error {
	now := v.now()
	switch {
	case credit.Missed == 0 || credit.Missed > now:
		credit.Missed = now
	case now < credit.Missed.Add(readsApart):
	case credit.KeyNumber > 1:
		return v.holdCredit(ctx, credit, "Stripe failed to create it, twice.")
	default:
		credit.KeyNumber++
		credit.KeySince = now
		credit.Missed = 0
	}
	if err := v.saveCredit(ctx, credit); err != nil || now >= credit.KeySince.Add(resendWindow) {
		return err
	}
	return v.sendCredit(ctx, credit)
}

// sendCredit leaves a failure to the end of the visit, so that usage is still sent.
func (v *visit) sendCredit(ctx context.Context, credit *stripeCredit) error {
	created, err := v.stripe.createCredit(ctx, credit)
	switch {
	case err == nil:
		return v.bookCredit(ctx, credit, created)
	case refusesKey(err):
		v.lateFailure = needsCreditPermission(err)
		return v.returnCredit(ctx, credit)
	case isRefusal(err):
		return v.holdCredit(ctx, credit, models.AsError(err).Message)
	}
	v.lateFailure = err
	return nil
}

// needsCreditPermission keeps a refusal from stopping the whole sync, as a refused key would.
func needsCreditPermission(err error) error {
	if !refusesKey(err) {
		return err
	}
	return models.Errorf(models.Conflict, "A credit can't be sent, since the Stripe key may not write invoices and credit notes. Give it those permissions.")
}

func (v *visit) saveCredit(ctx context.Context, credit *stripeCredit) error {
	return v.commit(ctx, func(tx *gorm.DB) error { return tx.Save(credit).Error })
}

func (v *visit) holdCredit(ctx context.Context, credit *stripeCredit, why string) error {
	v.heldCredit = true
	credit.State = creditHeld
	credit.Note = why
	return v.saveCredit(ctx, credit)
}

func (v *visit) bookCredit(ctx context.Context, credit, inStripe *stripeCredit) error {
	credit.State = inStripe.State
	credit.StripeID = inStripe.StripeID
	credit.Note = ""
	return v.commit(ctx, func(tx *gorm.DB) error {
		if err := tx.Save(credit).Error; err != nil {
			return err
		}
		return recordNote(tx, credit)
	})
}

func (v *visit) returnCredit(ctx context.Context, credit *stripeCredit) error {
	return v.changeBook(ctx, credit.TenantID, func(tx *gorm.DB, b *book) error { return b.returnCredit(tx, credit) })
}

// returnCredit makes a credit that is not in Stripe unapplied again.
func (b *book) returnCredit(tx *gorm.DB, credit *stripeCredit) error {
	credit.State = creditReturned
	b.cursor.Credited -= credit.Value
	if err := tx.Save(credit).Error; err != nil {
		return err
	}
	return store.Put(tx, &b.cursor)
}

// sendCredits sends the credit that a claim has left over, once it can no longer come off usage.
func (v *visit) sendCredits(ctx context.Context) error {
	for _, b := range v.claimed {
		expectsUsage := v.subscription.isMetered() && !b.creditsGoWhole() && b.tenant.Closed == 0
		if b.unappliedCredit() == 0 || expectsUsage && v.now() < v.subscription.Period.End.Add(-creditLead) {
			continue
		}
		if err := v.sendUnapplied(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) sendUnapplied(ctx context.Context, b *book) error {
	rates, err := savedRates.Get(v.store.Read.WithContext(ctx))
	if err != nil {
		return err
	}
	currency := cmp.Or(v.customer.Pricing.Currency, usd)
	rate, known := rates.creditRate(v.customer.Pricing)
	if !known {
		return models.Errorf(models.Conflict, "A credit can't be converted to %s. Set that exchange rate on the Billing page.", Amount{currency, 0}.code())
	}
	left := rate.toSteps(b.unappliedCredit(), currency)
	if left == 0 {
		return nil
	}
	targets := []*stripeCredit{{Subscription: v.subscription.ID, TaxBehavior: v.subscription.TaxBehavior, Amount: Amount{currency, left}}}
	if v.customer.SubscriptionProblem == NoSubscription {
		if targets, err = v.stripe.creditNotesFor(ctx, v.customer.ID, Amount{currency, left}); err != nil {
			return err
		}
	}
	for _, credit := range targets {
		credit.Identifier = randomIdentifier()
		credit.TenantID = b.tenant.ID
		credit.Live = v.customer.Live
		credit.Customer = v.customer.ID
		credit.Value = rate.toMoney(credit.Amount.Minor)
		credit.State = creditSending
		credit.KeyNumber = 1
		credit.KeySince = v.now()
		credit.Created = v.now()
		b.takeCredit(credit.Value)
		err = v.commit(ctx, func(tx *gorm.DB) error {
			if err := store.Put(tx, &b.cursor); err != nil {
				return err
			}
			return tx.Create(credit).Error
		})
		if err == nil {
			err = v.sendCredit(ctx, credit)
		}
		if err != nil || v.lateFailure != nil {
			return err
		}
	}
	return nil
}
