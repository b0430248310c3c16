package billing

import (
	"context"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models/store"
)

// listPayments finds what webhooks would have told of: refunds, disputes, and payments that the database lacks.
// Unless now is set, it does so every few minutes.
func (s *Service) listPayments(ctx context.Context, c *client, now bool) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	began := s.now()
	listed, err := listedTo(c.live).Get(s.store.Read.WithContext(ctx))
	if err != nil || !now && listed <= began && began < listed.Add(passEvery) {
		return err
	}
	if listed == 0 || listed > began {
		listed = began.Add(-24 * time.Hour)
	}
	since := listed.Add(-listOverlap)
	intents, err := c.paymentIntents(ctx, since)
	if err != nil {
		return err
	}
	for _, intent := range intents {
		if err = s.adoptPayment(ctx, c.live, intent); err != nil {
			return err
		}
	}
	refunds, disputes, err := c.reversals(ctx, nil, createdSince(since))
	if err != nil {
		return err
	}
	var reversed []string
	add := func(intent *stripe.PaymentIntent) {
		if intent != nil {
			reversed = append(reversed, intent.ID)
		}
	}
	for _, refund := range refunds {
		add(refund.PaymentIntent)
	}
	for _, dispute := range disputes {
		add(dispute.PaymentIntent)
	}
	db := s.store.Write.WithContext(ctx)
	for some := range slices.Chunk(reversed, store.BatchSize) {
		if err = db.Model(&Purchase{}).Where("payment_intent IN ? AND state = ?", some, PurchasePaid).Update("due", began).Error; err != nil {
			return err
		}
	}
	return listedTo(c.live).Set(db, began)
}

// adoptPayment makes sure that a submitted payment of Farecap's has its purchase, which a restore may have lost or set back.
func (s *Service) adoptPayment(ctx context.Context, live bool, intent *stripe.PaymentIntent) error {
	purchase, tenantCreated := purchaseFrom(intent.Metadata)
	submitted := intent.Status == stripe.PaymentIntentStatusSucceeded || intent.Status == stripe.PaymentIntentStatusProcessing
	if purchase == nil || !submitted || intent.Customer == nil {
		return nil
	}
	var missing bool
	const isMissing = `SELECT EXISTS (SELECT 1 FROM tenants WHERE id = ? AND created = ?)
		AND NOT EXISTS (SELECT 1 FROM purchases WHERE id = ? AND (state = ? OR payment_intent = ? AND state IN ?))`
	err := s.store.Read.WithContext(ctx).Raw(isMissing, purchase.TenantID, tenantCreated, purchase.ID, PurchasePaid, intent.ID, unsettledStates).Scan(&missing).Error
	if err != nil || !missing {
		return err
	}
	purchase.Live = live
	purchase.Customer = intent.Customer.ID
	purchase.Price = Amount{string(intent.Currency), intent.Amount}
	purchase.Created = fromUnix(intent.Created)
	submission := Purchase{State: PurchaseProcessing, PaymentIntent: intent.ID, Due: s.now()}
	purchase.State = PurchaseProcessing
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := createNew(tx, []*Purchase{purchase}); err != nil {
			return err
		}
		return tx.Model(&Purchase{}).Where("id = ? AND state <> ?", purchase.ID, PurchasePaid).Updates(submission).Error
	})
}
