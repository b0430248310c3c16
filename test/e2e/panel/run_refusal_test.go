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
			testkit.Equal(t, "the linked page", member.send(http.MethodGet, c.link, nil).Status, http.StatusOK)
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
	contains(t, "the live runs", textOf("/", "main"), "Had a refusal")
	s.call("acme", "r", "demo-small", "Farecap-User", "ann")
	testkit.Equal(t, "the user, after a call went through", textOf("/tenants/acme/users", "tbody .badge"), "No cap")
}

func TestConnectOffersAModelOfAnotherProtocol(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/providers/anthropic", `{"vendor": "anthropic", "base_url": "http://127.0.0.1:1", "api_key": "sk-ant-test"}`)
	page := s.parse(s.visitor("acme", false).send(http.MethodGet, "/connect", nil))
	testkit.Equal(t, "snippets with an offline model", page.Find(`pre:contains("demo-small")`).Length(), 0)
	contains(t, "the snippets", page.Find("pre").Text(), "claude-haiku")
}
