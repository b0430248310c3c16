package reports_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/testkit"
)

// TestEveryFigureAgreesToTheCent gives a linked tenant usage and credits with fractions of a cent, for three months.
func TestEveryFigureAgreesToTheCent(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			amount := func(maxCents int64) string {
				fractions := []int64{0, 1, 4_999_999, 5_000_000, 5_000_000, 9_999_999, random.Int64N(int64(budget.Cent))}
				return (budget.Money(1+random.Int64N(maxCents))*budget.Cent + budget.Money(fractions[random.IntN(len(fractions))])).String()
			}
			f := newFirm(t)
			f.clock.Set(april.Start.Time())
			stripe := fakestripe.New(f.clock.Now)
			sub := fakestripe.Subscription{Anchor: f.clock.Now(), Fee: 4900 * int64(seed%2)}
			if seed%3 == 2 {
				sub.Price = &fakestripe.Price{Tiers: []fakestripe.Tier{{UpTo: 5_000_000, UnitAmount: "0.0001"}, {UnitAmount: "0.00008"}}}
			}
			stripe.SetSubscription("cus_a", sub)
			bills := billing.New(f.ledger.Store, billing.Config{Key: fakestripe.TestKey, Transport: stripe, Unpaced: true, Tenants: f.tenants})
			sync := func() {
				_, err := bills.Sync(t.Context(), models.Farecap)
				testkit.Must(t, err)
			}
			f.plan("team", "0", "0", 0, true)
			f.tenants.Anchor = bills.Anchor
			terms, err := f.tenants.Put(t.Context(), models.Farecap, "a", tenants.TenantChange{Plan: models.Set("team"), StripeCustomer: models.Set("cus_a")})
			testkit.Must(t, err)
			sync()

			for month := range 3 {
				period := models.SpanOf(budget.UTC.Month(f.clock.Now()))
				for step := range 6 {
					if step == 4 { // From here on, a sync sends credit as invoice items.
						f.clock.Set(period.End.Time().Add(-20 * time.Hour))
					}
					f.clock.Advance(time.Hour)
					if random.IntN(2) == 0 {
						f.credit(terms, amount(4000))
					} else {
						f.spend(terms, "run", "", "chat", amount(900))
					}
					if random.IntN(2) == 0 {
						sync()
					}
					f.agreedTotal(terms, period)
				}
				sync()
				estimated := f.agreedTotal(terms, period)
				f.clock.Set(period.End.Time().Add(2 * time.Hour))
				sync()
				testkit.Equal(t, "the closed statement", f.agreedTotal(terms, period), estimated)
				// The invoice has the next period's fee, which is the same as this one's.
				testkit.Equal(t, "Stripe's invoice", budget.Money(stripe.Invoices("cus_a", false)[month].Total)*budget.Cent, estimated)
			}
		})
	}
}

func TestPrepaidUsageIsRoundedAsOnOtherPages(t *testing.T) {
	used := testkit.USD("3.477")
	exact := reports.Statement{Drawn: used, Balance: &billing.BalanceSummary{Opening: testkit.USD("5.004"), Used: used, Closing: testkit.USD("1.527")}}
	shown := exact.InCents()
	testkit.Equal(t, "usage, used, closing and rounding", fmt.Sprint(shown.Usage.Charge, shown.Balance.Used, shown.Balance.Closing, shown.Balance.Unexplained()), "3.48 3.48 1.53 0.01")
}

// agreedTotal returns a period's total in cents, after checking that every page and file has the same.
func (f *firm) agreedTotal(terms *models.Terms, period models.Span) budget.Money {
	t := f.t
	t.Helper()
	exact, err := f.Statement(t.Context(), models.Farecap, terms, period.Start)
	testkit.Must(t, err)
	shown := exact.InCents()
	total := shown.Total.ToCent()
	parts := shown.Fee + shown.Usage.Charge - shown.Included - shown.Drawn - shown.Credited
	for _, adjustment := range shown.Adjustments {
		parts += adjustment.Amount
	}
	overview, err := f.Overview(t.Context(), models.Farecap, period, period)
	testkit.Must(t, err)
	rows := f.sheet(f.ExportStatements(t.Context(), models.Farecap, period.Start, func(store.Paging) (store.Page[*models.Terms], error) {
		return store.Page[*models.Terms]{Items: []*models.Terms{terms}}, nil
	}))
	cell := func(text string) budget.Money {
		return budget.Money(decimal.RequireFromString(text).Shift(9).IntPart())
	}
	var inFile budget.Money
	for _, row := range rows[1:] {
		inFile += cell(row[9])
	}
	for name, figure := range map[string]budget.Money{
		"its parts": parts, "invoiced": budget.Money(exact.Invoiced[0].Minor) * budget.Cent,
		"Margins": f.margins(period).InCents().Total.Revenue, "the overview": overview.Now.Total.Revenue,
		"the CSV's amounts": inFile, "the CSV's invoice total": cell(rows[1][slices.Index(rows[0], "invoice_total")]),
	} {
		testkit.Equal(t, fmt.Sprintf("%s, beside %s", name, summaryOf(exact)), figure.ToCent(), total)
	}
	return total
}

func summaryOf(s reports.Statement) string {
	return fmt.Sprint(s.Status, " ", s.Fee, " + ", s.Owed, " - ", s.Credited, " + ", s.Adjustments, " = ", s.Total)
}
