package testkit

import "github.com/farecap/farecap/budget"

// USD reads a literal amount of dollars.
func USD(text string) budget.Money { return must(budget.ParseMoney(text)) }

// Rate reads a literal number of dollars per million tokens.
func Rate(text string) budget.Rate { return must(budget.ParseRate(text)) }

// Strong and Cheap are two sample prices. On Strong, UnitCall costs $0.0063.
var (
	Strong = budget.Price{Rates: budget.Rates{
		Input: Rate("3"), Output: Rate("15"), CacheRead: Rate("0.30"), CacheWrite: Rate("3.75"), CacheWrite1h: Rate("6"),
	}}
	Cheap    = budget.Price{Rates: budget.PlainRates(Rate("0.80"), Rate("4"))}
	UnitCall = budget.Usage{Input: 100, Output: 400}
)
