package digest

import (
	"context"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/workflows/source"
	"github.com/farecap/farecap/workflows/steps"
)

// StepEstimate is the worst case of one task: at most Calls calls, of at most Each, on its route's most expensive model.
type StepEstimate struct {
	Task  string       `json:"task"`
	Calls int64        `json:"max_calls"`
	Each  budget.Money `json:"max_usd_per_call"`
}

// Estimate returns each paid step's worst case, as if there were no cap and everything had changed.
func Estimate(ctx context.Context, through *gateway.Gateway, terms *models.Terms) ([]StepEstimate, error) {
	policy := &terms.Policy
	// A redraft and a critique read the changes and a draft of them.
	changesAndDraft := 3 * draftBudget(policy)
	sizes := map[string]int{
		Condense: 2*source.MaxPassageLength + maxSummaryLength, Classify: gradedPerCall * 2 * maxSummaryLength,
		Draft: changesAndDraft, Critique: changesAndDraft,
	}
	lines := []StepEstimate{
		{Task: Condense, Calls: maxChanges}, {Task: Classify, Calls: maxChanges/gradedPerCall + 1},
		{Task: Draft, Calls: policy.Iterations()}, {Task: Critique, Calls: policy.Iterations()},
	}
	for at, line := range lines {
		byModel, err := steps.WorstByModel(ctx, through, terms, line.Task, promptFor(policy, line.Task, strings.Repeat("?", sizes[line.Task])))
		if err != nil {
			return nil, err
		}
		lines[at].Each = byModel.MostExpensive().Money
	}
	return lines, nil
}
