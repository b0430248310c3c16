package gateway

import (
	"context"

	"github.com/farecap/farecap/models"
)

// serve takes a call through its stages: route, bound, and then for each model that is tried, hold, send, relay
// and settle. With an error, the result is nil unless the call went out.
func (g *Gateway) serve(ctx context.Context, c *call) (*result, error) {
	route, err := g.route(ctx, c)
	if err != nil {
		return nil, err
	}
	candidates, err := g.bound(ctx, c, route)
	if err != nil {
		return nil, err
	}
	cacheKey := c.cacheKey(&candidates[0])
	if cacheKey != "" {
		hit, release, err := g.fromCache(ctx, c, &candidates[0], cacheKey)
		if hit != nil || err != nil {
			return hit, err
		}
		defer g.cache.trimIfDue(ctx)
		defer release()
	}
	return g.tryInTurn(ctx, c, candidates, cacheKey)
}

// tryInTurn fails over to the route's next model whenever a provider fails before any output has reached the caller.
func (g *Gateway) tryInTurn(ctx context.Context, c *call, candidates []candidate, cacheKey string) (*result, error) {
	var last settlement
	spent := false
	for left := candidates; ; {
		grant, err := g.hold(ctx, c, left, last.result)
		if last.result != nil && models.Is(err, models.BudgetExceeded) {
			return last.result, last.err // Unlike our refusal, the provider's error is worth a retry.
		}
		if err != nil {
			return nil, g.explainRefusal(c, err, &left[len(left)-1])
		}
		a := &attempt{call: c, candidate: &left[grant.Option], grant: grant, sent: g.config.Store.Clock()}
		left = left[grant.Option+1:]
		a.hasNext = len(left) > 0
		if a.candidate == &candidates[0] {
			a.cacheKey = cacheKey
		}
		last = g.try(ctx, a)
		spent = spent || last.result.spent
		last.result.spent = spent
		if !last.tryNext {
			return last.result, last.err
		}
	}
}

// try sends a call that is held, relays the reply, and settles the hold however that ends.
func (g *Gateway) try(ctx context.Context, a *attempt) (settled settlement) {
	watch := startWatchdog(ctx, a, g.timeouts)
	defer watch.stop()
	got := &response{err: errBrokeOff}
	defer func() { // Even after a panic, no hold is left behind.
		settled = g.settle(ctx, a, got)
		got.close(watch)
	}()
	got = g.send(ctx, a)
	if got.unread != nil {
		got.err = g.relay(ctx, a, got, watch)
	}
	if got.err != nil && a.grant.Out.Err() != nil {
		got.err = context.Cause(a.grant.Out)
	}
	return settled
}
