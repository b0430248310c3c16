package gateway

import (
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
func (c *call) tighten(ctx context.Context, next *candidate) ledger.InputCount {
	previous := c.previousTurn(next)
	count := ledger.InputCount{CachedPrefix: previous.cachedPrefix}
	if previous.inputBound > 0 && previous.inputBound < next.tokens {
		next.tokens = previous.inputBound
		count.Exact = previous.inputTokens
	} else if counted, uncounted, ok := c.askProvider(ctx, next); ok {
		next.counted = counted
		uncounted += imageTokens(next.model, next.input, isRemote) + c.freshLine(next.input)
		next.tokens = min(next.tokens, wire.FromCount(counted)+uncounted)
	}
	count.Tokens = next.tokens
	return count
}

// askProvider returns the provider's own count, and a bound on the tokens that this leaves out.
func (c *call) askProvider(ctx context.Context, next *candidate) (counted, uncounted int64, ok bool) {
	in := next.input
	model := next.model
	protocol := in.Protocol
	var body []byte
	pastLines := c.additions(in, 0) - c.freshLine(in)
	switch {
	case protocol.Endpoint().CountPath != "":
		body, uncounted = in.ForCounting(wire.Edit{Model: model.Upstream, Lines: in.lines, Withheld: in.withheld})
	case model.Provider.Protocol == catalog.Offline: // They count any protocol's prompt alike.
		protocol = wire.Messages
		body = wire.Messages.Encode(model.Upstream, in.Prompt())
		uncounted = pastLines
	default:
		protocol = wire.Responses
		body, uncounted = in.ChatForCounting(model.Upstream)
		uncounted += pastLines
	}
	counter := model.Provider.BaseURL + protocol.Endpoint().CountPath
	if missed, found := c.noCounter.Get(counter); body == nil || found && c.now.Sub(missed) < noCounterFor {
		return 0, 0, false
	}
	status, reply, err := c.count(ctx, model, protocol, body)
	if err == nil && !Counts(model, in.Protocol.Endpoint().Name) && isMissingEndpoint(status) {
		c.noCounter.Add(counter, c.now)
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
func (c *call) count(ctx context.Context, model *catalog.Model, protocol wire.Protocol, body []byte) (status int, _ []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, countWithin)
	defer cancel()
	response, err := c.send(ctx, model, protocol, protocol.Endpoint().CountPath, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	var reply buffer
	err = reply.readAll(response.Body, response.ContentLength, maxCountReplyBytes)
	return response.StatusCode, reply.bytes, err
}

// relayCount serves a caller's own request for a count, on the route's first model.
func (c *call) relayCount(ctx context.Context) error {
	if err := c.terms.Blocked(); err != nil {
		return err
	}
	var usable []*catalog.Model
	if err := c.eachModel(ctx, func(model *catalog.Model) error { usable = append(usable, model); return nil }); err != nil {
		return err
	}
	model := usable[0]
	in, err := c.inputFor(ctx, model)
	if err != nil {
		return err
	}
	body := in.Apply(nil, wire.Edit{Model: model.Upstream, Observing: true, Lines: in.lines, Withheld: in.withheld})
	status, reply, err := c.count(ctx, model, in.Protocol, body)
	if err != nil || isRedirect(status) {
		return &models.Error{Code: models.ProviderUnreachable, Message: "The provider of " + model.Name + " could not be reached.", Cause: err}
	}
	if status != http.StatusOK {
		if err = c.accountFailure(ctx, model, status, reply); err != nil {
			return err
		}
	}
	answered := result{body: scrub(reply, model.Provider), failed: status != http.StatusOK}
	c.caller.w.Header().Set("Farecap-Model", model.Name)
	c.caller.respond(status, answered.contentType(), answered.body)
	return nil
}
