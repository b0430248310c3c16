package panel_test

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/testkit"
)

// editor is a form that edits something stored. api is where the API has that thing, and stored is
// its unusual but valid content.
type editor struct {
	name, route  string
	page, action string
	api, stored  string
	asMember     bool
	// noRoutes says that no model can be chosen for a route.
	noRoutes bool
}

const (
	unusualLimits = `"max_usd_per_run": "0.000000001", "max_usd_per_day": 0, "max_usd_per_month": "1.234", "max_tokens_per_run": 1000,
		"max_cost_per_run": "0.000001", "max_irreversible_per_run": 0, "max_iterations": 20, "min_output_tokens": 0, "inject_remaining": false,
		"on_exceeded": "escalate", "on_stuck": "alert", "max_usd_per_user_per_day": 0, "max_open_calls": 1, "approval_timeout_seconds": 1`
	unusualTools = `"tool_costs": {"stripe_*": {"cost_weight": 10, "irreversible": true}, "stripe_list": {"cost_weight": 0}, "bare": {},
		"mail": {"irreversible": true, "needs_approval": true}, "refund": {"cost_weight": "10.5", "irreversible": true}}`
	unusualRoutes = `"routes": {"a b.c": {"models": ["demo-small", "demo-small", "a,b"], "cache_ttl_seconds": 7, "min_output_tokens": 0},
		"fixed": {"models": ["demo-large"], "locked": true, "max_output_tokens": 1000}}`
	unusualPolicy = "{" + unusualLimits + ", " + unusualTools + ", " + unusualRoutes + "}"
)

var editors = []editor{
	{name: "a plan that allows no model", route: "/plans/:plan", page: "/plans/odd", api: "/plans/odd", stored: `{"allowed_models": [], "members_may": []}`, noRoutes: true},
	{
		name: "a plan", route: "/plans/:plan", page: "/plans/odd", api: "/plans/odd",
		stored: `{"monthly_fee_usd": 1000, "markup_percent": "0.001", "included_usd": "1.005", "bill_usage": false, "observe_only": true, "unbounded_call_usd": "0.5",
			"allowed_models": ["demo-small", "demo-large", "a,b"], "members_may": ["keys", "caps"], "prepaid": true, "rollover": true, "welcome_credit_usd": "0.005",
			"credit_packs": [{"price": "9.99", "credit_usd": "10.001"}, {"id": "yen", "price": 1500, "currency": "jpy", "credit_usd": 10, "lifetime_days": 1000}],
			"policy": ` + unusualPolicy + `}`,
	},
	{name: "budgets as an admin", route: ofTenant + "/budgets", page: "/tenants/acme/budgets", api: "/tenants/acme/policy", stored: unusualPolicy},
	{name: "budgets as a member", route: ofTenant + "/budgets", page: "/tenants/acme/budgets", api: "/tenants/acme/policy", stored: unusualPolicy, asMember: true},
	{
		name: "a tenant", route: ofTenant + "/settings", page: "/tenants/acme/settings", api: "/tenants/acme",
		stored: `{"name": "A  & <B>", "plan": "team", "time_zone": "Asia/Kathmandu", "period_start": "2026-01-31T13:14:15Z", "stripe_customer": "cus_acme",
			"bill_from": "2099-03-01T08:30:59Z", "suspended": true}`,
	},
	{
		name: "negotiated terms", route: ofTenant + "/terms", page: "/tenants/acme/settings", action: "/tenants/acme/terms", api: "/tenants/acme",
		stored: `{"terms": {"monthly_fee_usd": 0, "markup_percent": "0.001", "included_usd": "1.005", "max_usd_per_run": 0}}`,
	},
	{
		name: "a model", route: "/models/:model", page: "/models/odd", api: "/models/odd",
		stored: `{"provider": "local", "upstream_model": "org/x:1", "input_usd": "0.000001", "output_usd": "1.234", "cache_read_usd": 0,
			"context_window": 128000, "max_output_tokens": 1000, "web_search_usd": "0.01", "tiers": [{"above_input_tokens": 1000, "input_usd": 2, "output_usd": 3}]}`,
	},
	{
		name: "a provider", route: "/providers/:provider", page: "/models", action: "/providers/other", api: "/providers/other",
		stored: `{"protocol": "openai", "base_url": "http://127.0.0.1:1/a%20b/v1", "api_key": "secret", "limit_field": "max_tokens"}`,
	},
	{
		name: "browser origins", route: "/keys/origins", page: "/keys", action: "/keys/origins", api: "/browser-origins",
		stored: `{"origins": ["https://*.example.com", "http://[::1]:3000", "https://xn--bcher-kva.example"]}`,
	},
	{
		name: "a webhook", route: "/alerts/webhooks/:name", page: "/alerts/webhooks/ops", api: "/webhooks/ops",
		stored: `{"url": "http://127.0.0.1:1/x?a=1&b=%2F", "format": "slack", "events": ["run.stuck", "call.overrun"]}`,
	},
	{
		name: "single sign-on", route: "/settings/sso", page: "/settings/sso", api: "/sso",
		stored: `{"issuer": "http://127.0.0.1:1/realms/a%20b/", "client_id": "a:b", "client_secret": "secret", "extra_scopes": "groups api://a/b",
			"groups_claim": "https://example.com/roles", "admin_group": "CN=a, OU=b", "read_only_admin_group": null, "member_group": "<&>",
			"read_only_member_group": null, "domains": [{"domain": "b.example", "tenant": "acme"}, {"domain": "a.example", "tenant": "acme"}]}`,
	},
	{
		name: "the mail server", route: "/settings/email", page: "/settings/email", api: "/email",
		stored: `{"host": "localhost", "port": 2525, "security": "tls", "username": "a b", "password": "secret", "from": "\"Färe, <cap>\" <a+b@example.com>"}`,
	},
	{
		name: "what is emailed", route: "/account/email", page: "/account", action: "/account/email", api: "/people/1/subscriptions",
		stored: `{"topics": ["statement.closed", "call.overrun", "digest.ready"]}`,
	},
	{
		name: "a digest", route: ofWorkflow + "/edit", page: "/tenants/acme/workflows/news/edit", api: "/tenants/acme/workflows/news",
		stored: `{"kind": "digest", "schedule": "7 3 29 2 *", "schedule_suspended": true, "max_usd_per_run": 0,
			"sources": [{"name": "a, b", "text": "one\r\n\n  two </textarea>"}, {"url": "http://127.0.0.1:1/feed?a=1&b=2"}]}`,
	},
	{
		name: "an agent", route: ofWorkflow + "/edit", page: "/tenants/acme/workflows/helper/edit", api: "/tenants/acme/workflows/helper",
		stored: `{"kind": "agent", "instructions": "one\n\n\ttwo", "task": "", "schedule": null, "max_usd_per_run": null,
			"mcp_servers": [{"name": "first", "url": "http://127.0.0.1:1/mcp", "token": "t1"}, {"name": "second", "url": "http://127.0.0.1:1/mcp", "token": ""}]}`,
	},
}

func newEditedSite(t *testing.T) *site {
	s := newSite(t).withAcme()
	s.stripe.AddCustomer("cus_acme")
	s.stripe.AddCustomer("cus_other")
	s.put("/providers/local", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	s.put("/providers/spare", `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`)
	s.put("/models/a,b", `{"provider": "local", "input_usd": 1, "output_usd": 1}`)
	s.post("/tenants/acme/runs/r/tool-calls", `{"name": "stripe_charge"}`)
	s.link("", false) // The admin is person 1.
	s.put("/email", `{"host": "localhost", "port": 1, "from": "a@example.com"}`)
	return s
}

func (e editor) open(s *site, who visitor) htmlForm {
	return s.formIn(who.send(http.MethodGet, e.page, nil), cmp.Or(e.action, e.page))
}

// snapshot returns each value that the API shows, by its path. Of a policy, only the tenant's own is stored.
func (e editor) snapshot(s *site) map[string]string {
	values := map[string]string{}
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		if !value.IsObject() || len(value.Map()) == 0 {
			values[path] = value.Raw
			return
		}
		for name, inner := range value.Map() {
			if name != "version" {
				walk(path+"."+name, inner)
			}
		}
	}
	document := gjson.Parse(s.get(e.api).Body)
	if strings.HasSuffix(e.api, "/policy") {
		document = document.Get("own")
	}
	walk("", document)
	return values
}

func TestSavingAFormUnchangedChangesNothing(t *testing.T) {
	for _, editor := range editors {
		t.Run(editor.name, func(t *testing.T) {
			s := newEditedSite(t)
			s.put(editor.api, editor.stored)
			who := s.editorOf(editor)
			before := editor.snapshot(s)
			for range 2 {
				s.save(who, editor.open(s, who))
				testkit.Equal(t, "what is stored", editor.snapshot(s), before)
			}
		})
	}
}

func (s *site) editorOf(e editor) visitor {
	if e.asMember {
		return s.visitor("acme", false)
	}
	return s.visitor("", false)
}

func TestChangingOneFieldChangesOnlyThatField(t *testing.T) {
	for _, editor := range editors {
		t.Run(editor.name, func(t *testing.T) {
			s := newEditedSite(t)
			s.put(editor.api, editor.stored)
			who := s.editorOf(editor)
			original := editor.snapshot(s)
			for at, field := range editor.open(s, who).controls {
				if field.kind == "hidden" || needsAnotherField.MatchString(field.name) || editor.noRoutes && strings.HasPrefix(field.name, "routes.") {
					continue
				}
				form := editor.open(s, who)
				sent := s.changeField(who, form, at)
				testkit.Equal(t, "the form after changing "+field.name, shownValues(editor.open(s, who), field), shownValues(sent, field))
				for _, path := range differingKeys(original, editor.snapshot(s)) {
					if !storedPathOf(field.name).MatchString(path) {
						t.Errorf("changing %s changed %s", field.name, path)
					}
				}
				s.save(who, form.with("version", editor.open(s, who).control("version").value))
				s.put(editor.api, editor.stored)
				original = editor.snapshot(s)
			}
		})
	}
}

// needsAnotherField matches the fields of spare rows, those that mean nothing alone, and those that are never shown again.
var needsAnotherField = regexp.MustCompile(`^(headers|remove_headers|model|weight|issuer|remove_client_secret|passwords_off|host|remove_smtp_password)$|^providers\[|^credit_packs|new_route|new_tool|remove_token|mcp_servers\[0\]\.url|\[[2-9]\]|sources\[0\]\.url|sources\[1\]\.text`)

// changeField saves the form with another value in one field, and returns what it sent.
func (s *site) changeField(who visitor, form htmlForm, at int) htmlForm {
	field := form.controls[at]
	candidates := []string{
		"2", "0.25", "200", "2000", "UTC", "http://127.0.0.1:1/other", "5 4 * * *", "2099-04-05", "2099-04-05T06:07", "cus_other",
		"https://app.example", "c.example acme", "other@example.com",
	}
	if field.kind == "select" {
		candidates = slices.Clone(field.options)
		slices.Reverse(candidates) // The empty choice comes first, and removes a whole route.
	}
	var refused []string
	for _, candidate := range candidates {
		changed := form.with()
		switch {
		case field.kind == "checkbox":
			changed.controls[at].unchecked = !field.unchecked
		case candidate == field.value, field.name == "repeat" && candidate == "other", field.kind == "datetime-local" && !strings.Contains(candidate, "-05T"):
			continue
		default:
			changed.controls[at].value = candidate
		}
		answer := who.submit(changed)
		if answer.Status == http.StatusSeeOther {
			return changed
		}
		refused = append(refused, s.problems(answer)...)
	}
	s.t.Fatalf("%s took no other value: %v", field.name, refused)
	return form
}

// companions are the fields that show the same stored value as another, or that follow from it.
var companions = map[string]string{
	"repeat": "schedule", "schedule": "schedule", "models_allowed": `allowed_models|^routes\.(agent|c|digest)`, "time_zone": "bill_from|period_start",
	"irreversible.tool_costs.stripe_charge":   `^tool_costs\.stripe_charge`,
	"irreversible.tool_costs.wire_money":      `^tool_costs\.wire_money`,
	"tool_costs.stripe_charge.price_usd":      `^tool_costs\.stripe_charge$`,
	"tool_costs.wire_money.price_usd":         `^tool_costs\.wire_money$`,
	"allowed_models":                          `^routes\.(agent|c|digest)`,
	"irreversible.tool_costs.stripe_*":        `irreversible\.tool_costs\.stripe_charge`,
	"needs_approval.tool_costs.stripe_charge": `^tool_costs\.stripe_charge`,
	"needs_approval.tool_costs.stripe_*":      `needs_approval\.tool_costs\.stripe_charge`,
}

// shownValues returns the filled-in fields that a person sees, less the companions of the one that was changed.
func shownValues(form htmlForm, changed control) (shown []string) {
	companion := regexp.MustCompile(cmp.Or(companions[changed.name], "^$"))
	for _, field := range form.controls {
		if field.kind != "hidden" && field.kind != "password" && field.value != "" && !field.unchecked && !companion.MatchString(field.name) {
			shown = append(shown, field.name+"="+field.value)
		}
	}
	return shown
}

var storedPaths = map[string]string{
	"repeat": "schedule|next", "models_allowed": "allowed_models", "api_key": "key",
	// A cache price that is left empty follows the input price.
	"input_usd": "input_usd|cache_", "cache_write_usd": "cache_write", "schedule_suspended": "schedule_suspended|next",
}

// storedPathOf matches the paths in the API that a field may change.
func storedPathOf(field string) *regexp.Regexp {
	stem, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(field, "irreversible."), "needs_approval."), "[")
	// A tool that had no entry gets one, with the weight and switches that applied to it.
	if strings.HasPrefix(stem, "routes.") || strings.HasPrefix(stem, "tool_costs.") && strings.HasSuffix(stem, ".price_usd") {
		stem = stem[:strings.LastIndex(stem, ".")]
	}
	return regexp.MustCompile(cmp.Or(storedPaths[field], regexp.QuoteMeta(stem)) + `|^\.(policy|warnings|worst_case.*)$`)
}

func differingKeys(before, after map[string]string) []string {
	either := maps.Clone(before)
	maps.Copy(either, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(key string) bool { return before[key] == after[key] })
}

// A form that edits something stored has its version, so the list of editors can be checked against the pages.
func TestEveryEditingFormIsTested(t *testing.T) {
	s := newEditedSite(t)
	tested := map[string]bool{}
	for _, editor := range editors {
		s.put(editor.api, editor.stored)
		tested[editor.route] = true
	}
	who := s.visitor("", false)
	names := strings.NewReplacer(":tenant", "acme", ":plan", "odd", ":model", "odd", ":provider", "other", ":name", "ops", ":workflow", "news", ":run", "r")
	var found int
	for _, page := range s.Panel.Routes() {
		path, isPage := strings.CutPrefix(page, "GET ")
		if !isPage || path == "/events" {
			continue
		}
		forms := s.parse(who.send(http.MethodGet, names.Replace(path), nil)).Find(`form:has([name=version]:not([value="0"]))`)
		for _, form := range forms.EachIter() {
			found++
			action := form.AttrOr("action", "")
			if !slices.ContainsFunc(slices.Collect(maps.Keys(tested)), func(route string) bool { return routePattern(route).MatchString(action) }) {
				t.Errorf("the form that goes to %s is not among the editors", action)
			}
		}
	}
	testkit.Equal(t, "each tested route's form was found", found >= len(tested), true)
}

func routePattern(route string) *regexp.Regexp {
	return regexp.MustCompile("^" + regexp.MustCompile(`:\w+`).ReplaceAllString(route, "[^/]+") + "$")
}
