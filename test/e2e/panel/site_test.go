// Package panel_test uses the panel as people do: in Chromium, and by plain requests.
package panel_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/web"
)

// site is an installation, with a fake Stripe.
type site struct {
	*apptest.Server
	t      *testing.T
	stripe *fakestripe.Stripe
}

func newSite(t *testing.T, changes ...func(*web.Config)) *site {
	stripe := fakestripe.New(time.Now)
	fake := httptest.NewServer(stripe)
	t.Cleanup(fake.Close)
	useFakeStripe := func(config *web.Config) {
		config.Stripe.Key = fakestripe.TestKey
		config.Stripe.URL = fake.URL
	}
	server := apptest.Start(t, append([]func(*web.Config){useFakeStripe}, changes...)...)
	return &site{server, t, stripe}
}

// withAcme adds the tenant acme, on a plan with a markup whose members may do all that members can.
func (s *site) withAcme() *site {
	s.put("/plans/team", `{"monthly_fee_usd": 49, "markup_percent": "37.25", "members_may": ["caps", "routes", "workflows", "keys", "approvals"],
		"policy": {"max_usd_per_run": 0.5, "max_usd_per_day": 25, "max_usd_per_month": 500, "max_irreversible_per_run": 5,
		"tool_costs": {"refund": {"cost_weight": 10, "irreversible": true}, "wire_money": {"needs_approval": true}}}}`)
	s.put("/tenants/acme", `{"name": "Acme Freight", "plan": "team"}`)
	return s
}

func (s *site) put(path, body string) { s.API(http.MethodPut, path, body) }

func (s *site) post(path, body string) apptest.Response { return s.API(http.MethodPost, path, body) }

func (s *site) get(path string) apptest.Response { return s.API(http.MethodGet, path, "") }

// askApproval asks to call the tool of withAcme's that needs approval, and returns the approval's id.
func (s *site) askApproval(run, arguments string) string {
	return s.post(views.RunPath("acme", run, "tool-calls"), `{"name": "wire_money", "arguments": `+arguments+`}`).Text("pending")
}

// chat makes a call on an offline model with a key. headers are names and values in turn.
func chat(key *apptest.Client, model string, headers ...string) apptest.Response {
	body := fmt.Sprintf(`{"model": %q, "max_tokens": 400, "messages": [{"role": "user", "content": "Where is my parcel?"}]}`, model)
	return key.Do(http.MethodPost, "/v1/chat/completions", body, headers...)
}

func (s *site) call(tenant, run, model string, headers ...string) {
	s.t.Helper()
	answer := chat(s.NewKey(`{"kind": "service"}`), model, append(headers, "Farecap-Tenant", tenant, "Farecap-Run", run)...)
	testkit.Equal(s.t, answer.Body, answer.Status, http.StatusOK)
}

// link makes a sign-in link for a member of a tenant or, with none, for an admin.
func (s *site) link(tenant string, readOnly bool) auth.Link {
	ctx := s.t.Context()
	if tenant == "" {
		link, err := s.Auth.AdminSignInLink(ctx, "admin@example.com")
		testkit.Must(s.t, err)
		return link
	}
	terms, err := s.Tenants.Find(ctx, models.Farecap, tenant)
	testkit.Must(s.t, err)
	link, err := s.Auth.SignInLink(ctx, models.Farecap, terms, map[bool]string{false: "member@example.com", true: "reader@example.com"}[readOnly], readOnly)
	testkit.Must(s.t, err)
	return link
}

// enter signs a tab in by a link.
func (s *site) enter(tab *browser.Tab, tenant string) *browser.Tab {
	s.t.Helper()
	tab.Visit(s.URL + s.link(tenant, false).Path())
	if strings.Contains(tab.URL(), "/link/") { // Without scripts, it takes a click.
		tab.Follow("Continue")
	}
	return tab
}

// visitor sends plain requests, with a session or a key if it has one.
type visitor struct {
	*apptest.Client
	cookie string
}

func (s *site) visitor(tenant string, readOnly bool) visitor {
	answer := s.As("").Do(http.MethodPost, s.link(tenant, readOnly).Path(), "")
	cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
	return visitor{s.As(""), cookie}
}

func (v visitor) send(method, path string, form url.Values, headers ...string) apptest.Response {
	return v.Do(method, path, form.Encode(), append(headers, "Cookie", v.cookie, "Content-Type", "application/x-www-form-urlencoded")...)
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s lacks %q: %.2000s", what, part, text)
	}
}
