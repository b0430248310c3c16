package panel_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76/webhook"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestAnAdminLinksAndUnlinksATenant(t *testing.T) {
	s := newSite(t).withAcme()
	s.stripe.Subscribe("cus_1", time.Now().Add(-time.Hour))
	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/tenants/acme/settings")
	tab.Fill("Stripe customer", "cus_typo")
	tab.Follow("Save settings")
	tab.Sees("Stripe has no such customer")
	testkit.Equal(t, "what the typo saved", s.get("/tenants/acme").Text("stripe_customer")+s.get("/tenants/acme").Text("bill_from"), "")
	tab.Fill("Stripe customer", "cus_1")
	tab.Follow("Save settings")
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.2"}`)

	stale := s.visitor("", false).send(http.MethodPost, "/billing/unlink/acme", url.Values{"stripe_customer": {"cus_earlier"}})
	contains(t, "an unlink from a stale page", stale.Body, "has since been linked to cus_1")

	tab.Visit(s.URL + "/billing")
	tab.Click("Unlink")
	tab.Sees("that is waiting is sent at its next link")
	tab.Follow("Unlink")
	tab.Sees("Acme Freight is unlinked")
	tab.Sees("Link it again to send that amount")
	testkit.Equal(t, "the customer", s.get("/tenants/acme").Text("stripe_customer"), "")
}

func TestATenantIsLinkedUncheckedIfStripeCannotSay(t *testing.T) {
	s := newSite(t).withAcme()
	s.stripe.SetFaults(func(fakestripe.Request) fakestripe.Fault { return fakestripe.Refused })
	testkit.Equal(t, "the customer", s.API(http.MethodPut, "/tenants/acme", `{"stripe_customer": "cus_1"}`).Text("stripe_customer"), "cus_1")
}

func TestAnAdminRemovesStripesWebhookSecret(t *testing.T) {
	s := newSite(t)
	deliver := func() int {
		const event = `{"type": "invoice.finalized"}`
		signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: []byte(event), Secret: "whsec_one"})
		return s.As("").Do(http.MethodPost, "/stripe/webhook", event, "Stripe-Signature", signed.Header).Status
	}
	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/billing")
	tab.Click("Webhooks")
	tab.Fill("Signing secrets", "whsec_one")
	tab.Follow("Save")
	tab.Sees("On, with saved secrets")
	testkit.Equal(t, "an event", deliver(), http.StatusNoContent)

	tab.Click("Turn webhooks off")
	tab.Follow("Turn webhooks off")
	tab.Sees("Off, and optional")
	testkit.Equal(t, "an event afterwards", deliver(), http.StatusBadRequest)
	testkit.Equal(t, "still offers it", strings.Contains(tab.Text("main"), "Turn webhooks off"), false)
}
