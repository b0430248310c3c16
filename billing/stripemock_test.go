package billing

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

// startStripeMock returns both addresses: with one alone, it opens the other port on every interface.
func startStripeMock(t *testing.T) string {
	program, err := exec.LookPath("stripe-mock")
	if err != nil {
		t.Skip("stripe-mock is not on PATH: go install github.com/stripe/stripe-mock@v0.208.0")
	}
	address := testkit.FreeAddress(t)
	mock := exec.CommandContext(t.Context(), program, "-http-addr", address, "-https-addr", testkit.FreeAddress(t))
	testkit.Must(t, mock.Start())
	t.Cleanup(func() { _ = mock.Wait() }) // It ends by being killed.
	testkit.AwaitListening(t, address)
	return "http://" + address
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// stripe-mock checks requests against Stripe's OpenAPI document. Its answers are canned, so only their status counts.
func TestStripeMockAcceptsEveryRequest(t *testing.T) {
	var asked []string
	watch := roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil && response.StatusCode == http.StatusOK {
			asked = append(asked, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/v1/"))
		} else {
			t.Errorf("%s %s: %v, %v", r.Method, r.URL, response, err)
		}
		return response, err
	})
	service := New(nil, Config{URL: startStripeMock(t), Transport: watch})
	c := service.newClient("sk_test_123")
	ctx := t.Context()
	now := minuteOf(models.At(time.Now()))

	for _, err := range []error{
		errorOf(c.meters(ctx)), errorOf(c.createMeter(ctx)), errorOf(c.findPrice(ctx, "mtr_1")), errorOf(c.createPrice(ctx, "mtr_1")),
		errorOf(c.subscription(ctx, "mtr_1", "cus_1")), errorOf(c.addItem(ctx, "sub_1", "price_1")),
		c.sendEvent(ctx, &Batch{Identifier: nextIdentifier(""), Customer: "cus_1", Value: 25 * Unit, Stamp: now}),
		errorOf(c.counted(ctx, "mtr_1", "cus_1", models.Span{Start: now, End: now.Add(time.Minute)})),
		errorOf(c.itemsOf(ctx, &stripe.Invoice{ID: "in_1"})), errorOf(c.subscriptionItems(ctx, "sub_1")),
	} {
		testkit.Must(t, err)
	}
	item := &stripeCredit{Identifier: "item", Customer: "cus_1", Subscription: "sub_1", TaxBehavior: "exclusive", Amount: Amount{usd, 700}, Created: now}
	note := &stripeCredit{Identifier: "note", Invoice: "in_1", InvoicePaid: true, Amount: Amount{usd, 700}}
	main := &stripe.Subscription{
		ID: "sub_1", BillingCycleAnchor: now.Time().Unix(), DefaultPaymentMethod: &stripe.PaymentMethod{ID: "pm_1"},
		CollectionMethod: stripe.SubscriptionCollectionMethodSendInvoice, DaysUntilDue: 30, DefaultTaxRates: []*stripe.TaxRate{{ID: "txr_1"}},
	}
	usage := subscription{ID: "sub_2", all: []*stripe.Subscription{main}, raw: &stripe.Subscription{Metadata: map[string]string{mainSubscriptionKey: "sub_1"}}}
	_, _, creditsErr := c.credits(ctx, "cus_1", true)
	for _, err := range []error{
		errorOf(c.invoices(ctx, "cus_1", now)), errorOf(c.invoice(ctx, "in_1")), errorOf(c.expandedPrice(ctx, "price_1", "eur")),
		creditsErr, errorOf(c.createCredit(ctx, item)), errorOf(c.createCredit(ctx, note)), c.deleteItem(ctx, "ii_1"),
		c.setUpUsage(ctx, UsageSubscription, "cus_1", subscription{raw: main}, "price_1"), c.followPaymentMethod(ctx, usage),
	} {
		testkit.Must(t, err)
	}
	tenant := &models.Tenant{Name: "Acme"}
	purchase := &Purchase{ID: "purchase_1", Customer: "cus_1", Price: Amount{usd, 1000}, Created: now}
	back := CheckoutRequest{SuccessURL: "http://127.0.0.1/paid", CancelURL: "http://127.0.0.1/back"}
	_, _, sessionErr := c.createSession(ctx, purchase, tenant, back)
	_, _, ofPaymentErr := c.reversals(ctx, new("pi_1"), nil)
	_, _, sinceErr := c.reversals(ctx, nil, createdSince(now))
	for _, err := range []error{
		sessionErr, ofPaymentErr, sinceErr, errorOf(c.createCustomer(ctx, tenant)), errorOf(c.session(ctx, "cs_1")),
		errorOf(c.createPaymentIntent(ctx, purchase, tenant, Card{MethodID: "pm_1"})), errorOf(c.paymentIntent(ctx, "pi_1")),
		errorOf(c.paymentIntents(ctx, now)), c.confirmPaymentIntent(ctx, "pi_1"), c.cancelPaymentIntent(ctx, "pi_1"),
	} {
		testkit.Must(t, err)
	}
	slices.Sort(asked)
	testkit.Equal(t, "accepted", slices.Compact(asked), []string{
		"DELETE invoiceitems/ii_1", "GET billing/meters", "GET billing/meters/mtr_1/event_summaries", "GET checkout/sessions/cs_1",
		"GET credit_notes", "GET customers/cus_1", "GET disputes", "GET invoiceitems", "GET invoices", "GET invoices/in_1",
		"GET invoices/in_1/lines", "GET payment_intents", "GET payment_intents/pi_1", "GET prices", "GET prices/price_1", "GET refunds",
		"GET subscription_items", "GET subscriptions", "POST billing/meter_events", "POST billing/meters", "POST checkout/sessions",
		"POST credit_notes", "POST customers", "POST invoiceitems", "POST payment_intents", "POST payment_intents/pi_1/cancel",
		"POST payment_intents/pi_1/confirm", "POST prices", "POST subscription_items", "POST subscriptions", "POST subscriptions/sub_2",
	})
}
