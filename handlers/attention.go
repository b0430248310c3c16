package handlers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

// mostOfAConcern keeps one kind of trouble from hiding the others.
const mostOfAConcern = 10

// concerns lists what needs an admin: losses first, then billing, then paused runs.
func (p *Panel) concerns(r *Request) ([]views.Concern, error) {
	losses, lossesErr := p.Reports.Losses(r.Ctx, r.Actor)
	standings, err := p.Billing.Standings(r.Ctx, r.Actor)
	paused, pausedErr := p.Reports.Runs(r.Ctx, r.Actor, reports.RunFilter{Status: models.Paused}, store.Paging{Limit: mostOfAConcern})
	standings = slices.DeleteFunc(standings, func(standing *billing.Standing) bool { return standing.Status != billing.NeedsPerson })
	return slices.Concat(
		firstConcerns(losses, lossConcern), firstConcerns(standings, billingConcern), firstConcerns(paused.Items, pauseConcern),
	), cmp.Or(lossesErr, err, pausedErr)
}

func firstConcerns[T any](items []T, describe func(T) views.Concern) (concerns []views.Concern) {
	for _, item := range items[:min(len(items), mostOfAConcern)] {
		concerns = append(concerns, describe(item))
	}
	return concerns
}

func lossConcern(loss reports.Loss) views.Concern {
	figures, down := loss.Figures, views.Total(-loss.Figures.Margin())
	text := fmt.Sprintf("On the %s plan, you are %s down so far this month.", loss.Plan, down)
	if loss.Since != nil {
		text = fmt.Sprintf("On the %s plan, you were %s down last month. It has cost %s in this one.", loss.Plan, down, views.Total(loss.Since.Cost))
	}
	return views.Concern{
		Tone: views.Loud, Badge: "Losing money", Action: views.Link{Href: views.TenantPath(loss.Slug, "budgets"), Label: "Set a cap"},
		Title: fmt.Sprintf("%s pays %s and cost %s", figures.Name, views.Total(figures.Revenue), views.Total(figures.Cost)), Text: text,
	}
}

func billingConcern(standing *billing.Standing) views.Concern {
	return views.Concern{
		Badge: "Billing", Action: views.Link{Href: "/billing", Label: "Open Billing"},
		Title: standing.Name + " needs a decision", Text: standing.Detail,
	}
}

func pauseConcern(run reports.Run) views.Concern {
	return views.Concern{
		Tone: views.Near, Badge: "Paused", Action: views.Link{Href: views.RunPath(run.Tenant, run.Name), Label: "Review run"},
		Title: "A run of " + run.TenantName + " is waiting", Text: "A rule paused it: " + run.Violation.Shortfall() + ".",
	}
}

// checklist gives the first steps, until all are done or an admin hides them.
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
		step(plans.Next != "" || plans.Items[0].Version > 1, "/plans", "Price a plan", "Fee, markup and caps."),
		step(stripe.HasKey, "/billing", "Connect Stripe", "To bill what is used."),
	}
	if !slices.ContainsFunc(steps, func(step views.Step) bool { return !step.Done }) {
		return nil, nil
	}
	return steps, nil
}

func step(done bool, path, label, text string) views.Step {
	return views.Step{Done: done, Link: views.Link{Href: path, Label: label}, Text: text}
}
