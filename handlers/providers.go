package handlers

import (
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
)

func (p *Panel) addProviders() {
	p.POST("/providers", Admins(func(r *Request) error { return p.putProvider(r, r.Form.Text("name")) }))
	p.POST("/providers/:provider", Admins(func(r *Request) error { return p.putProvider(r, r.Param("provider")) }))
	p.POST("/providers/:provider/delete", Admins(p.deleteProvider))
}

// putProvider keeps the stored key unless another is typed: a key is never shown, so the box starts empty.
func (p *Panel) putProvider(r *Request, name string) error {
	form := r.Form
	change := catalog.ProviderChange{
		Protocol: models.Set(catalog.Protocol(form.Text("protocol"))), BaseURL: models.Set(form.Text("base_url")), Version: form.Version(),
	}
	if key := form.Text("api_key"); key != "" {
		change.APIKey = models.Set(key)
	}
	_, err := p.Catalog.PutProvider(r.Ctx, r.Actor, name, change)
	return r.Finish(err, p.modelsPage, "/models", "The provider is saved.")
}

func (p *Panel) deleteProvider(r *Request) error {
	return r.Finish(p.Catalog.DeleteProvider(r.Ctx, r.Actor, r.Param("provider"), r.Form.Checked("force")), p.modelsPage, "/models", "The provider is removed.")
}
