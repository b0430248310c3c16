package handlers

import (
	"cmp"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addPlans() {
	p.GET("/plans", Admins(p.plansPage))
	p.POST("/plans", Admins(p.addPlan))
	p.GET("/plans/:plan", Admins(p.planPage))
	p.POST("/plans/:plan", Admins(p.savePlan))
	p.POST("/plans/:plan/delete", Admins(p.deletePlan))
}

func (p *Panel) plansPage(r *Request) error {
	plans, err := p.Tenants.Plans(r.Ctx, r.Actor, "", r.Paging())
	counts, countErr := p.Tenants.TenantCounts(r.Ctx, r.Actor)
	return r.showUnless(cmp.Or(err, countErr), views.Plans(plans, counts))
}

// addPlan starts a plan with the default plan's policy, so that it is never without caps by accident.
func (p *Panel) addPlan(r *Request) error {
	name := r.Form.Text("name")
	model, err := p.Tenants.Plan(r.Ctx, r.Actor, models.DefaultPlan)
	if err == nil {
		_, err = p.Tenants.PutPlan(r.Ctx, r.Actor, name, tenants.PlanChange{Policy: models.Set(model.Policy), Version: r.Form.Version()})
	}
	return r.Finish(err, p.plansPage, views.Path("plans", name), "The plan is added, with the default plan’s policy. Give it its prices.")
}

func (p *Panel) editedPlan(r *Request) (models.Plan, views.PolicyEditor, error) {
	plan, err := p.Tenants.Plan(r.Ctx, r.Actor, r.Param("plan"))
	if err != nil {
		return plan, views.PolicyEditor{}, err
	}
	editor, err := p.policyEditor(r, &plan, nil)
	return plan, editor, err
}

func (p *Panel) planPage(r *Request) error {
	plan, editor, err := p.editedPlan(r)
	return r.showUnless(err, views.Plan(&plan, &editor))
}

func planChange(form *views.Form) tenants.PlanChange {
	money := func(name string) models.Field[budget.Money] {
		return models.Set(views.OrZero(form, name, budget.ParseMoney))
	}
	powers := []models.Power{}
	for _, power := range form.Values["members_may"] {
		powers = append(powers, models.Power(power))
	}
	return tenants.PlanChange{
		MonthlyFee: money("monthly_fee_usd"), Included: money("included_usd"), UnboundedCall: money("unbounded_call_usd"),
		Markup:    models.Set(views.OrZero(form, "markup_percent", budget.ParsePercent)),
		BillUsage: models.Set(form.Checked("bill_usage")), ObserveOnly: models.Set(form.Checked("observe_only")),
		AllowedModels: models.Set(form.List("allowed_models")), MembersMay: models.Set(powers), Version: form.Version(),
	}
}

func (p *Panel) savePlan(r *Request) error {
	plan, editor, err := p.editedPlan(r)
	form, change := policyForm{r.Form, editor.Inherited}, planChange(r.Form)
	change.Policy = models.Set(form.read(plan.Policy))
	if err = cmp.Or(err, form.Err()); err == nil {
		plan, err = p.Tenants.PutPlan(r.Ctx, r.Actor, plan.Name, change)
	}
	return r.Finish(form.placed(err), p.planPage, views.Path("plans", plan.Name), "Saved. "+reports.WorstCaseOf(plan).Sentence)
}

func (p *Panel) deletePlan(r *Request) error {
	return r.Finish(p.Tenants.DeletePlan(r.Ctx, r.Actor, r.Param("plan")), p.planPage, "/plans", "The plan is deleted.")
}
