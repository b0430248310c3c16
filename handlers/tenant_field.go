package handlers

import (
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
)

// someTenants returns the tenants to suggest in a field, by id and name. Any other can still be typed.
func (p *Panel) someTenants(r *Request) ([]views.Choice, error) {
	page, err := p.Tenants.List(r.Ctx, r.Actor, tenants.Filter{}, store.Paging{Limit: store.MaxPageSize})
	return store.MapPage(page, func(terms *models.Terms) views.Choice {
		return views.Choice{Value: terms.Tenant.Slug, Label: terms.Tenant.Name}
	}).Items, err
}

// typedTenant is Request.Tenant for a field, where an admin may also type a tenant's name, and an
// unknown one is that field's fault.
func typedTenant(r *Request, typed string) (*models.Terms, error) {
	terms, err := r.Tenant(typed)
	if !models.Is(err, models.NotFound) || !r.Actor.IsAdmin() {
		return terms, err
	}
	r.About = ""
	found, err := r.panel.Tenants.List(r.Ctx, r.Actor, tenants.Filter{Name: typed}, store.Paging{Limit: 2})
	switch {
	case err != nil:
		return nil, err
	case len(found.Items) == 0:
		return nil, noSuchTenant()
	case len(found.Items) > 1:
		return nil, models.Invalid("tenant", "is the name of more than one tenant: type the id")
	}
	return r.Tenant(found.Items[0].Tenant.Slug)
}

func noSuchTenant() error { return models.Invalid("tenant", "must be the id or the name of a tenant") }
