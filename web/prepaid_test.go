package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestOnlyANewTenantGetsTheWelcomeCredit(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/old", "")
	plan := server.API(http.MethodPut, "/plans/default", `{"prepaid": true, "welcome_credit_usd": 2}`)
	server.API(http.MethodPut, "/plans/other", `{"prepaid": true, "welcome_credit_usd": 5}`)
	server.API(http.MethodPut, "/tenants/new", "")
	server.API(http.MethodPut, "/tenants/new", `{"plan": "other"}`)
	call := server.NewKey(`{"kind": "service", "create_tenants": true}`).Do(http.MethodPost, "/v1/chat/completions",
		`{"model": "demo-small", "messages": [{"role": "user", "content": "Hello"}]}`, "Farecap-Tenant", "named")

	testkit.Equal(t, "the first call of a tenant that it creates", call.Status, http.StatusOK)
	for tenant, want := range map[string]string{"old": "[]", "new": `["2"]`, "named": `["2"]`} {
		testkit.Equal(t, tenant+"'s grants", server.API(http.MethodGet, "/tenants/"+tenant+"/balance", "").Text("grants.#.amount_usd"), want)
	}
	testkit.Equal(t, "the worst case", plan.Text("worst_case.sentence"),
		"Before refunds, credits and free grants, this plan can't lose money: no usage goes unbilled. A new tenant's welcome credit can cost you $2.")
}

func TestClosingATenantForgetsItsCard(t *testing.T) {
	stripe := fakestripe.New(time.Now)
	server := apptest.Start(t, func(config *web.Config) {
		config.Stripe.Key = fakestripe.TestKey
		config.Stripe.Transport = stripe
	})
	server.API(http.MethodPut, "/plans/default", `{"prepaid": true, "credit_packs": [{"price": 10, "credit_usd": 10}]}`)
	server.API(http.MethodPut, "/tenants/acme", "")
	pay := func(checkout apptest.Response) {
		stripe.Pay(checkout.Text("stripe_session"), fakestripe.GoodCard)
		testkit.Equal(t, "the checkout", server.API(http.MethodGet, "/tenants/acme/checkout/"+checkout.Text("id"), "").Text("status"), "paid")
	}
	pay(server.API(http.MethodPost, "/tenants/acme/checkout", "{}"))
	server.API(http.MethodPut, "/tenants/acme/auto-top-up", `{"threshold_usd": 1, "monthly_max": 10, "consent": true}`)
	stillOpen := server.API(http.MethodPost, "/tenants/acme/checkout", "{}")

	server.API(http.MethodPost, "/tenants/acme/close", "")
	pay(stillOpen)

	testkit.Equal(t, "top-up", server.API(http.MethodGet, "/tenants/acme/auto-top-up", "").Text("@values"), `["off"]`)
	testkit.Equal(t, "the balance", server.API(http.MethodGet, "/tenants/acme/balance", "").Text("balance_usd"), "20")
}
