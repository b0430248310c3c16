package panel_test

import (
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestTheSidebarKeepsUnusedPagesUnderMore(t *testing.T) {
	s := newSite(t, func(config *web.Config) { config.Stripe.Key = "" }).withAcme()
	s.put("/tenants/other", `{}`)
	s.put("/tenants/other/workflows/watch", `{"kind": "digest", "sources": [{"name": "a", "text": "a"}]}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.1"}`)
	chromium := browser.Start(t)
	underMore := func(tab *browser.Tab) string {
		tab.Visit(s.URL + "/runs")
		tab.Click("More")
		return tab.Text("nav details a")
	}
	admin := s.enter(chromium.Tab(), "")
	member := s.enter(chromium.Tab(), "acme")
	testkit.Equal(t, "an admin's", underMore(admin), "Approvals Billing")
	testkit.Equal(t, "a member's", underMore(member), "Workflows Approvals Users")
	member.Follow("Users")
	testkit.Equal(t, "the open page, which stays in sight", member.Text("nav details[open] [aria-current]"), "Users")

	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.1", "user": "ann"}`)
	s.askApproval("r", `{}`)
	testkit.Equal(t, "an admin's, later", underMore(admin), "Billing")
	testkit.Equal(t, "a member's, later", underMore(member), "Workflows")
}
