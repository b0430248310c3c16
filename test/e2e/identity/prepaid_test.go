package identity_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

// newPrepaidSite has two tenants with $10 of credit each.
func newPrepaidSite(t *testing.T) *site {
	s := newSite(t)
	s.put("/plans/default", `{"prepaid": true, "policy": {}}`)
	s.post("/tenants/acme/grants", `{"amount_usd": 10}`)
	s.post("/tenants/rival/grants", `{"amount_usd": 10}`)
	return s
}

func TestNobodyIsToldOfAnEmptyBalanceAfterRefillingIt(t *testing.T) {
	s := newPrepaidSite(t)
	members := []*visitor{s.join(bo, "acme"), s.join(cy, "rival")}
	server := s.withEmail()
	server.stop()
	for _, member := range members {
		member.post("/account/email", "version", "1", "topics", "balance.empty")
	}
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": 10}`)
	s.post("/tenants/rival/runs/r/charges", `{"cost_usd": 10}`)
	testkit.Eventually(t, "both messages wait", func() bool { return s.get("/email/messages").Get("items.#").Int() == 2 })

	s.post("/tenants/acme/grants", `{"amount_usd": 100}`)
	testkit.Eventually(t, "one is withdrawn", func() bool { return s.get("/email/messages").Get("items.#").Int() == 1 })
	server = startMailpit(t, server.smtpPort)
	s.post("/email/retry", "")
	contains(t, "the other tenant's message", s.expect(server, map[string]int{cy: 1})[cy][0].subject, "Balance empty")
}

func TestTheBalancePageOffersTheLowBalanceEmail(t *testing.T) {
	s := newPrepaidSite(t)
	member := s.join(bo, "acme")
	isOffered := func() bool {
		return strings.Contains(member.open("/tenants/acme/balance").text("main"), "You get no email when the balance is low")
	}
	testkit.Equal(t, "while email is off", isOffered(), false)
	s.withEmail()
	testkit.Equal(t, "once it is on", isOffered(), true)
	member.post("/account/email", "version", "1", "topics", "balance.low")
	testkit.Equal(t, "once it is chosen", isOffered(), false)
}

func TestAMemberSeesThatTheLastCentsCannotPayForACall(t *testing.T) {
	s := newPrepaidSite(t)
	member := s.join(bo, "acme")
	warns := func() bool { return strings.Contains(member.open("/").text("main"), "The balance ran short") }
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "9.962"}`)
	overview := member.open("/").text("main")
	for _, figure := range []string{"Balance", "Left today"} {
		contains(t, "the overview", strings.ReplaceAll(overview, " $", "$"), figure+"$0.04")
	}
	testkit.Equal(t, "before a refusal", warns(), false)

	refused := s.Do(http.MethodPost, "/api/v1/tenants/acme/runs/r/charges", `{"cost_usd": "0.05"}`)
	testkit.Equal(t, "the charge", refused.Status, http.StatusPaymentRequired)
	testkit.Eventually(t, "the overview warns", warns)
	s.post("/tenants/acme/grants", `{"amount_usd": 5}`)
	testkit.Equal(t, "after a grant", warns(), false)
}
