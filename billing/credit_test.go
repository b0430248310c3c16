package billing

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

const flatPlan = `{"bill_usage": false}`

func (w *world) wantCredits(items, notes []int64) {
	w.t.Helper()
	gotItems, gotNotes := w.stripe.Credits("cus_a")
	testkit.Equal(w.t, "invoice items", gotItems, items)
	testkit.Equal(w.t, "credit notes", gotNotes, notes)
}

func (w *world) reverse(seq int64) {
	w.t.Helper()
	testkit.Must(w.t, errorOf(w.billing.ReverseCredit(w.t.Context(), models.Farecap, w.ids["a"], seq, "")))
}

func TestACreditOnAFlatPlanGoesWithTheNextSync(t *testing.T) {
	w := newLinked(t, flatPlan, fakestripe.Subscription{Unmetered: true})
	w.credit("a", "25")
	testkit.Equal(t, "unapplied", w.standing("a").Credit, 25*budget.Dollar)
	w.sync()
	w.sync()
	w.wantCredits([]int64{-2500}, nil)
	w.wantStatus(Matched)
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantInvoiceTotals(14900, 12400)
	w.wantStatement("2027-01-20", "closed: fee 149, owed 0, credited 25 = 124")

	w.reverse(1)
	w.reverse(1)
	w.waitUntil("2027-03-16T00:00:00Z")
	w.wantStatement("2027-02-20", "closed: fee 149, owed 0, credited -25 = 174")
}

func TestACreditAfterTheSyncLowersTheInvoice(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{})
	w.spend("a", "20")
	w.sync()
	w.credit("a", "15")
	w.sync()
	w.wantStatus(Waiting)
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantInvoiceTotals(500)
	w.wantStatement("2027-01-20", "closed: fee 0, owed 20, credited 15 = 5")
	w.wantStatus(Matched)
}

func TestACreditReachesTheInvoiceWithOnlyANightlyCommand(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{Fee: 4900})
	w.credit("a", "15")
	w.clock.Set(testkit.Time("2027-02-14T10:00:00Z"))
	w.sync()
	w.clock.Advance(24 * time.Hour)
	w.wantInvoiceTotals(4900, 3400)
}

func TestAClosedTenantsCreditReachesStripe(t *testing.T) {
	for name, c := range map[string]struct {
		cancel       func(*fakestripe.Stripe, string)
		sub          fakestripe.Subscription
		items, notes []int64
	}{
		"on its last invoice":     {(*fakestripe.Stripe).CancelAtPeriodEnd, fakestripe.Subscription{Fee: 4900}, []int64{-1500}, nil},
		"cancelled at once":       {(*fakestripe.Stripe).CancelNow, fakestripe.Subscription{Fee: 4900}, nil, []int64{1500}},
		"with no further invoice": {(*fakestripe.Stripe).CancelNow, fakestripe.Subscription{Fee: 4900, Unmetered: true}, nil, []int64{1500}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLinked(t, `{}`, c.sub)
			w.credit("a", "15")
			testkit.Must(t, errorOf(w.billing.Close(t.Context(), models.Farecap, "a")))
			w.wantCredits([]int64{-1500}, nil)
			c.cancel(w.stripe, "cus_a")
			w.waitUntil("2027-02-25T00:00:00Z")
			w.wantCredits(c.items, c.notes)
			w.wantStatement("2027-01-20", "closed: fee 49, owed 0, credited 15 = 34")
			w.wantStatus(Matched)
		})
	}
}

func TestCreditThatNoInvoiceHasRoomForWaitsForAPerson(t *testing.T) {
	w := newLinked(t, `{}`, fakestripe.Subscription{Fee: 1000})
	w.sync()
	w.stripe.CancelNow("cus_a")
	w.credit("a", "15")
	w.sync()
	w.wantCredits(nil, []int64{1000})
	testkit.Equal(t, "unapplied", w.standing("a").Credit, 5*budget.Dollar)
	w.decide(SubscriptionIssue, false)
	w.wantStatement("2027-01-20", "open: fee 10, owed 0, credited 15, written_off 5 = 0")
}

func TestACreditFromBeforeTheLinkComesOffUsageFromThen(t *testing.T) {
	for credit, sent := range map[string]string{"5": "5", "7": "3"} {
		t.Run(credit, func(t *testing.T) {
			w := newCompany(t, `{}`, fakestripe.Subscription{})
			w.spend("a", "5")
			w.credit("a", credit)
			w.clock.Advance(time.Minute)
			w.put("a", linkA)
			w.spend("a", "5")
			w.sync()
			w.wantInStripe("a", sent)
			testkit.Equal(t, "the statement", w.statementAt("a", "2027-01-20").Document.Total, testkit.USD(sent))
			testkit.Refused(t, errorOf(w.billing.ReverseCredit(t.Context(), models.Farecap, w.ids["a"], 2, "")), models.Conflict)
		})
	}
}

func TestARunIsRefundedAtMostWhatItOwed(t *testing.T) {
	w := newLinked(t, `{"included_usd": 1}`, fakestripe.Subscription{})
	w.spend("a", "5")
	refund := func(id, amount string) error {
		return errorOf(w.billing.Credit(t.Context(), models.Farecap, w.ids["a"], ledger.Credit{ID: id, Run: "run", Amount: testkit.USD(amount)}))
	}
	testkit.Refused(t, refund("", "5"), models.InvalidValue)
	testkit.Must(t, refund("one", "4"))
	testkit.Must(t, refund("one", "4"))
	testkit.Refused(t, refund("two", "4"), models.InvalidValue)
	w.reverse(2)
	testkit.Must(t, refund("three", "3"))
	testkit.Equal(t, "sent", w.sync().Sent, budget.Dollar)
	testkit.Refused(t, errorOf(w.billing.ReverseCredit(t.Context(), models.Farecap, w.ids["a"], 1, "")), models.NotFound)
}

func TestACreditIsCreatedOnceWhateverGoesWrong(t *testing.T) {
	for name, fault := range map[string]fakestripe.Fault{
		"lost answer": fakestripe.LostAnswer, "replayed 500": fakestripe.ServerError, "500 that worked": fakestripe.LateServerError,
		"unreachable": fakestripe.Unreachable, "empty answer": fakestripe.EmptyAnswer,
	} {
		t.Run(name, func(t *testing.T) {
			w := newLinked(t, flatPlan, fakestripe.Subscription{Unmetered: true})
			w.credit("a", "25")
			w.stripe.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
				if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "invoiceitems") {
					return fault
				}
				return fakestripe.NoFault
			})
			testkit.Equal(t, "failed", w.sync().Failed, 1)
			w.stripe.SetFaults(nil)
			w.wait(3 * time.Hour)
			w.wantCredits([]int64{-2500}, nil)
			w.wantStatus(Matched)
		})
	}
}

func TestACreditIsNotSentAgainAfterARestore(t *testing.T) {
	w := newLinked(t, flatPlan, fakestripe.Subscription{Unmetered: true})
	w.credit("a", "25")
	backup := w.backUp()
	w.credit("a", "5")
	w.sync()
	w.clock.Advance(48 * time.Hour)
	w.restore(backup)
	w.credit("a", "1")
	w.waitUntil("2027-02-16T00:00:00Z")
	w.wantCredits([]int64{-3000, -100}, nil)
	w.wantStatement("2027-01-20", "closed: fee 149, owed 0, credited 26, found_in_stripe -5 = 118")
}

func TestACreditThatSomeoneDeletedInStripeWaitsForAPerson(t *testing.T) {
	for correct, want := range map[bool][]int64{true: {-2500}, false: nil} {
		w := newLinked(t, flatPlan, fakestripe.Subscription{Unmetered: true})
		w.credit("a", "25")
		w.sync()
		w.stripe.DeletePendingItems("cus_a")
		w.sync()
		w.decide(CreditIssue, correct)
		w.sync()
		w.wantCredits(want, nil)
		w.wantStatus(Matched)
		testkit.Equal(t, "unexplained", w.balance("a").Unexplained(), 0)
	}
}
