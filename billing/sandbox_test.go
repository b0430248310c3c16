package billing

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

// sandboxKeyVariable has a test key for a real Stripe sandbox. Only `make test-stripe` sets it.
const sandboxKeyVariable = "FARECAP_TEST_STRIPE_KEY"

// sandbox is a world whose Stripe is reached over HTTP alone, as a real one is.
type sandbox struct {
	*world
	client *client
	// poll is how long to wait between two looks at something that Stripe does by itself.
	poll                time.Duration
	meter, price        string
	testClock, customer string
}

// TestSandboxChecklist checks each thing that Farecap assumes of Stripe. Without a key it checks the fake.
func TestSandboxChecklist(t *testing.T) {
	s := newSandbox(t)
	for _, step := range []struct {
		name  string
		check func()
	}{
		{"set-up creates the meter and its price, or finds them", s.checkSetUp},
		{"a subscription links, and the statement takes its period", s.checkLink},
		{"a sync of more than 2^31 units reaches the summaries", s.checkSync},
		{"a repeated identifier gets the duplicate error", s.checkDuplicate},
		{"a one-minute summary has that minute alone", s.checkMinutes},
		{"a deleted customer is recognised before anything is sent", s.checkDeletedCustomer},
		{"after a renewal, the statement equals the invoice, credit included", s.checkRenewal},
		{"a credit note can be made on that invoice", s.checkCreditNote},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			s.t = t
			step.check()
		})
		if !passed {
			return
		}
	}
}

func newSandbox(t *testing.T) *sandbox {
	s := &sandbox{world: newWorld(t), poll: 5 * time.Second}
	key := os.Getenv(sandboxKeyVariable)
	config := s.billing.config
	config.Transport = http.DefaultTransport
	config.Key = cmp.Or(key, fakestripe.TestKey)
	switch {
	case key == "":
		server := httptest.NewServer(fakestripe.NewEmpty(time.Now))
		t.Cleanup(server.Close)
		config.URL = server.URL
		config.Unpaced = true
		s.poll = time.Millisecond
	case !strings.Contains(key, "_test_") || isLive(key):
		t.Fatal("the checklist creates customers and invoices: give it a test key, never a live one")
	}
	s.clock.Set(time.Now().Truncate(time.Second))
	s.billing = New(s.store, config)
	config.Tenants.Anchor = s.billing.Anchor
	s.client = s.billing.newClient(config.Key)

	clock, err := s.client.api.TestHelpersTestClocks.New(&stripe.TestHelpersTestClockParams{
		Name: new("Farecap checklist"), FrozenTime: new(s.clock.Now().Unix()),
	})
	testkit.Must(t, explainIfFailed(err))
	s.testClock = clock.ID
	t.Cleanup(func() { // Its customers and subscriptions go with it.
		testkit.Must(t, explainIfFailed(errorOf(s.client.api.TestHelpersTestClocks.Del(clock.ID, nil))))
	})
	return s
}

// explainIfFailed keeps the key, which Stripe's errors quote, out of the test's output.
func explainIfFailed(err error) error {
	if err == nil {
		return nil
	}
	return explain(err)
}

func (s *sandbox) must(err error) {
	s.t.Helper()
	testkit.Must(s.t, explainIfFailed(err))
}

// await looks up to 180 times: for a quarter of an hour, in a real sandbox.
func (s *sandbox) await(what string, holds func() bool) {
	s.t.Helper()
	start := time.Now()
	for tries := 0; !holds(); tries++ {
		if tries == 180 {
			s.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(s.poll)
	}
	s.t.Logf("%s after %s", what, time.Since(start).Round(time.Second))
}

func (s *sandbox) advanceTo(at time.Time) {
	s.must(errorOf(s.client.api.TestHelpersTestClocks.Advance(s.testClock, &stripe.TestHelpersTestClockAdvanceParams{FrozenTime: new(at.Unix())})))
	s.await("the test clock has advanced", func() bool {
		clock, err := s.client.api.TestHelpersTestClocks.Get(s.testClock, nil)
		s.must(err)
		return clock.Status == stripe.TestHelpersTestClockStatusReady
	})
	s.clock.Set(at)
}

func (s *sandbox) newCustomer() string {
	customer, err := s.client.api.Customers.New(&stripe.CustomerParams{
		Name: new("Farecap checklist"), TestClock: &s.testClock, PaymentMethod: new("pm_card_visa"),
		InvoiceSettings: &stripe.CustomerInvoiceSettingsParams{DefaultPaymentMethod: new("pm_card_visa")},
	})
	s.must(err)
	return customer.ID
}

func (s *sandbox) checkSetUp() {
	first, err := s.billing.SetUp(s.t.Context(), models.Farecap, false)
	s.must(err)
	second, err := s.billing.SetUp(s.t.Context(), models.Farecap, false)
	s.must(err)
	testkit.Equal(s.t, "the second set-up", second, Setup{Meter: first.Meter, Price: first.Price})
	s.meter = first.Meter
	s.price = first.Price
}

func (s *sandbox) checkLink() {
	s.customer = s.newCustomer()
	sub, err := s.client.api.Subscriptions.New(&stripe.SubscriptionParams{Customer: &s.customer, Items: []*stripe.SubscriptionItemsParams{{Price: &s.price}}})
	s.must(err)
	s.clock.Set(time.Unix(sub.CurrentPeriodStart, 0))
	s.putPlan("default", `{"policy": {}}`)
	terms := s.put("a", `{"stripe_customer": "`+s.customer+`"}`)
	testkit.Equal(s.t, "the period's end", terms.Calendar.Month(s.clock.Now()).End.Unix(), sub.CurrentPeriodEnd)
}

const checklistUsage = 2200 * budget.Dollar

func (s *sandbox) checkSync() {
	for range 4 {
		s.spend("a", (checklistUsage / 4).String())
	}
	testkit.Equal(s.t, "the report", s.sync().Tenants, []Outcome{{Tenant: "a", Customer: s.customer, Sent: checklistUsage, Units: int64(checklistUsage / Unit)}})
	s.await("the tenant is matched, which must take well under 6 hours,", func() bool {
		s.sync()
		return s.standing("a").Status == Matched
	})
}

func (s *sandbox) sentBatch() (batch Batch) {
	testkit.Must(s.t, s.store.Read.First(&batch).Error)
	return batch
}

func (s *sandbox) checkDuplicate() {
	batch := s.sentBatch()
	_, err := s.client.api.BillingMeterEvents.New(&stripe.BillingMeterEventParams{
		EventName: new(EventName), Identifier: &batch.Identifier, Timestamp: new(batch.Stamp.Time().Unix()),
		Payload: map[string]string{customerKey: s.customer, valueKey: "1"},
	})
	if !isDuplicate(err, batch.Identifier) {
		s.t.Errorf("Farecap would not take this answer for a duplicate: %v", explainIfFailed(err))
	}
}

func (s *sandbox) countedIn(minute models.Time) budget.Money {
	counted, err := s.client.counted(s.t.Context(), s.meter, s.customer, models.Span{Start: minute, End: minute.Add(time.Minute)})
	s.must(err)
	return counted
}

func (s *sandbox) checkMinutes() {
	minute := minuteOf(s.sentBatch().Stamp)
	counted := []budget.Money{s.countedIn(minute.Add(-time.Minute)), s.countedIn(minute), s.countedIn(minute.Add(time.Minute))}
	testkit.Equal(s.t, "the minutes around the batch", counted, []budget.Money{0, checklistUsage, 0})
}

// checkDeletedCustomer accepts either answer to the event, since a sync asks for the customer before it sends.
func (s *sandbox) checkDeletedCustomer() {
	deleted := s.newCustomer()
	s.must(errorOf(s.client.api.Customers.Del(deleted, nil)))
	sub, err := s.client.subscription(s.t.Context(), s.meter, deleted)
	s.must(err)
	testkit.Equal(s.t, "the deleted customer", sub.SubscriptionProblem, NoCustomer)
	err = s.client.sendEvent(s.t.Context(), &Batch{Identifier: randomIdentifier(), Customer: deleted, Value: Unit, Stamp: s.billing.now()})
	s.t.Logf("an event for it got the error: %v", explainIfFailed(err))
}

func (s *sandbox) firstStatement() Statement {
	statement, err := ReadStatement(s.store.Current(s.t.Context()), s.ids["a"], s.sentBatch().Stamp, s.billing.now())
	testkit.Must(s.t, err)
	return statement
}

func (s *sandbox) checkRenewal() {
	s.credit("a", "15")
	renewal := s.firstStatement().Period.End.Time()
	s.advanceTo(renewal.Add(-time.Hour))
	testkit.Equal(s.t, "tenants that failed to send their credit", s.sync().Failed, 0)
	s.advanceTo(renewal.Add(2 * time.Hour))
	s.await("the statement has closed", func() bool {
		s.sync()
		return s.firstStatement().Closed != 0
	})
	document := s.firstStatement().Document
	testkit.Equal(s.t, "the statement", summarize(s.firstStatement()), "closed: fee 0, owed 2200, credited 15 = 2185")
	testkit.Equal(s.t, "the tenant", s.standing("a").Status, Matched)
	payment, err := s.billing.Payment(s.t.Context(), models.Farecap, s.ids["a"], document.Items[0].Invoice)
	s.must(err)
	testkit.Equal(s.t, "the invoice before tax", []Amount{{usd, payment.Total.Minor - payment.Tax.Minor}}, document.Invoiced)
	testkit.Equal(s.t, "it has links", payment.URL != "" && payment.PDF != "", true)
}

func (s *sandbox) checkCreditNote() {
	notes, err := s.client.creditNotesFor(s.t.Context(), s.customer, Amount{usd, 100})
	s.must(err)
	if len(notes) != 1 {
		s.t.Fatalf("%d invoices have room for a credit note, want 1", len(notes))
	}
	notes[0].Identifier = randomIdentifier()
	s.must(errorOf(s.client.createCredit(s.t.Context(), notes[0])))
	listed, _, err := s.client.credits(s.t.Context(), s.customer, true)
	s.must(err)
	testkit.Equal(s.t, "the credit note, found by its metadata", listed[len(listed)-1].Identifier, notes[0].Identifier)
}
