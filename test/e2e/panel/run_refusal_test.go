package panel_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestARunsPageLeadsToTheLimitThatRefusedIt(t *testing.T) {
	cases := []struct{ name, policy, key, limit, link, advice string }{
		{
			name: "a user's cap", policy: `{"max_usd_per_user_per_day": 0.000001}`, key: `"user": "ann"`,
			limit: "of the user ann", link: "/tenants/acme/users/ann", advice: "to raise the limit",
		},
		{
			name: "the cap of calls with no user", policy: `{"max_usd_per_user_per_day": 0.000001}`, key: `"name": "laptop"`,
			limit: "of the calls that name no user", link: "/tenants/acme/budgets", advice: "to raise the limit",
		},
		{
			name: "a key's cap", policy: `{}`, key: `"name": "laptop", "max_usd_per_day": 0.000001`,
			limit: "of the key laptop", link: "/tenants/acme/keys", advice: "for a key with a higher cap",
		},
		{
			name: "the tenant's cap", policy: `{"max_usd_per_day": 0.000001}`, key: `"name": "laptop"`,
			limit: " by “Cap per day”: demo-small needed", link: "/tenants/acme/budgets", advice: "to raise the limit",
		},
		{
			name: "the run's own cap", policy: `{"max_usd_per_run": 0.000001}`, key: `"name": "laptop"`,
			limit: " by “Cap per run”: demo-small needed", advice: "to raise the limit",
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t).withAcme()
			s.put("/tenants/acme/runs/r", `{}`)
			s.put("/tenants/acme/policy", c.policy)
			key := s.As(s.post("/keys", `{"kind": "tenant", "tenant": "acme", `+c.key+`}`).Text("key"))
			member := s.visitor("acme", true)

			contains(t, "the refusal", chat(key, "demo-small", "Farecap-Run", "r").Body, c.advice)
			page := s.parse(member.send(http.MethodGet, "/tenants/acme/runs/r", nil))
			notice := page.Find(`.notice:contains("The latest call was refused")`)
			contains(t, "the notice", notice.Text(), c.limit)
			testkit.Equal(t, "its link", notice.Find("a").AttrOr("href", ""), c.link)
			if c.link != "" {
				testkit.Equal(t, "the linked page", member.send(http.MethodGet, c.link, nil).Status, http.StatusOK)
			}
			contains(t, "the dial", page.Find(".dial-note").Text(), "Last call refused")

			s.put("/tenants/acme/policy", `{}`)
			s.call("acme", "r", "demo-small")
			page = s.parse(member.send(http.MethodGet, "/tenants/acme/runs/r", nil))
			testkit.Equal(t, "notices after a call went through", page.Find(`.notice:contains("refused")`).Length(), 0)
			contains(t, "the dial after a call went through", page.Find(".dial-note").Text(), "Within cap")
		})
	}
}

func TestListsShowThatCallsAreRefused(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "r", "demo-small", "Farecap-User", "ann")
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme", "user": "ann", "max_usd_per_day": 0.000001}`)
	chat(key, "demo-small", "Farecap-Run", "r")
	admin := s.visitor("", false)
	textOf := func(path, selector string) string {
		return s.parse(admin.send(http.MethodGet, path, nil)).Find(selector).First().Text()
	}
	testkit.Equal(t, "the user", textOf("/tenants/acme/users", "tbody .badge"), "Last call refused")
	contains(t, "the live runs", textOf("/", ".runs"), "Last call refused")
	testkit.Equal(t, "the tenant", textOf("/tenants", "tbody .badge"), "Within cap")
	s.call("acme", "r", "demo-small", "Farecap-User", "ann")
	testkit.Equal(t, "the user, after a call went through", textOf("/tenants/acme/users", "tbody .badge"), "No cap")
	contains(t, "the live runs, after a call went through", textOf("/", ".runs"), "Within cap")
}

func TestPagesShowThatATenantsCallsAreRefused(t *testing.T) {
	s := newSite(t).withAcme()
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	admin := s.visitor("", false)
	state := func() [2]string {
		badge := s.parse(admin.send(http.MethodGet, "/tenants", nil)).Find("tbody .badge").First().Text()
		link := s.parse(admin.send(http.MethodGet, "/tenants/acme", nil)).Find(`.notice:contains("The latest call was refused") a`).Text()
		return [2]string{badge, link}
	}
	s.call("acme", "r", "demo-small")
	s.put("/tenants/acme/policy", `{"max_usd_per_day": 0.000001}`)
	chat(key, "demo-small", "Farecap-Run", "r")
	testkit.Equal(t, "at the day's cap", state(), [2]string{"Last call refused", "See the tenant’s limits"})
	s.put("/tenants/acme/policy", `{"max_usd_per_day": 1}`)
	testkit.Equal(t, "once the cap is raised", state(), [2]string{"Within cap", ""})
	s.call("acme", "r", "demo-small")
	s.put("/tenants/acme/policy", `{"max_usd_per_day": 0.000001}`)
	testkit.Equal(t, "after a call went through", state(), [2]string{"Within cap", ""})
}

func TestAChildsPageLeadsToTheParentWhoseCapRefusedIt(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/acme/runs/top", `{"max_usd_per_run": 0.000001}`)
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	chat(key, "demo-small", "Farecap-Run", "child", "Farecap-Parent-Run", "top")
	page := s.parse(s.visitor("", false).send(http.MethodGet, "/tenants/acme/runs/child", nil))
	testkit.Equal(t, "the notice's link", page.Find(`.notice:contains("refused") a`).AttrOr("href", ""), "/tenants/acme/runs/top")
	contains(t, "the limits dialog", page.Find("dialog").Text(), "The limit of its parent run top applies too, and has $0.000001 left.")
}

func TestAnOpenRunHasTheSameCapInListsAsOnItsPage(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "ended", "demo-small")
	s.post("/tenants/acme/runs/ended/finish", "{}")
	s.call("acme", "open", "demo-small")
	s.put("/tenants/acme/policy", `{"max_usd_per_run": 0.2}`)
	capOf := func(run string) [2]string {
		listed := s.API(http.MethodGet, "/tenants/acme/runs", "").Text(`items.#(id=="` + run + `").cap_usd`)
		return [2]string{listed, s.API(http.MethodGet, "/tenants/acme/runs/"+run, "").Text("cap_usd")}
	}
	testkit.Equal(t, "the open run", capOf("open"), [2]string{"0.2", "0.2"})
	testkit.Equal(t, "the ended run", capOf("ended"), [2]string{"0.5", "0.5"})
}

func TestAClosedTenantNeedsNoAttention(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/plans/team", `{"monthly_fee_usd": 0, "bill_usage": false}`)
	s.post("/tenants/acme/runs/r/charges", `{"id": "c", "task": "search", "cost_usd": 0.1}`)
	admin := s.visitor("", false)
	contains(t, "while it is open", s.parse(admin.send(http.MethodGet, "/", nil)).Text(), "Losing money")
	s.post("/tenants/acme/close", "{}")
	testkit.Equal(t, "its run", s.API(http.MethodGet, "/tenants/acme/runs/r", "").Text("status"), "stopped")
	testkit.Equal(t, "concerns", s.parse(admin.send(http.MethodGet, "/", nil)).Find(`.badge:contains("Losing money")`).Length(), 0)
	testkit.Equal(t, "forecasts", s.parse(admin.send(http.MethodGet, "/tenants/acme", nil)).Find(`dt:contains("Forecast")`).Length(), 0)
}

func TestConnectOffersAModelOfAnotherProtocol(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/providers/anthropic", `{"vendor": "anthropic", "base_url": "http://127.0.0.1:1", "api_key": "sk-ant-test"}`)
	page := s.parse(s.visitor("acme", false).send(http.MethodGet, "/connect", nil))
	testkit.Equal(t, "snippets with an offline model", page.Find(`pre:contains("demo-small")`).Length(), 0)
	contains(t, "the snippets", page.Find("pre").Text(), "claude-haiku")
}
