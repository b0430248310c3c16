package reports

import (
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// runName is unique among all tenants' runs.
type runName struct {
	tenantID int64
	name     string
}

// ancestorCaps are the caps of some runs' ancestors, with what their trees have used.
type ancestorCaps map[runName]budget.Limit

func readAncestors(db *gorm.DB, rows []models.Run) (ancestors []models.Run, err error) {
	tenantIDs := map[int64]bool{}
	names := map[string]bool{}
	for _, row := range rows {
		for _, name := range row.State.Tree.Ancestors {
			tenantIDs[row.TenantID] = true
			names[name] = true
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	err = db.Where("tenant_id IN ? AND name IN ?", slices.Collect(maps.Keys(tenantIDs)), slices.Collect(maps.Keys(names))).Find(&ancestors).Error
	return ancestors, err
}

func capsOf(ancestors []models.Run) ancestorCaps {
	caps := ancestorCaps{}
	for _, ancestor := range ancestors {
		if ancestor.Cap == models.NoCap {
			continue
		}
		caps[runName{ancestor.TenantID, ancestor.Name}] = budget.Limit{
			Kind: budget.USDPerRun, Max: int64(ancestor.Cap), Used: int64(ancestor.TreeUsed().Charge),
			Owner: budget.Owner{ID: ancestor.ID, Name: ancestor.Name},
		}
	}
	return caps
}

// above lists the caps that a run inherits. held is by run id.
func (caps ancestorCaps) above(row *models.Run, held map[int64]budget.Money) (limits []budget.Limit) {
	for _, name := range row.State.Tree.Ancestors {
		if limit, isCapped := caps[runName{row.TenantID, name}]; isCapped {
			limit.Held = int64(held[limit.Owner.ID])
			limits = append(limits, limit)
		}
	}
	return limits
}

// inherit applies its ancestors' limits to a run that has its own Cap and Held.
func (r *Run) inherit(limits []budget.Limit) {
	shared, found := budget.Tightest(limits, budget.USDPerRun, budget.Limit.Free)
	if found && r.Open() && (r.Cap == nil || budget.Money(shared.Free()) < *r.Cap-r.TreeUsed-r.Held) {
		r.SharedCap = &shared
	}
	lowest, found := budget.Tightest(limits, budget.USDPerRun, func(limit budget.Limit) int64 { return limit.Max })
	if found && (r.Cap == nil || budget.Money(lowest.Max) < *r.Cap) {
		r.Cap = new(budget.Money(lowest.Max))
		r.CapFrom = lowest.Owner.Name
	}
}
