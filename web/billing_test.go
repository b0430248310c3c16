package web_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/stripe/stripe-go/v76/webhook"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func withStripe(fake *fakestripe.Stripe, key string) func(*web.Config) {
	return func(config *web.Config) {
		config.Stripe = billing.Config{Key: key, Transport: fake, Unpaced: true, WebhookSecrets: "whsec_test"}
	}
}

func chargeAcme(server *apptest.Server, cost string) {
	server.API(http.MethodPost, "/tenants/acme/runs/r/charges", `{"cost_usd": "`+cost+`"}`)
}

func TestBillingFromTheCommandsAndTheAPI(t *testing.T) {
	fake := fakestripe.NewEmpty(time.Now)
	stripe := httptest.NewServer(fake)
	defer stripe.Close()
	server := apptest.Start(t, withStripe(fake, fakestripe.TestKey))
	run := func(wantExit int, want string, args ...string) {
		t.Helper()
		command := apptest.Command(t, server.Config.Store, []string{"STRIPE_API_KEY=" + fakestripe.TestKey}, append(args, "--stripe-url", stripe.URL)...)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != wantExit || !strings.Contains(string(output), want) {
			t.Errorf("%v exited with %d, want %d and %q:\n%s", args, command.ProcessState.ExitCode(), wantExit, want, output)
		}
	}
	run(1, "farecap stripe setup", "sync")
	run(0, "Created the meter", "stripe", "setup")
	run(0, "Found the meter", "stripe", "setup")

	fake.SetSubscription("cus_1", fakestripe.Subscription{Anchor: time.Now(), Unmetered: true})
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	file := filepath.Join(t.TempDir(), "links.csv")
	testkit.Must(t, os.WriteFile(file, []byte("Tenant;Stripe customer\r\nacme;cus_1\r\n"), 0o600))
	run(0, "doesn't have the metered price", "stripe", "link", file, "--dry-run")
	run(0, "Linked 1 of 1", "stripe", "link", file, "--add-price")

	chargeAcme(server, "0.25")
	run(0, "Stripe would get $0.25", "sync", "--dry-run")
	run(0, "Stripe accepted $0.25", "sync")
	for range 6 {
		chargeAcme(server, "0.1000005")
		testkit.Equal(t, "failed", server.API(http.MethodPost, "/billing/sync", "").Text("failed"), "0")
	}
	testkit.Equal(t, "in Stripe", fake.Total("cus_1"), 850_003)
	testkit.Equal(t, "exported", server.API(http.MethodGet, "/tenants/acme/usage", "").Text("exported_usd"), "0.850003")
	testkit.Equal(t, "standing", server.API(http.MethodGet, "/billing", "").Get("items.0.[status,period_exported_usd]").Raw, `["matched","0.850003"]`)

	batch := server.API(http.MethodGet, "/tenants/acme/statement", "").Text("batches.0.id")
	entries := server.API(http.MethodGet, "/tenants/acme/entries?batch="+batch, "")
	testkit.Equal(t, "the first batch", entries.Get("items.#.[run,charge_usd]").Raw, `[["r","0.25"]]`)

	chargeAcme(server, "0.1")
	fake.DeleteCustomer("cus_1")
	run(1, "no such customer", "sync")
}

func TestClosingATenantThroughTheAPI(t *testing.T) {
	fake := fakestripe.New(time.Now)
	fake.Subscribe("cus_1", time.Now().Add(-time.Hour))
	server := apptest.Start(t, withStripe(fake, fakestripe.TestKey))
	server.API(http.MethodPut, "/tenants/acme", `{"stripe_customer": "cus_1"}`)
	key := server.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	chargeAcme(server, "0.5")
	closed := server.API(http.MethodPost, "/tenants/acme/close", "")
	testkit.Equal(t, "closed", closed.Get("[sync.sent_usd,statement.total_usd,statement.open]").Raw, `["0.5","0.5",false]`)
	testkit.Equal(t, "its key", key.Do(http.MethodGet, "/api/v1/tenants/acme/usage", "").Status, http.StatusUnauthorized)
	testkit.Equal(t, "its amounts", server.API(http.MethodGet, "/tenants/acme/usage", "").Text("charge_usd"), "0.5")
}

func TestStripesWebhookNeedsItsSignature(t *testing.T) {
	server := apptest.Start(t, withStripe(fakestripe.New(time.Now), "")).As("")
	const event = `{"type": "invoice.finalized", "data": {"object": {"customer": "cus_1"}}}`
	for secret, want := range map[string]int{"whsec_test": http.StatusNoContent, "whsec_other": http.StatusBadRequest} {
		t.Run(secret, func(t *testing.T) {
			signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: []byte(event), Secret: secret})
			testkit.Equal(t, secret, server.Do(http.MethodPost, "/stripe/webhook", event, "Stripe-Signature", signed.Header).Status, want)
		})
	}
	testkit.Equal(t, "too large", server.Do(http.MethodPost, "/stripe/webhook", strings.Repeat(" ", billing.MaxWebhookBytes+1)).Status, http.StatusRequestEntityTooLarge)
}

// billingVisitor is someone signed in to the panel, without JavaScript.
type billingVisitor struct {
	t      *testing.T
	client *http.Client
	origin string
	page   *goquery.Document
}

func visitBilling(t *testing.T, server *apptest.Server, link string) *billingVisitor {
	jar, err := cookiejar.New(nil)
	testkit.Must(t, err)
	v := &billingVisitor{t: t, client: &http.Client{Jar: jar}, origin: server.URL}
	v.read(v.client.PostForm(link, nil))
	return v
}

func (v *billingVisitor) read(response *http.Response, err error) (status int) {
	v.t.Helper()
	testkit.Must(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(v.t, err)
	v.page, err = goquery.NewDocumentFromReader(strings.NewReader(string(body)))
	testkit.Must(v.t, err)
	return response.StatusCode
}

func (v *billingVisitor) open(path string) int { return v.read(v.client.Get(v.origin + path)) }

// submit sends the page's form whose action starts so, with its hidden fields and these.
func (v *billingVisitor) submit(action string, fields url.Values) {
	form := v.page.Find(`form[action^="` + action + `"]`).First()
	for _, input := range form.Find("input[type=hidden]").EachIter() {
		fields.Set(input.AttrOr("name", ""), input.AttrOr("value", ""))
	}
	v.read(v.client.PostForm(v.origin+form.AttrOr("action", "/no-such-form"), fields))
}

func (v *billingVisitor) sees(want ...string) {
	v.t.Helper()
	text := strings.Join(strings.Fields(v.page.Text()), " ")
	for _, part := range want {
		if !strings.Contains(text, part) {
			v.t.Fatalf("the page lacks %q: %s", part, text)
		}
	}
}

func TestBillingPages(t *testing.T) {
	fake := fakestripe.New(time.Now)
	fake.SetSubscription("cus_1", fakestripe.Subscription{Anchor: time.Now().Add(-time.Hour), Unmetered: true, Fee: 5000})
	server := apptest.Start(t, withStripe(fake, ""))
	server.API(http.MethodPut, "/plans/team", `{"monthly_fee_usd": 50, "markup_percent": 20, "included_usd": 10}`)
	server.API(http.MethodPut, "/tenants/acme", `{"plan": "team"}`)
	link, err := server.Auth.AdminSignInLink(t.Context(), "admin@example.com")
	testkit.Must(t, err)
	admin := visitBilling(t, server, server.URL+link.Path())

	admin.open("/billing")
	admin.submit("/billing/key", url.Values{"key": {"sk_test_revoked"}})
	admin.sees("Stripe refused the key")
	admin.submit("/billing/key", url.Values{"key": {fakestripe.TestKey}})
	admin.submit("/billing/link-one", url.Values{"tenant": {"acme"}, "stripe_customer": {"cus_typo"}})
	admin.sees("no such customer")
	admin.submit("/billing/link-one", url.Values{"tenant": {"acme"}, "stripe_customer": {"cus_1"}})
	admin.sees("Would link 1 of 1", "Subscription not ready")
	admin.submit("/billing/link", url.Values{})

	chargeAcme(server, "33.3")
	admin.open("/billing")
	admin.submit("/billing/sync", url.Values{})
	admin.sees("Tenants that failed: 1 of 1", "$29.96 waiting")
	admin.submit("/billing/matters", url.Values{})
	admin.submit("/billing/sync", url.Values{})
	admin.sees("1 tenant matched")
	testkit.Equal(t, "in Stripe", fake.Total("cus_1"), 29_960_000)
	admin.open("/margins")
	admin.sees("$79.96", "$33.30", "$46.66")

	admin.open("/billing")
	admin.submit("/billing/key/remove", url.Values{})
	admin.sees("None, so nothing is sent from here", "cus_1", "$29.96")
	admin.submit("/billing/key", url.Values{"key": {fakestripe.TestKey}})
	admin.submit("/billing/sync", url.Values{})
	testkit.Equal(t, "in Stripe, with the key removed and saved again", fake.Total("cus_1"), 29_960_000)

	member := visitBilling(t, server, server.API(http.MethodPost, "/tenants/acme/sign-in-links", `{"email": "member@example.com"}`).Text("url"))
	member.open("/statements")
	member.sees("$79.96")
	batch := member.page.Find(`a[href*="batch="]`).AttrOr("href", "")
	for _, path := range []string{"/statements", batch, "/statements/trace", "/statements/entries.csv", "/statements/runs.csv", "/statements/statements.csv"} {
		testkit.Equal(t, path, member.open(path), http.StatusOK)
		member.sees("39.96")
		if text := strings.ToLower(member.page.Text()); strings.Contains(text, "33.3") || strings.Contains(text, "cost") || strings.Contains(text, "margin") {
			t.Errorf("%s shows a member cost: %s", path, text)
		}
	}
	for _, path := range []string{"/billing", "/billing/preview", "/margins", "/billing/close?tenant=acme"} {
		testkit.Equal(t, path, member.open(path), http.StatusForbidden)
	}

	admin.open("/billing/close?tenant=acme")
	admin.submit("/billing/close", url.Values{"id": {"acne"}})
	admin.sees("must be the tenant's id")
	admin.submit("/billing/close", url.Values{"id": {"acme"}})
	admin.sees("its last statement", "$79.96")
	member.open("/statements")
	member.sees("Sign in")
}
