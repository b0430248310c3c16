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

func TestADaysFeeIsTheOneAtItsEnd(t *testing.T) {
	w := newCompany(t, `{"monthly_fee_usd": 49}`, fakestripe.Subscription{})
	w.waitUntil("2027-02-10T12:00:00Z")
	w.putPlan("pro", `{"monthly_fee_usd": 4900}`)
	w.clock.Advance(time.Minute)
	w.putPlan("pro", `{"monthly_fee_usd": 49}`)
	w.wantStatement("2027-02-10", "open: fee 49, owed 0, credited 0 = 49")
	w.waitUntil("2027-02-15T12:00:00Z")
	w.put("a", `{"terms": {"monthly_fee_usd": 99}}`)
	w.putPlan("pro", `{"monthly_fee_usd": 10}`)
	w.waitUntil("2027-03-02T00:00:00Z")
	w.wantStatement("2027-01-20", "closed: fee 49, owed 0, credited 0 = 49")
	w.wantStatement("2027-02-10", "closed: fee 74, owed 0, credited 0 = 74")
	w.wantStatement("2027-03-01", "open: fee 99, owed 0, credited 0 = 99")
}

func TestNoChangeRewritesAStatementOrGrantsAnythingTwice(t *testing.T) {
	const plan = `{"monthly_fee_usd": 49, "included_usd": 10, "policy": {"max_usd_per_month": 15}}`
	for name, c := range map[string]struct{ before, change string }{
		"link": {`{}`, linkA}, "unlink": {linkA, unlinkA}, "period start": {`{}`, `{"period_start": "2027-02-18"}`},
		"zone to the east": {`{}`, `{"time_zone": "Asia/Tokyo"}`}, "zone to the west": {`{}`, `{"time_zone": "America/Chicago"}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCompany(t, plan, fakestripe.Subscription{Fee: 4900})
			w.put("a", c.before)
			w.spend("a", "12")
			w.waitUntil("2027-02-16T00:00:00Z")
			w.spend("a", "10")
			if name == "link" {
				w.stripe.SetSubscription("cus_a", fakestripe.Subscription{Anchor: testkit.Time("2027-02-18T00:00:00Z"), Fee: 4900})
			}
			w.waitUntil("2027-02-20T00:00:00Z")
			past := w.statementAt("a", "2027-01-20")
			testkit.Equal(t, "January", summarize(past), "closed: fee 49, owed 2, credited 0 = 51")

			w.put("a", c.change)
			testkit.Refused(t, w.trySpend("a", "6"), models.BudgetExceeded)
			w.spend("a", "5")
			testkit.Equal(t, "owed now", w.statementAt("a", "2027-02-20").Document.Owed, 5*budget.Dollar)
			w.waitUntil("2027-04-20T00:00:00Z")
			testkit.Equal(t, "January, later", fmt.Sprint(w.statementAt("a", "2027-01-20")), fmt.Sprint(past))
		})
	}
}

func TestThePeriodThatLeadsToANewBillingDateIsProrated(t *testing.T) {
	w := newCompany(t, `{"monthly_fee_usd": 62, "included_usd": 31, "policy": {"max_usd_per_month": 93}}`, fakestripe.Subscription{})
	w.spend("a", "1")
	w.put("a", `{"period_start": "2027-01-11"}`)
	w.waitUntil("2027-02-01T00:00:00Z")
	testkit.Refused(t, w.trySpend("a", "30.01"), models.BudgetExceeded)
	w.spend("a", "30")
	w.waitUntil("2027-02-12T00:00:00Z")
	w.spend("a", "93")
	w.wantStatement("2027-02-05", "closed: fee 20, owed 20, credited 0 = 40")
	w.wantStatement("2027-02-11", "open: fee 62, owed 62, credited 0 = 124")
}

func TestMovingBillFromBackIsAnAdjustmentOnTheOpenStatement(t *testing.T) {
	w := newCompany(t, `{}`, fakestripe.Subscription{})
	w.spend("a", "5")
	w.clock.Advance(time.Hour)
	w.put("a", linkA)
	w.spend("a", "1")
	w.waitUntil("2027-02-20T00:00:00Z")
	const january = "closed: fee 0, owed 6, credited 0, before_link -5 = 1"
	w.wantStatement("2027-01-20", january)
	w.put("a", `{"bill_from": "2027-01-01"}`)
	w.wantStatement("2027-02-20", "open: fee 0, owed 0, credited 0, earlier_usage 5 = 5")
	w.waitUntil("2027-03-16T00:00:00Z")
	w.wantStatement("2027-01-20", january)
	w.wantStatement("2027-02-20", "closed: fee 0, owed 0, credited 0, earlier_usage 5 = 5")
	w.wantInvoiceTotals(100, 500)
}

func TestACallThatEndsAfterItsPeriodClosedIsOnTheNextStatement(t *testing.T) {
	w := newCompany(t, `{}`, fakestripe.Subscription{})
	w.waitUntil("2027-01-31T23:59:00Z")
	grant := w.hold("a")
	w.waitUntil("2027-02-02T00:00:00Z")
	w.settle(grant)
	w.wantStatement("2027-01-20", "closed: fee 0, owed 0, credited 0 = 0")
	w.wantStatement("2027-02-01", "open: fee 0, owed 0, credited 0, late_usage 0.0063 = 0.0063")
}

func TestUsageOfAPeriodsLastMinutesMovesToTheNextStatement(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{})
	w.waitUntil("2027-02-15T08:55:00Z")
	w.spend("a", "4")
	w.waitUntil("2027-02-15T09:55:00Z")
	w.wantStatement("2027-01-20", "open: fee 0, owed 4, credited 0 = 4")
	w.waitUntil("2027-03-16T00:00:00Z")
	w.wantStatement("2027-01-20", "closed: fee 0, owed 4, credited 0, carried_forward -4 = 0")
	w.wantStatement("2027-02-20", "closed: fee 0, owed 0, credited 0, brought_forward 4 = 4")
}

func TestNegotiatedTermsTakeThePlaceOfThePlans(t *testing.T) {
	w := newCompany(t, `{"markup_percent": 100, "policy": {"max_usd_per_month": 10}}`, fakestripe.Subscription{})
	w.put("b", `{"plan": "pro"}`)
	w.put("a", `{"terms": {"markup_percent": 10, "included_usd": 2, "monthly_fee_usd": 30, "max_usd_per_month": 50}}`)
	w.spend("a", "20")
	w.wantStatement("2027-01-20", "open: fee 30, owed 20, credited 0 = 50")
	testkit.Refused(t, w.trySpend("b", "20"), models.BudgetExceeded)
	own := budget.Policy{Limits: budget.Limits{MaxUSDPerMonth: new(40 * budget.Dollar)}}
	testkit.Must(t, errorOf(w.billing.config.Tenants.PutPolicy(t.Context(), models.Farecap, "a", own, nil)))
	testkit.Refused(t, errorOf(w.billing.config.Tenants.PutPolicy(t.Context(), models.Farecap, "b", own, nil)), models.InvalidValue)
	w.put("a", `{"terms": null}`)
	testkit.Refused(t, w.trySpend("a", "1"), models.BudgetExceeded)
}
