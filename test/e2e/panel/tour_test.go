package panel_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

// screenshotsVariable names a folder. With it set, a tour also saves each page in both themes at both widths.
const screenshotsVariable = "FARECAP_SCREENSHOTS"

var adminPages = []string{
	"/", "/runs", "/workflows", "/tenants", "/plans", "/plans/default", "/models", "/models/demo-small", "/providers", "/providers?preset=vertex", "/billing", "/margins", "/statements",
	"/alerts", "/approvals", "/connect", "/keys", "/settings", "/settings/admins", "/settings/sso", "/settings/email", "/settings/audit", "/account",
}

func memberPages(tenant string) []string {
	return []string{
		"/", "/runs", "/workflows", "/connect", "/statements", "/alerts", "/approvals",
		views.TenantPath(tenant, "users"), views.TenantPath(tenant, "budgets"), views.TenantPath(tenant, "keys"), views.TenantPath(tenant, "team"),
	}
}

var notInFileName = regexp.MustCompile(`[^a-z]+`)

// tour checks each page wide and light, then narrow and dark.
func tour(t *testing.T, tab *browser.Tab, name, origin string, pages []string, look func()) {
	for at, page := range pages {
		tab.Theme("light")
		tab.Resize(browser.Desktop)
		tab.Visit(origin + page)
		testkit.Equal(t, page, tab.Status(), http.StatusOK)
		tab.Check()
		look()
		tab.Theme("dark")
		tab.Resize(browser.Phone)
		tab.Check()
		if folder := os.Getenv(screenshotsVariable); folder != "" {
			photograph(t, tab, filepath.Join(folder, fmt.Sprintf("%s-%02d%.24s", name, at, notInFileName.ReplaceAllString(page, "-"))))
		}
	}
}

func photograph(t *testing.T, tab *browser.Tab, prefix string) {
	for _, width := range []int64{browser.Phone, browser.Desktop} {
		for _, theme := range []string{"dark", "light"} {
			tab.Theme(theme)
			tab.Resize(width)
			testkit.Must(t, os.WriteFile(fmt.Sprintf("%s-%d-%s.png", prefix, width, theme), tab.Screenshot(), 0o600))
		}
	}
}

func TestEveryEmptyPage(t *testing.T) {
	s := newSite(t)
	chromium := browser.Start(t)
	setup, err := s.Auth.SetupLink(t.Context())
	testkit.Must(t, err)
	tour(t, chromium.Tab(), "empty-nobody", s.URL, []string{setup.Path(), "/sign-in"}, func() {})
	admin := s.enter(chromium.Tab(), "")
	tour(t, admin, "empty-admin", s.URL, append(adminPages, "/billing/preview"), func() {})
	tour(t, s.withAcme().enter(chromium.Tab(), "acme"), "empty-member", s.URL, memberPages("acme"), func() {})
	pages := []string{"/tenants/acme", "/tenants/acme/keys", "/tenants/acme/team", "/statements/trace?tenant=acme"}
	tour(t, admin, "empty-tenant", s.URL, pages, func() {})
}

var awkwardNames = []string{`<script>alert(1)</script>`, `=1+1`, `株式会社`, `شركة النور للشحن`, strings.Repeat("W", 200), `a/b?c#d%2F"e'&`}

// withAwkwardNames gives each name to one of everything.
func (s *site) withAwkwardNames() *site {
	s.put("/providers/local", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	for _, name := range awkwardNames {
		path := views.TenantPath(name)
		s.put("/models/"+url.PathEscape(name), `{"provider": "local", "input_usd": 1, "output_usd": 2}`)
		s.put("/plans/"+url.PathEscape(name), `{"monthly_fee_usd": 1, "policy": {"max_usd_per_run": 1, "max_tool_calls_per_run": 1}}`)
		s.put(path, fmt.Sprintf(`{"name": %q, "plan": %q}`, name, name))
		s.put(path+"/policy", fmt.Sprintf(`{"routes": {%[1]q: {"models": ["demo-small", %[1]q]}}, "tool_costs": {%[1]q: {"cost_weight": 2}}}`, name))
		s.put(path+"/workflows/"+url.PathEscape(name), fmt.Sprintf(`{"kind": "digest", "sources": [{"name": %[1]q, "text": %[1]q}]}`, name))
		s.post("/keys", fmt.Sprintf(`{"kind": "tenant", "tenant": %[1]q, "name": %[1]q}`, name))
		s.call(name, name, "demo-small", "Farecap-Task", name, "Farecap-User", name)
		for range 2 {
			s.post(views.RunPath(name, name, "tool-calls"), fmt.Sprintf(`{"name": %q}`, name))
		}
	}
	return s
}

func TestAwkwardNamesShowAsTyped(t *testing.T) {
	s := newSite(t).withAwkwardNames()
	chromium := browser.Start(t)
	admin := s.enter(chromium.Tab(), "")
	lists := []string{"/", "/runs", "/workflows", "/tenants", "/plans", "/models", "/keys", "/margins", "/billing", "/alerts", "/settings/audit"}
	tour(t, admin, "names-lists", s.URL, lists, func() {
		for _, name := range awkwardNames {
			contains(t, admin.URL(), admin.Text("main"), name)
		}
	})
	for at, name := range awkwardNames {
		pages := []string{views.RunPath(name, name)}
		if at >= len(awkwardNames)-2 { // The longest, and the one that an address must escape.
			pages = append(pages, views.TenantPath(name), views.TenantPath(name, "budgets"), views.TenantPath(name, "users"), views.TenantPath(name, "users", name),
				views.Path("plans", name), views.Path("models", name),
				views.WithQuery("/statements", "tenant", name), views.WithQuery("/connect", "tenant", name))
		}
		tour(t, admin, fmt.Sprint("names-", at), s.URL, pages, func() { contains(t, admin.URL(), admin.Text("main"), name) })
	}

	name := awkwardNames[len(awkwardNames)-1]
	member := s.enter(chromium.Tab(), name)
	member.Follow("Budgets")
	member.Fill(name+", weight", "3")
	member.Follow("Save budgets")
	member.Sees("Saved.")
	contains(t, "the policy", s.get(views.TenantPath(name, "policy")).Text("own.tool_costs"), `"3"`)
}
