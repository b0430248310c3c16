package reports

import (
	"context"
	"errors"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// runRows are some runs, with the other rows that a list of them needs.
type runRows struct {
	runs, ancestors []models.Run
	tenants         map[int64]*models.Tenant
	workflows       map[int64]string
	// held is by run id, and includes the holds of the runs below.
	held map[int64]budget.Money
}

// readRunRows takes four queries, however many runs there are.
func readRunRows(db *gorm.DB, runs []models.Run) (rows runRows, err error) {
	rows = runRows{runs: runs, tenants: map[int64]*models.Tenant{}, held: map[int64]budget.Money{}}
	if len(runs) == 0 {
		return rows, nil
	}
	for _, run := range runs {
		rows.tenants[run.TenantID] = nil
	}
	tenantIDs := slices.Collect(maps.Keys(rows.tenants))
	var tenants []*models.Tenant
	var holds []models.Hold
	var ancestorsErr error
	rows.workflows, err = workflowNames(db, runs)
	rows.ancestors, ancestorsErr = readAncestors(db, runs)
	err = errors.Join(err, ancestorsErr,
		db.Select("id, slug, name").Find(&tenants, tenantIDs).Error,
		db.Select("run_id, owners, SUM(charge) AS charge").Where("tenant_id IN ?", tenantIDs).Group("run_id, owners").Find(&holds).Error,
	)
	for _, tenant := range tenants {
		rows.tenants[tenant.ID] = tenant
	}
	for _, hold := range holds {
		rows.held[hold.RunID] += hold.Charge
		for _, id := range hold.Owners.Ancestors {
			rows.held[id] += hold.Charge
		}
	}
	return rows, err
}

// runsFor describes the runs to an actor. Call it outside a snapshot, as loading terms can need a connection of its own.
func (s *Service) runsFor(ctx context.Context, actor models.Actor, rows *runRows) ([]Run, error) {
	if err := s.updateCaps(ctx, rows.runs); err != nil {
		return nil, err
	}
	if err := s.updateCaps(ctx, rows.ancestors); err != nil {
		return nil, err
	}
	caps := capsOf(rows.ancestors)
	runs := make([]Run, len(rows.runs))
	for index := range rows.runs {
		row := &rows.runs[index]
		runs[index] = runFor(actor, row, rows.tenants[row.TenantID])
		runs[index].Held = rows.held[row.ID]
		runs[index].inherit(caps.above(row, rows.held))
		runs[index].Workflow = rows.workflows[row.WorkflowID]
	}
	return runs, nil
}

func (s *Service) updateCaps(ctx context.Context, runs []models.Run) error {
	for index := range runs {
		if !runs[index].Status.IsOpen() {
			continue
		}
		terms, err := s.terms(ctx, runs[index].TenantID)
		if err != nil {
			return err
		}
		updateCap(&runs[index], terms, s.store.Clock.Now())
	}
	return nil
}

// updateCap gives an open run the cap that its next call would meet. The stored one is that of its latest decision.
func updateCap(run *models.Run, terms *models.Terms, now models.Time) {
	if run.Status.IsOpen() {
		run.Cap = models.CapAmong(terms.Limits(now, run))
	}
}

func workflowNames(db *gorm.DB, rows []models.Run) (map[int64]string, error) {
	names := map[int64]string{}
	for _, row := range rows {
		if row.WorkflowID != 0 {
			names[row.WorkflowID] = ""
		}
	}
	if len(names) == 0 {
		return names, nil
	}
	var workflows []struct {
		ID   int64
		Name string
	}
	err := db.Table("workflows").Select("id, name").Where("id IN ?", slices.Collect(maps.Keys(names))).Scan(&workflows).Error
	for _, workflow := range workflows {
		names[workflow.ID] = workflow.Name
	}
	return names, err
}
