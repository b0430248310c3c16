package tenants

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// maxWarnings is how many routes PlanWarnings spells out.
const maxWarnings = 20

// PlanWarnings gives an admin a sentence for each route, of a plan or of its open tenants, that names a model which the plan doesn't allow.
// One more names the allowed models that can't be called.
func (s *Service) PlanWarnings(ctx context.Context, actor models.Actor, plan *models.Plan) ([]string, error) {
	if err := actor.RequireAdmin(); err != nil || plan.AllowedModels == nil {
		return nil, err
	}
	var tenants []models.Tenant
	err := s.read(ctx).Select("slug, policy").Where(`plan_id = ? AND closed = 0 AND policy LIKE '%"routes"%'`, plan.ID).Order("slug").Find(&tenants).Error
	warnings := disallowedRoutes(plan, "The plan's", plan.Policy.Routes)
	for _, tenant := range tenants {
		maps.DeleteFunc(tenant.Policy.Routes, func(task string, _ budget.Route) bool { return plan.Policy.Routes[task].Locked })
		warnings = append(warnings, disallowedRoutes(plan, "The tenant "+tenant.Slug+"'s", tenant.Policy.Routes)...)
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("So do %d more routes.", more))
	}
	unknown, unknownErr := s.unknownModels(ctx, plan.AllowedModels)
	if len(unknown) > 0 {
		warnings = append(warnings, "The plan allows "+strings.Join(unknown, " and ")+", which no provider serves at a known price. Check the spelling, or see Models.")
	}
	return warnings, cmp.Or(err, unknownErr)
}

func (s *Service) unknownModels(ctx context.Context, names []string) (unknown []string, err error) {
	for _, name := range names {
		switch _, err := s.catalog.Model(ctx, name); {
		case models.Is(err, models.UnknownModel):
			unknown = append(unknown, name)
		case err != nil:
			return nil, err
		}
	}
	return unknown, nil
}

func disallowedRoutes(plan *models.Plan, whose string, routes map[string]budget.Route) (warnings []string) {
	for _, task := range slices.Sorted(maps.Keys(routes)) {
		named := routes[task].Models
		disallowed := slices.DeleteFunc(slices.Clone(named), plan.Allows)
		if len(disallowed) == 0 {
			continue
		}
		effect := "Its calls go to its other models."
		if len(disallowed) == len(named) {
			effect = "Its calls are refused."
		}
		warnings = append(warnings, fmt.Sprintf("%s route %s names %s, which the plan doesn't allow. %s", whose, task, strings.Join(disallowed, " and "), effect))
	}
	return warnings
}
