package reports

import (
	"cmp"
	"context"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// RunCosts is how the cost of a run is spread, over the latest SearchDepth runs that began in a span.
type RunCosts struct {
	Runs            int
	P50, P95, Worst budget.Money
	// WorstTenant and WorstRun name the most expensive run.
	WorstTenant, WorstRun string
}

type runCost struct {
	ID   int64
	Cost budget.Money
}

// RunCosts returns the percentiles by nearest rank, for admins. Runs that cost nothing are left out.
func (s *Service) RunCosts(ctx context.Context, actor models.Actor, span models.Span) (costs RunCosts, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return costs, err
	}
	db := s.store.Current(ctx)
	filter := RunFilter{Span: span}
	var runs []runCost
	err = store.TableOf[runCost](db).Read(filter.indexed(db, 0).Order("id DESC").Limit(SearchDepth), func(run *runCost) {
		if run.Cost > 0 {
			runs = append(runs, *run)
		}
	})
	if err != nil || len(runs) == 0 {
		return costs, err
	}
	slices.SortFunc(runs, func(a, b runCost) int { return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.ID, b.ID)) })
	at := func(percent int) budget.Money { return runs[(len(runs)*percent+99)/100-1].Cost }
	costs = RunCosts{Runs: len(runs), P50: at(50), P95: at(95), Worst: at(100)}
	const names = "SELECT tenants.slug AS tenant, runs.name AS run FROM runs JOIN tenants ON tenants.id = runs.tenant_id WHERE runs.id = ?"
	var worst struct{ Tenant, Run string }
	err = db.Raw(names, runs[len(runs)-1].ID).Scan(&worst).Error
	costs.WorstTenant = worst.Tenant
	costs.WorstRun = worst.Run
	return costs, err
}
