package handlers

import (
	"cmp"
	"context"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addBudgets() {
	p.GET("/tenants/:tenant/budgets", OfTenant(p.budgetsPage))
	p.POST("/tenants/:tenant/budgets", OfTenant(p.saveBudgets))
	p.POST("/tenants/:tenant/budgets/what-if", OfTenant(p.whatIf))
}

// policyEditor gathers what the editor shows for a plan's policy or, with a tenant, for its own.
func (p *Panel) policyEditor(r *Request, plan *models.Plan, terms *models.Terms) (views.PolicyEditor, error) {
	editor := views.PolicyEditor{Own: plan.Policy, MayCaps: true, MayRoutes: true}
	if terms != nil {
		ceiling := plan.Policy
		ceiling.Limits = terms.Ceiling(models.At(r.Now))
		editor = views.PolicyEditor{
			Own: terms.Tenant.Policy, Ceiling: &ceiling,
			MayCaps: r.Actor.May(models.MayCaps, terms) == nil, MayRoutes: r.Actor.May(models.MayRoutes, terms) == nil,
		}
	}
	if r.Locked { // Every limit is shown, in a disabled field. Routes read better as text.
		editor.MayCaps = true
		editor.MayRoutes = false
	}
	editor.MayPrice = r.Actor.IsAdmin()
	defaults, defaultsErr := p.Catalog.DefaultRoutesFor(r.Ctx, plan)
	editor.Inherited = budget.InForce(defaults, *cmp.Or(editor.Ceiling, &budget.Policy{}), budget.Policy{})
	callable, err := p.Catalog.List(r.Ctx)
	editor.Charges = map[string]views.ModelCharge{}
	for _, model := range callable {
		if plan.Allows(model.Name) {
			editor.Models = append(editor.Models, model.Name)
			editor.Charges[model.Name] = views.ChargeOf(model.RatesAtEachProvider(r.Now), plan.Markup)
		}
	}
	if err = cmp.Or(err, defaultsErr); err == nil {
		editor.Tools, err = p.Reports.ToolsSeen(r.Ctx, r.Actor, terms.TenantID())
	}
	return editor, err
}

func (p *Panel) budgetsPage(r *Request, terms *models.Terms) (err error) {
	page := views.BudgetsPage{Terms: terms}
	page.Editor, err = p.policyEditor(r, &terms.Plan, terms)
	if err != nil {
		return err
	}
	page.Outlook, err = p.Reports.Outlook(r.Ctx, r.Actor, terms)
	if err != nil {
		return err
	}
	page.Preview, err = p.preview(r, terms, page.Editor)
	if err != nil {
		return err
	}
	return r.Show(views.Budgets(&page))
}

// preview replays past runs under the policy that was typed, or else under the stored one.
func (p *Panel) preview(r *Request, terms *models.Terms, editor views.PolicyEditor) (preview views.Preview, err error) {
	policy := terms.Tenant.Policy
	if r.Form != nil {
		typed := policyForm{&views.Form{Values: r.Form.Values}, editor.Inherited}
		if policy = typed.read(policy); typed.Err() != nil {
			return views.Preview{Problem: "A field is incomplete, or can’t be read as a number. Fix it to see the preview again."}, nil
		}
	}
	// Above a ceiling the replay would apply the plan's limit, and so answer for a number that was not typed.
	if err = changedLimits(terms.Tenant.Policy.Limits, policy.Limits).Within(editor.Inherited.Limits); err == nil {
		preview.WhatIf, err = p.Reports.WhatIf(r.Ctx, r.Actor, p.Catalog, terms, policy)
	}
	if models.Is(err, models.InvalidValue) {
		return views.Preview{Problem: budget.WithLabels(models.AsError(err).Message)}, nil
	}
	return preview, err
}

func changedLimits(stored, typed budget.Limits) *budget.Limits {
	for _, limit := range stored.List() {
		if value, set := typed.Get(limit.Kind); set && value == limit.Max {
			typed.Clear(limit.Kind)
		}
	}
	return &typed
}

func (p *Panel) whatIf(r *Request, terms *models.Terms) error {
	if !r.fromScript() {
		r.Posted = r.Form
		r.Form.Action = views.TenantPath(terms.Tenant.Slug, "budgets")
		return p.budgetsPage(r, terms)
	}
	editor, err := p.policyEditor(r, &terms.Plan, terms)
	if err != nil {
		return err
	}
	preview, err := p.preview(r, terms, editor)
	if err != nil {
		return err
	}
	return r.Show(views.PreviewUpdate(&preview, editor.MayCaps))
}

func (p *Panel) saveBudgets(r *Request, terms *models.Terms) error {
	editor, err := p.policyEditor(r, &terms.Plan, terms)
	if err != nil {
		return err
	}
	form := policyForm{r.Form, editor.Inherited}
	policy := form.read(terms.Tenant.Policy)
	version := views.VersionOf(r.Form, terms.Tenant.Version, terms.Tenant.Policy)
	err = r.Save(func(ctx context.Context) error {
		_, err := p.Tenants.PutPolicy(ctx, r.Actor, terms.Tenant.Slug, policy, version)
		return err
	})
	return r.Finish(form.placed(err), OfTenant(p.budgetsPage), views.TenantPath(terms.Tenant.Slug, "budgets"), "Saved. It applies from the next call.")
}
