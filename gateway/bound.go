package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// Tokens that a provider adds to a request, or that we do.
const (
	// OpenAI's hidden prompt is known to be short. Others' describe the tools at length.
	shortHiddenPrompt = 256
	longHiddenPrompt  = 1024
	// wrapping is the message around a budget line, and withheldTokens the answer to a withheld call.
	wrapping       = 48
	withheldTokens = 256
)

// longContext is the window that Anthropic's context-1m beta opens.
const longContext = 1_000_000

// bound works out a candidate's option: its most expensive price, and the most that it can use.
func (c *call) bound(next *candidate) error {
	model := next.model
	in := next.input
	price, priceUnknown := c.priceFor(next)
	tokens, sizeUnknown := c.inputBound(next)
	minimum, maximum := c.terms.Policy.OutputRange(c.route, model.MaxOutputToSend(!in.NoLimit))
	next.tokens = tokens
	next.option = budget.Option{
		Model: model.Name, Price: price, Bound: in.Bound(tokens),
		Output: in.Output, NoLimit: in.NoLimit, MinOutput: max(minimum, in.MinOutput), MaxOutput: maximum,
		Countable: in.Countable(), UnlimitedOutput: c.unlimitedOutput(next),
	}
	if maximum > 0 && maximum < in.MinOutput && (in.NoLimit || maximum < in.Output) && !c.terms.Plan.ObserveOnly {
		return models.Errorf(models.InvalidRequest, "This request needs an output limit of %d tokens at least, and max_output_tokens allows %d. "+
			"Raise that, or switch thinking off.", in.MinOutput, maximum)
	}
	why := cmp.Or(in.Unbounded, unboundedModel(model, in), priceUnknown, sizeUnknown)
	if why == "" {
		return nil
	}
	next.option.Bound.Floor = c.terms.Plan.UnboundedCall
	if next.option.Bound.Floor > 0 {
		return nil
	}
	unbounded := models.Note{Kind: models.NoteUnbounded, Subject: why}
	return c.refuseUnlessObserving(len(c.candidates) > 0, unbounded.AsError(models.UnboundedRequest, "Leave that out, or ask an admin to set the plan's unbounded_call_usd."))
}

// unlimitedOutput returns the most that the provider writes when it is sent no limit, or 0 if it must be sent one.
func (c *call) unlimitedOutput(next *candidate) int64 {
	if c.route.MaxOutputTokens != nil || c.terms.Policy.MaxOutputTokens != nil || next.input.Protocol == wire.Messages {
		return 0
	}
	return next.model.UnlimitedOutput()
}

// standardSearchFee is what both vendors list for a web search. It applies to a model whose price names none.
const standardSearchFee = budget.Cent

// premiumTiers cost more than the standard one, so a request for one needs its price.
var premiumTiers = []string{"priority", "scale", "fast", "ultrafast"}

// priceFor sets the candidate's price, and gives the most expensive that the call can meet.
func (c *call) priceFor(next *candidate) (costliest budget.Price, unknown string) {
	model := next.model
	in := next.input
	costliest, priced := model.PriceAt(c.now, "")
	next.price = costliest
	if !priced {
		return costliest, model.Name + " has no price at present"
	}
	if in.Tier != "" {
		if price, known := model.PriceAt(c.now, in.Tier); known {
			next.price = price
		} else if slices.Contains(premiumTiers, strings.ToLower(in.Tier)) {
			unknown = fmt.Sprintf("%s has no listed price for %q service", model.Name, in.Tier)
		}
	}
	// A cheaper tier can fall back to the standard one.
	if next.price.Input > costliest.Input || next.price.Output > costliest.Output {
		costliest = next.price
	}
	if in.Searches() {
		next.price.WebSearch = cmp.Or(next.price.WebSearch, standardSearchFee)
		costliest.WebSearch = cmp.Or(costliest.WebSearch, standardSearchFee)
	}
	if in.Regional && model.Provider.Protocol != catalog.Offline {
		costliest = regional(costliest)
	}
	return costliest, unknown
}

// regional adds what Anthropic charges to keep a call in the US.
func regional(price budget.Price) budget.Price { return price.Scaled(11, 10) }

// pinsTier reports whether a request must name the standard tier, as the account's own may be more expensive.
func (c *call) pinsTier(next *candidate) bool {
	model := next.model
	if next.input.Tier != "" || model.Provider.Protocol != catalog.OpenAI || model.Source == catalog.Custom {
		return false
	}
	_, hasPremiumTier := model.PriceAt(c.now, "priority")
	return hasPremiumTier && model.Provider.Traits().AccountTier
}

func (c *call) inputBound(next *candidate) (tokens int64, unknown string) {
	model := next.model
	in := next.input
	hidden := int64(longHiddenPrompt)
	if model.Provider.Traits().ShortHiddenPrompt || model.Provider.Protocol == catalog.Offline || in.Protocol == wire.Embeddings {
		hidden = shortHiddenPrompt
	}
	tokens = in.Input() + imageTokens(model, in, everyImage) + hidden + in.recalled + c.additions(in, 0)
	if !in.Opaque && !in.unrecorded {
		return tokens, ""
	}
	if model.ContextWindow == 0 {
		return tokens, "only the context window bounds its files or stored history, and the context_window of " + model.Name + " is not known"
	}
	if c.caller != nil && strings.Contains(strings.Join(c.caller.request.Header["Anthropic-Beta"], ","), "context-1m") {
		tokens = max(tokens, longContext)
	}
	return max(tokens, model.ContextWindow), ""
}

// additions bounds what the gateway adds to a request, beyond that many messages.
func (c *call) additions(in *input, beyond int) int64 {
	tokens := int64(len(in.withheld)) * withheldTokens
	for _, line := range in.lines {
		if line.After > beyond {
			tokens += int64(len(line.Text)) + wrapping
		}
	}
	return tokens + c.freshLine(in)
}

func (c *call) freshLine(in *input) int64 {
	if in.OffersTools && c.terms.Policy.InjectsRemaining() {
		return budget.MaxLineLength + wrapping
	}
	return 0
}

// unboundedModel says why a model's cost has no bound even on a plain request, or nothing.
func unboundedModel(model *catalog.Model, in *input) string {
	switch {
	case model.SearchesUnasked():
		return model.Name + " searches the web by itself"
	case model.OutrunsLimit(in.OffersTools):
		return "the output limit of " + model.Name + " leaves out reasoning and tool calls"
	}
	return ""
}
