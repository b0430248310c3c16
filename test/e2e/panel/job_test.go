package panel_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

func TestTheWholeJob(t *testing.T) {
	rival := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><body><h1>Pricing</h1><p>The Team plan now costs $15 a seat each month.</p></body></html>`)
	}))
	defer rival.Close()
	s := newSite(t)
	s.stripe.Subscribe("cus_acme", time.Now().AddDate(0, 0, -3))
	setup, err := s.Auth.SetupLink(t.Context())
	testkit.Must(t, err)
	chromium := browser.Start(t)
	admin := chromium.Tab()
	member := chromium.Tab()

	admin.Visit(s.URL + setup.Path())
	admin.Fill("Email", "admin@example.com")
	admin.Fill("Password", password)
	admin.Follow("Continue")
	admin.Follow("Add a tenant")
	admin.Click("Add tenant")
	admin.Fill("Name", "Acme Freight")
	admin.Fill("Id", "acme")
	admin.Follow("Add tenant")
	admin.Visit(admin.URL() + "/settings")
	admin.Fill("Stripe customer", "cus_acme")
	admin.Follow("Save settings")
	join(s, admin, member, "acme")

	member.Follow("Budgets")
	member.Fill("Cap per run", "$0.007")
	member.Choose("critique, model 1", "demo-large")
	member.Fill("critique, max output", "100")
	member.Follow("Save budgets")
	member.Click("More")
	member.Follow("Workflows")
	member.Follow("New digest")
	member.Fill("Name", "Rivals")
	member.Fill("Source 1 name", "Rival pricing")
	member.Fill("Source 1 address", rival.URL)
	member.Choose("Schedule", views.OtherSchedule)
	member.Fill("Cron expression", "30 17 * * 5")
	member.Follow("Save digest")
	member.Sees("Fridays at 17:30 (UTC)")
	member.Follow("Start a run")
	member.Sees("Rivals Finished")
	contains(t, "the digest", member.Text("#result"), "$15")
	bill := member.Text(".entries")
	contains(t, "the bill", bill, "digest_draft Downgraded")
	contains(t, "the bill", bill, "Switched to demo-small")
	contains(t, "the bill", bill, "demo-large needed up to $")
	member.Check()

	run := s.get("/tenants/acme/runs").Text("items.0.id")
	testkit.Equal(t, "the changed route", s.get("/tenants/acme/runs/"+run+"/entries").Text(`items.#(task=="critique").model`), "demo-large")
	charge := testkit.USD(s.get("/tenants/acme/usage").Text("charge_usd"))
	testkit.Equal(t, "the dial", member.Text(".fare"), "Spent "+views.Fare(charge)+" of at most $0.007")

	member.Follow("Workflows")
	member.Sees("Fridays at 17:30 (UTC)")
	member.Follow("Runs")
	testkit.Equal(t, "the run's title in the list", member.Text(".run-list tbody th a"), "Rivals")
	contains(t, "the run's notes in the list", member.Text(".run-list tbody th small"), run)

	member.Follow("Statements")
	member.Follow("By user, key, run and call")
	member.Sees("Users Most expensive first. User Entries Charge Owed dispatch@example.com")

	admin.Follow("Billing")
	admin.Follow("Sync now")
	testkit.Equal(t, "Stripe's total, in micro-dollars", s.stripe.Total("cus_acme"), int64(charge/budget.MicroDollar))
	t.Logf("charged %s; Stripe has %d", charge, s.stripe.Total("cus_acme"))
}
