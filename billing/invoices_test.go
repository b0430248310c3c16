package billing

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestStatementsAreAfterCouponsAndBeforeTax(t *testing.T) {
	for name, c := range map[string]struct {
		sub          fakestripe.Subscription
		open, closed string
		invoices     []int64
	}{
		"a coupon": {
			sub:  fakestripe.Subscription{Fee: 6000, PercentOff: 25},
			open: "fee 45, owed 12, credited 0, stripe_prices -3 = 54", invoices: []int64{4500, 5400},
		},
		"tax on top": {
			sub:  fakestripe.Subscription{Fee: 6000, TaxPercent: 20},
			open: "fee 60, owed 12, credited 0 = 72", invoices: []int64{7200, 8640},
		},
		"a coupon and tax": {
			sub:  fakestripe.Subscription{Fee: 6000, PercentOff: 25, TaxPercent: 20},
			open: "fee 45, owed 12, credited 0, stripe_prices -3 = 54", invoices: []int64{5400, 6480},
		},
		"tax included": {
			sub:  fakestripe.Subscription{Fee: 6000, TaxPercent: 20, TaxInclusive: true},
			open: "fee 50, owed 12, credited 0 = 62", closed: "fee 50, owed 12, credited 0, stripe_prices -2 = 60", invoices: []int64{6000, 7200},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.closed == "" {
				c.closed = c.open
			}
			w := newLinked(t, `{}`, c.sub)
			w.spend("a", "12")
			w.sync()
			w.wantStatement("2027-01-20", "open: "+c.open)
			w.waitUntil("2027-02-16T00:00:00Z")
			w.wantStatement("2027-01-20", "closed: "+c.closed)
			w.wantInvoiceTotals(c.invoices...)
			w.wantStatus(Matched)
		})
	}
}

func TestAVoidedInvoiceComesOffTheOpenStatement(t *testing.T) {
	for name, c := range map[string]struct {
		voidAt            string
		billAgain         bool
		january, february string
	}{
		"at once, billed again": {
			"2027-02-15T09:59:00Z", true,
			"closed: fee 49, owed 7, credited 2, carried_forward -5 = 49", "closed: fee 0, owed 0, credited 0, brought_forward 5 = 5",
		},
		"after the statement closed, billed again": {
			"2027-02-25T00:00:00Z", true, "closed: fee 49, owed 7, credited 2 = 54", "closed: fee 0, owed 0, credited 0 = 0",
		},
		"after the statement closed, written off": {
			"2027-02-25T00:00:00Z", false, "closed: fee 49, owed 7, credited 2 = 54", "closed: fee 0, owed 0, credited 0, written_off -7 = -7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLinked(t, `{}`, fakestripe.Subscription{Fee: 4900, Unpaid: true})
			w.spend("a", "7")
			w.sync()
			w.credit("a", "2")
			w.waitUntil(c.voidAt)
			w.stripe.VoidInvoice("cus_a", w.stripe.Invoices("cus_a", false)[0].ID)
			w.wait(26 * time.Hour)
			w.decide(InvoiceIssue, c.billAgain)
			w.waitUntil("2027-03-16T00:00:00Z")
			w.wantStatement("2027-01-20", c.january)
			w.wantStatement("2027-02-20", c.february)
			w.wantStatus(Matched)

			var invoiced int64
			for _, invoice := range w.stripe.AllInvoices("cus_a", false) {
				if !invoice.Voided {
					invoiced += invoice.Total
				}
			}
			var stated budget.Money
			for _, date := range []string{"2027-01-20", "2027-02-20", "2027-03-16"} {
				stated += w.statementAt("a", date).Document.Total
			}
			testkit.Equal(t, "the statements", stated, budget.Money(invoiced)*budget.Cent)
		})
	}
}

func TestACustomerThatMovesToAnotherTenantSharesItsInvoice(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{Fee: 4900})
	w.spend("a", "3")
	w.sync()
	w.putPlan("flat", `{"bill_usage": false}`)
	w.put("a", `{"plan": "flat"}`)
	w.credit("a", "1")
	w.sync()
	w.waitUntil("2027-01-25T00:00:00Z")
	w.put("a", unlinkA)
	w.put("b", `{"plan": "pro", "stripe_customer": "cus_a"}`)
	w.spend("b", "4")
	w.sync()
	testkit.Equal(t, "the new tenant's, open", summarize(w.statementAt("b", "2027-01-25")), "open: fee 0, owed 4, credited 0 = 4")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantInvoiceTotals(4900, 4900+300+400-100)
	w.wantStatement("2027-01-20", "closed: fee 49, owed 3, credited 1 = 51")
	testkit.Equal(t, "the new tenant's, closed", summarize(w.statementAt("b", "2027-01-25")), "closed: fee 0, owed 4, credited 0 = 4")
	testkit.Equal(t, "its next", summarize(w.statementAt("b", "2027-02-16")), "open: fee 49, owed 0, credited 0 = 49")
	testkit.Equal(t, "its status", w.standing("b").Status, Matched)
}

func TestALinkToTheWrongCustomerLeavesNoFeeBehind(t *testing.T) {
	for name, correction := range map[string]struct{ change, statement string }{
		"replaced": {linkA, "fee 49, owed 0, credited 0 = 49"},
		"removed":  {unlinkA, "fee 7, owed 0, credited 0 = 7"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCompany(t, `{"monthly_fee_usd": 7}`, fakestripe.Subscription{Fee: 4900})
			w.stripe.SetSubscription("cus_x", fakestripe.Subscription{Anchor: anchor, Fee: 99900})
			w.put("a", `{"stripe_customer": "cus_x"}`)
			w.sync()
			invoice := w.statementAt("a", "2027-01-21").Document.Items[0].Invoice
			w.clock.Advance(10 * time.Minute)
			w.put("a", correction.change)
			w.put("x", `{"plan": "pro", "stripe_customer": "cus_x"}`)
			testkit.Refused(t, errorOf(w.billing.Payment(t.Context(), models.Farecap, w.ids["a"], invoice)), models.NotFound)
			w.sync()
			w.wantStatement("2027-01-21", "open: "+correction.statement)
			w.waitUntil("2027-02-16T00:00:00Z")
			w.wantStatement("2027-01-21", "closed: "+correction.statement)
			testkit.Equal(t, "the customer's own tenant", summarize(w.statementAt("x", "2027-01-21")), "closed: fee 999, owed 0, credited 0 = 999")
		})
	}
}

func TestALinkJustBeforeARenewalGrantsNothingTwice(t *testing.T) {
	for name, created := range map[string]string{"an old tenant": "2027-01-20T12:00:00Z", "a new tenant": "2027-02-05T00:00:00Z"} {
		for _, usedAfterLink := range []bool{false, true} {
			t.Run(name+map[bool]string{true: ", used after the link"}[usedAfterLink], func(t *testing.T) {
				w := newWorld(t)
				w.clock.Set(testkit.Time(created))
				w.stripe.Subscribe("cus_a", testkit.Time("2027-01-08T00:00:00Z"))
				w.putPlan("pro", `{"included_usd": 14, "policy": {"max_usd_per_month": 28}}`)
				w.put("a", `{"plan": "pro"}`)
				w.clock.Set(testkit.Time("2027-02-07T23:00:00Z"))
				w.spend("a", "1")
				if !usedAfterLink {
					w.spend("a", "19")
				}
				w.put("a", linkA)
				if usedAfterLink {
					w.spend("a", "19")
				}
				// A quarter of February has $7 of the cap and $3.50 of the included usage.
				w.waitUntil("2027-02-08T02:00:00Z")
				testkit.Refused(t, w.trySpend("a", "15.01"), models.BudgetExceeded)
				w.spend("a", "15")
				testkit.Equal(t, "owed", w.statementAt("a", "2027-02-08").Document.Owed, testkit.USD("11.5"))
				w.clock.Set(testkit.Time("2027-03-08T02:00:00Z"))
				w.spend("a", "28")
				testkit.Equal(t, "owed a month later", w.statementAt("a", "2027-03-08").Document.Owed, 14*budget.Dollar)
			})
		}
	}
}

func TestABillingAlertIsResolvedOnceItsCauseHasGone(t *testing.T) {
	endSubscription := func(w *world) { w.stripe.CancelNow("cus_a") }
	subscribe := func(w *world) { w.stripe.Subscribe("cus_a", anchor) }
	for name, c := range map[string]struct{ cause, cure func(*world) }{
		"subscribed again": {endSubscription, func(w *world) { subscribe(w); w.sync() }},
		"written off and unlinked": {endSubscription, func(w *world) {
			w.put("a", unlinkA)
			w.decide(SubscriptionIssue, false)
		}},
		"the price is added": {
			func(w *world) {
				w.stripe.SetSubscription("cus_a", fakestripe.Subscription{Anchor: anchor, Unmetered: true})
			},
			func(w *world) { w.decide(SubscriptionIssue, true) },
		},
		"Stripe is back": {
			func(w *world) {
				w.stripe.SetFaults(func(fakestripe.Request) fakestripe.Fault { return fakestripe.Unreachable })
			},
			func(w *world) { w.stripe.SetFaults(nil); w.wait(time.Hour) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLinked(t, `{}`, fakestripe.Subscription{})
			unresolved := func() (count int64) {
				testkit.Must(t, w.store.Read.Model(&models.Alert{}).Where(isUnresolved).Count(&count).Error)
				return count
			}
			w.spend("a", "4")
			w.clock.Advance(time.Minute)
			c.cause(w)
			w.sync()
			w.sync()
			testkit.Equal(t, "alerted", unresolved() > 0, true)
			c.cure(w)
			testkit.Equal(t, "unresolved", unresolved(), 0)
		})
	}
}
