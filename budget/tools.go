package budget

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// ToolCost is what one call of a tool uses.
type ToolCost struct {
	// Weight is in risk units. Nil means one.
	Weight       *Units `json:"cost_weight,omitempty"`
	Irreversible bool   `json:"irreversible,omitzero"`
	// NeedsApproval keeps each call back until a person has decided.
	NeedsApproval bool  `json:"needs_approval,omitzero"`
	Price         Money `json:"price_usd,omitzero" doc:"What each call costs, before the plan's markup. Only admins see and set it"`
}

// Units is the tool's weight.
func (c ToolCost) Units() Units { return valueOr(c.Weight, Unit) }

// ToolCosts maps a tool's name, or a prefix that ends in *, to its cost.
type ToolCosts map[string]ToolCost

// Of finds a tool's cost by its name, else by the longest prefix, and reports whether it is listed.
func (t ToolCosts) Of(tool string) (cost ToolCost, listed bool) {
	return t.find(tool, func(ToolCost) bool { return true })
}

// find is Of among the entries that are eligible.
func (t ToolCosts) find(tool string, eligible func(ToolCost) bool) (cost ToolCost, listed bool) {
	if exact, found := t[tool]; found && eligible(exact) {
		return exact, true
	}
	maxLength := -1
	for pattern, candidate := range t {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		if isPrefix && len(prefix) > maxLength && strings.HasPrefix(tool, prefix) && eligible(candidate) {
			cost = candidate
			maxLength = len(prefix)
		}
	}
	return cost, maxLength >= 0
}

// Needs is what one call of a tool asks for.
func (t ToolCosts) Needs(tool string) Amounts {
	cost, _ := t.Of(tool)
	needs := Amounts{ToolCalls: 1, Risk: cost.Units()}
	if cost.Irreversible {
		needs.Irreversible = 1
	}
	return needs
}

// NeedsApproval reports whether a person must approve each call of a tool.
func (t ToolCosts) NeedsApproval(tool string) bool {
	cost, _ := t.Of(tool)
	return cost.NeedsApproval
}

// AnyNeedsApproval reports whether any tool does.
func (t ToolCosts) AnyNeedsApproval() bool {
	for _, cost := range t {
		if cost.NeedsApproval {
			return true
		}
	}
	return false
}

// PriceOf finds a tool's price as Of would, but skips entries that have none. So an entry that a member adds can't hide one.
func (t ToolCosts) PriceOf(tool string) Money {
	cost, _ := t.find(tool, func(cost ToolCost) bool { return cost.Price > 0 })
	return cost.Price
}

// Prices returns those of the entries that have one.
func (t ToolCosts) Prices() map[string]Money {
	prices := map[string]Money{}
	for pattern, cost := range t {
		if cost.Price != 0 {
			prices[pattern] = cost.Price
		}
	}
	return prices
}

// WithoutPrices returns the costs as a tenant may see them: a price would reveal the markup.
func (t ToolCosts) WithoutPrices() ToolCosts {
	hidden := maps.Clone(t)
	for pattern, cost := range hidden {
		cost.Price = 0
		hidden[pattern] = cost
	}
	return hidden
}

// heavierOf gives every tool the heavier of its two costs, where both tables cover it.
func (t ToolCosts) heavierOf(other ToolCosts) ToolCosts {
	merged := ToolCosts{}
	for _, table := range [...]ToolCosts{t, other} {
		for pattern, cost := range table {
			for _, side := range [...]ToolCosts{t, other} {
				cost.Price = max(cost.Price, side.PriceOf(pattern))
				if rival, listed := side.Of(pattern); listed {
					cost.Weight = new(max(cost.Units(), rival.Units()))
					cost.Irreversible = cost.Irreversible || rival.Irreversible
					cost.NeedsApproval = cost.NeedsApproval || rival.NeedsApproval
				}
			}
			merged[pattern] = cost
		}
	}
	return merged
}

func (t ToolCosts) within(plan ToolCosts) error {
	var errs []error
	for _, pattern := range slices.Sorted(maps.Keys(t)) {
		own := t[pattern]
		floor, listed := plan.Of(pattern)
		switch {
		case listed && own.Units() < floor.Units():
			errs = append(errs, invalid("tool_costs."+pattern, "is lower than the plan's weight of %s", floor.Units()))
		case floor.Irreversible && !own.Irreversible:
			errs = append(errs, invalid("tool_costs."+pattern, "is irreversible in the plan, and must stay so"))
		case own.Price > 0 && own.Price < plan.PriceOf(pattern):
			errs = append(errs, invalid("tool_costs."+pattern+".price_usd", "is lower than the plan's"))
		case floor.NeedsApproval && !own.NeedsApproval:
			errs = append(errs, invalid("tool_costs."+pattern, "needs approval in the plan, and must stay so"))
		}
	}
	return errors.Join(errs...)
}

// MayRefuseTools reports whether any rule could refuse a tool call. If none could, tool calls need
// not be held back from the caller.
func MayRefuseTools(limits []Limit, onStuck OnStuck) bool {
	return onStuck == Enforce || slices.ContainsFunc(limits, func(limit Limit) bool {
		return limit.Measure == ToolCalls || limit.Measure == Risk || limit.Measure == Irreversible || limit.Measure == Seconds
	})
}

// LastTurn reports whether a call that is about to be held is the last one that its run may make.
func LastTurn(limits []Limit) bool {
	turns, set := Tightest(limits, TurnsPerRun, Limit.Free)
	return set && turns.Free() <= 1
}
