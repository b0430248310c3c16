package budget_test

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/testkit"
)

var tiered = budget.Price{Rates: testkit.Strong.Rates, Tiers: []budget.Tier{
	{AboveInputTokens: 200_000, Rates: budget.PlainRates(testkit.Rate("6"), testkit.Rate("22.5"))},
}}

func TestPrices(t *testing.T) {
	searching := testkit.Strong
	searching.WebSearch = budget.Cent
	for name, c := range map[string]struct {
		price budget.Price
		usage budget.Usage
		want  string
	}{
		"cheap":          {testkit.Cheap, budget.Usage{Input: 1000, Output: 1000}, "0.0048"},
		"strong":         {testkit.Strong, budget.Usage{Input: 1000, Output: 1000}, "0.018"},
		"cached prompt":  {testkit.Strong, budget.Usage{Input: 17_903, CacheRead: 17_817, Output: 100}, "0.0071031"},
		"read and write": {testkit.Strong, budget.Usage{Input: 130_213, CacheRead: 128_955, CacheWrite: 1253, Output: 100}, "0.04490025"},
		"one-hour write": {testkit.Strong, budget.Usage{Input: 4818, CacheWrite1h: 4803, Output: 47}, "0.029568"},
		"reasoning":      {testkit.Strong, budget.Usage{Input: 100, Output: 950}, "0.01455"},
		"above the tier": {tiered, budget.Usage{Input: 250_000, Output: 1000}, "1.5225"},
		"on the tier":    {tiered, budget.Usage{Input: 200_000, Output: 1000}, "0.615"},
		"searches":       {searching, budget.Usage{WebSearches: 3}, "0.03"},
		"a surcharge":    {tiered.Scaled(11, 10), budget.Usage{Input: 250_000, Output: 1000}, "1.67475"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, name, c.price.Of(c.usage).Cost(), usd(c.want))
			again, _, _ := budget.Total([]budget.Pass{c.price.Pass(c.usage)})
			testkit.Equal(t, name+", from the rates that an entry keeps", again.Cost(), usd(c.want))
		})
	}
}

func TestCostAndChargeAreEachRoundedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		rate := random.Int64N(1<<random.IntN(30) + 1)
		tokens := random.Int64N(1<<random.IntN(36) + 1)
		markup := random.Int64N(500_000_000)
		exact := budget.Price{Rates: budget.PlainRates(budget.Rate(rate), 0)}.Of(budget.Usage{Input: tokens})

		nanos := new(big.Rat).Mul(big.NewRat(rate, 1000), big.NewRat(tokens, 1))
		nanos.Mul(nanos, big.NewRat(100_000_000+markup, 100_000_000))
		floor := func(r *big.Rat) budget.Money { return budget.Money(new(big.Int).Div(r.Num(), r.Denom()).Int64()) }
		testkit.Equal(t, "charge", exact.Charge(budget.Percent(markup)), floor(new(big.Rat).Add(nanos, big.NewRat(1, 2))))
		testkit.Equal(t, "hold", exact.Hold(budget.Percent(markup)), -floor(new(big.Rat).Neg(nanos)))
	}
}

func TestAbsurdUsageSaturates(t *testing.T) {
	dear := budget.Price{Rates: budget.PlainRates(testkit.Rate("1000000"), testkit.Rate("1000000"))}
	testkit.Equal(t, "charge", dear.Of(budget.Usage{Input: 1 << 62, Output: 1 << 62}).Charge(100_000*budget.OnePercent), budget.MaxMoney)
}

func TestTheWorstCaseCoversEveryUsageWithinTheBound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rates := func() budget.Rates {
		rate := func() budget.Rate { return budget.Rate(random.Int64N(20_000_000)) }
		return budget.Rates{
			Input: rate(), Output: rate(), CacheRead: rate(), CacheWrite: rate(), CacheWrite1h: rate(), AudioInput: rate(), AudioOutput: rate(),
		}
	}
	for range 5000 {
		price := budget.Price{Rates: rates(), Tiers: []budget.Tier{{AboveInputTokens: random.Int64N(2000), Rates: rates()}}}
		bound := budget.Bound{
			Input: random.Int64N(3000), Choices: 1 + random.Int64N(3),
			CacheWrite: random.IntN(2) == 0, CacheWrite1h: random.IntN(2) == 0, Audio: random.IntN(2) == 0,
		}
		limit := random.Int64N(500)
		usage := budget.Usage{Input: random.Int64N(bound.Input + 1), Output: random.Int64N(limit*bound.Choices + 1)}
		left := usage.Input
		part := func(possible bool) (tokens int64) {
			if possible {
				tokens = random.Int64N(left + 1)
			}
			left -= tokens
			return tokens
		}
		usage.CacheRead, usage.CacheWrite = part(true), part(bound.CacheWrite)
		usage.CacheWrite1h, usage.AudioInput = part(bound.CacheWrite1h), part(bound.Audio)
		if bound.Audio {
			usage.AudioOutput = random.Int64N(usage.Output + 1)
		}
		charge := price.Of(usage).Charge(7)
		hold := price.Worst(bound, limit).Hold(7)
		if charge > hold {
			t.Fatalf("%+v on %+v costs %s, but %+v holds %s", usage, price, charge, bound, hold)
		}
	}
}

func TestCacheKeys(t *testing.T) {
	key := func(tenant, model, request string) string {
		key, err := budget.CacheKey(tenant, model, []byte(request))
		testkit.Must(t, err)
		return key
	}
	base := key("a", "m", `{"seed":9007199254740993,"messages":["x","y"]}`)
	testkit.Equal(t, "order and spacing", key("a", "m", ` { "messages": ["\u0078", "y"], "seed": 9007199254740993 }`), base)
	for name, other := range map[string]string{
		"tenant":   key("b", "m", `{"seed":9007199254740993,"messages":["x","y"]}`),
		"model":    key("a", "n", `{"seed":9007199254740993,"messages":["x","y"]}`),
		"boundary": key("am", "", `{"seed":9007199254740993,"messages":["x","y"]}`),
		"seed":     key("a", "m", `{"seed":9007199254740992,"messages":["x","y"]}`),
		"order":    key("a", "m", `{"seed":9007199254740993,"messages":["y","x"]}`),
	} {
		t.Run(name, func(t *testing.T) {
			if other == base {
				t.Errorf("another %s has the same key", name)
			}
		})
	}
}
