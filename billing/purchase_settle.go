package billing

import (
	"context"
	"errors"

	"github.com/stripe/stripe-go/v76"
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// errOvertaken undoes a change to a purchase that someone else has changed first.
var errOvertaken = errors.New("the purchase has changed since it was read")

// updatedOne returns an update's error, or ifNone if it changed no row.
func updatedOne(update *gorm.DB, ifNone error) error {
	if update.Error == nil && update.RowsAffected == 0 {
		return ifNone
	}
	return update.Error
}

// settle reads an unsettled purchase from Stripe, and grants its credit if it is paid. Any number may do so at once.
func (s *Service) settle(ctx context.Context, c *client, purchase *Purchase) error {
	switch {
	case purchase.Automatic:
		return s.settleTopUp(ctx, c, purchase)
	case purchase.PaymentIntent != "":
		return s.settlePayment(ctx, c, purchase, purchase.PaymentIntent)
	case purchase.Session == "" && s.now() < purchase.Created.Add(CheckoutLifetime):
		return nil // Its session is being created.
	case purchase.Session == "":
		return s.endUnpaid(ctx, purchase, PurchaseExpired)
	}
	session, err := c.session(ctx, purchase.Session)
	switch {
	case err != nil:
		return err
	case session.Status == stripe.CheckoutSessionStatusExpired:
		return s.endUnpaid(ctx, purchase, PurchaseExpired)
	case session.Status == stripe.CheckoutSessionStatusComplete && session.PaymentIntent != nil:
		return s.settlePayment(ctx, c, purchase, session.PaymentIntent.ID) // Complete doesn't mean paid.
	}
	return nil
}

// settlePayment follows a payment that has been submitted.
func (s *Service) settlePayment(ctx context.Context, c *client, purchase *Purchase, id string) error {
	intent, err := c.paymentIntent(ctx, id)
	if err != nil {
		return err
	}
	switch intent.Status {
	case stripe.PaymentIntentStatusSucceeded:
		return s.fulfil(ctx, purchase, intent)
	case stripe.PaymentIntentStatusCanceled, stripe.PaymentIntentStatusRequiresPaymentMethod:
		return s.endUnpaid(ctx, purchase, PurchaseFailed)
	default:
		return s.markProcessing(ctx, purchase, id)
	}
}

func (s *Service) markProcessing(ctx context.Context, purchase *Purchase, paymentIntent string) error {
	if purchase.State == PurchaseProcessing {
		return nil
	}
	defer s.store.Publish(store.Progressed, purchase.TenantID)
	return purchase.row(s.store.Write.WithContext(ctx)).Updates(Purchase{State: PurchaseProcessing, PaymentIntent: paymentIntent}).Error
}

func (s *Service) endUnpaid(ctx context.Context, purchase *Purchase, state PurchaseState) error {
	defer s.store.Publish(store.Progressed, purchase.TenantID)
	return purchase.row(s.store.Write.WithContext(ctx)).Select("state", "url", "due").Updates(Purchase{State: state}).Error
}

// fulfil grants a paid purchase's credit. The grant comes first and counts once, so a crash in between loses nothing.
// The purchase stays due, so that a refund that came before this is still found.
func (s *Service) fulfil(ctx context.Context, purchase *Purchase, intent *stripe.PaymentIntent) error {
	ctx = context.WithoutCancel(ctx)
	grant := rules.NewGrant{GrantTerms: purchase.grantTerms(s.now()), Reason: "Bought for " + purchase.Price.String(), Bought: true}
	if purchase.Automatic {
		grant.Reason = "Automatic top-up for " + purchase.Price.String()
	}
	if _, _, err := s.config.Ledger.AddGrant(ctx, models.Farecap, purchase.TenantID, grant); err != nil {
		return err
	}
	terms, err := s.config.Tenants.Terms(ctx, purchase.TenantID)
	if err != nil {
		return err
	}
	edit := store.Edit{Action: "grant.buy", Subject: terms.Tenant.Slug + ": " + purchase.Credit.Dollars(), TenantID: purchase.TenantID, Signal: store.Alerted}
	err = s.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error {
		paid := Purchase{State: PurchasePaid, PaymentIntent: intent.ID, Due: s.now()}
		if err := updatedOne(purchase.row(tx).Select("state", "payment_intent", "url", "due").Updates(paid), errOvertaken); err != nil {
			return err
		}
		if card := cardOf(intent, purchase.Customer); card.MethodID != "" && !purchase.Automatic && terms.Tenant.Closed == 0 {
			if err := saveCard(tx, purchase.TenantID, purchase.Live, card); err != nil {
				return err
			}
		}
		return resolveBalanceAlerts(tx, purchase.TenantID)
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}
