package billing

import (
	"slices"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76/webhook"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

// always is enough of a fault to outlast one sync.
func always(fault fakestripe.Fault) []fakestripe.Fault {
	return slices.Repeat([]fakestripe.Fault{fault}, maxTries)
}

// failToSend leaves a batch of $1 with the faults' outcome.
func failToSend(t *testing.T, faults ...fakestripe.Fault) *world {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	w.stripe.FailEvents(map[string][]fakestripe.Fault{"cus_a": faults})
	w.sync()
	return w
}

func (w *world) forbidEvents() {
	w.stripe.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
		if r.IsEvent() {
			w.t.Errorf("sent %v", r.Form)
		}
		return fakestripe.NoFault
	})
}

func TestAnOldUncertainBatchThatLandedIsReadBack(t *testing.T) {
	w := failToSend(t, always(fakestripe.LateServerError)...)
	w.clock.Advance(25 * time.Hour)
	w.forbidEvents()
	w.sync()
	w.wantStates(Confirmed)
	w.wantInStripe("a", "1")
}

func TestAnOldUncertainBatchThatNeverLandedIsReplacedAfterTwoReads(t *testing.T) {
	w := failToSend(t, always(fakestripe.ServerError)...)
	w.clock.Advance(25 * time.Hour)
	w.forbidEvents()
	w.sync()
	w.wait(55 * time.Minute)
	w.wantStates(Uncertain)

	w.stripe.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
		if r.Form.Has("start_time") {
			return fakestripe.EmptyAnswer
		}
		return fakestripe.NoFault
	})
	w.wait(3 * time.Hour)
	w.wantStates(Uncertain) // A failed read is not a zero.

	w.stripe.SetFaults(nil)
	w.wait(retryAfter)
	w.wantStates(Void, Accepted)
	w.wantInStripe("a", "1")
}

func TestAVoidedBatchThatTurnsUpIsTakenOffLaterUsage(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	w.stripe.SetLag(40 * time.Hour)
	w.stripe.FailEvents(map[string][]fakestripe.Fault{"cus_a": always(fakestripe.LostAnswer)})
	w.sync()
	w.stripe.SetLag(0)
	w.clock.Advance(25 * time.Hour)
	w.wait(48 * time.Hour)
	w.decide(SummaryIssue, true)
	w.spend("a", "3")
	w.sync()
	w.wantInStripe("a", "4")
}

func TestADroppedEventWaitsForAPerson(t *testing.T) {
	for correct, want := range map[bool]string{true: "1", false: "0"} {
		w := failToSend(t, fakestripe.Dropped)
		w.wait(72 * time.Hour)
		w.wantStates(Held)
		testkit.Equal(t, "alerts", w.alerts(), []models.AlertType{models.BillingNeeded})
		decision := w.decide(BatchIssue, correct)
		testkit.Refused(t, w.billing.Resolve(t.Context(), models.Farecap, "a", decision), models.Conflict)
		w.sync()
		w.wantInStripe("a", want)
		testkit.Equal(t, "status", w.standing("a").Status, Matched)
	}
}

func TestARefusedEventIsHeldAndLaterUsageStillGoes(t *testing.T) {
	w := failToSend(t, fakestripe.Refused)
	w.spend("a", "2")
	testkit.Equal(t, "failed", w.sync().Failed, 1)
	w.wantStates(Held, Accepted)
	w.wantInStripe("a", "2")
}

// forget takes billing's tables back to before the first sync, as restoring a backup would.
func (w *world) forget() {
	for _, table := range []string{"batches", "billing_cursors", "stripe_customers", "invoice_lines"} {
		testkit.Must(w.t, w.store.Write.Exec("DELETE FROM "+table).Error)
	}
}

func TestARestoredBackupIsNotBilledTwice(t *testing.T) {
	for name, later := range map[string]time.Duration{"at once": time.Minute, "in the next period": 30 * 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.subscribe("a")
			for range 2 {
				w.spend("a", "5")
				w.sync()
			}
			w.forget()
			w.clock.Advance(later)
			w.spend("a", "1")
			testkit.Equal(t, "failed", w.sync().Failed, 1)
			testkit.Equal(t, "in Stripe", w.stripe.Total("cus_a"), 10_000_000)

			w.decide(SummaryIssue, true)
			w.sync()
			w.wantInStripe("a", "11")
			w.wait(40 * 24 * time.Hour)
			testkit.Equal(t, "status", w.standing("a").Status, Matched)
		})
	}
}

func TestARestoredBackupIsNotBilledTwiceWhileSummariesLag(t *testing.T) {
	w := newWorld(t)
	w.stripe.SetLag(3 * time.Hour)
	w.subscribe("a")
	w.spend("a", "5")
	w.sync()
	w.forget()
	w.clock.Advance(10 * time.Minute)
	w.sync()
	w.wait(48 * time.Hour)
	w.wantInStripe("a", "5")
	testkit.Equal(t, "status", w.standing("a").Status, Matched)
}

func TestAnInvoiceThatMissesUsageWaitsForAPerson(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "5")
	w.sync()
	// Starting the subscription afresh discards the usage that it had.
	w.clock.Advance(48 * time.Hour)
	w.stripe.Subscribe("cus_a", w.clock.Now())
	w.wait(6 * 24 * time.Hour)
	w.decide(InvoiceIssue, true)
	w.wait(30 * 24 * time.Hour)
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{5_000_000})
	testkit.Equal(t, "status", w.standing("a").Status, Matched)
}

func TestUsageWaitsForASubscriptionThatFits(t *testing.T) {
	w := newWorld(t)
	w.addTenant("a", "cus_a")
	w.spend("a", "2")
	check := func(want SubscriptionProblem) {
		t.Helper()
		outcome := w.sync().Tenants[0]
		outcome.Message = outcome.Message[:len(want.advice())]
		testkit.Equal(t, string(want), outcome, Outcome{Tenant: "a", Customer: "cus_a", Waiting: 2 * budget.Dollar, Failed: true, Message: want.advice()})
	}
	check(NoCustomer)
	w.stripe.DeleteCustomer("cus_a")
	check(NoCustomer)
	for want, sub := range map[SubscriptionProblem]fakestripe.Subscription{
		NoSubscription: {Status: "canceled"}, NotCollecting: {Status: "paused"},
		NotMonthly: {Interval: "year", Unmetered: true},
	} {
		sub.Anchor = anchor
		w.stripe.SetSubscription("cus_a", sub)
		check(want)
	}
	w.stripe.SetSubscription("cus_a", fakestripe.Subscription{Anchor: anchor, Unmetered: true})
	check(Unmetered)
	w.decide(SubscriptionIssue, true)
	w.wait(passEvery)
	w.wantInStripe("a", "2")
}

func TestASignedWebhookBringsTheCheckForward(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.sync()
	w.stripe.SetSubscription("cus_a", fakestripe.Subscription{Anchor: anchor, Status: "canceled"})
	hear := func(payload, secret string, age time.Duration) error {
		signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: []byte(payload), Secret: secret, Timestamp: time.Now().Add(-age)})
		return w.billing.HandleWebhook(t.Context(), signed.Payload, signed.Header)
	}
	const ended = `{"type":"customer.subscription.deleted","api_version":"2026-09-30.endive","data":{"object":{"customer":"cus_a"}}}`
	testkit.Refused(t, hear(ended, "", 0), models.InvalidRequest)
	testkit.Must(t, w.billing.SaveWebhookSecrets(t.Context(), models.Farecap, "whsec_one, whsec_two"))
	testkit.Refused(t, hear(ended, "whsec_other", 0), models.InvalidRequest)
	testkit.Refused(t, hear(ended, "whsec_one", time.Hour), models.InvalidRequest)
	w.wait(passEvery)
	testkit.Equal(t, "status", w.standing("a").Status, Matched)

	testkit.Must(t, hear(ended, "whsec_one", 0))
	w.wait(passEvery)
	testkit.Equal(t, "problem", w.standing("a").Detail, NoSubscription.Problem())

	const meterError = `{"type":"v1.billing.meter.error_report_triggered","created":"2027-01-20T12:00:00.000Z","related_object":{"id":"mtr_1"}}`
	for range 2 {
		testkit.Must(t, hear(meterError, "whsec_two", 0))
	}
	testkit.Equal(t, "alerts", w.alerts(), []models.AlertType{models.BillingNeeded, models.BillingNeeded})
}

func TestAnUncertainBatchIsNeverResentIntoAnInvoicedPeriod(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.clock.Set(testkit.Time("2027-02-15T08:50:00Z"))
	w.spend("a", "1")
	w.stripe.FailEvents(map[string][]fakestripe.Fault{"cus_a": always(fakestripe.ServerError)})
	w.sync()
	w.clock.Advance(3 * time.Hour)
	w.waitUntil("2027-03-16T09:00:00Z")
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{0, 1_000_000})
}
