package wire

import (
	"github.com/shopspring/decimal"

	"github.com/farecap/farecap/budget"
)

// scanOpenAI reads the fields that Chat and Responses share, those of compatible servers included.
func (r *Request) scanOpenAI(body value) {
	r.bound.Choices = 1
	r.bound.CacheWrite = true // New models write the prompt cache unasked.
	r.Tier = r.word(body, "service_tier")
	if r.Tier == "auto" {
		r.Tier = ""
	}
	choice := body.get("tool_choice")
	r.ForcesTool = choice.is("required") || choice.is("any") || choice.isObject() && !allowsText(choice)
	r.scanCaching(body)
	r.scanCacheTime(body.get("prompt_cache_options"))
	r.scanOverrides()
	if body.get("reasoning").get("mode").is("pro") {
		r.unbounded("reasoning.mode pro bills work that no limit covers")
	}
	r.unboundedBy(body, "lets the provider search and read without limit", "web_search_options", "search_parameters", "plugins")
	r.unboundedBy(body, "lets the provider run other models; put them in a route instead", "models", "preset", "multi_agent")
}

// allowsText reports whether a tool_choice object only narrows the tools that the model may choose from.
func allowsText(choice value) bool {
	return choice.get("mode").is("auto") || choice.get("allowed_tools").get("mode").is("auto")
}

// editOpenAI makes the changes that Chat and Responses share.
func (r *Request) editOpenAI(e *Edit, p *patch) {
	if e.PinTier {
		p.set(r.body, serviceTierField, `"default"`)
	}
	if e.ToolsOff && !r.body.get("functions").exists() {
		p.set(r.body, "tool_choice", `"none"`)
	}
}

// costFields reveal what the provider takes, which is for admins alone.
var costFields = []string{"cost", "cost_details", "cost_in_usd_ticks", "estimated_cost", "is_byok"}

func (r *Reply) readCost(usage value) {
	for _, key := range costFields {
		r.patch.remove(usage.member(key))
	}
	const ticksPerDollar = -10
	cost, ok := dollars(usage.get("cost"), 0)
	if !ok {
		cost, ok = dollars(usage.get("cost").get("total_cost"), 0)
	}
	if !ok {
		cost, ok = dollars(usage.get("cost_in_usd_ticks"), ticksPerDollar)
	}
	if usage.get("is_byok").isTrue() { // The cost is then the reseller's fee alone.
		upstream, known := dollars(usage.get("cost_details").get("upstream_inference_cost"), 0)
		cost = cost + upstream
		ok = ok && known
	}
	if ok {
		r.Cost = new(min(cost, budget.MaxMoney))
	}
}

// dollars reads a number of dollars times a power of ten, rounding half up.
func dollars(v value, power int32) (budget.Money, bool) {
	const nanoPlaces, maxLength = 9, 40
	if kind := v.kind(); kind < '0' || kind > '9' || len(v.raw()) > maxLength {
		return 0, false
	}
	amount, err := decimal.NewFromString(string(v.raw()))
	if err != nil || amount.Exponent() > maxLength || amount.Exponent() < -2*maxLength {
		return 0, false
	}
	nanos := decimal.Min(amount.Shift(power+nanoPlaces).Round(0), decimal.NewFromInt(int64(budget.MaxMoney)))
	return budget.Money(nanos.IntPart()), true
}
