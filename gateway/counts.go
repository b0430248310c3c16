package gateway

import (
	"context"
	"encoding/binary"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

const (
	mostCounts    = 20_000
	countWithin   = 10 * time.Second
	longestCount  = 1 << 20
	templateSlack = 32
	// nearCap is how many times a request's input must fit in what is left for its count not to be kept.
	nearCap = 32
)

// counts remembers the providers' own counts of recent requests, by digest. It is kept in memory:
// a node that lacks one only holds more.
type counts = lru.Cache[wire.Digest, int64]

func newCounts() *counts {
	remembered, _ := lru.New[wire.Digest, int64](mostCounts) // It refuses only a size below 1.
	return remembered
}

// tighten gives a closer bound on a candidate's input than its bytes do.
func (c *call) tighten(ctx context.Context, next *candidate) int64 {
	in := next.input
	if counted, ok := c.askProvider(ctx, next); ok {
		next.counted, next.tokens = counted, min(next.tokens, in.FromCount(counted)+c.freshLine(in))
	}
	if extended, ok := c.fromEarlier(next); ok {
		next.tokens = min(next.tokens, extended)
	}
	return in.Bound(next.tokens, next.model.MaxOutput).Input
}

func (c *call) askProvider(ctx context.Context, next *candidate) (int64, bool) {
	in := next.input
	endpoint, protocol := in.Protocol.Endpoint(), in.Protocol
	var body []byte
	switch {
	case endpoint.CountPath != "":
		body = in.ForCounting(wire.Edit{Model: next.model.Upstream, Lines: in.lines, Withheld: in.withheld})
	case next.model.Provider.Protocol == catalog.Offline: // They count any protocol's prompt alike.
		protocol = wire.Messages
		body = wire.Messages.Encode(next.model.Upstream, in.Prompt())
	default:
		return 0, false
	}
	status, reply, err := c.count(ctx, next.model, protocol, body)
	if err != nil || status != http.StatusOK {
		return 0, false
	}
	counted, ok := wire.Counted(reply)
	if endpoint.CountPath == "" {
		counted += c.additions(in, 0) - c.freshLine(in)
	}
	return counted, ok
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
	err = reply.readAll(response.Body, response.ContentLength, longestCount)
	return response.StatusCode, reply.bytes, err
}

// fromEarlier bounds a request by the provider's count of an earlier one that it extends, plus the new bytes.
func (c *call) fromEarlier(next *candidate) (int64, bool) {
	setting, ok := c.settingOf(next)
	if !ok {
		return 0, false
	}
	for _, turn := range slices.Backward(next.input.turns()) {
		if counted, found := c.counts.Get(setting.With(turn.History[:])); found && turn.Since >= 0 {
			return counted + turn.Since + c.additions(next.input, turn.Messages) + templateSlack, true
		}
	}
	return 0, false
}

func (c *call) settingOf(next *candidate) (wire.Digest, bool) {
	setting, ok := next.input.Setting()
	where := next.model.Provider.Name + "\n" + next.model.Upstream + "\n" + next.input.Protocol.Endpoint().Name
	return setting.With(binary.AppendVarint([]byte(where), c.run.TenantID)), ok && next.input.Unbounded == ""
}

// rememberCount keeps the provider's count of this request, if one that extends it may need it.
func (a *attempt) rememberCount() {
	next, reply, receipt := a.candidate, a.reply, a.receipt
	if reply == nil || !reply.Exact || reply.Passes != nil || reply.Usage.Input == 0 || a.grant.ToolsOff {
		return
	}
	held := next.option.Price.Worst(next.option.Bound, 0).Hold(a.terms.Plan.Markup)
	_, limitsTokens := budget.Find(a.terms.Limits(0, nil), budget.TokensPerRun)
	if near := receipt.Capped && held > receipt.Remaining/nearCap; !near && !limitsTokens && next.tokens == next.option.Bound.Input {
		return
	}
	if setting, ok := a.settingOf(next); ok {
		turns := next.input.turns()
		a.counts.Add(setting.With(turns[len(turns)-1].History[:]), reply.Usage.Input)
	}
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
	answered := result{body: scrub(reply, model.Provider), failed: status != http.StatusOK}
	c.caller.w.Header().Set("Farecap-Model", model.Name)
	c.caller.respond(status, answered.contentType(), answered.body)
	return nil
}
