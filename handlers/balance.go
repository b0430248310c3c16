package handlers

import (
	"cmp"
	"slices"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addBalance() {
	p.GET("/tenants/:tenant/balance", OfTenant(p.balancePage))
	p.POST("/tenants/:tenant/balance/checkout", OfTenant(p.buyCredit))
	p.POST("/tenants/:tenant/balance/auto-top-up", p.onBalance(p.setAutoTopUp))
	p.POST("/tenants/:tenant/balance/auto-top-up/stop", p.onBalance(p.stopAutoTopUp))
	p.POST("/tenants/:tenant/grants", Admins(p.onBalance(p.addGrant)))
	p.POST("/tenants/:tenant/grants/:grant/revoke", Admins(p.onBalance(p.revokeGrant)))
}

func (p *Panel) balancePage(r *Request, terms *models.Terms) (err error) {
	if id := r.QueryParam("purchase"); id != "" {
		purchase, err := p.Billing.Purchase(r.Ctx, r.Actor, terms.Tenant.ID, id)
		if err != nil {
			return err
		}
		return r.Done(views.BalancePath(terms), views.PurchaseResult(&purchase))
	}
	page := views.BalancePage{Terms: terms}
	page.Balance, err = p.Reports.Balance(r.Ctx, r.Actor, terms)
	if err != nil {
		return err
	}
	page.OfferEmail, err = p.missesLowBalanceEmail(r, terms)
	if err != nil {
		return err
	}
	page.Purchasing, err = p.Billing.Purchasing(r.Ctx, r.Actor, terms)
	return r.showUnless(err, views.Balance(&page))
}

// missesLowBalanceEmail reports whether the viewer is a member who could choose that email, and has not.
func (p *Panel) missesLowBalanceEmail(r *Request, terms *models.Terms) (bool, error) {
	if r.Actor.Kind != models.Member || !views.UsesCredit(&terms.Plan) {
		return false, nil
	}
	if enabled, err := email.Enabled(p.Store.Read.WithContext(r.Ctx)); !enabled {
		return false, err
	}
	person, err := p.Auth.Person(r.Ctx, r.Actor, r.Actor.ID)
	return !slices.Contains(person.Subscriptions().Topics, auth.Topic(models.BalanceLow)), err
}

// buyCredit leaves for Stripe by a Refresh header, since the content policy lets no form redirect to another site.
func (p *Panel) buyCredit(r *Request, terms *models.Terms) error {
	purchase, err := p.Billing.Checkout(r.Ctx, r.Actor, terms, billing.CheckoutRequest{Pack: r.Form.Text("pack")})
	if err != nil {
		return r.RerenderForm(err, OfTenant(p.balancePage))
	}
	r.Response().Header().Set("Refresh", "0; url="+purchase.URL)
	return r.Show(views.ToCheckout(terms, purchase))
}

func (p *Panel) onBalance(act tenantAction) Handler {
	return OfTenant(func(r *Request, terms *models.Terms) error {
		done, err := act(r, terms)
		return r.Finish(err, OfTenant(p.balancePage), views.BalancePath(terms), done)
	})
}

func (p *Panel) setAutoTopUp(r *Request, terms *models.Terms) (string, error) {
	request := billing.AutoTopUpRequest{
		Threshold: r.Form.Money("threshold_usd"), Pack: r.Form.Text("pack"), MonthlyMax: r.Form.Money("monthly_max"), Consent: r.Form.Checked("consent"),
	}
	err := cmp.Or(billing.MayConsent(r.Actor, terms.Tenant.ID), r.Form.Err())
	if err == nil {
		err = p.Billing.SetAutoTopUp(r.Ctx, r.Actor, terms, request)
	}
	return "Automatic top-up is on.", err
}

func (p *Panel) stopAutoTopUp(r *Request, terms *models.Terms) (string, error) {
	return "Automatic top-up is off.", p.Billing.StopAutoTopUp(r.Ctx, r.Actor, terms)
}

func (p *Panel) addGrant(r *Request, terms *models.Terms) (string, error) {
	request := billing.GrantRequest{
		ID: r.Form.Text("id"), Amount: r.Form.Money("amount_usd"), Paid: views.OrZero(r.Form, "paid_usd", budget.ParseMoney),
		Expires: r.Form.Text("expires_at"), Reason: r.Form.Text("reason"),
	}
	r.Form.ConfirmLarge("amount_usd")
	err := r.Form.Err()
	if err == nil {
		_, err = p.Billing.Grant(r.Ctx, r.Actor, terms, request)
	}
	return request.Amount.Dollars() + " is added to the balance.", err
}

func (p *Panel) revokeGrant(r *Request, terms *models.Terms) (string, error) {
	withdrawn, err := p.Billing.Revoke(r.Ctx, r.Actor, terms, r.Param("grant"), r.Form.Text("reason"))
	return "The grant is revoked, and " + views.Total(withdrawn) + " is withdrawn.", err
}
