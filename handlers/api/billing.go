package api

import (
	"context"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/models/store"
)

const billingTag = "Billing"

type billingCalls struct{ service *billing.Service }

// AddBilling adds the calls for Stripe, margins and statements.
func (a *API) AddBilling(service *billing.Service) {
	b := billingCalls{service}
	op := func(route, id, summary string) Op {
		return Op{Route: route, ID: id, Tag: billingTag, Summary: summary, Admin: true}
	}
	Handle(a, op("POST /billing/sync", "sync", "Send all that is owed to Stripe, and respond when the sync ends"), b.sync)
	Handle(a, op("POST /billing/setup", "set-up-stripe", "Find or create the meter and its price"), b.setUp)
	Handle(a, op("POST /billing/links", "link-tenants", "Link tenants to Stripe customers, and report subscriptions that can't be billed"), b.link)
	Handle(a, op("GET /billing", "list-standings", "List each tenant as matched, waiting or needing attention"), b.standings)
	Handle(a, op("POST /tenants/{tenant}/billing/resolve", "resolve-matter", "Resolve a billing issue that needs a decision"), b.resolve)
	Handle(a, op("POST /tenants/{tenant}/close", "close-tenant", "Close a tenant permanently, erase its content and send what it owes"), a.closeTenant(service))
	Handle(a, op("GET /margins", "get-margins", "Get revenue, cost and margin, for this month by default"), a.getMargins)
	Handle(a, op("GET /tenants/{tenant}/billing", "get-billing-status", "Get the billing status of all of a tenant's usage"), b.balance)
	Handle(a, op("GET /billing/exchange-rates", "list-exchange-rates", "List the exchange rates, and the currencies that need one"), b.exchangeRates)
	Handle(a, op("GET /billing/exchange-rates/{currency}", "get-exchange-rate", "Read the rate at which margins convert a currency"), b.exchangeRate)
	Handle(a, op("PUT /billing/exchange-rates/{currency}", "put-exchange-rate", "Set the rate at which margins convert a currency"), b.setExchangeRate)
	Handle(a, Op{
		Route: "GET /tenants/{tenant}/invoices/{invoice}", ID: "get-invoice", Tag: billingTag, Summary: "Read an invoice's payment status and links from Stripe",
	}, b.invoice)
	b.addCredits(a)
	a.addPrepaid(service)
	a.addStatements()
}

type rehearsal struct {
	DryRun bool `json:"dry_run,omitzero" doc:"Report what would be done, without changing anything"`
}

func (b billingCalls) sync(ctx context.Context, r Request[None, rehearsal]) (billing.Report, error) {
	if r.Body.DryRun {
		return b.service.Preview(ctx, r.Actor)
	}
	return b.service.Sync(ctx, r.Actor)
}

func (b billingCalls) setUp(ctx context.Context, r Request[None, rehearsal]) (billing.Setup, error) {
	return b.service.SetUp(ctx, r.Actor, r.Body.DryRun)
}

type stripeLinks struct {
	Links []billing.Link `json:"links"`
	billing.LinkOptions
}

func (b billingCalls) link(ctx context.Context, r Request[None, stripeLinks]) (*billing.LinkReport, error) {
	return b.service.Link(ctx, r.Actor, r.Body.Links, r.Body.LinkOptions)
}

func (b billingCalls) standings(ctx context.Context, r Request[Paged, None]) (List[*billing.Standing], error) {
	standings, err := b.service.Standings(ctx, r.Actor)
	if err != nil {
		return List[*billing.Standing]{}, err
	}
	page, err := store.PageAt(standings, r.Params.Paging())
	return ListOf(page, AsIs), err
}

func (b billingCalls) resolve(ctx context.Context, r Request[InTenant, billing.Resolution]) (None, error) {
	return None{}, b.service.Resolve(ctx, r.Actor, r.Params.Tenant, r.Body)
}

type closing struct {
	Sync      billing.Outcome `json:"sync"`
	Statement statement       `json:"statement" doc:"The tenant's final statement"`
}

func (a *API) closeTenant(service *billing.Service) func(context.Context, Request[InTenant, None]) (closing, error) {
	return func(ctx context.Context, r Request[InTenant, None]) (closed closing, err error) {
		closed.Sync, err = service.Close(ctx, r.Actor, r.Params.Tenant)
		if err != nil {
			return closed, err
		}
		terms, err := a.Tenants.Find(ctx, r.Actor, r.Params.Tenant)
		if err == nil {
			closed.Statement, err = a.statementAt(ctx, r.Actor, terms, 0)
		}
		return closed, err
	}
}
