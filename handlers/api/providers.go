package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

func (a *API) addProviders() {
	const tag = "Providers and models"
	Handle(a, Op{Route: "GET /providers", ID: "list-providers", Tag: tag, Summary: "List providers", Admin: true}, a.listProviders)
	Handle(a, Op{Route: "GET /providers/{name}", ID: "get-provider", Tag: tag, Summary: "Read a provider, without its API key", Admin: true}, a.getProvider)
	Handle(a, Op{Route: "PUT /providers/{name}", ID: "put-provider", Tag: tag, Summary: "Add or change a provider", Admin: true}, a.putProvider)
	Handle(a, Op{Route: "DELETE /providers/{name}", ID: "delete-provider", Tag: tag, Summary: "Delete a provider that no model uses", Admin: true}, a.deleteProvider)
	Handle(a, Op{Route: "POST /providers/{name}/test", ID: "test-provider", Tag: tag, Summary: "Test a provider with one small call, including any unsaved changes", Admin: true}, a.testProvider)
	Handle(a, Op{Route: "GET /provider-health", ID: "list-provider-health", Tag: tag, Summary: "List providers' recent errors and time to first token, on this node", Admin: true}, a.listProviderHealth)
	Handle(a, Op{
		Route: "GET /tenants/{tenant}/provider-headers", ID: "list-tenant-headers", Tag: tag, Summary: "List a tenant's own provider headers, without their values", Admin: true,
	}, a.listTenantHeaders)
	Handle(a, Op{
		Route: "GET /tenants/{tenant}/provider-headers/{name}", ID: "get-tenant-headers", Tag: tag, Summary: "Read a tenant's own headers for a provider, without their values", Admin: true,
	}, a.getTenantHeaders)
	Handle(a, Op{
		Route: "PUT /tenants/{tenant}/provider-headers/{name}", ID: "put-tenant-headers", Tag: tag, Summary: "Replace the headers that a tenant's calls send to a provider", Admin: true,
		SendBack: SendBack{ShownSettings: []string{"header_names"}},
	}, a.putTenantHeaders)
	a.addPrices()
}

func (a *API) listProviders(ctx context.Context, r Request[Paged, None]) (List[catalog.Provider], error) {
	providers, err := a.Catalog.Providers(ctx, r.Actor)
	after, cursorErr := r.Params.Paging().AfterName()
	providers = slices.DeleteFunc(providers, func(p catalog.Provider) bool { return p.Name <= after })
	page := store.Cut(providers, r.Params.Paging(), func(p catalog.Provider) string { return store.NameCursor(p.Name) })
	return ListOf(page, AsIs), cmp.Or(err, cursorErr)
}

func (a *API) listProviderHealth(_ context.Context, r Request[None, None]) (List[gateway.ProviderHealth], error) {
	health, err := a.Gateway.ProviderHealth(r.Actor)
	return List[gateway.ProviderHealth]{Items: health}, err
}

func (a *API) getProvider(ctx context.Context, r Request[ByName, None]) (catalog.Provider, error) {
	return a.Catalog.Provider(ctx, r.Actor, r.Params.Name)
}

func (a *API) putProvider(ctx context.Context, r Request[ByName, catalog.ProviderChange]) (catalog.Provider, error) {
	return a.Catalog.PutProvider(ctx, r.Actor, r.Params.Name, r.Body)
}

func (a *API) deleteProvider(ctx context.Context, r Request[removal, None]) (None, error) {
	return None{}, a.Catalog.DeleteProvider(ctx, r.Actor, r.Params.Name, r.Params.Force)
}

type providerTest struct {
	catalog.ProviderChange
	Model string `json:"model" doc:"The model to call. By default, one of the provider's low-cost models"`
}

func (a *API) testProvider(ctx context.Context, r Request[ByName, providerTest]) (gateway.Probe, error) {
	return a.Gateway.TestProvider(ctx, r.Actor, r.Params.Name, r.Body.ProviderChange, r.Body.Model)
}

func (a *API) listTenantHeaders(ctx context.Context, r Request[InTenant, None]) (List[catalog.TenantHeaders], error) {
	own, err := a.Catalog.TenantHeaders(ctx, r.Actor, r.Terms.Tenant.ID)
	return List[catalog.TenantHeaders]{Items: own}, err
}

type tenantsProvider struct {
	InTenant
	ByName
}

func (a *API) getTenantHeaders(ctx context.Context, r Request[tenantsProvider, None]) (catalog.TenantHeaders, error) {
	own, err := a.Catalog.TenantHeaders(ctx, r.Actor, r.Terms.Tenant.ID)
	if at := slices.IndexFunc(own, func(headers catalog.TenantHeaders) bool { return headers.Provider == r.Params.Name }); at >= 0 {
		return own[at], nil
	}
	provider, providerErr := a.Catalog.Provider(ctx, r.Actor, r.Params.Name)
	return catalog.TenantHeaders{Provider: provider.Name}, cmp.Or(err, providerErr)
}

type headersChange struct {
	Headers catalog.Headers `json:"headers" required:"true" doc:"Stored encrypted, and never shown again. An empty object removes them"`
}

func (a *API) putTenantHeaders(ctx context.Context, r Request[tenantsProvider, headersChange]) (None, error) {
	if r.Body.Headers == nil {
		return None{}, models.Invalid("headers", "is required. An empty object removes them")
	}
	return None{}, a.Catalog.PutTenantHeaders(ctx, r.Actor, &r.Terms.Tenant, r.Params.Name, r.Body.Headers)
}
