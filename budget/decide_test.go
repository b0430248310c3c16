package budget_test

import (
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/testkit"
)

func option(price budget.Price, input, output int64) budget.Option {
	return budget.Option{Price: price, Bound: budget.Bound{Input: input, Choices: 1}, Output: output, MinOutput: budget.DefaultMinOutputTokens}
}

func with(o budget.Option, change func(*budget.Option)) budget.Option {
	change(&o)
	return o
}

func TestDecide(t *testing.T) {
	unit := option(testkit.Strong, 100, 400)
	cheapUnit := option(testkit.Cheap, 100, 400)
	unnamed := with(unit, func(o *budget.Option) { o.NoLimit = true })
	loose := with(option(testkit.Strong, 20_000, 400), func(o *budget.Option) { o.Countable = true })
	type want struct {
		Verdict budget.Verdict
		Option  int
		Output  int64
		Hold    string
	}
	refused := want{Verdict: budget.Refuse, Hold: "0"}
	for name, c := range map[string]struct {
		cap, spent, held string
		options          []budget.Option
		want             want
	}{
		"proceed":                {"0.05", "0", "0", []budget.Option{unit, cheapUnit}, want{budget.Go, 0, 400, "0.0063"}},
		"downgrade":              {"0.05", "0.047", "0", []budget.Option{unit, cheapUnit}, want{budget.Go, 1, 400, "0.00168"}},
		"refuse":                 {"0.05", "0.049", "0", []budget.Option{unit, cheapUnit}, refused},
		"landing on the cap":     {"0.05", "0.0437", "0", []budget.Option{unit}, want{budget.Go, 0, 400, "0.0063"}},
		"a nano-dollar over":     {"0.05", "0.043700001", "0", []budget.Option{unit}, refused},
		"holds never downgrade":  {"0.05", "0", "0.047", []budget.Option{unit, cheapUnit}, want{budget.Wait, 0, 400, "0.0063"}},
		"takes what is free":     {"1", "0.02", "0.83", []budget.Option{option(testkit.Strong, 0, 80_000)}, want{budget.Go, 0, 10_000, "0.15"}},
		"waits below the floor":  {"1", "0.02", "0.96", []budget.Option{option(testkit.Strong, 0, 80_000)}, want{budget.Wait, 0, 8192, "0.12288"}},
		"a quarter of the cap":   {"1", "0", "0", []budget.Option{option(testkit.Strong, 100, 80_000)}, want{budget.Go, 0, 16_666, "0.25029"}},
		"a floor above a share":  {"1", "0", "0", []budget.Option{with(unnamed, func(o *budget.Option) { o.MinOutput = 40_000 })}, want{budget.Go, 0, 40_000, "0.6003"}},
		"trimmed near the cap":   {"1", "0.97", "0", []budget.Option{option(testkit.Strong, 0, 80_000)}, want{budget.Go, 0, 2000, "0.03"}},
		"count over a twentieth": {"1", "0", "0", []budget.Option{loose}, want{budget.Count, 0, 0, "0"}},
		"no count under it":      {"2", "0", "0", []budget.Option{loose}, want{budget.Go, 0, 400, "0.066"}},
		"count before waiting":   {"2", "0", "1.95", []budget.Option{loose}, want{budget.Count, 0, 400, "0.066"}},
		"not below the minimum":  {"0.015", "0", "0", []budget.Option{option(testkit.Strong, 0, 4000)}, refused},
		"a cap of 0":             {"0", "0", "0", []budget.Option{unit}, refused},
		"free under a cap of 0":  {"0", "0", "0", []budget.Option{option(budget.Price{}, 100, 400)}, want{budget.Go, 0, 400, "0"}},
		"the dearer tier":        {"1", "0", "0", []budget.Option{option(tiered, 250_000, 1000)}, refused},
		"no limit, small cap":    {"0.4", "0", "0", []budget.Option{unnamed}, want{budget.Go, 0, 8192, "0.12318"}},
		"no limit, a quarter":    {"6", "0", "0", []budget.Option{unnamed}, want{budget.Go, 0, 100_000, "1.5003"}},
		"the model's maximum":    {"12", "0", "0", []budget.Option{with(unnamed, func(o *budget.Option) { o.MaxOutput = 64_000 })}, want{budget.Go, 0, 64_000, "0.9603"}},
		"three choices":          {"1", "0", "0", []budget.Option{with(unit, func(o *budget.Option) { o.Bound.Choices = 3 })}, want{budget.Go, 0, 400, "0.0183"}},
		"a floor for no bound":   {"1", "0", "0", []budget.Option{with(unit, func(o *budget.Option) { o.Bound.Floor = usd("0.5") })}, want{budget.Go, 0, 400, "0.5"}},
		"count before a change":  {"0.05", "0", "0", []budget.Option{loose, cheapUnit}, want{budget.Count, 0, 0, "0"}},
		"no count that can't do": {"0.05", "0.047", "0", []budget.Option{loose, cheapUnit}, want{budget.Go, 1, 400, "0.00168"}},
	} {
		t.Run(name, func(t *testing.T) {
			limit := budget.Limit{Kind: budget.USDPerRun, Max: int64(usd(c.cap)), Used: int64(usd(c.spent)), Held: int64(usd(c.held))}
			got := budget.Decide([]budget.Limit{limit}, budget.Ask{Options: c.options})
			testkit.Equal(t, "decision", want{got.Verdict, got.Option, got.Output, got.Needs.Charge.String()}, c.want)
		})
	}
}

func TestTheFirstLimitPassedIsTheReason(t *testing.T) {
	limits := budget.Limits{MaxIrreversiblePerRun: new(int64(0)), MaxCostPerRun: new(20 * budget.Unit), MaxUSDPerRun: new(usd("0"))}
	counted := limits.List()
	budget.Use(counted, budget.Amounts{Risk: 16 * budget.Unit, Charge: budget.Dollar})
	costs := budget.ToolCosts{"stripe_*": {Weight: new(10 * budget.Unit), Irreversible: true}}

	reason := budget.Decide(counted, budget.Ask{Amounts: costs.Needs("stripe_charge")}).Reason
	testkit.Equal(t, "reason", reason.String(), "max_cost_per_run is 20 risk units, with 16 used, and the call needed 10")
	testkit.Equal(t, "used", reason.Measure().OutOf(reason.Used, reason.Max), "16 of 20 risk units")
	testkit.Equal(t, "a tool that needs no money", budget.Decide(counted, budget.Ask{Amounts: costs.Needs("search")}).Verdict, budget.Go)
}

func TestTheTokenLimitTrimsToo(t *testing.T) {
	limits := budget.Limits{MaxTokensPerRun: new(int64(3000))}
	got := budget.Decide(limits.List(), budget.Ask{Options: []budget.Option{option(testkit.Strong, 1000, 4000)}})
	testkit.Equal(t, "output", got.Output, 2000)
	testkit.Equal(t, "limit", got.Reason.Limit, "max_tokens_per_run")
}

func TestStuck(t *testing.T) {
	for calls, want := range map[string]bool{
		"aa": false, "aaa": true, "baaa": true, "aab": false, "aba": false, "abab": true, "xabcabc": true, "abcabd": false,
		"abcdefghijabcdefghij": true, "abcdefghijkabcdefghijk": false,
	} {
		t.Run(calls, func(t *testing.T) {
			var recent budget.Recent
			for _, call := range calls {
				recent = recent.With(budget.Fingerprint(string(call), []byte(`{}`)))
			}
			testkit.Equal(t, calls, recent.Stuck(), want)
		})
	}
	testkit.Equal(t, "key order", budget.Fingerprint("t", []byte(`{"a":1,"b":2}`)), budget.Fingerprint("t", []byte(`{"b":2, "a":1}`)))
}
