package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

func (f fixture) provider(name string) catalog.Provider {
	f.t.Helper()
	provider, err := f.Provider(f.t.Context(), admin, name)
	testkit.Must(f.t, err)
	return provider
}

func TestAProviderWithNoAddressGetsItsOwnVendors(t *testing.T) {
	f := open(t, catalog.Env{})
	for _, test := range []struct{ name, change, want string }{
		{"groq", `{"protocol": "openai", "base_url": "", "api_key": "k"}`, "openai https://api.groq.com/openai/v1"},
		{"anthropic", `{"protocol": "openai", "base_url": ""}`, "openai https://api.anthropic.com/v1"},
		{"claude", `{}`, "anthropic https://api.anthropic.com"},
		{"Gemini-2", `{}`, "openai https://generativelanguage.googleapis.com/v1beta/openai"},
		{"deepseek", `{"protocol": "anthropic"}`, "anthropic https://api.deepseek.com/anthropic"},
		{"second", `{"vendor": "Mistral"}`, "openai https://api.mistral.ai/v1"},
		{"third", `{"protocol": "openai", "api_key": "sk-proj-123"}`, "openai https://api.openai.com/v1"},
		{"openai-compatible", `{"protocol": "openai", "api_key": "gsk_123"}`, "openai https://api.groq.com/openai/v1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f.putProvider(test.name, test.change)
			saved := f.provider(test.name)
			testkit.Equal(t, "protocol and address", fmt.Sprint(saved.Protocol, " ", saved.BaseURL), test.want)
		})
	}
}

func TestAnAddressIsNeverGuessed(t *testing.T) {
	f := open(t, catalog.Env{})
	for _, test := range []struct{ name, change, field string }{
		{"siliconflow", `{"protocol": "openai", "api_key": "sk-123"}`, "base_url"},
		{"azure-openai", `{"protocol": "openai"}`, "base_url"},
		{"ollama", `{}`, "base_url"},
		{"groq", `{"protocol": "anthropic"}`, "base_url"},
		{"misspelt", `{"vendor": "grog"}`, "vendor"},
		{"mixed", `{"vendor": "groq", "base_url": "https://api.openai.com/v1"}`, "vendor"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := f.PutProvider(t.Context(), admin, test.name, parse[catalog.ProviderChange](t, test.change))
			testkit.Equal(t, "field", testkit.Refused(t, err, models.InvalidValue).Field, test.field)
		})
	}
}

func TestAProviderBehindAProxyNamesItsVendor(t *testing.T) {
	f := open(t, catalog.Env{})
	f.putProvider("proxy", `{"vendor": "groq", "base_url": "http://127.0.0.1:1/v1"}`)
	provider := f.model("openai/gpt-oss-120b").Provider
	testkit.Equal(t, "limit field", provider.LimitField, catalog.MaxCompletionTokens)
	testkit.Equal(t, "bills the whole reply", provider.Traits().BillsWholeReply, true)
	f.putProvider("proxy", `{"vendor": null}`)
	f.unknown("openai/gpt-oss-120b")
}

func TestOpenAIsRegionalAddressesCostATenthMore(t *testing.T) {
	f := open(t, catalog.Env{OpenAIKey: "sk", OpenAIBaseURL: "https://eu.api.openai.com/v1"})
	testkit.Equal(t, "vendor", f.provider("openai").Vendor, "openai")
	testkit.Equal(t, "a new model", f.price("gpt-6.1-sol", today, ""), "2.2/11/0.11/2.75/2.75 >272000 4.4/16.5/0.22/5.5/5.5")
	testkit.Equal(t, "on a dearer tier", strings.Fields(f.price("gpt-6.1-sol", today, "priority"))[0], "4.4/22/0.22/5.5/5.5")
	testkit.Equal(t, "an older model", f.price("gpt-4o", today, ""), "2.5/10/1.25/2.5/2.5")
	f.putModel("gpt-6.1-sol", `{"input_usd": 3, "output_usd": 15}`)
	testkit.Equal(t, "the admin's own price", f.price("gpt-6.1-sol", today, ""), "3/15/3/3/3")
}

func TestHeadersAreNeverShownOrStoredPlain(t *testing.T) {
	f := open(t, catalog.Env{})
	f.putProvider("anthropic", `{"headers": {"anthropic-workspace-id": " wrkspc_secret ", "X-Team": "a"}}`)
	f.putProvider("anthropic", `{"api_key": "sk"}`)
	tenant := &models.Tenant{Slug: "acme"}
	tenant.ID = 7
	testkit.Must(t, f.PutTenantHeaders(t.Context(), admin, tenant, "anthropic", catalog.Headers{"Anthropic-Workspace-ID": "wrkspc_own"}))

	served := f.model("claude-opus-5").Provider
	testkit.Equal(t, "another tenant's", served.HeadersFor(8), catalog.Headers{"Anthropic-Workspace-Id": "wrkspc_secret", "X-Team": "a"})
	testkit.Equal(t, "the tenant's", served.HeadersFor(7), catalog.Headers{"Anthropic-Workspace-Id": "wrkspc_own", "X-Team": "a"})
	testkit.Equal(t, "names", f.provider("anthropic").HeaderNames, []string{"Anthropic-Workspace-Id", "X-Team"})

	var sealed, sealedOwn []string
	var audits []store.Audit
	testkit.Must(t, f.store.Read.Table("providers").Pluck("sealed_headers", &sealed).Error)
	testkit.Must(t, f.store.Read.Table("tenant_provider_headers").Pluck("sealed_headers", &sealedOwn).Error)
	testkit.Must(t, f.store.Read.Find(&audits).Error)
	if all := fmt.Sprint(f.provider("anthropic"), sealed, sealedOwn, audits); strings.Contains(all, "wrkspc_") {
		t.Error(all)
	}

	testkit.Must(t, catalog.Erase(f.store.Write, tenant.ID))
	erased, err := f.TenantHeaders(t.Context(), admin, tenant.ID)
	testkit.Must(t, err)
	testkit.Equal(t, "after the tenant is erased", len(erased), 0)

	testkit.Must(t, f.PutTenantHeaders(t.Context(), admin, tenant, "anthropic", catalog.Headers{"X-Team": "b"}))
	testkit.Must(t, f.DeleteProvider(t.Context(), admin, "anthropic", false))
	left, err := f.TenantHeaders(t.Context(), admin, tenant.ID)
	testkit.Must(t, err)
	testkit.Equal(t, "after the provider is removed", len(left), 0)
}

func TestBadHeadersAreRefused(t *testing.T) {
	f := open(t, catalog.Env{})
	for _, headers := range []string{`{"a b": "c"}`, `{"a": "b\r\nHost: c"}`, `{"content-length": "1"}`, `{"a": ""}`, `{"a": "1", "A": "2"}`} {
		t.Run(headers, func(t *testing.T) {
			_, err := f.PutProvider(t.Context(), admin, "openai", parse[catalog.ProviderChange](t, `{"headers": `+headers+`}`))
			testkit.Equal(t, "field", testkit.Refused(t, err, models.InvalidValue).Field, "headers")
		})
	}
}

func TestTheOverlayPricesModelsThatTheCatalogueLacks(t *testing.T) {
	f := open(t, bothKeys)
	for name, want := range map[string]string{
		"claude-sonnet-5-6":        "2/10/0.1/2.5/4",
		"claude-opus-5-6-20261201": "4/20/0.2/5/8",
		"claude-fable-5-2":         "8/40/0.2/10/16",
		"gpt-6.2-sol":              "2/10/0.1/2.5/2.5 >272000 4/15/0.2/5/5",
		"gpt-6.2-astra-2026-12-01": "8/40/0.4/10/10 >272000 16/60/0.8/20/20",
		"gpt-6.1-terra":            "1/5/0.05/1.25/1.25 >272000 2/7.5/0.1/2.5/2.5",
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, "price", f.price(name, today, ""), want)
			testkit.Equal(t, "max output", f.model(name).MaxOutput, 128_000)
		})
	}
	f.putProvider("mistral", `{}`)
	testkit.Equal(t, "an alias that has moved", f.price("mistral-small-latest", today, ""), f.price("mistral-small-2603", today, ""))
}

func TestLowEffortIsKnownAtEveryServerOfAModel(t *testing.T) {
	const (
		bedrock = `{"protocol":"bedrock","region":"us-east-1"}`
		vertex  = `{"protocol":"vertex","project":"acme"}`
		azure   = `{"protocol":"azure","base_url":"https://acme.openai.azure.com"}`
	)
	for name, test := range map[string]struct {
		provider, model, upstream string
		want                      bool
	}{
		"Claude on Bedrock":     {bedrock, "claude-opus-5-5", "claude-opus-5-5", true},
		"an older Claude":       {bedrock, "claude-haiku-4-5", "claude-haiku-4-5", false},
		"Gemini on Vertex":      {vertex, "gemini-2.5-flash", "gemini-2.5-flash", true},
		"Flash-Lite":            {vertex, "gemini-2.5-flash-lite", "gemini-2.5-flash-lite", false},
		"a deployment on Azure": {azure, "gpt-6.1-sol", "prod", true},
		"only when it is asked": {azure, "gpt-5.4", "prod", false},
		"an unknown server":     {`{"protocol":"openai","base_url":"https://llm.example.com/v1"}`, "gpt-6.1-sol", "gpt-6.1-sol", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, catalog.Env{})
			f.putProvider("p", test.provider)
			f.putModel(test.model, `{"provider":"p","upstream_model":"`+test.upstream+`"}`)
			testkit.Equal(t, "takes low effort", f.model(test.model).TakesLowEffort(), test.want)
		})
	}
}

func TestFastModeOnOpus(t *testing.T) {
	f := open(t, bothKeys)
	testkit.Equal(t, "Opus 5.5", f.price("claude-opus-5-5", today, "fast"), "8/40/0.4/10/16")
	testkit.Equal(t, "Opus 4.8", f.price("claude-opus-4-8", today, "fast"), "10/50/1/12.5/20")
}
