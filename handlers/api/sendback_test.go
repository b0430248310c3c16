package api_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/sjson"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func (rows) SendBack() []row {
	euro := func(server *apptest.Server) string {
		server.API(http.MethodPut, "/billing/exchange-rates/eur", `{"usd_per_unit": 1.1}`)
		return "eur"
	}
	return []row{
		{route: "GET /tenants/{tenant}/provider-headers/{name}", prepare: having("/providers/it", localProvider)},
		{route: "GET /billing/exchange-rates/{currency}", prepare: euro},
	}
}

func withField(t *testing.T, body, path, value string) string {
	t.Helper()
	edited, err := sjson.SetRaw(body, path, value)
	testkit.Must(t, err)
	return edited
}

// checkSendingBack sends a GET's answer to its PUT: as it is, and with a misspelt field.
func checkSendingBack(t *testing.T, server *apptest.Server, path string) {
	t.Helper()
	read := server.API(http.MethodGet, path, "").Body
	audit := server.API(http.MethodGet, "/audit?limit=1", "").Body

	answer := server.Do(http.MethodPut, "/api/v1"+path, read)
	if answer.Status != http.StatusNoContent {
		testkit.Equal(t, "the PUT's answer", answer.Body, read)
	}
	misspelt := server.Do(http.MethodPut, "/api/v1"+path, withField(t, read, "mispelt_usd", "1"))
	testkit.Equal(t, "the status with a misspelt field", misspelt.Status, http.StatusUnprocessableEntity)

	testkit.Equal(t, "what is read afterwards", server.API(http.MethodGet, path, "").Body, read)
	testkit.Equal(t, "the latest audit row", server.API(http.MethodGet, "/audit?limit=1", "").Body, audit)
}

// Every route has a row, which makes the resource. So a new PUT is covered as soon as it is registered.
func TestEveryPutTakesWhatItsGetAnswers(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPut, "/providers/it", localProvider)
	byRoute := map[string]row{}
	for _, row := range allRows() {
		byRoute[row.route] = row
	}
	var tested int
	for route, item := range server.API(http.MethodGet, "/openapi.json", "").Get("paths").ForEach {
		if !item.Get("put").Exists() {
			continue
		}
		tested++
		t.Run(route.Str, func(t *testing.T) {
			put := byRoute["PUT "+route.Str]
			name := "it"
			if put.prepare != nil {
				name = cmp.Or(put.prepare(server), name)
			}
			path := parameter.ReplaceAllString(strings.Replace(route.Str, "{tenant}", "acme", 1), name)
			if put.status == 0 {
				server.API(http.MethodPut, path, put.body)
			}
			checkSendingBack(t, server, path)
		})
	}
	testkit.Equal(t, "PUT routes were found", tested > 10, true)
}

// startWithSettings starts a server whose resources have defaults, secrets and nested read-only fields.
func startWithSettings(t *testing.T) *apptest.Server {
	stripe := fakestripe.New(time.Now)
	server := apptest.Start(t, func(config *web.Config) {
		config.Stripe.Key = fakestripe.TestKey
		config.Stripe.Transport = stripe
		config.Providers.OpenAIKey = "sk-from-the-environment"
		config.Providers.OpenAIBaseURL = "http://127.0.0.1:1/v1"
	})
	for _, put := range [][2]string{
		{"/providers/a", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/a", "api_key": "secret", "headers": {"x-team": "1"}}`},
		{"/providers/b", localProvider},
		{"/models/shared", `{"providers": [{"provider": "a", "weight": 1}, {"provider": "b"}], "input_usd": 1, "output_usd": 2}`},
		{"/plans/pro", `{"monthly_fee_usd": 49, "prepaid": true, "credit_packs": [{"price": 10, "credit_usd": 10}], "allowed_models": [], "policy": {"routes": {"a": {"models": ["shared"]}}}}`},
		{"/tenants/acme", `{"plan": "pro", "period_start": "2026-01-31", "terms": {"markup_percent": 5}}`},
		{"/tenants/acme/runs/r", `{"max_usd_per_run": 0.5}`},
		{"/tenants/acme/workflows/w", `{"kind": "agent", "task": "Hi", "schedule": "0 8 1 1 *", "mcp_servers": [{"url": "http://127.0.0.1:1/mcp", "token": "t"}]}`},
	} {
		server.API(http.MethodPut, put[0], put[1])
	}
	checkout := server.API(http.MethodPost, "/tenants/acme/checkout", "{}")
	stripe.Pay(checkout.Text("stripe_session"), fakestripe.GoodCard)
	server.API(http.MethodGet, "/tenants/acme/checkout/"+checkout.Text("id"), "")
	server.API(http.MethodPut, "/tenants/acme/auto-top-up", `{"threshold_usd": 1, "monthly_max": 10, "consent": true}`)
	return server
}

func TestSendingBackPinsNoDefault(t *testing.T) {
	server := startWithSettings(t)
	for _, path := range []string{
		"/providers/openai", "/providers/a", "/models/gpt-4o", "/models/demo-small", "/models/shared", "/plans/pro", "/tenants/acme",
		"/tenants/acme/auto-top-up", "/tenants/acme/workflows/w", "/tenants/acme/users/nobody", "/catalogue",
	} {
		t.Run(path, func(t *testing.T) { checkSendingBack(t, server, path) })
	}
}

func TestAnEditedAnswerChangesWhatWasEdited(t *testing.T) {
	server := startWithSettings(t)
	for _, c := range []struct {
		path, field, value string
		want               []string
	}{
		{"/plans/pro", "monthly_fee_usd", `59`, []string{"monthly_fee_usd", `"59"`, "allowed_models", "[]", "version", "2"}},
		{"/providers/a", "base_url", `"http://127.0.0.1:1/c"`, []string{"base_url", `"http://127.0.0.1:1/c"`, "has_api_key", "true", "header_names", `["X-Team"]`}},
		{"/models/gpt-4o", "context_window", `1000`, []string{"own", `{"context_window":1000}`}},
		{"/models/gpt-4o-mini", "input_usd", `1`, []string{"input_usd", `"1"`, "cache_read_usd", `"0.075"`, "own.provider", ""}},
		{"/models/shared", "providers.1.weight", `3`, []string{"providers.#.weight", "[1,3]"}},
		{"/tenants/acme", "name", `"Acme"`, []string{"name", `"Acme"`, "terms.markup_percent", `"5"`}},
		{"/tenants/acme/runs/r", "max_tokens_per_run", `9`, []string{"own_limits", `{"max_tokens_per_run":9,"max_usd_per_run":"0.5"}`}},
		{"/tenants/acme/auto-top-up", "consent", `true`, []string{"threshold_usd", `"1"`, "monthly_max", `"10"`}},
		{"/tenants/acme/workflows/w", "mcp_servers.0.name", `"tools"`, []string{"mcp_servers.0.name", `"tools"`, "mcp_servers.0.has_token", "true"}},
	} {
		t.Run(c.path, func(t *testing.T) {
			server.API(http.MethodPut, c.path, withField(t, server.API(http.MethodGet, c.path, "").Body, c.field, c.value))
			expect(t, server.API(http.MethodGet, c.path, ""), c.want...)
		})
	}
	t.Run("a copy under another name", func(t *testing.T) {
		copied := withField(t, server.API(http.MethodGet, "/plans/pro", "").Body, "version", "0")
		expect(t, server.API(http.MethodPut, "/plans/copy", copied), "name", `"copy"`, "monthly_fee_usd", `"59"`)
	})
}

func TestAnEditThatWouldBeLostIsRefused(t *testing.T) {
	server := startWithSettings(t)
	edited := func(path, field, value string) string {
		return withField(t, server.API(http.MethodGet, path, "").Body, field, value)
	}
	const run, workflow = "/tenants/acme/runs/r", "/tenants/acme/workflows/w"
	for _, c := range []struct{ name, path, body, detail string }{
		{"a read-only field alone", run, `{"status": "stopped"}`, "status is read-only"},
		{"a read-only field of a new run", "/tenants/acme/runs/new", `{"cap_usd": 1}`, "cap_usd is read-only"},
		{"limits where they are shown", run, edited(run, "own_limits.max_usd_per_run", "0.1"), "own_limits is read-only"},
		{"a top-up's status", "/tenants/acme/auto-top-up", `{"status": "off"}`, "status is read-only"},
		{"a nested misspelling", workflow, edited(workflow, "mcp_servers.0.tokn", `"t"`), "mcp_servers.0.tokn is not a known field"},
		{"an old version", "/plans/pro", edited("/plans/pro", "version", "7"), "Someone else changed this"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if answer := server.Do(http.MethodPut, "/api/v1"+c.path, c.body); !strings.Contains(answer.Text("detail"), c.detail) {
				t.Errorf("got %d %s, want %q", answer.Status, answer.Body, c.detail)
			}
		})
	}
	expect(t, server.API(http.MethodGet, "/openapi.json", ""), "components.schemas.PlanChange.properties.worst_case.readOnly", "true")
}
