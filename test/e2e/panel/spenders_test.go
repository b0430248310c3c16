package panel_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestAMemberCapsAndSuspendsAUser(t *testing.T) {
	s := newSite(t).withAcme()
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.1", "user": "ann"}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.2", "user": "bob"}`)
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Follow("Users")
	contains(t, "the highest spender", tab.Text("tbody tr:first-child"), "bob")
	tab.Follow("ann")
	tab.Fill("Cap per day", "0.15")
	tab.Follow("Save caps")
	tab.Sees("$0.01 left of $0.15")
	tab.Visit(s.URL + "/tenants/acme/users?sort=limit")
	contains(t, "the nearest to a cap", tab.Text("tbody tr:first-child"), "ann")

	tab.Follow("ann")
	tab.Click("Suspend")
	tab.Follow("Suspend")
	tab.Sees("This user is suspended")
	refusal := s.Do(http.MethodPost, "/api/v1/tenants/acme/runs/r/charges", `{"cost_usd": "0.001", "user": "ann"}`)
	testkit.Equal(t, "a charge", refusal.Text("code"), "user_suspended")
}

func TestAMemberMakesALimitedKey(t *testing.T) {
	s := newSite(t).withAcme()
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Follow("Keys")
	tab.Click("Create a key")
	tab.Choose("Expires", "hour")
	tab.Fill("Total cap", "2")
	tab.Fill("Only for the user", "ann")
	tab.Fill("Only these models", "demo-small")
	tab.Check()
	tab.Follow("Create key")
	key := s.As(tab.Text(".secret pre"))
	testkit.Equal(t, "its calls", []int{chat(key, "demo-small").Status, chat(key, "demo-large").Status}, []int{http.StatusOK, http.StatusForbidden})
	testkit.Equal(t, "its limits", s.get("/keys").Text("items.0.[user,max_usd_total]"), `["ann","2"]`)
	testkit.Equal(t, "it expires", s.get("/keys").Get("items.0.expires_at").Exists(), true)
}

func TestAnApprovalsAlertLeadsToItsPage(t *testing.T) {
	s := newSite(t).withAcme()
	id := s.askApproval("r", `{"to": "<b>Mallory</b>"}`)
	link := s.get("/tenants/acme/alerts").Text("items.0.url")
	testkit.Equal(t, "the alert's link", link, s.URL+"/tenants/acme/approvals/"+id)
	toAReader := s.visitor("acme", true).send(http.MethodGet, link[len(s.URL):], nil).Body
	testkit.Equal(t, "a read-only member sees the arguments", strings.Contains(toAReader, "Mallory"), false)

	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Visit(link)
	tab.Sees("<b>Mallory</b>")
	tab.Follow("Approve")
	testkit.Equal(t, "who decided", s.get("/audit").Text("items.0.[action,actor]"), `["approval.approve","member@example.com"]`)
	testkit.Equal(t, "the alert is resolved", s.get("/tenants/acme/alerts").Get("items.0.resolved").Bool(), true)
}

func TestAChildRunShowsItsParentsTighterCap(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/acme", `{"terms": {"markup_percent": 0}}`)
	s.put("/tenants/acme/runs/study", `{"max_usd_per_run": "0.1", "max_irreversible_per_run": 2}`)
	for child, cost := range map[string]string{"pricing": "0.02", "rivals": "0.07"} {
		s.put("/tenants/acme/runs/"+child, `{"parent": "study"}`)
		s.post("/tenants/acme/runs/"+child+"/charges", `{"cost_usd": `+cost+`}`)
	}
	s.post("/tenants/acme/runs/rivals/finish", "")
	for _, child := range []string{"pricing", "rivals"} {
		testkit.Equal(t, child+"'s cap", s.get("/tenants/acme/runs/"+child).Text("[cap_usd,cap_from]"), `["0.1","study"]`)
	}
	testkit.Equal(t, "the list's caps", s.get("/tenants/acme/runs").Text("items.#.cap_usd"), `["0.1","0.1","0.1"]`)

	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Visit(s.URL + "/tenants/acme/runs/pricing")
	tab.Sees("of at most $0.10")
	tab.Sees("Left in the shared cap $0.01")
	tab.Sees("tokens. It shares the $0.10 cap of study, which has spent $0.09")
	tab.Sees("Irreversible calls per run, of study 0 / 2")
	contains(t, "the child's own page", tab.Text(".dial-note"), "Near shared cap")

	admin := s.enter(browser.Start(t).Tab(), "")
	contains(t, "the parent among the live runs", admin.Text(`.runs li:has(a[href$="/study"])`), "$0.09")
	contains(t, "the child among the live runs", admin.Text(`.runs li:has(a[href$="/pricing"])`), "Near shared cap")
}

func TestADeniedToolCallCountsAsRefused(t *testing.T) {
	s := newSite(t).withAcme()
	for arguments, decision := range map[string]string{`{"to": "Ann"}`: "approve", `{"to": "Bob"}`: "deny"} {
		s.post("/tenants/acme/approvals/"+s.askApproval("r", arguments)+"/"+decision, "")
		s.askApproval("r", arguments)
	}
	page := s.parse(s.visitor("acme", false).send(http.MethodGet, "/tenants/acme/runs/r", nil))
	cells := page.Find(`tr:has(th code:contains("wire_money")) td`)
	testkit.Equal(t, "allowed and refused", []string{cells.Eq(0).Text(), cells.Eq(1).Text()}, []string{"1", "1"})
}
