package panel_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestAdminTestsAProviderAndGivesItHeaders(t *testing.T) {
	provider := fakeprovider.Start(t)
	s := newSite(t).withAcme()
	tab := s.enter(browser.Start(t).Tab(), "")

	tab.Follow("Models")
	tab.Click("Add provider")
	tab.Fill("Name", "groq")
	tab.Fill("API key", "gsk_0123456789")
	tab.Follow("Add provider")
	testkit.Equal(t, "address", s.get("/providers/groq").Text("base_url"), "https://api.groq.com/openai/v1")
	s.API(http.MethodDelete, "/providers/groq", "")

	tab.Click("Add provider")
	tab.Fill("Name", "proxy")
	tab.Choose("Vendor", "openai")
	tab.Fill("Base URL", provider.BaseURL("openai"))
	tab.Fill("API key", "sk-mistyped")
	tab.Fill("Extra headers", "X-Team: core")
	tab.Follow("Test")
	contains(t, "the result", tab.Text("dialog[open] .notice"), "The key was not accepted")
	tab.Check()
	tab.Fill("API key", fakeprovider.Key)
	tab.Follow("Test")
	contains(t, "the result", tab.Text("dialog[open] .notice"), "It works: gpt-6-luna answered")
	testkit.Equal(t, "providers before saving", s.get("/providers").Get("items.#").Int(), 0)
	tab.Follow("Add provider")
	tab.Click("Edit")
	tab.Follow("Save provider")
	s.call("acme", "r", "gpt-6-luna")
	testkit.Equal(t, "the provider's header", provider.Last().Header.Get("X-Team"), "core")

	tab.Visit(s.URL + "/tenants/acme/settings")
	tab.Follow("Edit headers")
	tab.Click("Edit")
	tab.Fill("Extra headers", "X-Team: acme")
	tab.Follow("Save headers")
	tab.Check()
	s.call("acme", "r", "gpt-6-luna")
	testkit.Equal(t, "the tenant's header", provider.Last().Header.Get("X-Team"), "acme")
}

func TestAdminPricesANewModelAndApprovesTheFeed(t *testing.T) {
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"id":"openai","models":[{"id":"gpt-4o","match":{"equals":"gpt-4o"},"prices":{"input_mtok":3,"output_mtok":15}},`+
			`{"id":"gpt-9-free","match":{"equals":"gpt-9-free"},"prices":{"input_mtok":0,"output_mtok":0}}]}]`)
	}))
	t.Cleanup(feed.Close)
	provider := fakeprovider.Start(t)
	s := newSite(t, func(config *web.Config) { config.Providers.FeedURL = feed.URL }).withAcme()
	s.put("/providers/proxy", `{"vendor":"openai","base_url":"`+provider.BaseURL("openai")+`","api_key":"`+fakeprovider.Key+`"}`)
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	testkit.Equal(t, "before it is priced", chat(key, "gpt-6.3-astra").Status, http.StatusBadRequest)

	tab := s.enter(browser.Start(t).Tab(), "")
	contains(t, "what needs attention", tab.Text("#attention"), "Calls to gpt-6.3-astra are refused")
	tab.Check()
	testkit.Equal(t, "the suggestion", tab.Value("Copy a price…"), "gpt-6.2-astra")
	tab.Follow("Set price")
	testkit.Equal(t, "afterwards", chat(key, "gpt-6.3-astra").Status, http.StatusOK)

	chat(key, "gpt-typo")
	tab.Follow("Models")
	contains(t, "the change", tab.Text("#price-changes"), "In the feed: $3 in, $15 out")
	tab.Check()
	tab.Follow("Dismiss")
	tab.Follow("Approve selected")
	testkit.Equal(t, "the price", s.get("/models/gpt-4o").Text("input_usd"), "3")
	testkit.Equal(t, "still waiting", s.get("/catalogue/changes").Get("items.#.model").Raw, `["gpt-9-free"]`)
}
