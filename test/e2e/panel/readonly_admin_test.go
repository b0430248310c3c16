package panel_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/testkit"
)

func (s *site) readOnlyAdmin() visitor {
	link, err := s.Auth.Invite(s.t.Context(), models.Farecap, nil, "finance@example.com", new(true))
	testkit.Must(s.t, err)
	answer := visitor{Client: s.As("")}.send(http.MethodPost, link.Path(), url.Values{"password": {password}})
	cookie, _, _ := strings.Cut(answer.Header.Get("Set-Cookie"), ";")
	return visitor{s.As(""), cookie}
}

func isOwnAccount(path string) bool {
	return path == "/sign-out" || strings.HasPrefix(path, "/account")
}

// TestEveryRouteHasARow makes sure that the rows are all the registered routes.
func TestAReadOnlyAdminChangesNothing(t *testing.T) {
	s := newTrial(t)
	who := s.readOnlyAdmin()
	var refused int
	for _, row := range rows {
		method, path := s.path(row)
		if row.needs == anyone || isOwnAccount(strings.TrimSuffix(path, "?")) {
			continue
		}
		before := s.changes()
		answer := s.try(who, method, path, row.form)
		testkit.Equal(t, "changes by "+row.route, s.changes(), before)
		if method != http.MethodGet {
			testkit.Equal(t, row.route, answer.Status, http.StatusForbidden)
			refused++
		}
	}
	t.Logf("%d actions were refused", refused)
	asKey := s.As(strings.TrimPrefix(who.cookie, "farecap_session="))
	testkit.Equal(t, "the session at the API", asKey.Do(http.MethodPut, "/api/v1/halt", `{"halted": true}`, "Cookie", who.cookie).Status, http.StatusUnauthorized)
	_, err := s.Tenants.Suspend(t.Context(), models.Actor{Kind: models.Admin, ReadOnly: true}, "acme", true)
	testkit.Refused(t, err, models.Forbidden)
	changed := who.send(http.MethodPost, "/account/password", url.Values{"current_password": {password}, "password": {password + "2"}})
	testkit.Equal(t, "changing their own password", changed.Status, http.StatusSeeOther)
}

// formOnlyRoutes have nothing to read.
var formOnlyRoutes = []string{"GET /providers", "GET /billing/close", "GET /workflows/new/:kind", "GET " + ofWorkflow + "/edit"}

func TestAReadOnlyAdminSeesEveryPageButNoControlOrSecret(t *testing.T) {
	const secret = "do-not-show"
	s := newTrial(t)
	s.put("/plans/it", `{"prepaid": true, "credit_packs": [{"price": 10, "credit_usd": 10}]}`)
	s.put("/providers/it", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1", "api_key": "`+secret+`", "headers": {"a": "`+secret+`"}}`)
	s.put("/models/it", `{"provider": "it", "input_usd": 1, "output_usd": 1}`)
	s.put("/sso", `{"issuer": "http://127.0.0.1:1", "client_id": "farecap", "client_secret": "`+secret+`"}`)
	s.put("/email", `{"host": "127.0.0.1", "port": 1, "from": "a@example.com", "username": "a", "password": "`+secret+`"}`)
	invitation := s.post("/invitations", `{"email": "b@example.com", "admin": true}`).Text("url")
	signingSecret := s.API(http.MethodPut, "/webhooks/it", `{"url": "http://127.0.0.1:1/`+secret+`"}`).Text("secret")
	s.Store.Write.Exec("INSERT INTO feed_prices (id, vendor, model, state, date, listing) VALUES (1, 'groq', 'm', 'pending', '2027-01-01', '{}')")
	chat(s.NewKey(`{"kind": "tenant", "tenant": "acme"}`), "demo-larg")
	fullAdmin := s.visitor("", false)
	who := s.readOnlyAdmin()

	var everything string
	links := map[string]string{}
	for _, row := range rows {
		method, path := s.path(row)
		if method != http.MethodGet || row.needs == anyone || row.route == "GET /account" {
			continue
		}
		answer := s.try(who, method, path, "")
		want := s.try(fullAdmin, method, path, "").Status
		if slices.Contains(formOnlyRoutes, row.route) {
			want = http.StatusForbidden
		}
		testkit.Equal(t, row.route, answer.Status, want)
		everything += answer.Body

		content := s.parse(answer).Find("main")
		content.Find("form:not([method=post]), [data-copy], [data-print], [disabled], [type=hidden]").Remove() // Filters change nothing.
		for _, control := range content.Find("form, button, input, select, textarea, dialog").EachIter() {
			t.Errorf("%s shows the control %q %q", row.route, control.AttrOr("name", control.AttrOr("action", "")), control.Text())
		}
		for _, link := range content.Find(`a[href^="/"]`).EachIter() {
			links[link.AttrOr("href", "")] = row.route
		}
	}
	for link, route := range links {
		if who.send(http.MethodGet, link, nil).Status == http.StatusForbidden {
			t.Errorf("%s links to %s, which is forbidden", route, link)
		}
	}
	for _, hidden := range []string{secret, signingSecret, invitation, fakestripe.TestKey} {
		testkit.Equal(t, "shows "+hidden, strings.Contains(everything, hidden), false)
	}
	for _, shown := range []string{"0.31337", "37.25", "Provider cost", "Margin", "Prices to approve"} {
		testkit.Equal(t, "shows "+shown, strings.Contains(everything, shown), true)
	}
}
