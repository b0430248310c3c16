package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// standardSearchFee is what both vendors list for a web search. It applies to a model whose price names none.
const standardSearchFee = budget.Cent

// premiumTiers cost more than the standard one, so a request for one needs its price.
var premiumTiers = []string{"priority", "scale", "fast", "ultrafast"}

// priceFor sets the candidate's price, and returns the most expensive that the call can meet.
func (c *call) priceFor(next *candidate) (highest budget.Price, unknown string) {
	model := next.model
	in := next.input
	highest, priced := model.PriceAt(c.now, "")
	next.price = highest
	if !priced {
		return highest, model.Name + " has no price at present"
	}
	if in.Tier != "" {
		if price, known := model.PriceAt(c.now, in.Tier); known {
			next.price = price
		} else if slices.Contains(premiumTiers, strings.ToLower(in.Tier)) {
			unknown = fmt.Sprintf("%s has no listed price for %q service", model.Name, in.Tier)
		}
	}
	// A cheaper tier can fall back to the standard one.
	if next.price.Input > highest.Input || next.price.Output > highest.Output {
		highest = next.price
	}
	if in.Searches() {
		next.price.WebSearch = cmp.Or(next.price.WebSearch, standardSearchFee)
		highest.WebSearch = cmp.Or(highest.WebSearch, standardSearchFee)
	}
	if in.Regional && pricesRegions(model) {
		highest = regional(highest)
	}
	return highest, unknown
}

// pricesRegions reports whether a call's price depends on where it is served. A cloud's region is in its price already.
func pricesRegions(model *catalog.Model) bool {
	return !model.Provider.Traits().NoRegionalPrice && model.Provider.Cloud == ""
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

// priceUsage prices the usage that the provider reported for an attempt.
func (g *Gateway) priceUsage(ctx context.Context, a *attempt, meter *wire.Meter) ledger.Outcome {
	model := a.candidate.model
	reported := meter.Cost
	// A server that bills nothing itself, or knows no price, reports 0. That says nothing of the admin's own price.
	if reported != nil && *reported == 0 && model.HasOwnPrice() {
		reported = nil
	}
	if meter.Usage.WebSearches > 1 && model.ChargesOnceForSearches() {
		meter.Usage.WebSearches = 1
	}
	prices := passPrices{upstream: model.Upstream, own: a.priceServed(meter), ofOther: func(name string) (budget.Price, bool) {
		other, err := g.config.Catalog.Model(ctx, name)
		if err != nil {
			return budget.Price{}, false
		}
		return other.PriceAt(a.call.now, "")
	}}
	return prices.outcome(meter, reported)
}

// passPrices are the prices for a reply's passes, some of which may have run on another model than the one that was called.
type passPrices struct {
	// upstream is the provider's name for the model that was called, and own is its price as it was served.
	upstream string
	own      budget.Price
	// ofOther returns another model's price, before any surcharge for a region.
	ofOther func(name string) (price budget.Price, known bool)
}

// outcome prices each pass at the rates of its own model. reported is a cost that the provider named itself, or nil.
func (p passPrices) outcome(meter *wire.Meter, reported *budget.Money) ledger.Outcome {
	outcome := ledger.Outcome{Reported: reported}
	if tool := unpricedTool(meter, p.own); tool != "" && reported == nil {
		outcome.Partial = true
		outcome.Notes = []models.Note{{Kind: models.NoteUnpricedTool, Subject: tool}}
	}
	if meter.Passes == nil {
		outcome.Passes = []budget.Pass{p.own.Pass(meter.Usage)}
	}
	for _, pass := range meter.Passes {
		priced, known := p.price(pass, meter.Regional)
		if !known {
			outcome.Partial = true
			outcome.Notes = []models.Note{{Kind: models.NoteUnpricedModel, Subject: pass.Model}}
		}
		if len(outcome.Passes) > 0 { // The passes are one request.
			priced = priced.WithoutRequestFee()
		}
		outcome.Passes = append(outcome.Passes, priced)
	}
	return outcome
}

// price prices one pass. If its model has no price, it uses that of the model that was called, and reports false.
func (p passPrices) price(pass wire.Pass, isRegional bool) (priced budget.Pass, known bool) {
	if pass.Model == "" || pass.Model == p.upstream {
		return p.own.Pass(pass.Usage), true
	}
	price, known := p.ofOther(pass.Model)
	switch {
	case !known:
		price = p.own
	case isRegional:
		price = regional(price)
	}
	priced = price.Pass(pass.Usage)
	priced.Model = pass.Model
	return priced, known
}

// unpricedTool names a tool that the provider ran, and whose fee is not known.
func unpricedTool(meter *wire.Meter, price budget.Price) string {
	switch {
	case meter.Usage.WebSearches > 0 && price.WebSearch == 0:
		return "web search"
	case meter.Usage.FileSearches > 0 && price.FileSearch == 0:
		return "file search"
	}
	return meter.Unpriced
}

// priceServed goes by how the provider says that it served the call, and else by what was asked.
func (a *attempt) priceServed(meter *wire.Meter) budget.Price {
	price := a.candidate.price
	if asked := a.candidate.input.Tier; meter.Tier != "" && meter.Tier != cmp.Or(asked, "default") {
		if served, known := a.candidate.model.PriceAt(a.call.now, meter.Tier); known {
			served.WebSearch = cmp.Or(served.WebSearch, price.WebSearch)
			price = served
		}
	}
	if meter.Regional && pricesRegions(a.candidate.model) {
		return regional(price)
	}
	return price
}
