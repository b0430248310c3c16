package billing

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func (w *world) editPlan(slug string, edit func(*models.Plan)) {
	w.ledger.Edit(w.ids[slug], func(_ *models.Tenant, plan *models.Plan) { edit(plan) })
}

func (w *world) billFrom(slug string, from time.Time) {
	w.ledger.Edit(w.ids[slug], func(tenant *models.Tenant, _ *models.Plan) {
		tenant.StripeCustomer = "cus_" + slug
		tenant.BillFrom = models.At(from)
	})
}

func TestIncludedUsageAndAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.editPlan("a", func(plan *models.Plan) {
		plan.Included = 10 * budget.Dollar
		plan.Markup = 20 * budget.OnePercent
	})
	w.spend("a", "30")
	w.sync()
	w.wantInStripe("a", "26")

	w.editPlan("a", func(plan *models.Plan) { plan.Included = 50 * budget.Dollar })
	w.spend("a", "37.5") // A charge of $45.
	testkit.Equal(t, "sent", w.sync().Sent, 5*budget.Dollar)
	w.wantInStripe("a", "31")
}

func TestMonthsFollowTheSubscription(t *testing.T) {
	w := newWorld(t)
	w.addTenant("a", "cus_a") // Stripe can't tell its period yet, so the first pass must.
	w.stripe.Subscribe("cus_a", anchor)
	w.editPlan("a", func(plan *models.Plan) {
		plan.Included = 4 * budget.Dollar
		plan.Policy.MaxUSDPerMonth = new(10 * budget.Dollar)
	})
	w.spend("a", "10")
	w.waitUntil("2027-02-15T08:59:59Z")
	testkit.Refused(t, w.trySpend("a", "1"), models.BudgetExceeded)
	w.waitUntil("2027-02-15T09:00:00Z")
	w.spend("a", "5")
	w.waitUntil("2027-03-16T00:00:00Z")
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{6_000_000, 1_000_000})
}

func TestBillingStartsAtBillFrom(t *testing.T) {
	w := newWorld(t)
	w.stripe.Subscribe("cus_a", anchor)
	w.addTenant("a", "")
	start := w.clock.Now()
	hour := func(n time.Duration) time.Time { return start.Add(n * time.Hour) }
	spendAt := func(n time.Duration, cost string) { w.clock.Set(hour(n)); w.spend("a", cost) }
	check := func(from time.Duration, want string) {
		t.Helper()
		w.billFrom("a", hour(from))
		w.sync()
		w.wantInStripe("a", want)
	}
	spendAt(0, "1")
	spendAt(2, "2")
	testkit.Equal(t, "not linked", w.standing("a").Unsent, 3*budget.Dollar)
	check(3, "0") // Still to come.
	spendAt(4, "4")
	check(3, "4")
	spendAt(6, "8")
	spendAt(8, "16")
	check(7, "20")  // Later: $8 is skipped.
	check(1, "30")  // Earlier: both gaps since then are billed.
	check(7, "30")  // What was billed stays billed,
	check(-1, "31") // and is not billed again.
}
