package billing

import (
	"fmt"
	"testing"
	"time"

	"github.com/farecap/farecap/test/testkit"
)

func TestRequestsStayUnderStripesRateLimits(t *testing.T) {
	several := []string{"/v1/customers/cus_%d", "/v1/subscriptions/%d", "/v1/invoices/%d", "/v1/billing/meters/%d", "/v1/billing/meter_events/%d"}
	for name, c := range map[string]struct {
		paths     []string
		sandbox   bool
		perSecond int
	}{
		"a sandbox": {several, true, 20}, "one live endpoint": {several[:1], false, 20}, "a live account": {several, false, 80},
	} {
		t.Run(name, func(t *testing.T) {
			pace := newPace()
			now := time.Now()
			var last time.Duration
			for n := range 10*c.perSecond + burst {
				last = pace.reserve(now, fmt.Sprintf(c.paths[n%len(c.paths)], n), c.sandbox)
			}
			testkit.Equal(t, name, last.Round(time.Millisecond), 10*time.Second)
		})
	}
}
