package tenants

import (
	"cmp"
	"context"
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const maxPlannedCalls = 200

// PlannedCall is a number of like calls that have not been made yet.
type PlannedCall struct {
	Task         string `json:"task,omitzero"`
	Model        string `json:"model,omitzero" doc:"As an app's request would name it. Without it, the call may be a workflow's, and take a built-in route"`
	InputTokens  int64  `json:"input_tokens,omitzero"`
	OutputTokens int64  `json:"output_tokens,omitzero"`
	Count        *int64 `json:"count,omitzero" doc:"1 by default"`
}

// Estimate returns what a tenant would be charged for some calls, each on its route's first usable model.
func (s *Service) Estimate(ctx context.Context, actor models.Actor, terms *models.Terms, calls []PlannedCall) (budget.Estimate, error) {
	if err := actor.Read(terms.Tenant.ID); err != nil {
		return budget.Estimate{}, err
	}
	if len(calls) == 0 || len(calls) > maxPlannedCalls {
		return budget.Estimate{}, models.Invalid("calls", "must list 1 to %d calls", maxPlannedCalls)
	}
	planned := make([]budget.Planned, len(calls))
	for i, call := range calls {
		var err error
		planned[i], err = s.priced(ctx, terms, call, fmt.Sprintf("calls.%d", i))
		if err != nil {
			return budget.Estimate{}, err
		}
	}
	return budget.EstimateOf(planned, terms.Plan.Markup), nil
}

func (s *Service) priced(ctx context.Context, terms *models.Terms, call PlannedCall, field string) (budget.Planned, error) {
	planned := budget.Planned{Usage: budget.Usage{Input: call.InputTokens, Output: call.OutputTokens}, Count: *cmp.Or(call.Count, new(int64(1)))}
	if min(call.InputTokens, call.OutputTokens, planned.Count) < 0 || max(call.InputTokens, call.OutputTokens, planned.Count) > budget.MaxCount {
		return planned, models.Invalid(field, "must have tokens and a count from 0 to %s", budget.Grouped(budget.MaxCount))
	}
	routing := terms.RouteForApp(call.Task, call.Model)
	if call.Model == "" { // An app's call always names a model or a route of the policy's own.
		routing = terms.RouteForWorkflow(call.Task)
	}
	for _, name := range routing.Models {
		model, err := s.catalog.Model(ctx, name)
		if err != nil && !models.Is(err, models.UnknownModel) {
			return planned, err
		}
		if err == nil && terms.Plan.Allows(name) && (!model.InputOnly || call.OutputTokens == 0) {
			planned.Price, _ = model.PriceAt(s.store.Clock(), "")
			return planned, nil
		}
	}
	return planned, models.Invalid(field+".task", "has no route with a model that is allowed and priced. Add a route, or name a model")
}
