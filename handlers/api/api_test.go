package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// expect compares an answer's fields, given as paths and their JSON in turn.
func expect(t *testing.T, answer apptest.Response, fields ...string) {
	t.Helper()
	for at := 0; at < len(fields); at += 2 {
		testkit.Equal(t, fields[at], answer.Get(fields[at]).Raw, fields[at+1])
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", "")
	for _, c := range []struct {
		route, body string
		status      int
		detail      string
	}{
		{"PUT /plans/p", `{"fee": 1}`, 422, "fee is not a known field"},
		{"PUT /plans/p", `{"Monthly_Fee_USD": 1}`, 422, "Monthly_Fee_USD is not a known field"},
		{"PUT /plans/p", `{"policy": {"routes": {"a": {"model": "x"}}}}`, 422, "policy.routes.a.model is not a known field"},
		{"PUT /plans/p", `{"policy": {"max_usd_per_run": "1,000"}}`, 422, `policy.max_usd_per_run is not usable: "1,000" could mean 1 or 1000`},
		{"PUT /plans/p", `{"policy": {"max_llm_turns_per_run": 1.5}}`, 422, "policy.max_llm_turns_per_run must be a whole number"},
		{"PUT /plans/p", `{"included_usd": -1}`, 422, "included_usd is not usable: -1 must not be negative"},
		{"PUT /plans/p", `{"included_usd": 1e30}`, 422, "must be at most"},
		{"PUT /plans/p", `{"bill_usage": "yes"}`, 422, "bill_usage must be true or false"},
		{"PUT /plans/p", `[]`, 422, "body must be an object"},
		{"PUT /plans/p", `{"included_usd": 1, "included_usd": 2}`, 400, "duplicate"},
		{"PUT /plans/p", `{"included_usd": 1`, 400, "not valid JSON"},
		{"POST /tenants/acme/runs/r/tool-calls", `{"arguments": ` + strings.Repeat("[", 100_000), 400, "not valid JSON"},
		{"PUT /plans/p", strings.Repeat(" ", 1<<20+1), 413, "1 MiB"},
		{"PUT /plans/" + strings.Repeat("p", 201), `{}`, 422, "at most 200 characters"},
		{"PUT /models/m", `{"tiers": [{"above_input_tokens": 1, "input": 1}]}`, 422, "tiers.0.input is not a known field"},
		{"PUT /tenants/a%00", `{}`, 422, "control characters"},
		{"GET /tenants/a%FF%00", "", 404, "no such tenant"},
		{"GET /tenants/acme/runs/a%FF%00", "", 404, "no such run"},
		{"PUT /tenants/acme/policy", `{"max_usd_per_run": 2}`, 422, "the plan's maximum of $1"},
		{"PUT /tenants/acme/policy", "", 422, "must be a policy"},
		{"PUT /tenants/acme/runs/r", `{"max_usd_per_day": 1}`, 422, "max_usd_per_day is not a known field"},
		{"POST /tenants/acme/runs/r/resume", `{"max_usd_per_run": 1}`, 404, "no such run"},
		{"POST /tenants/acme/runs/r/charges", `{"task": "search"}`, 422, "cost_usd is required"},
		{"POST /tenants/acme/runs/r/tool-calls", `{"name": "a", "arguments": "{}"}`, 422, "arguments must be an object"},
		{"POST /tenants/acme/estimate", `{"calls": [{"task": "none"}]}`, 422, "calls.0.task has no route"},
		{"POST /keys", `{"kind": "run", "tenant": "acme"}`, 422, "run must not be empty"},
		{"POST /keys", `{"kind": "service", "tenant": "acme"}`, 422, "tenant must be omitted"},
		{"POST /invitations", `{"email": "a@example.com"}`, 422, "tenant or admin is required"},
		{"PUT /halt", `{}`, 422, "halted must be true or false"},
		{"GET /tenants?limit=1001", "", 422, "limit is not usable"},
		{"GET /tenants?cursor=!", "", 422, "cursor must be"},
		{"GET /tenants/acme/usage?form=2027-01-01", "", 422, "form is not usable"},
		{"GET /tenants/acme/usage?from=yesterday", "", 422, "from must be a date"},
		{"DELETE /keys/abc", "", 404, "no such key"},
		{"GET /tenants/org/1", "", 404, "%2F"},
		{"GET /nothing", "", 404, "no such endpoint"},
		{"POST /plans/p", "", 405, "GET, PUT, DELETE"},
	} {
		t.Run(c.route, func(t *testing.T) {
			method, path, _ := strings.Cut(c.route, " ")
			answer := server.Do(method, "/api/v1"+path, c.body)
			isProblem := answer.Header.Get("Content-Type") == "application/problem+json" && answer.Text("code") != ""
			if answer.Status != c.status || !strings.Contains(answer.Text("detail"), c.detail) || !isProblem {
				t.Errorf("%.60s %.60s: got %d %s", c.route, c.body, answer.Status, answer.Body)
			}
		})
	}
}

func TestAnErrorNeverRepeatsASecret(t *testing.T) {
	server := apptest.Start(t)
	for _, body := range []string{`{"api_key": "sk-secret", "x": 1}`, `{"api_key": ["sk-secret"]}`, `{"api_key": "sk-secret"`, `{"api_key": "sk-secret x"}`} {
		if answer := server.Do(http.MethodPut, "/api/v1/providers/openai", body); answer.Status < 400 || strings.Contains(answer.Body, "sk-secret") {
			t.Errorf("%s: got %d %s", body, answer.Status, answer.Body)
		}
	}
}

func TestAmountsArriveExactly(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/plans/p", "\uFEFF"+`{"included_usd": 999999999.999999999, "monthly_fee_usd": "$1,000.50", "markup_percent": 12.5,
		"policy": {"max_cost_per_run": 0.3, "max_usd_per_run": 0, "max_irreversible_per_run": 0, "inject_remaining": false}}`)
	expect(t, server.API(http.MethodGet, "/plans/p", ""),
		"included_usd", `"999999999.999999999"`, "monthly_fee_usd", `"1000.5"`, "markup_percent", `"12.5"`,
		"policy", `{"max_cost_per_run":"0.3","max_irreversible_per_run":0,"max_usd_per_run":"0","inject_remaining":false}`)
}

func TestAWholeNumberMayBeWrittenAsAFloat(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", "")
	const sent = `{"max_tokens_per_run": 1000000.0, "routes": {"a": {"models": ["demo-small"], "cache_ttl_seconds": 3.6e3}}}`
	const kept = `{"max_tokens_per_run":1000000,"routes":{"a":{"models":["demo-small"],"cache_ttl_seconds":3600}}}`
	expect(t, server.API(http.MethodPut, "/plans/p", `{"policy":`+sent+`}`), "policy", kept)
	expect(t, server.API(http.MethodPut, "/tenants/acme/policy", sent), "own", kept)
	server.API(http.MethodPut, "/tenants/acme/runs/r", `{"max_tool_calls_per_run": 5.0}`)
	expect(t, server.API(http.MethodGet, "/tenants/acme/runs/r", ""), "budget_line", `"[Budget] Tool Calls Run: 5"`)
}

func TestABodyMayBeSavedByWindows(t *testing.T) {
	body, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"name\": \"Café\"}\r\n")
	testkit.Must(t, err)
	expect(t, apptest.Start(t).API(http.MethodPut, "/tenants/acme", body), "name", `"Café"`)
}

func TestNamesMayHoldSlashes(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/providers/local", localProvider)
	server.API(http.MethodPut, "/models/meta%2Fllama%203", `{"provider": "local", "input_usd": 0.8, "output_usd": 4}`)
	expect(t, server.API(http.MethodGet, "/models?search=LLAMA", ""), "items.#.name", `["meta/llama 3"]`, "items.0.cache_read_usd", `"0.8"`, "next", "null")
	expect(t, server.API(http.MethodPut, "/models/meta/llama%203", `{"output_usd": 5}`), "name", `"meta/llama 3"`, "input_usd", `"0.8"`)
	server.API(http.MethodDelete, "/models/meta/llama%203", "")
	server.API(http.MethodPut, "/tenants/org%2F1", `{}`)
	expect(t, server.API(http.MethodPut, "/tenants/org%2F1/runs/a%2F%2Fb", `{}`), "tenant", `"org/1"`, "id", `"a//b"`)
}

func TestAPolicyThatWasReadCanBeSentBack(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	const path = "/tenants/acme/policy"
	read := server.API(http.MethodPut, path, `{"max_usd_per_run": 0.05}`)
	for _, body := range []string{read.Body, read.Get("own").Raw, read.Get("in_force").Raw} {
		expect(t, server.API(http.MethodPut, path, body), "in_force", read.Get("in_force").Raw)
	}
	expect(t, server.Do(http.MethodPut, "/api/v1"+path, read.Body), "code", `"conflict"`)
	expect(t, server.API(http.MethodGet, "/audit?tenant=acme&search=policy", ""),
		"items.@reverse.0.changes", `[{"field":"policy.max_usd_per_run","before":"","after":"0.05"}]`)
}

func TestTheDocumentDescribesWhatIsAccepted(t *testing.T) {
	document := apptest.Start(t).As("").API(http.MethodGet, "/openapi.json", "")
	for _, ref := range regexp.MustCompile(`"#/components/schemas/([^"]+)"`).FindAllStringSubmatch(document.Body, -1) {
		if !document.Get("components.schemas").Map()[ref[1]].Exists() {
			t.Errorf("no schema is named %s", ref[1])
		}
	}
	expect(t, document,
		`paths./plans/\{name\}.put.requestBody.content.application/json.schema.$ref`, `"#/components/schemas/PlanChange"`,
		"components.schemas.PlanChange.properties.included_usd.anyOf.#.type", `["string","number","null"]`,
		"components.schemas.PlanChange.required", "",
		"components.schemas.PlanChange.additionalProperties", "false",
		"components.schemas.Charge.required", `["cost_usd"]`,
		"components.schemas.Bill.properties.charge_usd.anyOf.0.type", `"string"`)
}

func TestEveryTimeInTheAPIIsText(t *testing.T) {
	document := apptest.Start(t).As("").API(http.MethodGet, "/openapi.json", "")
	namesATime := regexp.MustCompile(`^(at|start|end|.*_at)$`)
	var times int
	for schema, described := range document.Get("components.schemas").Map() {
		for name, property := range described.Get("properties").Map() {
			if !namesATime.MatchString(name) {
				continue
			}
			times++
			if strings.Contains(property.Raw, `"integer"`) {
				t.Errorf("%s.%s is a number", schema, name)
			}
		}
	}
	testkit.Equal(t, "there are times", times > 20, true)
}

func TestARemovedSecretIsAuditedAsRemoved(t *testing.T) {
	server := apptest.Start(t)
	for _, c := range []struct{ path, field, withSecret, without string }{
		{"/sso", "client_secret", `{"issuer": "https://id.example", "client_id": "farecap", "client_secret": "s"}`, `{"client_secret": null}`},
		{"/email", "password", `{"host": "localhost", "from": "a@example.com", "username": "u", "password": "p"}`, `{"username": null, "password": null}`},
	} {
		t.Run(c.path, func(t *testing.T) {
			audited := func(body string) string {
				server.API(http.MethodPut, c.path, body)
				return server.API(http.MethodGet, "/audit?limit=1", "").Get(`items.0.changes.#(field=="` + c.field + `").after`).Str
			}
			testkit.Equal(t, "when it is set", audited(c.withSecret), "(changed)")
			testkit.Equal(t, "when it is removed", audited(c.without), "(removed)")
		})
	}
}
