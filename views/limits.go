package views

import (
	"strings"

	"github.com/farecap/farecap/budget"
)

var limitWords = map[*budget.Kind]struct{ label, hint string }{
	budget.USDPerRun:          {"Cap per run", "Each run starts afresh."},
	budget.USDPerDay:          {"Cap per day", "By the tenant’s time zone."},
	budget.USDPerMonth:        {"Cap per month", "By the billing period."},
	budget.TurnsPerRun:        {"Turns per run", "Model calls, cached ones too."},
	budget.TokensPerRun:       {"Tokens per run", "Input and output together."},
	budget.SecondsPerRun:      {"Seconds per run", "Since the run began."},
	budget.RunsPerDay:         {"Runs per day", "A call that names no run is one."},
	budget.ToolCallsPerRun:    {"Tool calls per run", "Of any weight."},
	budget.RiskPerRun:         {"Risk units per run", "The sum of the tools’ weights."},
	budget.IrreversiblePerRun: {"Irreversible calls per run", "0 bans them."},
	budget.ToolCallsPerDay:    {"Tool calls per day", ""},
	budget.RiskPerDay:         {"Risk units per day", ""},
	budget.IrreversiblePerDay: {"Irreversible calls per day", ""},
}

// plainLimits gives the limits in a sentence of the API's the names that the panel's forms have for them.
var plainLimits = func() *strings.Replacer {
	pairs := []string{budget.StuckLimit + " is enforce", "the policy treats that as a limit passed", budget.StuckLimit, "the rule against stuck runs"}
	for kind, words := range limitWords {
		pairs = append(pairs, kind.Name, "“"+words.label+"”")
	}
	return strings.NewReplacer(pairs...)
}().Replace

var (
	dollarKinds = []*budget.Kind{budget.USDPerRun, budget.USDPerDay, budget.USDPerMonth}
	loopKinds   = []*budget.Kind{budget.TurnsPerRun, budget.TokensPerRun, budget.SecondsPerRun, budget.RunsPerDay}
	toolKinds   = []*budget.Kind{
		budget.ToolCallsPerRun, budget.RiskPerRun, budget.IrreversiblePerRun, budget.ToolCallsPerDay, budget.RiskPerDay, budget.IrreversiblePerDay,
	}
)

func limitField(kind *budget.Kind) Field {
	field := Field{Name: kind.Name, Label: limitWords[kind].label, Hint: limitWords[kind].hint, Number: true, Placeholder: "No limit"}
	if kind.Measure == budget.Charge {
		field.Prefix, field.Placeholder = "$", "No cap"
	}
	return field
}

func limitText(kind *budget.Kind, value int64) string {
	if kind.Measure == budget.Charge {
		return moneyText(budget.Money(value))
	}
	return kind.Measure.Format(value)
}

func capText(limit int64, set bool) string {
	if !set {
		return "None"
	}
	return budget.Money(limit).Dollars()
}
