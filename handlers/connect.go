package handlers

import (
	"cmp"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
)

const arrivalsShown = 3

func (p *Panel) addConnect() {
	p.GET("/connect", p.connectPage)
	p.POST("/connect", p.connectKey)
}

// connectingTenant is the one that is named, or else an admin's first. It is nil if there is none.
func (p *Panel) connectingTenant(r *Request) (terms *models.Terms, all []views.Choice, err error) {
	if all, err = p.someTenants(r); err != nil || len(all) == 0 {
		return nil, nil, err
	}
	terms, err = r.Tenant(cmp.Or(r.QueryParam("tenant"), r.Request().PostFormValue("tenant"), all[0].Value))
	return terms, all, err
}

func (p *Panel) connectPage(r *Request) (err error) {
	var page views.ConnectPage
	page.Terms, page.Tenants, err = p.connectingTenant(r)
	if err != nil || page.Terms == nil {
		return r.showUnless(err, views.Connect(&page))
	}
	page.ChatModel = p.sampleModel(r, page.Terms, catalog.OpenAI)
	page.MessagesModel = p.sampleModel(r, page.Terms, catalog.Anthropic)
	page.Latest, err = p.liveRuns(r, reports.RunFilter{TenantID: page.Terms.Tenant.ID}, arrivalsShown)
	return r.showUnless(err, views.Connect(&page))
}

// sampleModel finds a cheap model of the tenant's. One that speaks the protocol is best, and any other is translated.
func (p *Panel) sampleModel(r *Request, terms *models.Terms, protocol catalog.Protocol) string {
	var translated string
	for _, name := range terms.Policy.Routes["classify"].Models {
		model, err := p.Catalog.Model(r.Ctx, name)
		if err != nil {
			continue
		}
		if model.Provider.Protocol == protocol {
			return name
		}
		translated = cmp.Or(translated, name)
	}
	return cmp.Or(translated, models.DemoSmall)
}

func (p *Panel) connectKey(r *Request) error {
	terms, _, err := p.connectingTenant(r)
	var secret string
	if err == nil {
		_, secret, err = p.Auth.CreateKey(r.Ctx, r.Actor, auth.KeyRequest{Kind: auth.TenantKey, Name: "Created on the Connect page", Tenant: terms})
	}
	if err != nil {
		return r.RerenderForm(err, p.connectPage)
	}
	return r.Reveal(newKey(secret), views.WithQuery("/connect", "tenant", terms.Tenant.Slug))
}
