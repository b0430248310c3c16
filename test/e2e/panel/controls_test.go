package panel_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestATopUpLiftsOnlyThePlansCeiling(t *testing.T) {
	s := newSite(t).withAcme()
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	member := s.visitor("acme", false)
	s.save(member, s.form(member, budgetsPath).with("max_usd_per_day", "0"))
	admin := s.enter(browser.Start(t).Tab(), "")
	admin.Visit(s.URL + "/tenants/acme")
	admin.Click("Top up")
	admin.Fill("Add to the daily cap", "10")
	admin.Fill("Add to the monthly cap", "100")
	admin.Follow("Top up")
	admin.Sees("The cap is now $600 a month. The tenant’s own cap of $0 a day still applies")
	testkit.Equal(t, "a call under a cap of $0", chat(key, "demo-small").Status, http.StatusPaymentRequired)

	contains(t, "above the new ceiling", s.problems(member.submit(s.form(member, budgetsPath).with("max_usd_per_day", "36")))[1], "maximum of $35")
	s.save(member, s.form(member, budgetsPath).with("max_usd_per_day", "30"))
	admin.Reload()
	admin.Sees("of $30")
	admin.Follow("End top-up")
	admin.Sees("of $25")
}

func TestRemovingAPersonRevokesWhatTheyMade(t *testing.T) {
	for _, keepKeys := range []bool{false, true} {
		t.Run(fmt.Sprint("keep keys ", keepKeys), func(t *testing.T) {
			s := newSite(t).withAcme()
			chromium := browser.Start(t)
			leaver := chromium.Tab()
			link, err := s.Auth.AdminSignInLink(t.Context(), "leaver@example.com")
			testkit.Must(t, err)
			leaver.Visit(s.URL + link.Path())
			leaver.Visit(s.URL + "/keys")
			leaver.Click("Create a key")
			leaver.Fill("Name", "laptop")
			leaver.Choose("Kind", "admin")
			leaver.Follow("Create key")
			adminKey := s.As(leaver.Text(".secret pre"))
			serviceKey := adminKey.NewKey(`{"kind": "service", "name": "backend"}`)
			othersKey := s.NewKey(`{"kind": "service"}`)
			invitation := adminKey.API(http.MethodPost, "/invitations", `{"email": "other-address@example.com", "admin": true}`).Text("url")
			signIn := adminKey.API(http.MethodPost, "/tenants/acme/sign-in-links", `{"email": "m@example.com"}`).Text("url")
			leaver.Visit(signIn)

			admin := s.enter(chromium.Tab(), "")
			admin.Visit(s.URL + "/settings/admins?q=leaver")
			admin.Click("Remove")
			for _, listed := range []string{"laptop", "backend", "other-address@example.com"} {
				contains(t, "the dialog", admin.Text("dialog[open]"), listed)
			}
			admin.Check()
			if keepKeys {
				admin.Click("Keep their keys working")
			}
			admin.Follow("Remove")

			testkit.Equal(t, "their admin key works", adminKey.Do(http.MethodGet, "/api/v1/plans", "").Status == http.StatusOK, keepKeys)
			testkit.Equal(t, "the key that it made works", serviceKey.Do(http.MethodGet, "/api/v1/tenants/acme", "").Status == http.StatusOK, keepKeys)
			testkit.Equal(t, "another key", othersKey.Do(http.MethodGet, "/api/v1/tenants/acme", "").Status, http.StatusOK)
			testkit.Equal(t, "their invitation", s.As("").Do(http.MethodGet, strings.TrimPrefix(invitation, s.URL), "").Status, http.StatusNotFound)
			leaver.Visit(s.URL + "/")
			testkit.Equal(t, "the session from their own link", leaver.URL(), s.URL+"/sign-in")
		})
	}
}

func TestAPreviewLeavesASignInLinkWorking(t *testing.T) {
	s := newSite(t).withAcme()
	link := s.post("/tenants/acme/sign-in-links", `{"email": "member@example.com"}`).Text("url")
	path := strings.TrimPrefix(link, s.URL)
	for range 2 {
		preview := s.As("").Do(http.MethodGet, path, "", "User-Agent", "Slackbot-LinkExpanding 1.0")
		testkit.Equal(t, "a preview's cookie", preview.Header.Get("Set-Cookie"), "")
		testkit.Equal(t, "it learns the email", strings.Contains(preview.Body, "member@example.com"), false)
	}

	app := httptest.NewServer(http.RedirectHandler(link, http.StatusFound))
	defer app.Close()
	tab := browser.Start(t).Tab()
	tab.Visit(strings.Replace(app.URL, "127.0.0.1", "localhost", 1)) // Another site, as an app is.
	tab.Sees("Invoice so far")
	testkit.Equal(t, "a second use", visitor{Client: s.As("")}.send(http.MethodPost, path, url.Values{}).Status, http.StatusNotFound)
}

func TestRemovingAModelThatRoutesUse(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/providers/local", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	s.put("/providers/anthropic", `{"protocol": "anthropic", "base_url": "http://127.0.0.1:1"}`)
	s.put("/models/mine", `{"provider": "local", "input_usd": 1, "output_usd": 1}`)
	s.put("/models/claude-haiku-5-5", `{"input_usd": 1}`)
	s.put("/plans/default", `{"policy": {"routes": {"sort": {"models": ["mine", "claude-haiku-5-5"]}}}}`)
	s.put("/tenants/acme/policy", `{"routes": {"support": {"models": ["demo-small", "mine"]}}}`)

	s.API(http.MethodDelete, "/models/claude-haiku-5-5", "") // It goes back to its listed price.
	testkit.Equal(t, "a routed model", s.Do(http.MethodDelete, "/api/v1/models/mine", "").Status, http.StatusConflict)

	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/models/mine")
	tab.Click("Remove my settings")
	tab.Follow("Remove my settings")
	contains(t, "the dialog", tab.Text("dialog[open]"), "sort in the plan default; support in the tenant acme")
	tab.Click("Remove even if it is in use")
	tab.Follow("Remove my settings")
	contains(t, "the route", s.visitor("acme", false).send(http.MethodGet, budgetsPath, nil).Body, "mine (not available)")

	s.API(http.MethodDelete, "/providers/local", "")
	contains(t, "a routed model's provider", s.Do(http.MethodDelete, "/api/v1/providers/anthropic", "").Body, "sort in the plan default")
	s.API(http.MethodDelete, "/providers/anthropic?force=true", "")
}
