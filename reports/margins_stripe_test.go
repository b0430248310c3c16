package reports_test

import (
	"testing"
	"time"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/testkit"
)

// subscribed starts April with the tenant "a" on a subscription that begins then.
func subscribed(t *testing.T, sub fakestripe.Subscription) (f *firm, terms *models.Terms, bills *billing.Service) {
	f = newFirm(t)
	f.clock.Set(april.Start.Time())
	sub.Anchor = f.clock.Now()
	stripe := fakestripe.New(f.clock.Now)
	stripe.SetSubscription("cus_a", sub)
	bills = billing.New(f.ledger.Store, billing.Config{Key: fakestripe.TestKey, Transport: stripe, Unpaced: true, Tenants: f.tenants, Ledger: f.ledger.Ledger})
	f.plan("team", "0", "0", 0, true)
	f.tenants.Anchor = bills.Anchor
	terms, err := f.tenants.Put(t.Context(), models.Farecap, "a", tenants.TenantChange{Plan: models.Set("team"), StripeCustomer: models.Set("cus_a")})
	testkit.Must(t, err)
	return f, terms, bills
}

func (f *firm) syncAfter(bills *billing.Service, wait time.Duration) {
	f.clock.Advance(wait)
	_, err := bills.Sync(f.t.Context(), models.Farecap)
	testkit.Must(f.t, err)
}

func TestTheForecastIsAtTheInvoicesPrices(t *testing.T) {
	for name, test := range map[string]struct {
		sub  fakestripe.Subscription
		want string
	}{
		"at the charge":         {fakestripe.Subscription{}, "90"},
		"with half off":         {fakestripe.Subscription{PercentOff: 50}, "45"},
		"in a trial of 20 days": {fakestripe.Subscription{TrialEnd: testkit.Time("2027-04-21T00:00:00Z")}, "30"},
	} {
		t.Run(name, func(t *testing.T) {
			f, terms, bills := subscribed(t, test.sub)
			f.syncAfter(bills, time.Hour)
			f.spend(terms, "r", "", "chat", "30")
			f.syncAfter(bills, 10*24*time.Hour-time.Hour)
			testkit.Equal(t, "revenue", f.margins(april).Forecast.Revenue.ToCent(), testkit.USD(test.want))
		})
	}
}

func TestAClosedTenantsFeesCountWhileItsSubscriptionRenews(t *testing.T) {
	f, _, bills := subscribed(t, fakestripe.Subscription{Fee: 4900})
	f.syncAfter(bills, 48*time.Hour)
	_, err := bills.Close(t.Context(), models.Farecap, "a")
	testkit.Must(t, err)
	f.syncAfter(bills, 30*24*time.Hour)
	testkit.Equal(t, "May's fee", f.margins(models.Span{Start: april.End}).Total.Fee, 49*budget.Dollar)
}
