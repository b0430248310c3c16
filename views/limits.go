package views

import "github.com/farecap/farecap/budget"

var limitHints = map[*budget.Kind]string{
	budget.USDPerRun:          "Each run starts afresh.",
	budget.USDPerDay:          "By the tenant’s time zone.",
	budget.USDPerMonth:        "By the billing period.",
	budget.TurnsPerRun:        "Model calls, cached ones too.",
	budget.TokensPerRun:       "Input and output together.",
	budget.SecondsPerRun:      "Since the run began, less any time paused, halted or suspended.",
	budget.RunsPerDay:         "A call without a run id counts as a run.",
	budget.ToolCallsPerRun:    "Of any weight.",
	budget.RiskPerRun:         "The sum of the tools’ weights.",
	budget.IrreversiblePerRun: "0 bans them.",
}

// plainLimits replaces the API's names of limits in a sentence with their labels.
var plainLimits = budget.WithLabels

var (
	dollarKinds = []*budget.Kind{budget.USDPerRun, budget.USDPerDay, budget.USDPerMonth}
	loopKinds   = []*budget.Kind{budget.TurnsPerRun, budget.TokensPerRun, budget.SecondsPerRun, budget.RunsPerDay}
	toolKinds   = []*budget.Kind{
		budget.ToolCallsPerRun, budget.RiskPerRun, budget.IrreversiblePerRun, budget.ToolCallsPerDay, budget.RiskPerDay, budget.IrreversiblePerDay,
	}
)

func limitField(kind *budget.Kind) Field {
	field := Field{Name: kind.Name, Label: budget.Label(kind.Name), Hint: limitHints[kind], Number: true, Placeholder: "No limit"}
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
