package handlers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
)

// maxConcernsOfAKind keeps one kind of trouble from hiding the others.
const maxConcernsOfAKind = 10

// maxFailingProviders is lower, as that alert repeats every hour until it is dismissed.
const maxFailingProviders = 3

// concerns lists what needs an admin: failing providers first, then email, then prices, then losses, then billing, then runs that wait.
func (p *Panel) concerns(r *Request, losses []reports.Loss) ([]views.Concern, error) {
	failing, failingErr := p.Alerts.List(r.Ctx, r.Actor, alerts.Query{OnlyNew: true, Type: models.ProviderFailing, Paging: store.Paging{Limit: maxFailingProviders}})
	mail, mailErr := p.emailConcerns(r)
	prices, pricesErr := p.priceConcerns(r)
	standings, err := p.Billing.NeedingDecision(r.Ctx, r.Actor)
	paused, pausedErr := p.waitingRuns(r, 0)
	return slices.Concat(
		firstConcerns(failing.Items, providerConcern), mail, prices, firstConcerns(losses, lossConcern), firstConcerns(standings, billingConcern), paused,
	), cmp.Or(failingErr, mailErr, pricesErr, err, pausedErr)
}

// tenantConcerns lists what waits for someone of a tenant: runs, then digests to review.
func (p *Panel) tenantConcerns(r *Request, terms *models.Terms) ([]views.Concern, error) {
	paused, pausedErr := p.waitingRuns(r, terms.Tenant.ID)
	flagged, err := p.Workflows.ToReview(r.Ctx, r.Actor, terms.Tenant.ID, store.Paging{Limit: maxConcernsOfAKind})
	return append(paused, firstConcerns(flagged.Items, reviewConcern)...), cmp.Or(pausedErr, err)
}

// waitingRuns lists tool calls that need approval, and then paused runs. One that was paused with its parent goes on with it.
func (p *Panel) waitingRuns(r *Request, tenantID int64) ([]views.Concern, error) {
	pending, pendingErr := p.pendingApprovals(r, tenantID, "")
	paused, err := p.Reports.Runs(r.Ctx, r.Actor, reports.RunFilter{TenantID: tenantID, Status: models.Paused}, store.Paging{})
	runs := slices.DeleteFunc(paused.Items, func(run reports.Run) bool { return run.ClosedWith != "" })
	describe := func(run reports.Run) views.Concern { return pauseConcern(run, tenantID == 0) }
	return append(firstConcerns(pending, approvalConcern), firstConcerns(runs, describe)...), cmp.Or(pendingErr, err)
}

func firstConcerns[T any](items []T, describe func(T) views.Concern) (concerns []views.Concern) {
	for _, item := range items[:min(len(items), maxConcernsOfAKind)] {
		concerns = append(concerns, describe(item))
	}
	return concerns
}

func providerConcern(alert alerts.Notice) views.Concern {
	return views.Concern{
		Tone: views.Loud, Badge: "Provider", Action: views.Link{Href: "/alerts", Label: "Open Alerts"},
		Title: "A provider’s calls have been failing", Text: alert.Message,
	}
}

func lossConcern(loss reports.Loss) views.Concern {
	figures := loss.Figures
	down := views.Total(-loss.Figures.Margin())
	text := fmt.Sprintf("On the %s plan, you have lost %s so far this month.", loss.Plan, down)
	if loss.Since != nil {
		text = fmt.Sprintf("On the %s plan, you lost %s last month. It has cost %s this month.", loss.Plan, down, views.Total(loss.Since.Cost))
	}
	payment := "pays " + views.Total(figures.Revenue)
	if figures.Revenue < 0 {
		payment = "has a net credit of " + views.Total(-figures.Revenue)
	}
	return views.Concern{
		Tone: views.Loud, Badge: "Losing money", Action: views.Link{Href: views.TenantPath(loss.Slug, "budgets"), Label: "Set a cap"},
		Title: fmt.Sprintf("%s %s and cost %s", figures.Name, payment, views.Total(figures.Cost)), Text: text,
	}
}

func billingConcern(standing *billing.Standing) views.Concern {
	return views.Concern{
		Badge: "Billing", Action: views.Link{Href: "/billing", Label: "Open Billing"},
		Title: standing.Name + " needs a decision", Text: standing.Detail,
	}
}

func pauseConcern(run reports.Run, nameTenant bool) views.Concern {
	title := "The run " + cmp.Or(run.Workflow, run.Name) + " is waiting"
	if nameTenant {
		title = "A run of " + run.TenantName + " is waiting"
	}
	return views.Concern{
		Tone: views.Near, Badge: "Paused", Action: views.Link{Href: views.RunPath(run.Tenant, run.Name), Label: "Review run"},
		Title: title, Text: "A rule paused it: " + run.Violation.Shortfall() + ".",
	}
}

func reviewConcern(run workflows.Summary) views.Concern {
	return views.Concern{
		Tone: views.Loud, Badge: "Needs review", Action: views.Link{Href: views.RunPath(run.TenantSlug, run.Name, "result"), Label: "Review digest"},
		Title: "The digest “" + run.Workflow + "” reports " + views.Count(run.Changes, "change"), Text: "It failed its quality check, or was written without a model.",
	}
}
