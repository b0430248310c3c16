package api

import (
	"context"

	"github.com/farecap/farecap/catalog"
)

func (a *API) addPrices() {
	const tag = "Providers and models"
	Handle(a, Op{Route: "GET /catalogue/changes", ID: "list-price-changes", Tag: tag, Summary: "List the feed's prices that wait for approval", Admin: true}, a.listPriceChanges)
	Handle(a, Op{Route: "POST /catalogue/changes/approve", ID: "approve-price-changes", Tag: tag, Summary: "Approve pending prices", Admin: true}, a.decidePrices(true))
	Handle(a, Op{Route: "POST /catalogue/changes/decline", ID: "decline-price-changes", Tag: tag, Summary: "Keep the current prices", Admin: true}, a.decidePrices(false))
	Handle(a, Op{Route: "GET /unpriced-models", ID: "list-unpriced-models", Tag: tag, Summary: "List the models whose calls were refused for having no price", Admin: true}, a.listUnpriced)
	Handle(a, Op{Route: "DELETE /unpriced-models/{name}", ID: "dismiss-unpriced-model", Tag: tag, Summary: "Dismiss a model from the list of unpriced models", Admin: true}, a.dismissUnpriced)
}

func (a *API) listPriceChanges(ctx context.Context, r Request[None, None]) (List[catalog.PriceChange], error) {
	changes, err := a.Catalog.PriceChanges(ctx, r.Actor)
	return List[catalog.PriceChange]{Items: changes}, err
}

type priceDecision struct {
	IDs []int64 `json:"ids" required:"true"`
}

func (a *API) decidePrices(approve bool) func(context.Context, Request[None, priceDecision]) (None, error) {
	return func(ctx context.Context, r Request[None, priceDecision]) (None, error) {
		return None{}, a.Catalog.DecidePrices(ctx, r.Actor, r.Body.IDs, approve)
	}
}

func (a *API) listUnpriced(ctx context.Context, r Request[None, None]) (List[catalog.Unpriced], error) {
	unpriced, err := a.Catalog.Unpriced(ctx, r.Actor)
	return List[catalog.Unpriced]{Items: unpriced}, err
}

func (a *API) dismissUnpriced(ctx context.Context, r Request[ByName, None]) (None, error) {
	return None{}, a.Catalog.DismissUnpriced(ctx, r.Actor, r.Params.Name)
}
