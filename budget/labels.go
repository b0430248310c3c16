package budget

import "strings"

var labels = map[string]string{
	USDPerRun.Name:          "Cap per run",
	USDPerDay.Name:          "Cap per day",
	USDPerMonth.Name:        "Cap per month",
	TurnsPerRun.Name:        "Turns per run",
	TokensPerRun.Name:       "Tokens per run",
	SecondsPerRun.Name:      "Seconds per run",
	RunsPerDay.Name:         "Runs per day",
	ToolCallsPerRun.Name:    "Tool calls per run",
	RiskPerRun.Name:         "Risk units per run",
	IrreversiblePerRun.Name: "Irreversible calls per run",
	ToolCallsPerDay.Name:    "Tool calls per day",
	RiskPerDay.Name:         "Risk units per day",
	IrreversiblePerDay.Name: "Irreversible calls per day",
	"max_iterations":        "Drafts per digest",
	"max_output_tokens":     "Max output tokens",
	"min_output_tokens":     "Min output tokens",
	"on_exceeded":           "When a tool limit is exceeded",
}

// Label returns what people call a policy's field, such as "Cap per run" for max_usd_per_run.
func Label(field string) string { return labels[field] }

var labelReplacer = func() *strings.Replacer {
	pairs := []string{StuckLimit + " is enforce", "the policy treats that as an exceeded limit", StuckLimit, "the rule against stuck runs"}
	for field, label := range labels {
		pairs = append(pairs, field, "“"+label+"”")
	}
	return strings.NewReplacer(pairs...)
}()

// WithLabels rewrites a sentence of the API's for people: each policy field's name becomes its label.
func WithLabels(sentence string) string { return labelReplacer.Replace(sentence) }
