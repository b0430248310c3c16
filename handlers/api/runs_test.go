package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

const run = "/tenants/acme/runs/r"

func TestChargesAreCappedAndBilled(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/plans/default", `{"markup_percent": 20}`)
	app := server.NewKey(`{"kind": "service", "create_tenants": true}`)
	expect(t, app.API(http.MethodPut, run, `{"max_usd_per_run": "0.05"}`), "status", `"running"`, "cap_usd", `"0.05"`)
	for _, id := range []string{"a", "a", "b"} {
		expect(t, app.API(http.MethodPost, run+"/charges", `{"id": "`+id+`", "task": "search", "cost_usd": 0.02}`), "charge_usd", `"0.024"`)
	}
	expect(t, app.Do(http.MethodPost, "/api/v1"+run+"/charges", `{"cost_usd": 0.02}`),
		"status", "402", "code", `"budget_exceeded"`, "violation.limit_name", `"max_usd_per_run"`, "violation.current_value", `"0.072"`)
	expect(t, app.Do(http.MethodPut, "/api/v1"+run, `{"max_usd_per_run": null}`), "status", "403")

	expect(t, server.API(http.MethodGet, run, ""), "charge_usd", `"0.048"`, "cost_usd", `"0.04"`, "by_task", `{"search":"0.048"}`, "output", "")
	first := server.API(http.MethodGet, run+"/entries?limit=1", "")
	expect(t, server.API(http.MethodGet, run+"/entries?limit=1&cursor="+first.Text("next"), ""), "items.#.seq", "[2]", "items.0.flags", "[]", "next", "null")
	server.API(http.MethodPost, "/tenants/acme/credits", `{"amount_usd": "0.01", "reason": "slow", "run": "r"}`)
	expect(t, server.API(http.MethodGet, "/tenants/acme/usage", ""), "owed_usd", `"0.048"`, "credited_usd", `"0.01"`, "exported_usd", `"0"`)
	expect(t, server.API(http.MethodGet, "/tenants/acme/usage?from=2020-01-01&to=2020-02-01T00:00:00+01:00", ""), "charge_usd", `"0"`)

	expect(t, server.API(http.MethodPut, run, `{"max_usd_per_run": null}`), "cap_usd", `"1"`)
	server.API(http.MethodPut, "/halt", `{"halted": true}`)
	expect(t, app.Do(http.MethodPost, "/api/v1"+run+"/charges", `{"cost_usd": 0.02}`), "code", `"tenant_suspended"`)
	expect(t, app.API(http.MethodPost, run+"/finish", ""), "status", `"finished"`)
	expect(t, app.API(http.MethodGet, "/tenants/acme/runs?status=finished", ""), "items.#.id", `["r"]`)
}

func TestAToolCallOverItsLimitPausesTheRun(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPut, "/tenants/acme/policy", `{"max_tool_calls_per_run": 40, "max_cost_per_run": 20,
		"tool_costs": {"search": {"cost_weight": 6}, "stripe_charge": {"cost_weight": 10, "irreversible": true}}}`)
	agent := server.NewKey(`{"kind": "tenant", "tenant": "acme"}`).NewKey(`{"kind": "run", "run": "r"}`)
	ask := func(body string) apptest.Response { return agent.API(http.MethodPost, run+"/tool-calls", body) }
	const line = `"[Budget] Tool Calls Run: 38 | Cost Run: 4.0"`
	ask(`{"name": "search", "arguments": {"q": "x"}}`)
	for range 2 {
		expect(t, ask(`{"name": "stripe_charge", "id": "1"}`), "allowed", "true", "budget_line", line, "violation", "null")
	}
	expect(t, ask(`{"name": "stripe_charge", "id": "2"}`), "allowed", "false", "budget_line", line, "violation.limit_name", `"max_cost_per_run"`,
		"violation.limit_value", `"20"`, "violation.current_value", `"26"`, "violation.tool_name", `"stripe_charge"`)
	expect(t, agent.API(http.MethodGet, run, ""), "status", `"paused"`, "violation.tool_name", `"stripe_charge"`)
	expect(t, server.API(http.MethodPost, run+"/resume", `{"max_cost_per_run": 30}`), "status", `"running"`, "violation", "null")
	expect(t, ask(`{"name": "stripe_charge", "id": "2"}`), "allowed", "true")
}

func TestEstimate(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	expect(t, server.API(http.MethodPost, "/tenants/acme/estimate", `{"calls": [
		{"task": "condense", "input_tokens": 500, "output_tokens": 60, "count": 8},
		{"task": "digest_draft", "input_tokens": 1500, "output_tokens": 400}]}`),
		"routed_usd", `"0.01562"`, "unrouted_usd", `"0.0297"`, "saved_percent", "47")
}

func TestAKeyIsShownOnceAndRevokedAtOnce(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	made := server.API(http.MethodPost, "/keys", `{"kind": "portal", "tenant": "acme"}`)
	portal := server.As(made.Text("key"))
	const links, member = "/tenants/acme/sign-in-links", `{"email": "a@example.com", "read_only": true}`
	testkit.Equal(t, "the link is to the panel", strings.HasPrefix(portal.API(http.MethodPost, links, member).Text("url"), server.URL+"/link/"), true)
	listed := server.API(http.MethodGet, "/keys?tenant=acme", "")
	expect(t, listed, "items.#.id", "["+made.Get("id").Raw+"]", "items.0.key", "", "items.0.tenant", `"acme"`)
	testkit.Equal(t, "its use shows", listed.Get("items.0.last_used_at").Exists(), true)
	server.API(http.MethodDelete, "/keys/"+made.Text("id"), "")
	expect(t, portal.Do(http.MethodPost, "/api/v1"+links, member), "code", `"unauthorized"`)
}

func TestClearingATenantsCache(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPut, "/tenants/other", `{}`)
	server.API(http.MethodPut, "/tenants/acme/policy", `{"routes": {"condense": {"models": ["demo-small"], "cache_ttl_seconds": 60}}}`)
	app := server.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	decision := func() string {
		return app.Do(http.MethodPost, "/v1/chat/completions", `{"model": "condense", "messages": [{"role": "user", "content": "Hello"}]}`).Header.Get("Farecap-Decision")
	}
	decision()
	for _, step := range [][2]string{{"/tenants/other/cache", "cached"}, {"/tenants/acme/cache", "proceed"}, {"/cache", "proceed"}} {
		server.API(http.MethodDelete, step[0], "")
		testkit.Equal(t, "after clearing "+step[0], decision(), step[1])
	}
}
