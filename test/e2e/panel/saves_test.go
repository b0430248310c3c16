package panel_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

const budgetsPath = "/tenants/acme/budgets"

func TestAToolUnderAPrefixKeepsWhatWasNotChanged(t *testing.T) {
	const weight, flag = "tool_costs.stripe_charge", "irreversible.tool_costs.stripe_charge"
	for name, c := range map[string]struct {
		prefixIrreversible string
		typed              []string
		tool, want         string
	}{
		"a new weight":             {"true", []string{weight, "15"}, "stripe_charge", `{"cost_weight":"15","irreversible":true}`},
		"a new row":                {"true", []string{"new_tool", "stripe_payout", "new_tool.weight", "15"}, "stripe_payout", `{"cost_weight":"15","irreversible":true}`},
		"marked irreversible":      {"false", []string{flag, "on"}, "stripe_charge", `{"cost_weight":"10","irreversible":true}`},
		"exempted":                 {"true", []string{flag, ""}, "stripe_charge", `{"cost_weight":"10"}`},
		"only the prefix":          {"true", []string{"irreversible.tool_costs.stripe_*", ""}, "stripe_charge", ""},
		"together with the prefix": {"false", []string{"irreversible.tool_costs.stripe_*", "on", weight, "15"}, "stripe_charge", `{"cost_weight":"15","irreversible":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newEditedSite(t)
			s.put("/tenants/acme/policy", `{"tool_costs": {"stripe_*": {"cost_weight": 10, "irreversible": `+c.prefixIrreversible+`}}}`)
			member := s.visitor("acme", false)
			s.save(member, s.form(member, budgetsPath).with(c.typed...))
			testkit.Equal(t, "its cost", s.get("/tenants/acme/policy").Text("own.tool_costs."+c.tool), c.want)
		})
	}
}

func TestARefusedFormListsEveryProblemByItsLabel(t *testing.T) {
	s := newSite(t).withAcme()
	admin := s.visitor("", false)
	for name, c := range map[string]struct {
		path        string
		typed, want []string
	}{
		"a tool with no name":  {budgetsPath, []string{"irreversible.new_tool.weight", "on"}, []string{"New tool’s name must name the tool that the row is for."}},
		"a route with no task": {budgetsPath, []string{"new_route.max_output_tokens", "50"}, []string{"New route’s task must name the task that the route is for."}},
		"a route twice":        {budgetsPath, []string{"new_route", "agent", "new_route.models", "demo-small"}, []string{"New route’s task already has a route: edit that one."}},
		"budgets": {budgetsPath, []string{"max_usd_per_run", "abc", "max_usd_per_day", "26", "max_usd_per_month", "501", "max_iterations", "0", "tool_costs.refund", "1"}, []string{
			"Cap per run must be a number such as 0.05.", "Cap per day is over the plan's maximum of $25.", "Cap per month is over the plan's maximum of $500.",
			"Drafts per digest must be from 1 to 20.", "refund, weight is lower than the plan's weight of 10.",
		}},
		"a plan": {"/plans/team", []string{"monthly_fee_usd", "x", "max_iterations", "21", "max_output_tokens", "0"}, []string{
			"Monthly fee must be a number such as 0.05.", "Drafts per digest must be from 1 to 20.", "Max output tokens must be from 1 to ",
		}},
		"a tenant":                {"/tenants/acme/settings", []string{"time_zone", "Mars", "period_start", "soon"}, []string{"Time zone must be a name", "Period start must be"}},
		"a field that is hidden":  {"/workflows/new/digest", []string{"name", "d", "repeat", "never"}, []string{"Cron expression ", "Sources must list from 1 to 50 sources."}},
		"two sources":             {"/workflows/new/digest", []string{"name", "d", "sources[0].name", "a", "sources[1].url", "ftp://x"}, []string{"Source 1 address ", "Source 2 address "}},
		"a webhook":               {"/alerts/webhooks", []string{"url", "ftp://x"}, []string{"Name must not be empty.", "Address "}},
		"another field mentioned": {"/tenants/acme/top-up", nil, []string{"Add to the monthly cap must be above 0, unless “Add to the daily cap” is"}},
	} {
		t.Run(name, func(t *testing.T) {
			page := admin.send(http.MethodGet, strings.TrimSuffix(c.path, "/top-up"), nil)
			got := s.problems(admin.submit(s.formIn(page, c.path).with(c.typed...)))
			if len(got) != len(c.want)+1 {
				t.Fatalf("got %q, want a headline and %q", got, c.want)
			}
			for at, want := range c.want {
				contains(t, "a problem", got[at+1], want)
			}
		})
	}
	testkit.Equal(t, "what the dry runs saved", s.get("/tenants/acme/policy").Text("own"), "{}")
}

func TestATokenSurvivesARefusedForm(t *testing.T) {
	s := newSite(t).withAcme()
	member := s.visitor("acme", false)
	const path = "/workflows/new/agent"
	typed := s.form(member, path).with("name", "helper", "task", "Help.", "max_usd_per_run", "lots",
		"mcp_servers[1].url", "http://127.0.0.1:1/mcp", "mcp_servers[1].token", "a-token")
	s.save(member, s.formIn(member.submit(typed), path).with("max_usd_per_run", "0.1"))
	const edit = "/tenants/acme/workflows/helper/edit"
	hasToken := func() bool {
		return strings.Contains(member.send(http.MethodGet, edit, nil).Body, "Kept for this address")
	}
	testkit.Equal(t, "it has a token", hasToken(), true)

	moved := s.form(member, edit).with("mcp_servers[0].url", "http://127.0.0.1:1/moved")
	contains(t, "a new address alone", s.problems(member.submit(moved))[1], "Server 1 token must be entered again")
	s.save(member, moved.with("mcp_servers[0].remove_token", "on"))
	testkit.Equal(t, "it has a token once that is removed", hasToken(), false)

	refused := member.send(http.MethodPost, "/sign-in", map[string][]string{"email": {"a@example.com"}, "password": {password}})
	testkit.Equal(t, "a person's password comes back", strings.Contains(refused.Body, password), false)
}

func TestOnlyAChangeOfTheSameThingIsAConflict(t *testing.T) {
	s := newSite(t).withAcme()
	admin := s.visitor("", false)
	member := s.visitor("acme", false)
	s.put("/plans/team", `{"policy": {"max_usd_per_month": 500, "routes": {"support": {"models": ["demo-small"]}}}}`)
	budgets := s.form(member, budgetsPath)
	settings := s.form(admin, "/tenants/acme/settings")

	s.post("/tenants/acme/top-up", `{"month_usd": 5}`)
	s.put("/plans/team", `{"policy": {"max_usd_per_month": 500, "routes": {"support": {"models": ["demo-large"]}}}}`)
	s.save(member, budgets.with("max_usd_per_run", "0.1"))
	testkit.Equal(t, "the policy", s.get("/tenants/acme/policy").Text("own"), `{"max_usd_per_run":"0.1"}`)
	s.save(admin, settings.with("name", "Acme Air"))

	answer := admin.submit(settings.with("time_zone", "Asia/Tokyo"))
	testkit.Equal(t, "a stale form", answer.Status, http.StatusConflict)
	contains(t, "what it says", s.problems(answer)[0], "See their change")
}

func TestATypedFormOutlivesItsSession(t *testing.T) {
	s := newSite(t).withAcme()
	chromium := browser.Start(t)
	admin := s.enter(chromium.Tab(), "")
	member := chromium.Tab()
	join(s, admin, member, "acme")
	member.Follow("Budgets")
	member.Fill("Cap per run", "0.25")
	s.API(http.MethodDelete, "/people/"+s.get("/people?tenant=acme").Text("items.0.id")+"/sessions", "")

	member.Follow("Save budgets")
	member.Sees("Your sign-in has expired")
	for _, typed := range []string{"not the password", password} {
		member.Fill("Email", "dispatch@example.com")
		member.Fill("Password", typed)
		member.Follow("Sign in")
	}
	member.Check()
	member.Follow("Send what I typed")
	member.Sees("Saved.")
	testkit.Equal(t, "the policy", s.get("/tenants/acme/policy").Text("own"), `{"max_usd_per_run":"0.25"}`)
}

func TestReloadingRepeatsNothing(t *testing.T) {
	s := newSite(t).withAcme()
	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/tenants/acme/team")
	tab.Click("Invite")
	tab.Fill("Email", "new@example.com")
	tab.Follow("Create invitation")
	link := tab.Text(".secret pre")
	tab.Reload()
	testkit.Equal(t, "the link after a reload", s.As("").Do(http.MethodGet, strings.TrimPrefix(link, s.URL), "").Status, http.StatusOK)
	testkit.Equal(t, "shown again", tab.Text(".secret pre"), "")

	tab.Visit(s.URL + "/keys")
	tab.Click("Create a key")
	tab.Choose("Kind", "tenant")
	tab.Fill("Tenant", "acme")
	tab.Choose("Kind", "service") // Which hides the tenant.
	tab.Follow("Create key")
	contains(t, "the key", tab.Text(".secret pre"), "fc_service_")
	tab.Reload()
	testkit.Equal(t, "keys", s.get("/keys").Get("items.#").Int(), 1)
}

func TestInvitingAgainKeepsAccess(t *testing.T) {
	s := newSite(t).withAcme()
	admin := s.visitor("", false)
	readOnly := func() bool { return s.get("/people?tenant=acme").Get("items.0.read_only").Bool() }
	const team = "/tenants/acme/team"
	page := admin.send(http.MethodGet, team, nil)
	s.post("/tenants/acme/sign-in-links", `{"email": "reader@example.com", "read_only": true}`)
	for _, action := range []string{team + "/sign-in-link", team} {
		s.save(admin, s.formIn(page, action).with("email", "Reader@example.com"))
		testkit.Equal(t, "after "+action, readOnly(), true)
	}
	s.post("/invitations", `{"email": "reader@example.com", "tenant": "acme"}`)
	testkit.Equal(t, "after the API's", readOnly(), true)
	s.save(admin, s.formIn(page, team).with("email", "reader@example.com", "read_only", "false"))
	testkit.Equal(t, "after choosing full access", readOnly(), false)
}
