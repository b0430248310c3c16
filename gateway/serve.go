package gateway

import (
	"context"
	"slices"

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
			c.span.addResult(candidates[0].model, hit)
			return hit, err
		}
		defer g.cache.trimIfDue(ctx)
		defer release()
	}
	return g.tryInTurn(ctx, c, candidates, cacheKey)
}

// tryInTurn fails over, to the model's next provider and then to the route's next model, whenever a provider fails
// before any output has reached the caller.
func (g *Gateway) tryInTurn(ctx context.Context, c *call, candidates []candidate, cacheKey string) (*result, error) {
	var last settlement
	var failedModel string
	spent := false
	first := &candidates[0]
	left := make([]*candidate, len(candidates))
	for at := range candidates {
		left[at] = &candidates[at]
	}
	for {
		offered := firstOfEachModel(left)
		c.span.beginHold()
		authorization, err := g.hold(ctx, c, offered, failedModel)
		c.span.endHold(authorization)
		if last.result != nil && models.Is(err, models.BudgetExceeded) {
			return last.result, last.err // Unlike our refusal, the provider's error is worth a retry.
		}
		if err != nil {
			return nil, g.explainRefusal(c, err, offered[len(offered)-1])
		}
		chosen := offered[authorization.Option]
		at := slices.Index(left, chosen)
		a := &attempt{
			call: c, candidate: chosen, authorization: authorization, sent: g.config.Store.Clock(),
			hasNext: at < len(left)-1, hasPeers: len(c.routing.Models) > 1 || chosen.model.Providers != nil,
		}
		if chosen.sameModel(first) && chosen.input.Protocol == first.input.Protocol {
			a.cacheKey = cacheKey
		}
		last = g.try(ctx, a)
		spent = spent || last.result.spent
		last.result.spent = spent
		switch {
		case !last.tryNext:
			return last.result, last.err
		case left[at+1].sameModel(chosen): // The earlier models stay, so that the bill still says why they were not used.
			left = slices.Delete(left, at, at+1)
		default:
			left = left[at+1:]
			failedModel = chosen.model.Name
		}
	}
}

func (next *candidate) sameModel(other *candidate) bool { return next.model.Name == other.model.Name }

// firstOfEachModel leaves out a model's later providers. The budget chooses among models, and not among those.
func firstOfEachModel(candidates []*candidate) []*candidate {
	if len(candidates) == 1 {
		return candidates
	}
	return slices.CompactFunc(slices.Clone(candidates), (*candidate).sameModel)
}

// try sends a call that is held, relays the reply, and settles the hold however that ends.
func (g *Gateway) try(ctx context.Context, a *attempt) (settled settlement) {
	watch := startWatchdog(ctx, a, g.timeouts)
	defer watch.stop()
	got := &response{err: errBrokeOff}
	defer func() { // Even after a panic, no hold is left behind.
		settled = g.settle(ctx, a, got)
		a.call.span.addAttempt(a.candidate.model, got, settled.result)
		got.close(watch)
	}()
	if a.call.media != nil {
		got = g.exchangeMedia(ctx, a, watch)
	} else if got = g.send(ctx, a); got.unread != nil {
		got.err = g.relay(ctx, a, got, watch)
	}
	if got.err != nil && a.authorization.Out.Err() != nil {
		got.err = context.Cause(a.authorization.Out)
	}
	return settled
}
