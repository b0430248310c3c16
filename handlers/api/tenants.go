package api

import (
	"context"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

const tenantsTag = "Tenants"

func (a *API) addTenants() {
	const tag = tenantsTag
	Handle(a, Op{Route: "GET /tenants", ID: "list-tenants", Tag: tag, Summary: "List tenants"}, a.listTenants)
	Handle(a, Op{Route: "GET /tenants/{tenant}", ID: "get-tenant", Tag: tag, Summary: "Read a tenant"}, a.getTenant)
	Handle(a, Op{Route: "PUT /tenants/{tenant}", ID: "put-tenant", Tag: tag, Summary: "Add, change or suspend a tenant", Admin: true, Lookup: Skipped}, a.putTenant)
	Handle(a, Op{Route: "POST /tenants/{tenant}/top-up", ID: "top-up", Tag: tag, Summary: "Add to a tenant's caps until its period ends", Admin: true}, a.topUp)
	Handle(a, Op{Route: "DELETE /tenants/{tenant}/top-up", ID: "clear-top-up", Tag: tag, Summary: "Remove a top-up", Admin: true}, a.clearTopUp)
}

type tenantFilter struct {
	Searched
	Plan string `query:"plan"`
}

func (a *API) listTenants(ctx context.Context, r Request[tenantFilter, None]) (List[tenants.TenantView], error) {
	page, err := a.Tenants.List(ctx, r.Actor, tenants.Filter{Search: r.Params.Search, Plan: r.Params.Plan}, r.Params.Paging())
	if err != nil {
		return List[tenants.TenantView]{}, err
	}
	return ListOf(page, func(terms *models.Terms) tenants.TenantView { return a.Tenants.ViewTenant(r.Actor, terms) }), nil
}

// getTenant finds the tenant itself, because it also serves a PUT, whose tenant may not exist yet.
func (a *API) getTenant(ctx context.Context, r Request[InTenant, None]) (tenants.TenantView, error) {
	terms, err := a.Tenants.Find(ctx, r.Actor, r.Params.Tenant)
	if err == nil {
		err = r.Actor.Read(terms.Tenant.ID)
	}
	return a.viewTenant(r.Actor)(terms, err)
}

func (a *API) putTenant(ctx context.Context, r Request[InTenant, tenants.TenantChange]) (tenants.TenantView, error) {
	return a.viewTenant(r.Actor)(a.Tenants.Put(ctx, r.Actor, r.Params.Tenant, r.Body))
}

func (a *API) topUp(ctx context.Context, r Request[InTenant, tenants.TopUpRequest]) (tenants.TenantView, error) {
	return a.viewTenant(r.Actor)(a.Tenants.TopUp(ctx, r.Actor, r.Params.Tenant, r.Body))
}

func (a *API) clearTopUp(ctx context.Context, r Request[InTenant, None]) (tenants.TenantView, error) {
	return a.viewTenant(r.Actor)(a.Tenants.ClearTopUp(ctx, r.Actor, r.Params.Tenant))
}

// viewTenant renders the result of an operation that gives a tenant's terms.
func (a *API) viewTenant(actor models.Actor) func(*models.Terms, error) (tenants.TenantView, error) {
	return func(terms *models.Terms, err error) (tenants.TenantView, error) {
		if err != nil {
			return tenants.TenantView{}, err
		}
		return a.Tenants.ViewTenant(actor, terms), nil
	}
}
