package panel_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestOverviewsFollowSpending(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/plans/team", `{"markup_percent": 0}`)
	chromium := browser.Start(t)
	member := s.enter(chromium.Tab(), "acme")
	admin := s.enter(chromium.Tab(), "")
	member.Resize(browser.Phone)
	member.Sees("Recent runs Live")
	admin.Sees("Live runs Live")
	testkit.Equal(t, "the first figure", member.Text(".figures > :first-child"), "Left today $25.00 Of the $25 cap per day")

	s.post("/tenants/acme/runs/first/charges", `{"task": "search", "cost_usd": "0.401"}`)
	member.Sees("Left today $24.59")
	member.Sees("Usage this period $0.40")
	admin.Sees("Provider cost $0.40")
	admin.Sees("1 active tenant · 1 run")
	s.put("/tenants/acme/policy", `{"max_usd_per_month": 1}`)
	member.Sees("Left today $0.59 Of the $1 cap per month")
	member.Check()
}

func TestTheHaltBannerFollowsTheHalt(t *testing.T) {
	s := newSite(t).withAcme()
	chromium := browser.Start(t)
	live := s.enter(chromium.Tab(), "acme")
	still := s.enter(chromium.Tab(), "acme")
	live.Sees("Recent runs Live")
	s.put("/halt", `{"halted": true}`)
	live.Sees("An admin has halted all calls")
	live.Sees("Alerts 1 new")
	still.Follow("Budgets")
	still.Sees("An admin has halted all calls")
	still.Fill("Cap per run", "0.2")

	s.put("/halt", `{"halted": false}`)
	for _, tab := range []*browser.Tab{live, still} {
		testkit.Eventually(t, "the banner goes", func() bool { return !strings.Contains(tab.Text("main"), "halted all calls") })
	}
	testkit.Equal(t, "what was typed", still.Value("Cap per run"), "0.2")
}

func TestWhatIfDropsAnAnswerThatItCouldNotRefresh(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "first", "demo-large")
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Follow("Budgets")
	for _, fail := range []func(){
		func() { tab.Offline(true) },
		func() {
			s.API(http.MethodDelete, "/people/"+s.get("/people?tenant=acme").Text("items.0.id")+"/sessions", "")
		},
	} {
		tab.Offline(false)
		tab.Fill("Cap per run", "0.4")
		tab.Sees("This would have stopped none")
		fail()
		tab.Fill("Cap per run", "0")
		tab.Sees("No preview of these changes.")
		testkit.Equal(t, "the old answer shows", strings.Contains(tab.Text("main"), "would have"), false)
	}
	tab.IgnoreConsole()
}
