package panel_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestAdminSeesAFailingProviderAndReleasesOverruns(t *testing.T) {
	provider := fakeprovider.Start(t)
	s := newSite(t).withAcme()
	s.put("/providers/local", `{"protocol": "openai", "api_key": "`+fakeprovider.Key+`", "base_url": "`+provider.BaseURL("openai")+`"}`)
	s.put("/models/local-model", `{"provider": "local", "input_usd": 3, "output_usd": 15}`)
	tab := s.enter(browser.Start(t).Tab(), "")

	provider.Always(fakeprovider.Reply{Text: "Here.", Usage: &budget.Usage{Input: 500_000, Output: 2}})
	for _, place := range []struct{ run, path, button string }{
		{"first", "/tenants/acme", "Release"},
		{"second", "/settings", "Release for all tenants"},
	} {
		s.call("acme", place.run, "local-model")
		tab.Visit(s.URL + place.path)
		contains(t, "the card", tab.Text("#unconfirmed"), "counts against")
		tab.Click(place.button)
		tab.Follow(place.button)
		testkit.Equal(t, "unconfirmed", s.get("/tenants/acme/usage").Text("unconfirmed_usd"), "0")
	}

	provider.Always(fakeprovider.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key"})
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	testkit.Equal(t, "status", chat(key, "local-model").Status, http.StatusBadGateway)
	tab.Visit(s.URL + "/")
	contains(t, "what needs attention", tab.Text("#attention"), "Incorrect API key")
}
