package handlers

import (
	"cmp"
	"strings"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addKeys() {
	for _, path := range []string{"/keys", "/tenants/:tenant/keys"} {
		p.GET(path, OfTenant(p.keysPage))
		p.POST(path, OfTenant(p.createKey))
		p.POST(path+"/:key/revoke", OfTenant(p.revokeKey))
	}
	p.POST("/keys/origins", Admins(p.saveBrowserOrigins))
}

// keysPage lists a tenant's keys or, with none, everyone's.
func (p *Panel) keysPage(r *Request, terms *models.Terms) (err error) {
	list := views.KeyList{Terms: terms}
	filter := auth.KeyFilter{Kind: auth.KeyKind(r.QueryParam("kind")), WithoutRunKeys: r.QueryParam("kind") == ""}
	if terms != nil {
		filter.TenantID = terms.Tenant.ID
	} else {
		list.Tenants, err = p.someTenants(r)
		if err != nil {
			return err
		}
		list.Origins, err = p.Auth.BrowserOrigins(r.Ctx, r.Actor)
		if err != nil {
			return err
		}
	}
	page, err := p.Auth.Keys(r.Ctx, r.Actor, filter, r.Paging())
	if err != nil {
		return err
	}
	list.Next = page.Next
	list.Items, err = p.Reports.WithSpend(r.Ctx, page.Items...)
	return r.showUnless(err, views.Keys(&list))
}

func (p *Panel) createKey(r *Request, terms *models.Terms) error {
	form := r.Form
	request := auth.KeyRequest{Kind: auth.KeyKind(form.Text("kind")), Name: form.Text("name")}
	// The dialog hides the fields that are for other kinds of key, whatever they still hold.
	var named *models.Terms
	var err error
	if request.Kind != auth.AdminKey && request.Kind != auth.ServiceKey {
		named, err = typedTenant(r, form.Text("tenant"))
	}
	if request.Kind == auth.RunKey {
		request.Run = form.Text("run")
	}
	request.CreateTenants = request.Kind == auth.ServiceKey && form.Checked("create_tenants")
	request.KeyLimits = keyLimits(r, request.Kind)
	err = cmp.Or(err, form.Err())
	var secret string
	request.Tenant = cmp.Or(terms, named)
	if err == nil {
		_, secret, err = p.Auth.CreateKey(r.Ctx, r.Actor, request)
	}
	if err != nil {
		return r.RerenderForm(err, OfTenant(p.keysPage))
	}
	list := views.KeysPath(terms)
	if request.Kind == auth.RunKey {
		list = views.WithQuery(list, "kind", string(auth.RunKey))
	}
	return r.Reveal(newKey(secret), list)
}

// keyLimits reads only the fields that the dialog shows for a kind of key.
func keyLimits(r *Request, kind auth.KeyKind) (limits auth.KeyLimits) {
	form := r.Form
	if lifetime, found := views.KeyLifetimes[form.Text("expires_at")]; found {
		limits.Expires = models.At(r.Now.Add(lifetime))
	}
	if kind.Spends() || kind == auth.ReaderKey {
		limits.User = form.Text("user")
	}
	if !kind.Spends() {
		return limits
	}
	limits.Caps = budget.Caps{
		Day:   views.Optional(form, budget.KeyUSDPerDay.Name, budget.ParseMoney),
		Month: views.Optional(form, budget.KeyUSDPerMonth.Name, budget.ParseMoney),
		Total: views.Optional(form, budget.KeyUSDTotal.Name, budget.ParseMoney),
	}
	for name := range strings.SplitSeq(form.Text("allowed_models"), ",") {
		if strings.TrimSpace(name) != "" {
			limits.AllowedModels = append(limits.AllowedModels, name)
		}
	}
	return limits
}

func newKey(secret string) views.Secret {
	return views.Secret{Title: "Your new key", Note: "Copy it now. Only its hash is stored, so it can’t be shown again.", Value: secret}
}

func (p *Panel) revokeKey(r *Request, terms *models.Terms) error {
	err := p.Auth.RevokeKey(r.Ctx, r.Actor, r.Own, r.ID("key"))
	return r.Finish(err, OfTenant(p.keysPage), views.KeysPath(terms), "The key is revoked.")
}

func (p *Panel) saveBrowserOrigins(r *Request) error {
	origins := strings.Fields(strings.ReplaceAll(r.Form.Text("origins"), ",", " "))
	_, err := p.Auth.SetBrowserOrigins(r.Ctx, r.Actor, auth.BrowserOriginsChange{Origins: models.Set(origins), Version: r.Form.Version()})
	return r.Finish(err, OfTenant(p.keysPage), views.KeysPath(nil), "The origins are saved.")
}
