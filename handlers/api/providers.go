package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models/store"
)

func (a *API) addProviders() {
	const tag = "Providers and models"
	Handle(a, Op{Route: "GET /providers", ID: "list-providers", Tag: tag, Summary: "List providers", Admin: true}, a.listProviders)
	Handle(a, Op{Route: "GET /providers/{name}", ID: "get-provider", Tag: tag, Summary: "Read a provider, less its key", Admin: true}, a.getProvider)
	Handle(a, Op{Route: "PUT /providers/{name}", ID: "put-provider", Tag: tag, Summary: "Add or change a provider", Admin: true}, a.putProvider)
	Handle(a, Op{Route: "DELETE /providers/{name}", ID: "delete-provider", Tag: tag, Summary: "Delete a provider that no model names", Admin: true}, a.deleteProvider)
}

func (a *API) listProviders(ctx context.Context, r Request[Paged, None]) (List[catalog.Provider], error) {
	providers, err := a.Catalog.Providers(ctx, r.Actor)
	after, cursorErr := r.Params.Paging().AfterName()
	providers = slices.DeleteFunc(providers, func(p catalog.Provider) bool { return p.Name <= after })
	page := store.Cut(providers, r.Params.Paging(), func(p catalog.Provider) string { return store.NameCursor(p.Name) })
	return ListOf(page, AsIs), cmp.Or(err, cursorErr)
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
