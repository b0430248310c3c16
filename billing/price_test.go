package billing

import (
	"fmt"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func tiers(bound, flat int64) []fakestripe.Tier {
	return []fakestripe.Tier{{UpTo: bound, UnitAmount: "0.0001", Flat: flat}, {UnitAmount: "0.00008"}}
}

func TestAnyPriceIsEstimatedAsItIsInvoiced(t *testing.T) {
	for name, c := range map[string]struct {
		price    *fakestripe.Price
		currency string
		units    int64
		want     int64
	}{
		"just under half a cent":  {nil, "usd", 12_344_999, 1234},
		"just over half a cent":   {nil, "usd", 12_345_001, 1235},
		"graduated":               {&fakestripe.Price{Tiers: tiers(10_000_000, 500)}, "usd", 25_000_000, 2700},
		"graduated, no usage":     {&fakestripe.Price{Tiers: tiers(10_000_000, 500)}, "usd", 0, 500},
		"volume, at the bound":    {&fakestripe.Price{Tiers: tiers(10_000_000, 0), Volume: true}, "usd", 10_000_000, 1000},
		"volume, past the bound":  {&fakestripe.Price{Tiers: tiers(10_000_000, 0), Volume: true}, "usd", 10_000_001, 800},
		"each tier rounds alone":  {&fakestripe.Price{Tiers: tiers(10_004_000, 0)}, "usd", 10_009_000, 1000},
		"packages, rounded up":    {&fakestripe.Price{UnitAmount: "1", DivideBy: 10_000, RoundUp: true}, "usd", 12_340_001, 1235},
		"packages, rounded down":  {&fakestripe.Price{UnitAmount: "1", DivideBy: 10_000}, "usd", 12_340_001, 1234},
		"yen":                     {&fakestripe.Price{Currency: "jpy", UnitAmount: "0.00015"}, "jpy", 12_345_678, 1852},
		"a price's second option": {&fakestripe.Price{UnitAmount: "0.0001", Options: map[string]string{"eur": "0.00009"}}, "eur", 10_000_000, 900},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLinked(t, `{}`, fakestripe.Subscription{Price: c.price, Currency: c.currency})
			w.spend("a", (budget.Money(c.units) * Unit).String())
			w.sync()
			want := []Amount{{c.currency, c.want}}
			testkit.Equal(t, "the estimate", w.statementAt("a", "2027-01-20").Document.Invoiced, want)
			w.clock.Set(testkit.Time("2027-02-15T11:00:00Z"))
			w.sync()
			w.wantInvoiceTotals(c.want)
			closed := w.statementAt("a", "2027-01-20")
			testkit.Equal(t, "the closed statement", fmt.Sprint(closed.Closed != 0, closed.Document.Invoiced), fmt.Sprint(true, want))
			w.wantStatus(Matched)
		})
	}
}

func (w *world) payment(index int) Payment {
	w.t.Helper()
	payment, err := w.billing.Payment(w.t.Context(), models.Farecap, w.ids["a"], w.stripe.AllInvoices("cus_a", false)[index].ID)
	testkit.Must(w.t, err)
	return payment
}

func TestACreditIsSentInWholeCentsAndCanExceedTheFee(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{Fee: 500})
	w.spend("a", "3")
	w.credit("a", "10.004567")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantInStripe("a", "0")
	w.wantCredits([]int64{-700}, nil)
	testkit.Equal(t, "carried", w.balance("a").UnappliedCredit, 4567*budget.MicroDollar)
	renewal := w.stripe.AllInvoices("cus_a", false)[1]
	testkit.Equal(t, "total, due and balance", []int64{w.payment(1).Total.Minor, w.payment(1).Due.Minor, renewal.Balance}, []int64{-200, 0, -200})
	w.wantStatement("2027-01-20", "closed: fee 5, owed 3, credited 10.004567, carried_forward 0.004567 = -2")
	w.wantStatus(Matched)
}

func TestAnInvoiceBelowTheMinimumChargeStaysOnItsOwnStatement(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{})
	w.spend("a", "0.3")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.spend("a", "10")
	w.waitUntil("2027-03-16T00:00:00Z")
	w.wantStatement("2027-01-20", "closed: fee 0, owed 0.3, credited 0 = 0.3")
	w.wantStatement("2027-02-20", "closed: fee 0, owed 10, credited 0 = 10")
	testkit.Equal(t, "payments", fmt.Sprint(w.payment(0).Status, " ", w.payment(0).Paid, " ", w.payment(1).Due), "paid $0.00 $10.30")

	w.put("b", `{}`)
	stranger := models.Actor{Kind: models.Member, TenantID: w.ids["b"]}
	testkit.Refused(t, errorOf(w.billing.Payment(t.Context(), stranger, w.ids["b"], w.payment(0).ID)), models.NotFound)
}

func TestAPeriodsFeeLiesOnTwoInvoicesAfterAnUpgrade(t *testing.T) {
	w := newLinked(t, `{"monthly_fee_usd": 1}`, fakestripe.Subscription{Fee: 3000})
	w.waitUntil("2027-01-30T21:00:00Z")
	w.stripe.ChangeFee("cus_a", 6000)
	w.sync()
	w.wantStatement("2027-01-20", "open: fee 45, owed 0, credited 0 = 45")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantInvoiceTotals(3000, 7500)
	w.wantStatement("2027-01-20", "closed: fee 45, owed 0, credited 0 = 45")
	w.wantStatement("2027-02-20", "open: fee 60, owed 0, credited 0 = 60")
}

func TestUnderTiersTheWholeCreditIsAnItem(t *testing.T) {
	free := append([]fakestripe.Tier{{UpTo: 1_000_000, UnitAmount: "0"}}, tiers(10_000_000, 0)...)
	w := newLinked(t, `{}`, fakestripe.Subscription{Price: &fakestripe.Price{Tiers: free, Volume: true}})
	w.spend("a", "11")
	w.credit("a", "2")
	w.sync()
	w.wantInStripe("a", "11")
	w.wantCredits([]int64{-200}, nil)
	w.wantStatement("2027-01-20", "open: fee 0, owed 11, credited 2, stripe_prices -2.2 = 6.8")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantStatement("2027-01-20", "closed: fee 0, owed 11, credited 2, stripe_prices -2.2 = 6.8")
}

func TestMarginsConvertAtTheAdminsRate(t *testing.T) {
	euros := fakestripe.Subscription{Currency: "eur", Fee: 5000, Price: &fakestripe.Price{Currency: "eur", UnitAmount: "0.0001"}}
	w := newLinked(t, `{}`, euros)
	w.spend("a", "10")
	w.sync()
	rates, err := w.billing.ExchangeRates(t.Context(), models.Farecap)
	testkit.Must(t, err)
	testkit.Equal(t, "rates", rates, []ExchangeRate{{Currency: "eur"}})
	testkit.Must(t, w.billing.SetExchangeRate(t.Context(), models.Farecap, "EUR", testkit.USD("1.2")))
	w.wantStatement("2027-01-20", "open: fee 60, owed 10, credited 0, stripe_prices 2 = 72")
	january := models.SpanOf(budget.UTC.Month(w.clock.Now()))
	books, err := ReadBooks(w.store.Current(w.t.Context()), january.Start, w.billing.now())
	testkit.Must(t, err)
	earnings, err := books.Earnings(january, false)
	testkit.Must(t, err)
	testkit.Equal(t, "earnings", earnings[w.ids["a"]], Earnings{Plan: "pro", Fee: 60 * budget.Dollar, Adjustment: 2 * budget.Dollar})

	w.wait(30 * 24 * time.Hour)
	testkit.Must(t, w.billing.SetExchangeRate(t.Context(), models.Farecap, "eur", testkit.USD("2")))
	w.wantStatement("2027-01-20", "closed: fee 60, owed 10, credited 0, stripe_prices 2 = 72")
	testkit.Equal(t, "in its own currency", w.statementAt("a", "2027-01-20").Document.Invoiced[0].String(), "60.00 EUR")
}
