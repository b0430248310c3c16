package gateway

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

const (
	countWithin        = 10 * time.Second
	maxCountReplyBytes = 1 << 20
	// noCounterFor is how long a provider that has no counting endpoint is not asked again.
	noCounterFor = time.Hour
)

// tighten returns a closer bound on a candidate's input than its bytes give. The previous turn's count
// costs nothing, so it comes first. The counting endpoint is asked if there is none, or if that was not enough.
func (g *Gateway) tighten(ctx context.Context, c *call, next *candidate) ledger.InputCount {
	previous := g.turns.previous(c, next)
	count := ledger.InputCount{CachedPrefix: previous.cachedPrefix}
	if previous.inputBound > 0 && previous.inputBound < next.tokens {
		next.tokens = previous.inputBound
		count.Exact = previous.inputTokens
	} else if counted, uncounted, ok := g.askProvider(ctx, c, next); ok {
		next.counted = counted
		uncounted += imageTokens(next.model, next.input, isRemote) + c.freshLine(next.input)
		next.tokens = min(next.tokens, wire.FromCount(counted)+uncounted)
	}
	count.Tokens = next.tokens
	return count
}

// askProvider returns the provider's own count, and a bound on the tokens that this leaves out.
func (g *Gateway) askProvider(ctx context.Context, c *call, next *candidate) (counted, uncounted int64, ok bool) {
	in := next.input
	model := next.model
	protocol := in.Protocol
	var body []byte
	pastLines := c.addedTokens(in, 0) - c.freshLine(in)
	switch {
	case protocol.Endpoint().CountPath != "":
		body, uncounted = in.ForCounting(c.countingEdit(model, in))
	case model.Provider.Traits().SpeaksEveryDialogue:
		protocol = wire.Messages
		body, _ = wire.Encode(wire.Messages, new(in.Decode()), dialectOf(model)) // What can't be written is not counted.
		uncounted = pastLines
	default:
		protocol = wire.Responses
		body, uncounted = in.ChatForCounting(model.Upstream)
		uncounted += pastLines
	}
	counter := model.Provider.BaseURL + protocol.Endpoint().CountPath
	if missed, found := g.noCounter.Get(counter); body == nil || found && c.now.Sub(missed) < noCounterFor {
		return 0, 0, false
	}
	status, reply, err := g.count(ctx, c, model, protocol, body)
	if err == nil && !Counts(model, in.Protocol.Endpoint().Name) && isMissingEndpoint(status) {
		g.noCounter.Add(counter, c.now)
	}
	if err != nil || status != http.StatusOK {
		return 0, 0, false
	}
	counted, ok = wire.Counted(reply)
	return counted, uncounted, ok
}

func isMissingEndpoint(status int) bool {
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}

// count calls a counting endpoint, which is free.
func (g *Gateway) count(ctx context.Context, c *call, model *catalog.Model, protocol wire.Protocol, body []byte) (status int, _ []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, countWithin)
	defer cancel()
	out := c.outbound(model, protocol, body)
	out.counting = true
	out.cloudBetasOnly = true
	response, err := g.post(ctx, out)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	var reply buffer
	err = reply.readAll(response.Body, response.ContentLength, maxCountReplyBytes)
	return response.StatusCode, scrub(reply.bytes, &model.Provider, response), err
}

// relayCount serves a caller's own request for a count, on the route's first model.
func (g *Gateway) relayCount(ctx context.Context, c *call) error {
	if err := c.terms.Blocked(); err != nil {
		return err
	}
	route, err := g.route(ctx, c)
	if err != nil {
		return err
	}
	next, err := g.firstToCount(ctx, c, route)
	if err != nil {
		return err
	}
	model := next.model
	in := next.input
	c.caller.w.Header().Set("Farecap-Model", model.Name)
	if in.translated() {
		return g.translateCount(ctx, c, next)
	}
	var body []byte
	if edit := c.countingEdit(model, in); in.Protocol == wire.Gemini || edit.OnVertex {
		body, _ = in.ForCounting(edit)
	} else {
		body = in.Apply(nil, edit)
	}
	status, reply, err := g.count(ctx, c, model, in.Protocol, body)
	if err != nil || isRedirect(status) {
		return &models.Error{Code: models.ProviderUnreachable, Message: "The provider of " + model.Name + " could not be reached.", Cause: err}
	}
	if status != http.StatusOK {
		if err = g.accountFailure(ctx, model, status, reply); err != nil {
			return err
		}
	}
	answered := result{body: reply, failed: status != http.StatusOK}
	c.caller.respond(status, answered.contentType(), answered.body)
	return nil
}

// firstToCount returns the route's first model that could be sent the request.
func (g *Gateway) firstToCount(ctx context.Context, c *call, route []routed) (*candidate, error) {
	var known inputs
	var firstRefusal error
	for _, step := range route {
		refusal := step.refusal
		if refusal == nil || c.overlook(refusal, true) != nil {
			var in *input
			if in, refusal = g.inputFor(ctx, c, step.model, &known); refusal == nil {
				return &candidate{model: step.model, input: in}, nil
			}
		}
		firstRefusal = cmp.Or(firstRefusal, refusal)
	}
	return nil, firstRefusal
}

// translateCount answers with the provider's count of the translated request.
func (g *Gateway) translateCount(ctx context.Context, c *call, next *candidate) error {
	counted, _, ok := g.askProvider(ctx, c, next)
	if !ok {
		return models.Errorf(models.UnsupportedEndpoint, "The provider of %s did not count this request. Not every provider can.", next.model.Name)
	}
	c.caller.respond(http.StatusOK, jsonType, wire.CountReply(c.caller.protocol, counted))
	return nil
}

func (c *call) countingEdit(model *catalog.Model, in *input) wire.Edit {
	edit := wire.Edit{Model: model.Upstream, Minimal: true, Lines: in.lines, Withheld: in.withheld}
	fitCloud(&edit, &model.Provider, c.requestIn(in.Protocol))
	return edit
}
