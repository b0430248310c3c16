package gateway

import (
	"encoding/binary"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
)

const (
	// maxRememberedTurns is how many requests' usage a node keeps in memory. One that lacks it only holds more.
	maxRememberedTurns = 20_000
	templateSlack      = 32
	// nearCap is how many times a request's input must fit in what is left for its count not to be kept.
	nearCap = 32
	// The shortest times for which providers keep a prompt cached, from the start of the request that used it.
	promptCacheTime     = 5 * time.Minute
	longPromptCacheTime = time.Hour
)

// turnUsage is what a provider reported of a request's input.
type turnUsage struct {
	input, cached int64
	cachedUntil   time.Time
}

// previousTurn is what an earlier request says of one that extends it. It is zero if there was none.
type previousTurn struct {
	// inputTokens is the earlier request's count, and cachedPrefix the part of it that should still be cached.
	inputTokens, cachedPrefix int64
	// inputBound and inputEstimate are for the whole new request, or 0 if the count says nothing certain of it.
	inputBound, inputEstimate int64
}

// turnMemory has the usage of recent requests, by digest.
type turnMemory struct {
	usages *lru.Cache[wire.Digest, turnUsage]
}

// previous finds the latest request that a candidate's extends.
func (m turnMemory) previous(c *call, next *candidate) previousTurn {
	in := next.input
	setting, countHolds := c.settingOf(next)
	for _, turn := range slices.Backward(in.turns()) {
		usage, found := m.usages.Get(setting.With(turn.History[:]))
		if !found {
			continue
		}
		previous := usage.at(c.now, in)
		if countHolds && turn.Since >= 0 {
			images := imageTokens(next.model, in, func(image wire.Image) bool { return image.Message >= turn.Messages })
			previous.inputBound = usage.input + turn.Since + images + c.addedTokens(in, turn.Messages) + templateSlack
			previous.inputEstimate = usage.input + turn.Since/bytesPerToken
		}
		return previous
	}
	usage, _ := m.usages.Get(setting.With([]byte(in.Continues)))
	return usage.at(c.now, in)
}

func (u turnUsage) at(now time.Time, in *input) previousTurn {
	previous := previousTurn{inputTokens: u.input}
	if now.Before(u.cachedUntil) && in.UsesPromptCache() {
		previous.cachedPrefix = u.cached
	}
	return previous
}

// settingOf digests all but the messages that must be alike for one request to extend another.
func (c *call) settingOf(next *candidate) (setting wire.Digest, countHolds bool) {
	setting, countHolds = next.input.Setting()
	where := next.model.Provider.Name + "\n" + next.model.Upstream + "\n" + next.input.Protocol.Endpoint().Name
	return setting.With(binary.AppendVarint([]byte(where), c.run.TenantID)), countHolds && next.input.Unbounded == ""
}

// remember keeps what the provider reported of this request's input, if one that extends it may need it.
func (m turnMemory) remember(a *attempt, reply *wire.Reply, receipt ledger.Receipt) {
	next := a.candidate
	if reply == nil || !reply.Meter.Exact || reply.Meter.Usage.Input == 0 || a.authorization.ToolsOff || !readOnce(reply) {
		return
	}
	usage := turnUsage{input: reply.Meter.Usage.Input, cached: reply.Meter.Usage.CacheRead + reply.Meter.Usage.CacheWrite + reply.Meter.Usage.CacheWrite1h}
	if usage.cached == 0 && !a.countMayMatter(receipt) {
		return
	}
	usage.cachedUntil = a.call.now.Add(promptCacheTime)
	if reply.Meter.Usage.CacheWrite1h > 0 && reply.Meter.Usage.CacheWrite == 0 {
		usage.cachedUntil = a.call.now.Add(longPromptCacheTime)
	}
	setting, _ := a.call.settingOf(next)
	turns := next.input.turns()
	m.usages.Add(setting.With(turns[len(turns)-1].History[:]), usage)
	if next.input.Stored && reply.Objects.ID != "" {
		m.usages.Add(setting.With([]byte(reply.Objects.ID)), usage)
	}
}

// readOnce reports whether the model read the request once, so that its usage is the request's size.
func readOnce(reply *wire.Reply) bool {
	return len(reply.Meter.Passes) <= 1 && reply.Meter.Usage.WebSearches == 0
}

// countMayMatter spares most small calls the hashing of their conversation.
func (a *attempt) countMayMatter(receipt ledger.Receipt) bool {
	option := &a.candidate.option
	held := option.Price.Worst(option.Bound, 0).Hold(a.call.terms.Plan.Markup)
	_, limitsTokens := budget.Find(a.call.terms.Limits(0, nil), budget.TokensPerRun)
	tightened := a.candidate.tokens < option.Bound.Input
	return tightened || limitsTokens || receipt.Capped && held > receipt.Remaining/nearCap
}
