package billing

import (
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/internal/testkit"
	"github.com/farecap/farecap/models"
)

// startStripeMock gives both addresses: with one alone, it opens the other port on every interface.
func startStripeMock(t *testing.T) string {
	program, err := exec.LookPath("stripe-mock")
	if err != nil {
		t.Skip("stripe-mock is not on PATH: go install github.com/stripe/stripe-mock@v0.208.0")
	}
	address := freeAddress(t)
	mock := exec.CommandContext(t.Context(), program, "-http-addr", address, "-https-addr", freeAddress(t))
	testkit.Must(t, mock.Start())
	t.Cleanup(func() { _ = mock.Wait() }) // It ends by being killed.
	testkit.Eventually(t, "stripe-mock listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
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
	c, ctx, now := service.newClient("sk_test_123"), t.Context(), minuteOf(models.At(time.Now()))

	for _, err := range []error{
		errorOf(c.meters(ctx)), errorOf(c.createMeter(ctx)), errorOf(c.findPrice(ctx, "mtr_1")), errorOf(c.createPrice(ctx, "mtr_1")),
		errorOf(c.subscription(ctx, "mtr_1", "cus_1")), errorOf(c.addItem(ctx, "sub_1", "price_1")),
		c.sendEvent(ctx, &Batch{Identifier: following(""), Customer: "cus_1", Value: 25 * Unit, Stamp: now}),
		errorOf(c.counted(ctx, "mtr_1", "cus_1", models.Span{Start: now, End: now.Add(time.Minute)})),
		errorOf(c.itemsOf(ctx, &stripe.Invoice{ID: "in_1"})), errorOf(c.subscriptionItems(ctx, "sub_1")),
	} {
		testkit.Must(t, err)
	}
	_, _, err := c.invoiceLines(ctx, "mtr_1", "cus_1", now)
	testkit.Must(t, err)
	slices.Sort(asked)
	testkit.Equal(t, "accepted", slices.Compact(asked), []string{
		"GET billing/meters", "GET billing/meters/mtr_1/event_summaries", "GET customers/cus_1", "GET invoices", "GET invoices/in_1/lines",
		"GET prices", "GET subscription_items", "GET subscriptions", "POST billing/meter_events", "POST billing/meters", "POST prices", "POST subscription_items",
	})
}
