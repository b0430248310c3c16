package billing

import (
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func TestFractionsOfAUnitAreCarried(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	random := rand.New(rand.NewPCG(1, 1))
	for left := 10_000; left > 0; {
		calls := min(left, 1+random.IntN(700))
		var spenders sync.WaitGroup
		for range calls {
			spenders.Go(func() { w.spend("a", "0.00000105") })
		}
		spenders.Wait()
		w.sync()
		left -= calls
	}
	w.wantInStripe("a", "0.0105")
	testkit.Equal(t, "units", w.stripe.Total("cus_a"), 10_500)
	testkit.Equal(t, "status", w.standing("a").Status, Matched)
}

func TestALostAnswerIsResentUnchanged(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	var sent []string
	fault := fakestripe.LostAnswer
	w.stripe.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
		if !r.IsEvent() {
			return fakestripe.NoFault
		}
		sent = append(sent, r.Form.Encode())
		return fault
	})
	testkit.Equal(t, "failed", w.sync().Failed, 1)
	testkit.Equal(t, "exported while uncertain", w.exported("a"), 0)

	w.spend("a", "2")
	w.clock.Advance(time.Hour)
	fault = fakestripe.NoFault
	sent = sent[:1]
	testkit.Equal(t, "failed", w.sync().Failed, 0)
	testkit.Equal(t, "requests", len(sent), 3)
	testkit.Equal(t, "the retry", sent[1], sent[0])
	w.wantInStripe("a", "3")
}

func TestOneTenantsFailureSparesTheOthers(t *testing.T) {
	w := newWorld(t)
	for _, slug := range []string{"a", "b", "c"} {
		w.subscribe(slug)
		w.spend(slug, "1")
	}
	w.stripe.FailEvents(map[string][]fakestripe.Fault{"cus_a": {fakestripe.Duplicate}, "cus_b": always(fakestripe.ServerError)})
	report := w.sync()
	testkit.Equal(t, "failed", []bool{report.Tenants[0].Failed, report.Tenants[1].Failed, report.Tenants[2].Failed}, []bool{false, true, false})
	w.wantInStripe("a", "1")
	w.wantInStripe("b", "0")
	w.wantInStripe("c", "1")
	testkit.Equal(t, "alerts", w.alerts(), []models.AlertType{models.SyncFailed})

	w.wait(retryAfter)
	w.wantInStripe("b", "1")
}

func TestEveryPassingFaultIsRetriedWithinTheSync(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	faults := []fakestripe.Fault{
		fakestripe.Unreachable, fakestripe.LostAnswer, fakestripe.ServerError, fakestripe.LateServerError,
		fakestripe.RateLimited, fakestripe.BadGateway, fakestripe.EmptyAnswer,
	}
	for _, fault := range faults {
		requests := 0
		w.stripe.SetFaults(func(fakestripe.Request) fakestripe.Fault {
			requests++
			if requests%2 == 1 {
				return fault
			}
			return fakestripe.NoFault
		})
		w.spend("a", "1")
		testkit.Equal(t, "sent", w.sync().Sent, budget.Dollar)
	}
	w.wantInStripe("a", "7")
}

func TestEachBatchHasItsOwnMinute(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.addTenant("b", "cus_a")
	for range 3 {
		w.spend("a", "1")
		w.spend("b", "2")
		w.sync()
	}
	for at, event := range w.stripe.Events("cus_a") {
		testkit.Equal(t, "stamp", event.Timestamp, w.clock.Now().Add(30*time.Second-time.Duration(at)*time.Minute))
	}
	testkit.Equal(t, "total", w.stripe.Total("cus_a"), 9_000_000)
	testkit.Equal(t, "status", w.standing("b").Status, Matched)
}

func TestAPeriodThatHasJustBegunTakesManySyncs(t *testing.T) {
	w := newWorld(t)
	w.clock.Advance(45 * time.Second)
	w.stripe.Subscribe("cus_a", w.clock.Now().Add(-2*time.Second))
	w.addTenant("a", "cus_a")
	for range 12 {
		w.spend("a", "1")
		testkit.Equal(t, "sent", w.sync().Sent, budget.Dollar)
	}
	w.wait(32 * 24 * time.Hour)
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{12_000_000})
	testkit.Equal(t, "status", w.standing("a").Status, Matched)
}

func TestSyncsAtOnceSendNothingTwice(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	var syncs sync.WaitGroup
	for range 4 {
		other := w.newService(testkit.Open(t, w.database), fakestripe.TestKey)
		syncs.Go(func() {
			for range 3 {
				w.spend("a", "1")
				if report, err := other.Sync(t.Context(), models.Farecap); err != nil || !report.OK() {
					t.Errorf("sync: %+v, %v", report, err)
				}
			}
		})
	}
	syncs.Wait()
	w.wantInStripe("a", "12")
}

func TestUsageIsSentNightlyAndBeforeThePeriodEnds(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	w.waitUntil("2027-01-21T01:55:00Z")
	w.wantInStripe("a", "0")
	w.waitUntil("2027-01-21T02:00:00Z")
	w.wantInStripe("a", "1")

	w.waitUntil("2027-02-15T08:00:00Z")
	w.spend("a", "2")
	w.waitUntil("2027-02-15T08:55:00Z")
	w.spend("a", "4")
	w.waitUntil("2027-03-16T09:00:00Z")
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{3_000_000, 4_000_000})
}

func TestUsageSyncedAfterTheInvoiceIsOnTheNext(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.waitUntil("2027-02-15T03:00:00Z")
	w.spend("a", "5")
	w.clock.Set(testkit.Time("2027-02-18T12:00:00Z")) // Nothing runs for three nights.
	w.waitUntil("2027-03-16T09:00:00Z")
	testkit.Equal(t, "invoiced", w.invoiced("a"), []int64{0, 5_000_000})
}

func TestOfflineUsageNeverReachesALiveKey(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	w.callOffline("a")
	testkit.Equal(t, "sent in test mode", w.sync().Sent, testkit.USD("1.0063"))

	w.billing = w.newService(w.store, fakestripe.LiveKey)
	testkit.Equal(t, "sent in live mode", w.sync().Sent, budget.Dollar)
	w.callOffline("a")
	testkit.Equal(t, "sent again", w.sync().Sent, 0)
	testkit.Equal(t, "exported", w.exported("a"), budget.Dollar)
	testkit.Equal(t, "status", w.standing("a").Status, Matched)
}

func TestARefusedKeyStopsTheSyncAndIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	good := w.billing
	w.billing = w.newService(w.store, "sk_test_revoked")
	report := w.sync()
	if report.Failed != 1 || !strings.Contains(report.Failure, "refused the key") || strings.Contains(report.Failure, "revoked") {
		t.Errorf("report: %+v", report)
	}
	w.billing = good
	w.sync()
	w.wantInStripe("a", "1")
}

func TestRequestsSayNothingOfTheMachine(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.spend("a", "1")
	host, err := os.Hostname()
	testkit.Must(t, err)
	w.stripe.SetFaults(func(r fakestripe.Request) fakestripe.Fault {
		for name, values := range r.Header {
			if strings.HasPrefix(name, "X-Stripe-Client") || strings.Contains(values[0], " "+host+" ") {
				t.Errorf("header %s: %s", name, values[0])
			}
		}
		return fakestripe.NoFault
	})
	testkit.Equal(t, "sent", w.sync().Sent, budget.Dollar)
}

func TestAPreviewChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	w.stripe.AddCustomer("cus_b")
	w.addTenant("b", "cus_b")
	w.spend("a", "1.0000009")
	w.spend("b", "2")
	for key, want := range map[string]string{"": "3", fakestripe.TestKey: "1"} {
		t.Run(key, func(t *testing.T) {
			report, err := w.newService(w.store, key).Preview(t.Context(), models.Farecap)
			testkit.Must(t, err)
			testkit.Equal(t, "would send with key "+key, report.Sent, testkit.USD(want))
		})
	}
	w.wantInStripe("a", "0")
	testkit.Equal(t, "sent", w.sync().Sent, budget.Dollar)
}

func TestOnlyAdminsMayUseBilling(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	for _, kind := range []models.ActorKind{models.Member, models.ServiceKey, models.TenantKey, models.PortalKey} {
		actor := models.Actor{Kind: kind, TenantID: 1}
		for _, err := range []error{
			errorOf(w.billing.Sync(ctx, actor)), errorOf(w.billing.Preview(ctx, actor)), errorOf(w.billing.Standings(ctx, actor)),
			errorOf(w.billing.SetUp(ctx, actor, false)), errorOf(w.billing.Link(ctx, actor, nil, LinkOptions{})),
			errorOf(w.billing.Close(ctx, actor, "a")),
			w.billing.Resolve(ctx, actor, "a", Resolution{}),
			w.billing.SaveKey(ctx, actor, fakestripe.TestKey), w.billing.SaveWebhookSecrets(ctx, actor, "whsec_a"),
		} {
			testkit.Refused(t, err, models.Forbidden)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestRequestsKeepToStripesRateLimit(t *testing.T) {
	w := newWorld(t)
	w.subscribe("a")
	for unpaced, want := range map[bool]bool{false: true, true: false} {
		service := New(w.store, Config{Key: fakestripe.TestKey, Transport: w.stripe, Unpaced: unpaced})
		// With the allowance used up, the next request must be told to wait.
		for range 100 * narrowRate {
			service.pace.sandbox.Reserve()
		}
		var waited time.Duration
		service.sleep = func(_ context.Context, length time.Duration) error { waited += length; return nil }
		testkit.Must(t, errorOf(service.Sync(t.Context(), models.Farecap)))
		testkit.Equal(t, "waited", waited > 0, want)
	}
}
