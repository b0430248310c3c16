package handlers

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

const checklistHidden = store.Setting[bool]("checklist_hidden")

func (p *Panel) hideChecklist(r *Request) error {
	edit := store.Edit{Action: "checklist.hide"}
	if err := p.Store.Change(r.Ctx, r.Actor, edit, func(tx *gorm.DB) error { return checklistHidden.Set(tx, true) }); err != nil {
		return err
	}
	return r.Done("/", "The checklist is hidden.")
}

// checklist returns the first steps, until all are done or an admin hides them.
func (p *Panel) checklist(r *Request) ([]views.Step, error) {
	hidden, err := checklistHidden.Get(p.Store.Read.WithContext(r.Ctx))
	if err != nil || hidden {
		return nil, err
	}
	one := store.Paging{Limit: 1}
	providers, providersErr := p.Catalog.Providers(r.Ctx, r.Actor)
	plans, plansErr := p.Tenants.Plans(r.Ctx, r.Actor, "", one)
	customers, tenantsErr := p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{}, one)
	runs, runsErr := p.Reports.Runs(r.Ctx, r.Actor, reports.RunFilter{}, one)
	stripe, stripeErr := p.Billing.Connection(r.Ctx, r.Actor)
	if err = cmp.Or(providersErr, plansErr, tenantsErr, runsErr, stripeErr); err != nil {
		return nil, err
	}
	steps := []views.Step{
		step(len(customers.Items) > 0, "/tenants", "Add a tenant", "One of your customers."),
		step(len(runs.Items) > 0, "/connect", "Make a first call", "Change one base URL."),
		step(len(providers) > 0, "/models", "Add a provider", "For real models."),
		step(plans.Next != "" || plans.Items[0].Version > 1, "/plans", "Set a plan’s prices", "Fee, markup and caps."),
		step(stripe.HasKey, "/billing", "Connect Stripe", "To bill for usage."),
	}
	if !slices.ContainsFunc(steps, func(step views.Step) bool { return !step.Done }) {
		return nil, nil
	}
	return steps, nil
}

func step(done bool, path, label, text string) views.Step {
	return views.Step{Done: done, Link: views.Link{Href: path, Label: label}, Text: text}
}
