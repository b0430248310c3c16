package billing

import (
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Stripe allows 25 requests a second to a sandbox or to any one endpoint, and 100 to a live account.
const (
	narrowRate = 20
	liveRate   = 80
	burst      = 4
)

// pace keeps a process's requests under Stripe's rate limits.
type pace struct {
	live, sandbox *rate.Limiter

	mu        sync.Mutex
	endpoints map[string]*rate.Limiter
}

func newPace() *pace {
	return &pace{live: rate.NewLimiter(liveRate, burst), sandbox: rate.NewLimiter(narrowRate, burst), endpoints: map[string]*rate.Limiter{}}
}

// reserve returns how long a request must wait for its turn.
func (p *pace) reserve(now time.Time, path string, sandbox bool) time.Duration {
	if sandbox {
		return p.sandbox.ReserveN(now, 1).DelayFrom(now)
	}
	return max(p.live.ReserveN(now, 1).DelayFrom(now), p.endpoint(path).ReserveN(now, 1).DelayFrom(now))
}

// endpoint goes by a path's resource, such as customers or meter_events, and not by its ids.
func (p *pace) endpoint(path string) *rate.Limiter {
	_, rest, _ := strings.Cut(path, "/v1/")
	resource, _, _ := strings.Cut(strings.TrimPrefix(rest, "billing/"), "/")
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endpoints[resource] == nil {
		p.endpoints[resource] = rate.NewLimiter(narrowRate, burst)
	}
	return p.endpoints[resource]
}
