package workflows

import (
	"context"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/workflows/digest"
)

// Estimate is the most that a run could charge if it started now.
type Estimate struct {
	WorstCase *budget.Money         `json:"worst_case_usd" doc:"Null if no cap applies"`
	Limit     string                `json:"limit_name,omitzero" doc:"The cap that sets it"`
	Lines     []digest.StepEstimate `json:"steps,omitzero" doc:"A digest's paid steps, each as if there were no cap"`
}

// Estimate returns a workflow's worst case.
func (s *Service) Estimate(ctx context.Context, actor models.Actor, terms *models.Terms, workflow *Workflow) (estimate Estimate, err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return estimate, err
	}
	standing, err := ledger.ReadStanding(ctx, s.store, terms, "")
	if err != nil {
		return estimate, err
	}
	planned := models.Run{State: models.RunState{Lowered: budget.Limits{MaxUSDPerRun: workflow.Cap}}}
	for _, limit := range terms.Enforced(terms.Limits(s.store.Clock.Now(), &planned)) {
		left := budget.Money(max(limit.Max-standing.Count(limit.Kind).Used, 0))
		if limit.Measure == budget.Charge && (estimate.WorstCase == nil || left < *estimate.WorstCase) {
			estimate.WorstCase = &left
			estimate.Limit = limit.Name
		}
	}
	if workflow.Kind == Digest {
		estimate.Lines, err = digest.Estimate(ctx, s.config.Gateway, terms)
	}
	return estimate, err
}
