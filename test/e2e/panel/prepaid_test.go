package panel_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestAMemberBuysCreditAfterARefusedCall(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/plans/team", `{"prepaid": true, "credit_packs": [{"price": 9, "credit_usd": 10, "lifetime_days": 90}]}`)
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	refused := chat(key, "demo-small")
	testkit.Equal(t, "a call on an empty balance", refused.Status, http.StatusPaymentRequired)
	testkit.Equal(t, "the limit", refused.Header.Get("Farecap-Limit"), "balance")

	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Sees("The balance is empty")
	tab.Visit(regexp.MustCompile(`http://[^" ]+/balance`).FindString(refused.Text("error.message")))
	tab.Check()
	tab.Follow("Buy for $9.00")
	tab.Sees("Simulated checkout")
	tab.Follow("Pay")
	tab.Sees("$10 is added to the balance")
	testkit.Equal(t, "a call after paying", chat(key, "demo-small").Status, http.StatusOK)

	tab.Click("Turn on")
	tab.Fill("Threshold", "15")
	tab.Follow("Agree and save")
	tab.Sees("must be given before the card is charged")
	tab.Click("I agree to these charges")
	tab.Follow("Agree and save")
	tab.Sees("$20.00")
	tab.Sees("$9.00 of $36.00")

	tab.Click("Change")
	tab.Fill("Threshold", "3")
	tab.Click("I agree to these charges")
	s.post("/tenants/acme/grants", `{"amount_usd": 1}`)
	tab.Sees("$21.00")
	tab.Follow("Agree and save")
	testkit.Equal(t, "what was typed while the page changed", s.get("/tenants/acme/auto-top-up").Text("threshold_usd"), "3")
	tab.Follow("Turn off")
	tab.Sees("Automatic top-up is off")
}

func TestAnAdminSellsAndGrantsCredit(t *testing.T) {
	s := newSite(t).withAcme()
	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/plans/team")
	tab.Click("Prepaid")
	tab.Fill("Credit of pack 2", "25")
	tab.Fill("Price of pack 2", "0.10")
	tab.Follow("Save plan")
	tab.Sees("Price of pack 2 must be at least $0.50")
	tab.Fill("Price of pack 2", "20")
	tab.Follow("Save plan")
	testkit.Equal(t, "the packs", s.get("/plans/team").Text("credit_packs"), `[{"id":"25","price":"20","currency":"usd","credit_usd":"25"}]`)

	tab.Visit(s.URL + "/tenants/acme")
	tab.Click("Grant credit")
	tab.Fill("Amount", "500")
	tab.Fill("Reason", "Annual contract")
	tab.Follow("Grant credit")
	tab.Fill("Confirmation", "500")
	tab.Follow("Grant credit")
	tab.Sees("$500 is added to the balance")

	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.2"}`)
	refund := s.visitor("", false).send(http.MethodPost, "/tenants/acme/runs/r/credit", url.Values{"amount_usd": {"0.2745"}})
	testkit.Equal(t, "refunding the run", refund.Status, http.StatusSeeOther)
	tab.Reload()
	tab.Click("Revoke")
	tab.Follow("Revoke")
	tab.Sees("$500.00 is withdrawn")
	tab.Sees("The balance is empty")
	tab.Check()
}

func TestMarginsExplainALossOnAPlanThatCannotLose(t *testing.T) {
	s := newSite(t)
	s.put("/plans/credit", `{"prepaid": true, "markup_percent": 50, "policy": {}}`)
	s.put("/tenants/acme", `{"plan": "credit"}`)
	s.post("/tenants/acme/grants", `{"id": "free", "amount_usd": 5}`)
	s.post("/tenants/acme/grants", `{"id": "bought", "amount_usd": 20, "paid_usd": 10}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": 6, "task": "render"}`)
	s.post("/tenants/acme/grants/bought/revoke", "")
	s.post("/tenants/acme/credits", `{"run": "r", "amount_usd": 9}`)

	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/margins")
	tab.Sees("Before refunds, credits and free grants, this plan can't lose money")
	tab.Sees("It has lost $6.00 in this month")
	if text := tab.Text("main"); strings.Contains(text, "No usage") {
		t.Errorf("the refund has a row of its own: %s", text)
	}
}
