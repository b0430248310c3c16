package budget_test

import (
	"fmt"

	"github.com/farecap/farecap/budget"
)

// Rates are pico-dollars per token, so a million of them is a dollar per million tokens.
var (
	large = budget.Price{Rates: budget.PlainRates(3_000_000, 15_000_000)}
	small = budget.Price{Rates: budget.PlainRates(800_000, 4_000_000)}
)

func ExampleDecide() {
	limits := budget.Limits{MaxUSDPerRun: new(5 * budget.Cent)}
	bound := budget.Bound{Input: 100, Choices: 1}
	ask := budget.Ask{Options: []budget.Option{
		{Model: "large", Price: large, Bound: bound, Output: 400, MinOutput: 400},
		{Model: "small", Price: small, Bound: bound, Output: 400, MinOutput: 400},
	}}

	for _, spent := range []budget.Money{0, 47_000 * budget.MicroDollar, 49_000 * budget.MicroDollar} {
		counted := limits.List()
		budget.Use(counted, budget.Amounts{Charge: spent})
		decision := budget.Decide(counted, ask)
		if decision.Verdict == budget.Refuse {
			fmt.Println("refused:", decision.Reason.Shortfall())
		} else {
			fmt.Println(ask.Options[decision.Option].Model, "holds", decision.Needs.Charge.Dollars())
		}
	}
	// Output:
	// large holds $0.0063
	// small holds $0.00168
	// refused: small needed up to $0.00168, and $0.001 was left
}

func ExamplePrice_Of() {
	exact := large.Of(budget.Usage{Input: 1000, Output: 1000})
	fmt.Println(exact.Cost().Dollars(), exact.Charge(20*budget.OnePercent).Dollars())
	// Output: $0.018 $0.0216
}

func ExampleEstimateOf() {
	estimate := budget.EstimateOf([]budget.Planned{
		{Price: small, Usage: budget.Usage{Input: 500, Output: 60}, Count: 8},
		{Price: large, Usage: budget.Usage{Input: 1500, Output: 400}, Count: 1},
	}, 0)
	fmt.Printf("%s routed, %s all on the large model: %d%% saved\n",
		estimate.Routed.Dollars(), estimate.Unrouted.Dollars(), estimate.PercentSaved())
	// Output: $0.01562 routed, $0.0297 all on the large model: 47% saved
}

func ExampleSummarize() {
	bill := budget.Summarize([]budget.Item{
		{Task: "condense", Model: "small", Calls: 1, Charge: 640 * budget.MicroDollar},
		{Task: "condense", Model: "small", Calls: 1, CacheHits: 1, Saved: 640 * budget.MicroDollar},
		{Task: "digest_draft", Model: "large", Calls: 1, Charge: 10_500 * budget.MicroDollar},
	})
	for _, item := range bill.ByTask {
		fmt.Println(item.Task, item.Calls, item.Charge.Dollars())
	}
	fmt.Println("in all", bill.Total.Charge.Dollars(), "saved", bill.Total.Saved.Dollars())
	// Output:
	// digest_draft 1 $0.0105
	// condense 2 $0.00064
	// in all $0.01114 saved $0.00064
}

func ExampleParseMoney() {
	for _, typed := range []string{"$0.05", "0,05", "1,000"} {
		fmt.Println(budget.ParseMoney(typed))
	}
	// Output:
	// 0.05 <nil>
	// 0.05 <nil>
	// 0 could mean 1 or 1000: type the one that you mean
}

func ExampleLine() {
	limits := budget.Limits{MaxToolCallsPerRun: new(int64(40)), MaxCostPerRun: new(20 * budget.Unit)}
	costs := budget.ToolCosts{"search*": {Weight: new(budget.Unit / 2)}}
	counted := limits.List()
	for range 12 {
		budget.Use(counted, costs.Needs("search_web"))
	}
	fmt.Println(budget.Line(counted))
	// Output: [Budget] Tool Calls Run: 28 | Cost Run: 14.0
}

func ExamplePolicy_MayDraft() {
	var policy budget.Policy
	drafts := int64(0)
	for policy.MayDraft(drafts) {
		drafts++
	}
	fmt.Println(drafts)
	// Output: 3
}
