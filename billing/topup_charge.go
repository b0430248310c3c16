package billing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stripe/stripe-go/v76"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// chargeWithin is how long a top-up may wait to be charged before it is cancelled. It must also be charged in its own month.
const chargeWithin = time.Hour

// startTopUps opens a top-up for each tenant whose balance is below its threshold. It charges nothing.
func (s *Service) startTopUps(ctx context.Context, live bool) error {
	var topUps []*AutoTopUp
	now := s.now()
	active := func(db *gorm.DB) *gorm.DB {
		return db.Model(&AutoTopUp{}).Where("live = ? AND paused = '' AND full_until <> ?", live, models.At(budget.UTC.Month(now.Time()).End)).
			Where("tenant_id NOT IN (SELECT tenant_id FROM purchases WHERE due <> 0 AND live = ? AND automatic AND state IN ?)", live, unsettledStates)
	}
	if err := active(s.store.Read.WithContext(ctx)).Find(&topUps).Error; err != nil || len(topUps) == 0 {
		return err
	}
	var accounts []models.Account
	err := s.store.Snapshot(ctx, func(db *gorm.DB) error {
		return db.Select("tenant_id, balance").Find(&accounts, "tenant_id IN (?)", active(db).Select("tenant_id")).Error
	})
	accountOf := indexBy(accounts, func(account models.Account) int64 { return account.TenantID })
	for _, topUp := range topUps {
		if account, found := accountOf[topUp.TenantID]; found && err == nil && topUp.isNeededBy(&account.Balance) {
			err = s.startTopUp(ctx, topUp)
		}
	}
	return err
}

func (a *AutoTopUp) isNeededBy(balance *models.Balance) bool {
	return balance.Spendable() < a.Threshold && len(balance.Grants) < rules.MaxActiveGrants
}

// stillAgreed reports whether the pack and the card are as they were when the member consented.
func (a *AutoTopUp) stillAgreed(db *gorm.DB, terms *models.Terms) (bool, error) {
	known, err := findBuyer(db, a.TenantID, a.Live)
	pack, _ := terms.Plan.Pack(a.Pack.ID)
	return terms.Plan.SellsCredit() && pack == a.Pack && known.mayCharge(a.Card, &terms.Tenant), err
}

func (s *Service) startTopUp(ctx context.Context, topUp *AutoTopUp) error {
	terms, err := s.config.Tenants.Terms(ctx, topUp.TenantID)
	if err != nil || terms.Blocked() != nil {
		return err
	}
	db := s.store.Read.WithContext(ctx)
	agreed, err := topUp.stillAgreed(db, terms)
	if err != nil {
		return err
	}
	if !agreed {
		return s.pause(ctx, topUp.TenantID, topUp.Live, PausedByChange)
	}
	purchase, err := s.newPurchase(ctx, topUp.TenantID, topUp.Live, topUp.Card.Customer, topUp.Pack)
	if err != nil {
		return err
	}
	spent, err := topUp.toppedUp(db, s.now())
	if err != nil {
		return err
	}
	if spent.Minor+purchase.Price.Minor > topUp.Maximum().Minor {
		return s.reachMaximum(ctx, topUp, spent)
	}
	purchase.Automatic = true
	purchase.Due = purchase.Created
	return createNew(s.store.Write.WithContext(ctx), []*Purchase{purchase}) // The index one_open_top_up drops a second.
}

func (s *Service) pause(ctx context.Context, tenantID int64, live bool, why Pause) error {
	defer s.store.Publish(store.Alerted, tenantID)
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.pauseTopUp(tx, tenantID, live, why) })
}

func (s *Service) reachMaximum(ctx context.Context, topUp *AutoTopUp, spent Amount) error {
	until := models.At(budget.UTC.Month(s.store.Clock()).End)
	defer s.store.Publish(store.Alerted, topUp.TenantID)
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		unchanged := tx.Model(&AutoTopUp{}).Where("tenant_id = ? AND live = ? AND monthly_max = ?", topUp.TenantID, topUp.Live, topUp.MonthlyMax)
		if err := unchanged.Update("full_until", until).Error; err != nil {
			return err
		}
		return store.Raise(tx, models.Alert{
			TenantID: topUp.TenantID, Type: models.AutoTopUpPaused, At: s.now(), Once: fmt.Sprint("maximum ", topUp.MonthlyMax, " ", until), Critical: true,
			Message: fmt.Sprintf("Automatic top-up has charged %s this month, and another pack would exceed its maximum of %s. It resumes on %s. "+
				"To go on before that, buy credit or raise the maximum on the Balance page.", spent, topUp.Maximum(), day(until)),
		})
	})
}

// chargeable checks an open top-up again just before its card is charged: the consent, the balance and the monthly
// maximum. It returns nil if the top-up must be cancelled.
func (s *Service) chargeable(ctx context.Context, purchase *Purchase, terms *models.Terms) (*AutoTopUp, error) {
	now := s.now()
	db := s.store.Read.WithContext(ctx)
	topUp, err := findTopUp(db, purchase.TenantID, purchase.Live)
	isStale := now > purchase.Created.Add(chargeWithin) || !budget.UTC.Month(now.Time()).Contains(purchase.Created.Time())
	if err != nil || topUp == nil || topUp.Paused != "" || topUp.Consented > purchase.Created || isStale || terms.Blocked() != nil {
		return nil, err
	}
	var waiting int64 // A payment that is on its way, or one that may have been refunded or disputed, is read first.
	err = db.Model(&Purchase{}).Where("due <> 0 AND tenant_id = ? AND live = ? AND (automatic AND state = ? OR state = ? AND due <= ?)",
		purchase.TenantID, purchase.Live, PurchaseProcessing, PurchasePaid, now).Count(&waiting).Error
	if err != nil {
		return nil, err
	}
	if waiting > 0 {
		return nil, errChargeLater
	}
	agreed, agreedErr := topUp.stillAgreed(db, terms)
	spent, spentErr := topUp.toppedUp(db, now)
	standing, err := ledger.ReadStanding(ctx, s.store, terms, "")
	if err = errors.Join(agreedErr, spentErr, err); err != nil || !agreed || spent.Minor > topUp.Maximum().Minor || !topUp.isNeededBy(&standing.Account.Balance) {
		return nil, err
	}
	return topUp, nil
}

var errChargeLater = errors.New("another purchase must be read first")

// settleTopUp takes a top-up as far as it can go. Its PaymentIntent is stored before it is confirmed, and is
// cancelled before the top-up is given up, so that no card is charged twice or for nothing.
func (s *Service) settleTopUp(ctx context.Context, c *client, purchase *Purchase) error {
	intent := &stripe.PaymentIntent{Status: stripe.PaymentIntentStatusRequiresConfirmation}
	var err error
	if purchase.PaymentIntent != "" {
		intent, err = c.paymentIntent(ctx, purchase.PaymentIntent)
	}
	if err == nil && intent.Status == stripe.PaymentIntentStatusRequiresConfirmation {
		intent, err = s.charge(ctx, c, purchase)
	}
	switch {
	case errors.Is(err, errChargeLater), errors.Is(err, errOvertaken):
		return nil
	case err != nil:
		return err
	case intent == nil:
		return s.cancelTopUp(ctx, c, purchase)
	}
	switch intent.Status {
	case stripe.PaymentIntentStatusSucceeded:
		return s.fulfil(ctx, purchase, intent)
	case stripe.PaymentIntentStatusProcessing:
		return s.markProcessing(ctx, purchase, intent.ID)
	case stripe.PaymentIntentStatusCanceled:
		return s.endUnpaid(ctx, purchase, PurchaseFailed)
	default:
		if err = s.pause(ctx, purchase.TenantID, purchase.Live, PausedByDecline); err != nil {
			return err
		}
		return s.cancelTopUp(ctx, c, purchase)
	}
}

// charge confirms a top-up's payment, and returns it as it then stands, or nil if the top-up is no longer wanted.
func (s *Service) charge(ctx context.Context, c *client, purchase *Purchase) (*stripe.PaymentIntent, error) {
	terms, err := s.config.Tenants.Terms(ctx, purchase.TenantID)
	if err != nil {
		return nil, err
	}
	topUp, err := s.chargeable(ctx, purchase, terms)
	if err != nil || topUp == nil {
		return nil, err
	}
	if purchase.PaymentIntent == "" {
		id, err := c.createPaymentIntent(ctx, purchase, &terms.Tenant, topUp.Card)
		if isRefusal(err) { // The card has been removed, for example.
			return &stripe.PaymentIntent{Status: stripe.PaymentIntentStatusRequiresPaymentMethod}, nil
		}
		if err == nil {
			err = updatedOne(purchase.row(s.store.Write.WithContext(ctx)).Update("payment_intent", id), errOvertaken)
		}
		if err != nil {
			return nil, err
		}
		purchase.PaymentIntent = id
	}
	if err = c.confirmPaymentIntent(ctx, purchase.PaymentIntent); err != nil && !isRefusal(err) {
		return nil, err
	}
	return c.paymentIntent(ctx, purchase.PaymentIntent)
}

func (s *Service) cancelTopUp(ctx context.Context, c *client, purchase *Purchase) error {
	if purchase.PaymentIntent != "" {
		if err := c.cancelPaymentIntent(ctx, purchase.PaymentIntent); err != nil {
			return err
		}
	}
	return s.endUnpaid(ctx, purchase, PurchaseFailed)
}
