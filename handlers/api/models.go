package api

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/catalog"
)

func (a *API) addModels() {
	const tag = "Providers and models"
	Handle(a, Op{Route: "GET /models", ID: "list-models", Tag: tag, Summary: "List models with their prices", Admin: true}, a.listModels)
	Handle(a, Op{Route: "GET /models/{name}", ID: "get-model", Tag: tag, Summary: "Read a model and its price", Admin: true}, a.getModel)
	Handle(a, Op{
		Route: "PUT /models/{name}", ID: "put-model", Tag: tag, Summary: "Add a model, or override the catalogue's", Admin: true,
		SendBack: SendBack{
			Linked:        []string{"input_usd", "output_usd", "cache_read_usd", "cache_write_usd", "cache_write_1h_usd", "tiers"},
			ShownSettings: []string{"own", "audio_output_usd", "cache_audio_read_usd"},
		},
	}, a.putModel)
	Handle(a, Op{Route: "DELETE /models/{name}", ID: "delete-model", Tag: tag, Summary: "Delete a model or an override", Admin: true}, a.deleteModel)
	Handle(a, Op{Route: "GET /catalogue", ID: "get-catalogue", Tag: tag, Summary: "Read the price catalogue's date", Admin: true}, a.getCatalogue)
	Handle(a, Op{
		Route: "PUT /catalogue", ID: "put-catalogue", Tag: tag, Summary: "Load a newer price catalogue", Admin: true, BodyLimit: catalog.MaxPriceFileBytes,
	}, a.putCatalogue)
	Handle(a, Op{Route: "DELETE /catalogue", ID: "delete-catalogue", Tag: tag, Summary: "Go back to the built-in catalogue", Admin: true}, a.resetCatalogue)
}

func (a *API) listModels(ctx context.Context, r Request[Searched, None]) (List[catalog.Description], error) {
	page, err := a.Catalog.Search(ctx, r.Actor, r.Params.Search, r.Params.Paging())
	return ListOf(page, AsIs), err
}

func (a *API) getModel(ctx context.Context, r Request[ByName, None]) (catalog.Description, error) {
	return a.Catalog.Describe(ctx, r.Actor, r.Params.Name)
}

func (a *API) putModel(ctx context.Context, r Request[ByName, catalog.ModelChange]) (catalog.Description, error) {
	return a.Catalog.PutModel(ctx, r.Actor, r.Params.Name, r.Body)
}

// removal names a model or a provider to delete.
type removal struct {
	ByName
	Force bool `query:"force" doc:"Delete it even if routes would lose a model"`
}

func (a *API) deleteModel(ctx context.Context, r Request[removal, None]) (None, error) {
	return None{}, a.Catalog.DeleteModel(ctx, r.Actor, r.Params.Name, r.Params.Force)
}

func (a *API) getCatalogue(ctx context.Context, r Request[None, None]) (catalog.Edition, error) {
	return a.Catalog.Edition(ctx, r.Actor)
}

func (a *API) putCatalogue(ctx context.Context, r Request[None, jsontext.Value]) (catalog.Edition, error) {
	return a.Catalog.LoadPrices(ctx, r.Actor, r.Body)
}

func (a *API) resetCatalogue(ctx context.Context, r Request[None, None]) (catalog.Edition, error) {
	return a.Catalog.ResetPrices(ctx, r.Actor)
}
