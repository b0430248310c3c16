package budget_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/testkit"
)

var usd = testkit.USD

func TestDollarsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]budget.Money{
		"0.05": 50_000_000, "$0.05": 50_000_000, " .05 ": 50_000_000, "0,05": 50_000_000, "5e-2": 50_000_000,
		"0,050": 50_000_000, "0.05 $": 50_000_000, "$\u00a00.05": 50_000_000, "０．０５": 50_000_000,
		"1,000.50": 1_000_500_000_000, "1.000,50": 1_000_500_000_000, "1 000,50": 1_000_500_000_000, "1'000.50": 1_000_500_000_000,
		"1,000,000": 1_000_000_000_000_000, "0": 0, "5.": 5_000_000_000,
		"0.30000000000000004": 300_000_000, "0.0000000015": 2,
	} {
		t.Run(typed, func(t *testing.T) {
			got, err := budget.ParseMoney(typed)
			if err != nil || got != want {
				t.Errorf("%q: got %d, %v; want %d", typed, got, err, want)
			}
		})
	}
}

func TestDollarsThatGetAMessage(t *testing.T) {
	for typed, want := range map[string]string{
		"1,000": "could mean 1 or 1000", "12,500": "could mean 12.5 or 12500",
		"-1": "negative", "$-1": "negative", "NaN": "such as 0.05", "abc": "such as", "": "such as", "Inf": "such as",
		"0x10": "such as", "1,2,3": "such as", "1 2": "such as", "5€": "such as", "1e99999999999": "such as",
		"1e30": "at most 1,000,000,000", "1e-30": "at least 0.000000001", strings.Repeat("9", 100): "too long",
	} {
		t.Run(typed, func(t *testing.T) {
			if _, err := budget.ParseMoney(typed); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want a message with %q", typed, err, want)
			}
		})
	}
}

func TestCountsAreWhole(t *testing.T) {
	count, err := budget.ParseCount("4,096")
	testkit.Must(t, err)
	testkit.Equal(t, "count", count, 4096)
	if _, err = budget.ParseCount("2.5"); err == nil {
		t.Error("2.5 was taken as a count")
	}
}

func TestRatesRoundUpButNotForFloatNoise(t *testing.T) {
	testkit.Equal(t, "a third", testkit.Rate("0.08333333333333334"), 83_334)
	testkit.Equal(t, "noise", testkit.Rate("0.30000000000000004"), 300_000)
}

func TestAmountsForSentences(t *testing.T) {
	for amount, want := range map[budget.Money]string{
		0: "$0", 1: "$0.000000001", usd("0.5"): "$0.50", usd("149"): "$149", usd("1234567.891"): "$1,234,567.891", -usd("41"): "−$41",
	} {
		testkit.Equal(t, "text", amount.Dollars(), want)
	}
}

func TestJSONTakesNumbersAndGivesStrings(t *testing.T) {
	var limits budget.Limits
	testkit.Must(t, json.Unmarshal([]byte(`{"max_usd_per_run": 0.0063, "max_usd_per_day": "0", "max_cost_per_run": 20}`), &limits))
	text, err := json.Marshal(limits)
	testkit.Must(t, err)
	testkit.Equal(t, "JSON", string(text), `{"max_cost_per_run":"20","max_usd_per_run":"0.0063","max_usd_per_day":"0"}`)
}
