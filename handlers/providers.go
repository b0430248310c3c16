package handlers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addProviders() {
	p.GET("/providers", Admins(Editors(newProviderPage)))
	p.POST("/providers", Admins(func(r *Request) error { return p.putProvider(r, r.Form.Text("name"), newProviderPage) }))
	p.POST("/providers/:provider", Admins(func(r *Request) error { return p.putProvider(r, r.Param("provider"), p.modelsPage) }))
	p.POST("/providers/:provider/delete", Admins(p.deleteProvider))
	p.GET("/tenants/:tenant/headers", Admins(OfTenant(p.tenantHeadersPage)))
	p.POST("/tenants/:tenant/headers/:provider", Admins(OfTenant(p.putTenantHeaders)))
}

// newProviderPage lists the vendors, or asks for what the chosen one needs.
func newProviderPage(r *Request) error {
	presets := catalog.Presets()
	chosen := r.QueryParam(views.PresetField)
	if r.Posted != nil {
		chosen = r.Posted.Text(views.PresetField)
	} else if chosen == "" {
		return r.Show(views.ChooseVendor(presets))
	}
	var preset catalog.Preset
	if at := slices.IndexFunc(presets, func(preset catalog.Preset) bool { return preset.Name == chosen }); at >= 0 {
		preset = presets[at]
	}
	return r.Show(views.NewProvider(preset))
}

// providerChange keeps the stored key and headers unless others are typed: they are never shown, so their boxes start empty.
func providerChange(form *views.Form) catalog.ProviderChange {
	change := catalog.ProviderChange{
		Protocol: models.Set(catalog.Protocol(form.Text("protocol"))), BaseURL: models.Set(form.Text("base_url")),
		Vendor: models.Set(form.Text("vendor")), LimitField: models.Set(form.Text("limit_field")), Version: form.Version(),
		Region: models.Set(form.Text("region")), Project: models.Set(form.Text("project")),
	}
	if form.Values.Has("openai_api") {
		change.OpenAIAPI = models.Set(form.Text("openai_api"))
	}
	if form.Checked("remove_key") {
		change.APIKey = models.Set("")
	}
	if key := form.Text("api_key"); key != "" {
		change.APIKey = models.Set(key)
	}
	if headers := typedHeaders(form); len(headers) > 0 || form.Checked("remove_headers") {
		change.Headers = models.Set(headers)
	}
	return change
}

// typedHeaders reads one "Name: value" from each line.
func typedHeaders(form *views.Form) catalog.Headers {
	headers := catalog.Headers{}
	for line := range strings.Lines(form.Text("headers")) {
		name, value, found := strings.Cut(line, ":")
		switch _, repeated := headers[name]; {
		case strings.TrimSpace(line) == "":
		case !found:
			form.Fault("headers", "must have a name, a colon and a value on each line")
		case repeated:
			form.Fault("headers", "must name each header only once")
		default:
			headers[name] = value
		}
	}
	return headers
}

func (p *Panel) putProvider(r *Request, name string, page Handler) error {
	change := providerChange(r.Form)
	err := r.Form.Err()
	if err == nil && r.Form.Checked(views.TrialButton) {
		return p.testProvider(r, name, change, page)
	}
	if err == nil {
		_, err = p.Catalog.PutProvider(r.Ctx, r.Actor, name, change)
	}
	return r.Finish(err, page, "/models", "The provider is saved.")
}

// testProvider shows the form again, as it was typed, under the test's result.
func (p *Panel) testProvider(r *Request, name string, change catalog.ProviderChange, page Handler) error {
	probe, err := p.Gateway.TestProvider(r.Ctx, r.Actor, name, change, r.Form.Text("model"))
	if err != nil {
		return r.RerenderForm(err, page)
	}
	r.Form.Trial = &views.Trial{Passed: probe.OK, Message: probe.Message}
	r.Posted = r.Form
	return page(r)
}

func (p *Panel) deleteProvider(r *Request) error {
	return r.Finish(p.Catalog.DeleteProvider(r.Ctx, r.Actor, r.Param("provider"), r.Form.Checked("force")), p.modelsPage, "/models", "The provider is removed.")
}

func (p *Panel) tenantHeadersPage(r *Request, terms *models.Terms) error {
	providers, providersErr := p.Catalog.Providers(r.Ctx, r.Actor)
	own, err := p.Catalog.TenantHeaders(r.Ctx, r.Actor, terms.Tenant.ID)
	return r.showUnless(cmp.Or(providersErr, err), views.TenantHeaders(terms, providers, own))
}

func (p *Panel) putTenantHeaders(r *Request, terms *models.Terms) error {
	headers := typedHeaders(r.Form)
	err := r.Form.Err()
	if err == nil && (len(headers) > 0 || r.Form.Checked("remove_headers")) {
		err = p.Catalog.PutTenantHeaders(r.Ctx, r.Actor, &terms.Tenant, r.Param("provider"), headers)
	}
	return r.Finish(err, OfTenant(p.tenantHeadersPage), views.TenantPath(terms.Tenant.Slug, "headers"), "Saved. It applies from the next call.")
}
