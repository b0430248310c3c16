package views

import (
	"testing"

	"github.com/farecap/farecap/workflows"
)

func TestAWorkflowsWorstCaseNamesWhatSetsIt(t *testing.T) {
	for limit, want := range map[string]string{
		"max_usd_per_day":   "What is left of the cap per day.",
		"max_usd_per_month": "What is left of the cap per month.",
	} {
		t.Run(limit, func(t *testing.T) {
			page := WorkflowDetail{Estimate: workflows.Estimate{Limit: limit}}
			if got := page.worstCaseNote(); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
