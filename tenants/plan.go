package tenants

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	maxAllowedModels      = 1000
	defaultFileStorageMiB = 1024
	maxFileStorageMiB     = 1 << 30
)

// Powers lists what a plan's members_may can grant.
var Powers = []models.Power{models.MayCaps, models.MayRoutes, models.MayWorkflows, models.MayKeys, models.MayApprove}

// PlanChange names the fields of a plan to change. A policy is replaced whole.
type PlanChange struct {
	MonthlyFee    models.Field[budget.Money]        `json:"monthly_fee_usd"`
	Markup        models.Field[budget.Percent]      `json:"markup_percent"`
	Included      models.Field[budget.Money]        `json:"included_usd"`
	BillUsage     models.Field[bool]                `json:"bill_usage" doc:"True by default"`
	Prepaid       models.Field[bool]                `json:"prepaid" doc:"Nothing is ever owed: a call must fit the included usage and the balance"`
	Rollover      models.Field[bool]                `json:"rollover" doc:"Unused included usage can be used for one more period"`
	WelcomeCredit models.Field[budget.Money]        `json:"welcome_credit_usd" doc:"Free credit for each tenant that is created on this plan"`
	CreditPacks   models.Field[[]models.CreditPack] `json:"credit_packs" doc:"The credit that its tenants can buy. Replaced as a whole"`
	AllowedModels models.Field[[]string]            `json:"allowed_models" doc:"All by default"`
	MembersMay    models.Field[[]models.Power]      `json:"members_may" doc:"Any of caps, routes, workflows, keys and approvals. The first three by default"`
	ObserveOnly   models.Field[bool]                `json:"observe_only"`
	UnboundedCall models.Field[budget.Money]        `json:"unbounded_call_usd" doc:"The amount to hold for a request with no known maximum cost. Without it, such a request is refused"`
	FileStorage   models.Field[int64]               `json:"file_storage_mib" doc:"How much each tenant may keep in files at providers. 1024 by default"`
	Policy        models.Field[budget.Policy]       `json:"policy"`
	Version       *int64                            `json:"version" doc:"For optimistic locking: the change is refused unless this is the current version"`
}

// NewPlan returns a plan with every default.
func NewPlan(name string) models.Plan {
	plan := models.Plan{Name: name, BillUsage: true, MembersMay: []models.Power{models.MayCaps, models.MayRoutes, models.MayWorkflows}}
	plan.FileStorageMiB = defaultFileStorageMiB
	if name == models.DefaultPlan {
		plan.Policy.Limits = budget.Limits{
			MaxUSDPerRun: new(budget.Dollar), MaxUSDPerDay: new(10 * budget.Dollar), MaxUSDPerMonth: new(100 * budget.Dollar),
		}
	}
	return plan
}

func (change PlanChange) applied(plan models.Plan) models.Plan {
	initial := NewPlan(plan.Name)
	change.MonthlyFee.Apply(&plan.MonthlyFee, 0)
	change.Markup.Apply(&plan.Markup, 0)
	change.Included.Apply(&plan.Included, 0)
	change.BillUsage.Apply(&plan.BillUsage, initial.BillUsage)
	change.Prepaid.Apply(&plan.Prepaid, false)
	change.Rollover.Apply(&plan.Rollover, false)
	change.WelcomeCredit.Apply(&plan.WelcomeCredit, 0)
	change.CreditPacks.Apply(&plan.CreditPacks, nil)
	plan.CreditPacks = withPackDefaults(plan.CreditPacks)
	change.AllowedModels.Apply(&plan.AllowedModels, nil)
	change.MembersMay.Apply(&plan.MembersMay, initial.MembersMay)
	change.ObserveOnly.Apply(&plan.ObserveOnly, false)
	change.UnboundedCall.Apply(&plan.UnboundedCall, 0)
	change.FileStorage.Apply(&plan.FileStorageMiB, initial.FileStorageMiB)
	change.Policy.Apply(&plan.Policy, initial.Policy)
	return plan
}

func planNamed(db *gorm.DB, name string) (models.Plan, error) {
	return store.Named[models.Plan](db, "name", name, "plan")
}

func planByID(db *gorm.DB, id int64) (models.Plan, error) {
	return store.First[models.Plan](db.Where("id = ?", id), "plan")
}

// Plan gives an admin one plan.
func (s *Service) Plan(ctx context.Context, actor models.Actor, name string) (models.Plan, error) {
	if err := actor.RequireAdmin(); err != nil {
		return models.Plan{}, err
	}
	return planNamed(s.read(ctx), name)
}

// Plans gives an admin a page of the plans whose name contains some text.
func (s *Service) Plans(ctx context.Context, actor models.Actor, search string, paging store.Paging) (store.Page[models.Plan], error) {
	if err := actor.RequireAdmin(); err != nil {
		return store.Page[models.Plan]{}, err
	}
	return store.ListByName(store.Matching(s.read(ctx), search, "name"), "name", paging, func(p models.Plan) string { return p.Name })
}

// AllPlans returns every plan, to an admin.
func (s *Service) AllPlans(ctx context.Context, actor models.Actor) (plans []models.Plan, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return nil, err
	}
	err = s.read(ctx).Find(&plans).Error
	return plans, err
}

// PutPlan creates a plan, or changes the fields that are named, from now on.
func (s *Service) PutPlan(ctx context.Context, actor models.Actor, name string, change PlanChange) (models.Plan, error) {
	return s.savePlan(ctx, actor, name, change.Version, change.applied)
}

// ReplacePlan is PutPlan with the default for every field that is not named.
func (s *Service) ReplacePlan(ctx context.Context, actor models.Actor, name string, change PlanChange) (models.Plan, error) {
	return s.savePlan(ctx, actor, name, change.Version, func(before models.Plan) models.Plan {
		plan := change.applied(NewPlan(name))
		plan.Versioned = before.Versioned
		return plan
	})
}

func (s *Service) savePlan(ctx context.Context, actor models.Actor, name string, version *int64, revise func(models.Plan) models.Plan) (plan models.Plan, err error) {
	if err = cmp.Or(actor.RequireAdmin(), checkID("name", name)); err != nil {
		return plan, err
	}
	edit := store.Edit{Action: "plan.save", Subject: name, Refresh: true}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := planNamed(tx, name)
		if models.Is(err, models.NotFound) {
			before = NewPlan(name)
		} else if err != nil {
			return err
		}
		plan = revise(before)
		if err = store.Expect(&plan.Versioned, version); err != nil {
			return err
		}
		if err = errors.Join(checkPlan(plan), checkPrepaid(plan), s.checkPlanPolicy(ctx, before, plan)); err != nil {
			return err
		}
		if err = store.Compare(changes, ViewPlan(before), ViewPlan(plan)); err != nil {
			return err
		}
		if plan.ID != 0 && len(*changes) == 0 {
			return store.ErrUnchanged
		}
		if err = store.Put(tx, &plan); err != nil || plan.MonthlyFee == before.MonthlyFee {
			return err
		}
		return recordPlanFee(tx, plan, s.store.Clock.Now())
	})
	return plan, err
}

func checkPlan(plan models.Plan) error {
	switch {
	case min(plan.MonthlyFee, plan.Included, plan.UnboundedCall, plan.WelcomeCredit) < 0 || plan.Markup < 0:
		return models.Errorf(models.InvalidValue, "A plan's amounts and its markup must not be negative.")
	case plan.FileStorageMiB < 0 || plan.FileStorageMiB > maxFileStorageMiB:
		return models.Invalid("file_storage_mib", "must be from 0 to %s", budget.Grouped(maxFileStorageMiB))
	case len(plan.AllowedModels) > maxAllowedModels:
		return models.Invalid("allowed_models", "may name at most %d models", maxAllowedModels)
	case len(plan.MembersMay) > len(Powers) || slices.ContainsFunc(plan.MembersMay, func(p models.Power) bool { return !slices.Contains(Powers, p) }):
		return models.Invalid("members_may", "may list only %v", Powers)
	}
	for _, model := range plan.AllowedModels {
		if err := models.CheckName("allowed_models", model); err != nil {
			return err
		}
	}
	return nil
}

// checkPlanPolicy looks up the models of the routes that changed, and no others: a model that has
// since lost its price must not block every later edit.
func (s *Service) checkPlanPolicy(ctx context.Context, before, plan models.Plan) error {
	errs := []error{plan.Policy.Validate()}
	for _, task := range slices.Sorted(maps.Keys(plan.Policy.Routes)) {
		route := plan.Policy.Routes[task]
		if len(plan.Policy.Routes) <= budget.MaxRoutes && !reflect.DeepEqual(route, before.Policy.Routes[task]) {
			errs = append(errs, s.checkRoute(ctx, task, route, &models.Plan{}))
		}
	}
	return models.RenameFields(errors.Join(errs...), func(field string) string { return "policy." + field })
}

// DeletePlan removes a plan that no tenant is on.
func (s *Service) DeletePlan(ctx context.Context, actor models.Actor, name string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	if name == models.DefaultPlan {
		return models.Errorf(models.Conflict, "The default plan can be changed, but not deleted: new tenants start on it.")
	}
	return s.store.Change(ctx, actor, store.Edit{Action: "plan.delete", Subject: name, Refresh: true}, func(tx *gorm.DB) error {
		plan, err := planNamed(tx, name)
		if err != nil {
			return err
		}
		var user models.Tenant
		if err = tx.Where("plan_id = ?", plan.ID).Limit(1).Find(&user).Error; user.ID != 0 {
			return models.Errorf(models.Conflict, "The tenant %q is on this plan. Move its tenants to another first.", user.Slug)
		}
		if err != nil {
			return err
		}
		return tx.Delete(&plan).Error
	})
}

// TenantCounts tells an admin how many tenants each plan has, by the plan's id.
func (s *Service) TenantCounts(ctx context.Context, actor models.Actor) (map[int64]int64, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	var rows []struct{ PlanID, Tenants int64 }
	err := s.read(ctx).Raw("SELECT plan_id, COUNT(*) AS tenants FROM tenants GROUP BY plan_id").Scan(&rows).Error
	counts := map[int64]int64{}
	for _, row := range rows {
		counts[row.PlanID] = row.Tenants
	}
	return counts, err
}
