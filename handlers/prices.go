package handlers

import (
	"cmp"
	"strconv"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addPrices() {
	p.POST("/catalogue/changes", Admins(p.decidePrices))
	p.POST("/unpriced/:model", Admins(p.priceLike))
	p.POST("/unpriced/:model/dismiss", Admins(p.dismissUnpriced))
}

func (p *Panel) decidePrices(r *Request) error {
	var ids []int64
	for _, text := range r.Form.Values["id"] {
		id, _ := strconv.ParseInt(text, 10, 64) // No price has the id 0.
		ids = append(ids, id)
	}
	approve := r.Form.Text("decision") == "approve"
	flash := "The current prices are kept."
	if approve {
		flash = "Approved " + views.Count(len(ids), "price") + ". Calls in progress keep their old price."
	}
	return r.Finish(p.Catalog.DecidePrices(r.Ctx, r.Actor, ids, approve), p.modelsPage, "/models", flash)
}

func (p *Panel) priceLike(r *Request) error {
	name := r.Param("model")
	like := r.Form.Text("price_like")
	_, err := p.Catalog.PutModel(r.Ctx, r.Actor, name, catalog.ModelChange{PriceLike: &like})
	return r.Finish(err, p.modelsPage, views.Path("models", name), name+" is priced like "+like+", and can be called.")
}

func (p *Panel) dismissUnpriced(r *Request) error {
	err := p.Catalog.DismissUnpriced(r.Ctx, r.Actor, r.Param("model"))
	return r.Finish(err, p.modelsPage, "/models", "Dismissed. It is listed again if another call asks for it.")
}

// priceConcerns lists the models that calls are refused for, then any prices that wait for approval.
func (p *Panel) priceConcerns(r *Request) ([]views.Concern, error) {
	unpriced, unpricedErr := p.Catalog.Unpriced(r.Ctx, r.Actor)
	changes, err := p.Catalog.PriceChanges(r.Ctx, r.Actor)
	concerns := firstConcerns(unpriced, unpricedConcern)
	if len(changes) > 0 {
		concerns = append(concerns, views.Concern{
			Badge: "Prices", Action: views.Link{Href: "/models#price-changes", Label: "Review prices"},
			Title: views.Count(len(changes), "price") + " to approve", Text: "The price feed differs from the current prices.",
		})
	}
	return concerns, cmp.Or(unpricedErr, err)
}

func unpricedConcern(model catalog.Unpriced) views.Concern {
	return views.Concern{
		Tone: views.Loud, Badge: "No price", Action: views.Link{Href: "/models#unpriced", Label: "Open Models"},
		Title: "Calls to " + model.Name + " are refused", Text: "The model has no price yet.", Form: views.PriceLike(model),
	}
}
