package panel_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestTypedMoneyWithoutScripts(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "first", "demo-large")
	tab := s.enter(browser.Start(t).Tab().WithoutScripts(), "acme")
	tab.Follow("Budgets")

	tab.Fill("Cap per run", " $0,05 ")
	tab.Fill("Cap per day", "1,000")
	tab.Fill("Cap per month", "-1")
	tab.Follow("Save budgets")
	testkit.Equal(t, "status", tab.Status(), http.StatusUnprocessableEntity)
	testkit.Equal(t, "problems", tab.Text(".error"), "This could mean 1 or 1000: type the one that you mean. This must not be negative.")
	testkit.Equal(t, "what was typed", tab.Value("Cap per run"), " $0,05 ")

	tab.Fill("Cap per day", "40")
	tab.Fill("Cap per month", "")
	tab.Follow("Save budgets")
	testkit.Equal(t, "over the plan", tab.Text(".error"), "This is over the plan's maximum of $25.")

	tab.Fill("Cap per day", "0")
	tab.Follow("Preview")
	tab.Sees("This would have stopped 1 of the last 1 run")
	testkit.Equal(t, "saved so far", s.get("/tenants/acme/policy").Text("own"), "{}")

	tab.Fill("Cap per run", "5e-2")
	tab.Enter()
	testkit.Equal(t, "saved", s.get("/tenants/acme/policy").Text("own"), `{"max_usd_per_run":"0.05","max_usd_per_day":"0"}`)

	tab.Visit(s.URL + "/tenants/acme/runs/first")
	tab.Click("Stop")
	tab.Click("Cancel")
	tab.Click("Change limits")
	tab.Fill("Cap per run", "abc")
	tab.Follow("Save limits")
	testkit.Equal(t, "the dialog's problem", tab.Text("dialog[open] .error"), "This must be a number such as 0.05.")
	tab.Click("Cancel")
	tab.Click("Stop")
	tab.Follow("Stop run")
	testkit.Equal(t, "the run", s.get("/tenants/acme/runs/first").Text("status"), "stopped")
}

func TestTwoPeopleEditOnePolicy(t *testing.T) {
	s := newSite(t).withAcme()
	chromium := browser.Start(t)
	member := s.enter(chromium.Tab(), "acme")
	admin := s.enter(chromium.Tab(), "")
	member.Follow("Budgets")
	admin.Visit(member.URL())

	admin.Fill("Cap per day", "5")
	admin.Follow("Save budgets")
	member.Fill("Cap per run", "0.1")
	for range 2 { // Pressing Save again must not get round it.
		member.Follow("Save budgets")
		testkit.Equal(t, "status", member.Status(), http.StatusConflict)
	}
	member.Sees("Someone else changed this")
	testkit.Equal(t, "what was typed", member.Value("Cap per run"), "0.1")
	testkit.Equal(t, "the policy", s.get("/tenants/acme/policy").Text("own"), `{"max_usd_per_day":"5"}`)

	member.Follow("See their change")
	testkit.Equal(t, "their change", member.Value("Cap per day"), "5")
}

func TestWhatIfFollowsTheForm(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/acme/policy", `{"routes": {"support": {"models": ["demo-large", "demo-small"]}}}`)
	for _, run := range []string{"a", "b", "c"} {
		s.call("acme", run, "support")
	}
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Follow("Budgets")
	tab.Sees("This would have stopped none of the last 3 runs, and spent the same.")

	tab.Fill("Cap per run", "0.005")
	tab.Sees("This would have downgraded 3 of the last 3 runs, and spent")
	contains(t, "the histogram", tab.Text("#preview"), "Cap $0.005")
	tab.Choose("support, model 2", "")
	tab.Sees("This would have stopped 3 of the last 3 runs")
	tab.Click("Use it")
	tab.Sees("This would have stopped none")
	tab.Check()
	testkit.Equal(t, "saved", s.get("/tenants/acme/policy").Text("own.max_usd_per_run"), "")
}

var kolkata = time.FixedZone("IST", 5*3600+1800)

func TestConnectShowsTheFirstCallArrive(t *testing.T) {
	s := newSite(t).withAcme()
	tab := browser.Start(t).Tab()
	tab.Zone("Asia/Kolkata")
	s.enter(tab, "acme").Follow("Connect")
	tab.Follow("Create a key")
	key := s.As(tab.Text(".secret pre"))
	tab.Sees("Live Waiting for the first call")
	tab.Check()

	testkit.Equal(t, "the call", chat(key, "demo-small", "Farecap-Run", "hello-run").Status, http.StatusOK)
	tab.Sees("hello-run")
	tab.Follow("hello-run")
	started := s.get("/tenants/acme/runs/hello-run").Get("started_at").Time()
	tab.Sees(started.In(kolkata).Format("Jan 2, 15:04"))
	chat(key, "demo-large", "Farecap-Run", "hello-run")
	tab.Sees("2 calls and")

	tab.Follow("Keys")
	tab.Click("Revoke")
	tab.Check()
	tab.Keys(kb.Tab) // The focus starts on Cancel, and is kept in the dialog.
	tab.Follow("Revoke key")
	testkit.Equal(t, "a revoked key", chat(key, "demo-small").Status, http.StatusUnauthorized)
}

func TestWeighAToolThenRaiseAndResume(t *testing.T) {
	s := newSite(t).withAcme()
	sendEmail := func() bool {
		return s.post("/tenants/acme/runs/agent/tool-calls", `{"name": "send_email"}`).Get("allowed").Bool()
	}
	sendEmail()
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Follow("Budgets")
	tab.Sees("send_email Called, but no weight set")
	tab.Fill("send_email, weight", "3")
	tab.Fill("Risk units per run", "5")
	tab.Fill("refund, weight", "1")
	tab.Follow("Save budgets")
	testkit.Equal(t, "problem", tab.Text(".error"), "This is lower than the plan's weight of 10.")
	tab.Fill("refund, weight", "")
	tab.Follow("Save budgets")
	testkit.Equal(t, "at 4 and at 7 units", []bool{sendEmail(), sendEmail()}, []bool{true, false})

	tab.Follow("Alerts")
	tab.Sees("“Risk units per run” is 5 risk units")
	tab.Follow("Overview")
	contains(t, "what needs attention", tab.Text("#attention"), "agent is waiting")
	tab.Follow("Runs")
	tab.Choose("Status", "paused")
	tab.Follow("Filter")
	contains(t, "the address", tab.URL(), "status=paused")
	tab.Follow("agent")
	tab.Sees("send_email needed 3 risk units, with 1 of 5 left")
	tab.Click("Raise and resume")
	testkit.Equal(t, "the offer", tab.Value("Risk units per run"), "7")
	tab.Follow("Resume run")
	testkit.Equal(t, "after resuming", sendEmail(), true)
	tab.Sees("Risk units per run At limit 7 / 7")
}
