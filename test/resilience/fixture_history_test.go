package resilience

import (
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// shiftedClock runs with the system's clock, ahead of it or behind.
type shiftedClock struct{ offset atomic.Int64 }

func (c *shiftedClock) now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

func (c *shiftedClock) shift(by time.Duration) { c.offset.Add(int64(by)) }

func serveStripe(t *testing.T, clock *shiftedClock) (*fakestripe.Stripe, billing.Config) {
	stripe := fakestripe.New(clock.now)
	server := httptest.NewServer(stripe)
	t.Cleanup(server.Close)
	return stripe, billing.Config{Key: fakestripe.TestKey, URL: server.URL}
}

// writeHistory makes what the binary would need a month for: the tenant veteran's summaries, invoice and closed
// statement. It serves the folder in this process, with a clock that starts in the past and ends at the present.
// It returns the question that reads the statement.
func writeHistory(t *testing.T, data store.Config, clock *shiftedClock, stripe *fakestripe.Stripe, stripeConfig billing.Config) answer {
	const (
		age = 36 * 24 * time.Hour
		// entriesToSummarize is the fewest that get a summary.
		entriesToSummarize = 1000
	)
	clock.shift(-age)
	data.Clock = clock.now
	server := apptest.Start(t, func(config *web.Config) {
		config.Store = data
		config.Stripe = stripeConfig
	})
	stripe.SetSubscription("cus_veteran", fakestripe.Subscription{Anchor: clock.now(), Fee: 4900})
	server.API("PUT", "/tenants/veteran", `{}`)
	server.API("POST", "/tenants/veteran/runs/trial/charges", `{"cost_usd":"0.05"}`) // It is before the link, so it is not billed.
	clock.shift(time.Hour)
	server.API("PUT", "/tenants/veteran", `{"stripe_customer":"cus_veteran"}`)
	for range entriesToSummarize {
		server.API("POST", "/tenants/veteran/runs/crawl/charges", `{"cost_usd":"0.0001","user":"user-1"}`)
	}
	server.API("POST", "/billing/sync", "")
	testkit.Must(t, server.Reports.Summarize(t.Context()))
	statementPath := "/tenants/veteran/statement?at=" + clock.now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)

	clock.shift(age - time.Hour)
	server.API("POST", "/billing/sync", "")
	testkit.Eventually(t, "the statement closes", func() bool {
		// It closes in the second pass after the period's end, and passes are minutes apart.
		testkit.Must(t, jobs.Put(server.Store.Write, "billing.pass", "", clock.now()))
		return server.API("GET", statementPath, "").Text("status") == "closed"
	})
	server.Stop()
	return answer{Path: statementPath, Field: "[status,fee_usd,charge_usd,total_usd,adjustments,invoice_lines.#.kind]"}
}
