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

func TestTheEnvironmentMakesProviders(t *testing.T) {
	variables := map[string]string{"OPENAI_API_KEY": " sk-env\n", "ANTHROPIC_API_KEY": "sk-ant", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1/"}
	f := open(t, catalog.ReadEnv(func(name string) string { return variables[name] }))
	dialled := func(model string) string {
		return f.model(model).Provider.BaseURL + " " + f.model(model).Provider.APIKey
	}
	testkit.Equal(t, "OpenAI", dialled("gpt-4o"), "https://api.openai.com/v1 sk-env")
	testkit.Equal(t, "Anthropic", dialled("claude-opus-5"), "http://127.0.0.1:1 sk-ant")
	testkit.Refused(t, f.DeleteProvider(t.Context(), admin, "openai", false), models.Conflict)

	f.putProvider("openai", `{"limit_field": "max_tokens"}`)
	testkit.Equal(t, "after an edit", dialled("gpt-4o"), "https://api.openai.com/v1 sk-env")
	f.putProvider("openai", `{"base_url": "http://127.0.0.1:2/v1"}`)
	testkit.Equal(t, "the key stays with its address", dialled("gpt-4o"), "http://127.0.0.1:2/v1 ")
}

func TestAProvidersKeyIsNeverShownOrStoredPlain(t *testing.T) {
	f := open(t, catalog.Env{})
	f.putProvider("openai", `{"api_key": "sk-secret"}`)
	f.putProvider("openai", `{"base_url": "https://api.openai.com"}`)
	testkit.Equal(t, "the gateway's key", f.model("gpt-4o").Provider.APIKey, "sk-secret")
	shown, err := f.Providers(t.Context(), admin)
	testkit.Must(t, err)
	var sealed []string
	var audits []store.Audit
	testkit.Must(t, f.store.Read.Table("providers").Pluck("sealed_key", &sealed).Error)
	testkit.Must(t, f.store.Read.Find(&audits).Error)
	if all := fmt.Sprint(shown, sealed, audits); strings.Contains(all, "sk-secret") || !shown[0].HasKey {
		t.Error(all)
	}
}

func TestTheLimitFieldFollowsTheHost(t *testing.T) {
	f := open(t, catalog.Env{})
	f.putProvider("p", localhost)
	f.putModel("m", `{"provider": "p", "input_usd": 1, "output_usd": 1}`)
	for address, want := range map[string]string{
		"https://api.openai.com/v1": catalog.MaxCompletionTokens, "https://mine.openai.azure.com/openai/v1": catalog.MaxCompletionTokens,
		"https://api.deepseek.com": catalog.MaxTokens, "https://api.mistral.ai/v1": catalog.MaxTokens, "http://127.0.0.1:11434/v1": catalog.MaxTokens,
	} {
		t.Run(address, func(t *testing.T) {
			f.putProvider("p", `{"base_url": "`+address+`"}`)
			testkit.Equal(t, address, f.model("m").Provider.LimitField, want)
		})
	}
	f.putProvider("p", localhost)
	testkit.Equal(t, "OpenAI's model behind a proxy", f.model("gpt-6-luna").Provider.LimitField, catalog.MaxCompletionTokens)
	f.putProvider("p", `{"limit_field": "max_tokens"}`)
	testkit.Equal(t, "the admin's word", f.model("gpt-6-luna").Provider.LimitField, catalog.MaxTokens)
	testkit.Refused(t, f.DeleteProvider(t.Context(), admin, "p", false), models.Conflict)
}

func TestBadProvidersAreRefused(t *testing.T) {
	f := open(t, catalog.Env{})
	for change, field := range map[string]string{
		`{}`: "base_url", `{"protocol": "offline"}`: "protocol",
		`{"protocol": "openai", "base_url": "localhost:8080"}`:                       "base_url",
		`{"protocol": "openai", "base_url": "https://me:secret@example.com"}`:        "base_url",
		`{"protocol": "openai", "base_url": "https://example.com/chat/completions"}`: "base_url",
		`{"protocol": "openai", "api_key": "sk\nX-Header: 1"}`:                       "api_key",
		`{"protocol": "openai", "limit_field": "n_predict"}`:                         "limit_field",
	} {
		t.Run(change, func(t *testing.T) {
			_, err := f.PutProvider(t.Context(), admin, "p", parse[catalog.ProviderChange](t, change))
			testkit.Equal(t, change, testkit.Refused(t, err, models.InvalidValue).Field, field)
		})
	}
}
