package views

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/testkit"
)

func TestAmounts(t *testing.T) {
	for amount, want := range map[string][2]string{
		"0":           {"$0", "$0"},
		"0.01562":     {"$0.02", "$0.01562"},
		"0.0063":      {"$0.0063", "$0.00630"},
		"0.00000105":  {"$0.0000011", "$0.0000011"},
		"0.000000001": {"$0.000000001", "$0.000000001"},
		"999.999999":  {"$1,000.00", "$1,000.00000"},
	} {
		t.Run(amount, func(t *testing.T) {
			testkit.Equal(t, amount, [2]string{Total(testkit.USD(amount)), Fare(testkit.USD(amount))}, want)
		})
	}
	testkit.Equal(t, "a loss", Total(-41*budget.Dollar), "−$41.00")
}

func TestNoAmountShowsAsZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := budget.Money(rapid.Int64Range(1, int64(budget.Dollar)).Draw(t, "amount"))
		for _, shown := range []string{Total(amount), Fare(amount)} {
			if read, err := budget.ParseMoney(shown); err != nil || read == 0 {
				t.Fatalf("%s shows as %s", amount, shown)
			}
		}
	})
}

func TestHistogramKeepsEveryRunOnItsSideOfTheCap(t *testing.T) {
	limit := testkit.USD("0.05")
	h := newHistogram([]budget.Money{0, testkit.USD("0.01"), limit, limit + 1, testkit.USD("0.052")}, &limit)
	var under, over int64
	for bar, count := range h.counts {
		if h.step*budget.Money(bar) >= limit {
			over += count
		} else {
			under += count
		}
	}
	testkit.Equal(t, "under and over", [2]int64{under, over}, [2]int64{3, 2})
}
