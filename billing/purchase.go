package billing

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/internal/currency"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// PurchaseState is how far a purchase has come.
type PurchaseState string

// The states. Only a paid purchase has a grant.
const (
	PurchaseOpen PurchaseState = "open"
	// PurchaseProcessing has been submitted, and its money has not arrived. A bank debit takes days.
	PurchaseProcessing PurchaseState = "processing"
	PurchasePaid       PurchaseState = "paid"
	PurchaseFailed     PurchaseState = "failed"
	PurchaseExpired    PurchaseState = "expired"
)

var unsettledStates = []PurchaseState{PurchaseOpen, PurchaseProcessing}

// Purchase is one payment for a credit pack, through Checkout or by automatic top-up. It is stored before Stripe
// hears of it, with all that its grant needs, and its ID is that grant's.
type Purchase struct {
	ID        string `gorm:"primaryKey"`
	TenantID  int64
	Live      bool
	Customer  string
	Automatic bool
	Price     Amount `gorm:"embedded"`
	// Paid is the price in dollars.
	Credit, Paid budget.Money
	LifetimeDays int64

	State PurchaseState
	// Session and URL are its Checkout Session's.
	Session, URL, PaymentIntent string
	// Refunded is in the price's minor units.
	Refunded int64
	Disputed bool
	// Due is when it is next read from Stripe, or 0 for never.
	Created, Due models.Time
}

// IsSettled reports whether the purchase has been paid, or never will be.
func (p *Purchase) IsSettled() bool { return p.State != PurchaseOpen && p.State != PurchaseProcessing }

// PriceOf returns a pack's price.
func PriceOf(pack models.CreditPack) Amount {
	minor, _ := currency.Minor(pack.Currency, int64(pack.Price)) // A plan takes no other price.
	return Amount{pack.Currency, minor}
}

// newPurchase values a price in another currency at the admin's rate or, without one, at the credit that it buys.
func (s *Service) newPurchase(ctx context.Context, tenantID int64, live bool, customer string, pack models.CreditPack) (*Purchase, error) {
	now := s.now()
	purchase := &Purchase{
		ID: randomID("purchase_"), TenantID: tenantID, Live: live, Customer: customer, Price: PriceOf(pack), Credit: pack.Credit, Paid: pack.Credit,
		LifetimeDays: pack.LifetimeDays, State: PurchaseOpen, Created: now, Due: now.Add(minPollGap),
	}
	rates, err := savedRates.Get(s.store.Read.WithContext(ctx))
	if rate, isSet := rates.lookUp(pack.Currency); isSet {
		purchase.Paid = min(rate.toMoney(purchase.Price.Minor), rules.MaxPerCall)
	}
	return purchase, err
}

func (p *Purchase) description() string {
	if p.LifetimeDays == 0 {
		return p.Credit.Dollars() + " of credit"
	}
	return fmt.Sprintf("%s of credit, valid for %d days", p.Credit.Dollars(), p.LifetimeDays)
}

func (p *Purchase) grantTerms(now models.Time) models.GrantTerms {
	terms := models.GrantTerms{ID: p.ID, Amount: p.Credit, Paid: p.Paid, Test: !p.Live}
	if p.LifetimeDays > 0 {
		terms.Expires = now.Add(time.Duration(p.LifetimeDays) * 24 * time.Hour)
	}
	return terms
}

// row selects the purchase while it is as it was read, so that of two who settle it at once only one changes it.
func (p *Purchase) row(db *gorm.DB) *gorm.DB {
	return db.Model(&Purchase{}).Where("id = ? AND state = ? AND payment_intent = ?", p.ID, p.State, p.PaymentIntent)
}

// The metadata from which a purchase is rebuilt after a restore.
const (
	purchaseKey      = "farecap_purchase"
	tenantCreatedKey = "farecap_tenant_created"
	paidKey          = "farecap_paid_nano_usd"
	lifetimeKey      = "farecap_lifetime_days"
	automaticKey     = "farecap_automatic"
)

// metadata has the tenant's creation time, to tell it from a tenant of another installation on the same Stripe account.
func (p *Purchase) metadata(tenant *models.Tenant) map[string]string {
	return map[string]string{
		purchaseKey: p.ID, tenantKey: fmt.Sprint(p.TenantID), tenantCreatedKey: fmt.Sprint(tenant.Created), automaticKey: strconv.FormatBool(p.Automatic),
		nanoUSDKey: fmt.Sprint(int64(p.Credit)), paidKey: fmt.Sprint(int64(p.Paid)), lifetimeKey: fmt.Sprint(p.LifetimeDays),
	}
}

// purchaseFrom reads the metadata back. It returns nil for a payment that is not Farecap's.
func purchaseFrom(metadata map[string]string) (purchase *Purchase, tenantCreated models.Time) {
	var err error
	number := func(key string) int64 {
		value, parseErr := strconv.ParseInt(metadata[key], 10, 64)
		err = cmp.Or(err, parseErr)
		return value
	}
	purchase = &Purchase{
		ID: metadata[purchaseKey], TenantID: number(tenantKey), Automatic: metadata[automaticKey] == "true",
		Credit: budget.Money(number(nanoUSDKey)), Paid: budget.Money(number(paidKey)), LifetimeDays: number(lifetimeKey),
	}
	tenantCreated = models.Time(number(tenantCreatedKey))
	if err != nil || models.CheckID("id", purchase.ID) != nil {
		return nil, 0
	}
	return purchase, tenantCreated
}
