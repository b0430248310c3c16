package panel_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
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
	tab.Follow("Add provider")
	tab.Check()
	tab.Follow("Groq")
	testkit.Equal(t, "what Groq is asked for", strings.Contains(tab.Text("form.narrow-form"), "Base URL"), false)
	tab.Fill("API key", "gsk_0123456789")
	tab.Follow("Add provider")
	testkit.Equal(t, "address", s.get("/providers/groq").Text("base_url"), "https://api.groq.com/openai/v1")
	s.API(http.MethodDelete, "/providers/groq", "")

	tab.Follow("Add provider")
	tab.Follow("Other server or proxy")
	tab.Fill("Name", "proxy")
	tab.Choose("Vendor", "openai")
	tab.Fill("Base URL", provider.BaseURL("openai"))
	tab.Fill("API key", "sk-mistyped")
	tab.Fill("Extra headers", "X-Team: core")
	tab.Follow("Test")
	contains(t, "the result", tab.Text("form .notice"), "The key was not accepted")
	tab.Check()
	tab.Fill("API key", fakeprovider.Key)
	tab.Follow("Test")
	contains(t, "the result", tab.Text("form .notice"), "It works: gpt-6-luna answered")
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

func TestAdminAddsACloudAndServesAModelFromTwoProviders(t *testing.T) {
	direct := fakeprovider.Start(t)
	direct.Always(fakeprovider.Reply{Status: http.StatusTooManyRequests})
	bedrock := fakeprovider.Start(t)
	bedrock.AsCloud()
	s := newSite(t).withAcme()
	s.put("/providers/anthropic", `{"vendor":"anthropic","base_url":"`+direct.URL+`","api_key":"`+fakeprovider.Key+`"}`)
	tab := s.enter(browser.Start(t).Tab(), "")

	tab.Visit(s.URL + "/providers")
	tab.Follow("Amazon Bedrock")
	tab.Fill("Region", "Ohio")
	tab.Fill("API key", fakeprovider.Key)
	tab.Fill("Private endpoint", bedrock.URL)
	tab.Follow("Add provider")
	contains(t, "the problem", tab.Text("form .error"), "must be an AWS region")
	tab.Check()
	tab.Fill("Region", "us-east-2")
	tab.Follow("Test")
	contains(t, "the result", tab.Text("form .notice"), "It works: claude-haiku-5-5 answered")
	tab.Follow("Add provider")

	tab.Visit(s.URL + "/models/claude-opus-5-5")
	tab.Choose("Provider 2", "bedrock")
	tab.Follow("Save model")
	tab.Sees("must name a provider when there are several")
	tab.Choose("Provider 1", "anthropic")
	tab.Follow("Save model")
	tab.Sees("$4.40 / $22")
	tab.Check()

	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	streamed := key.Do(http.MethodPost, "/v1/chat/completions", `{"model":"claude-opus-5-5","stream":true,"max_tokens":50,"messages":[{"role":"user","content":"Hi"}]}`)
	testkit.Equal(t, "status", streamed.Status, http.StatusOK)
	tab.Follow("Models")
	for _, shown := range []string{"1 error in the last 1 call", "The provider answered with status 429.", "Skipped for 1 model", "ms to first token"} {
		tab.Sees(shown)
	}

	tab.Visit(s.URL + "/tenants/acme/budgets")
	contains(t, "the price with markup", tab.Text(".routing"), "claude-opus-5-5 · $5.49–$6.039 / $27.45–$30.195")
	pages := []string{"/providers", "/providers?preset=bedrock", "/models", "/models/claude-opus-5-5", "/tenants/acme/budgets"}
	tour(t, tab, "clouds", s.URL, pages, func() {})
}
