package workflows_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
	"github.com/farecap/farecap/workflows/agent/sample"
)

func (u user) awaitWaiting(path string) {
	u.t.Helper()
	testkit.Eventually(u.t, "the run waits", func() bool { return u.API(http.MethodGet, path, "").Text("stage") == "" })
}

func (u user) failureAlerts() string {
	return u.API(http.MethodGet, acme+"/alerts", "").Text(`items.#(type=="workflow.failed")#.run`)
}

// hangingDigest saves a digest whose drafts are never answered, and counts them.
func (u user) hangingDigest() *atomic.Int64 {
	var drafts atomic.Int64
	u.provider("openai", func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "digest_draft" {
			drafts.Add(1)
			reply.Until = u.t.Context().Done()
		}
	})
	u.paste("Pro costs $49.")
	u.save(`{"max_usd_per_run":1}`)
	return &drafts
}

func TestDeletingAWorkflowDuringAHaltStopsItsRun(t *testing.T) {
	u := newUser(t)
	drafts := u.hangingDigest()
	path := u.start()
	testkit.Eventually(t, "the draft is out", func() bool { return drafts.Load() == 1 })
	u.API(http.MethodPut, "/halt", `{"halted":true}`)
	u.awaitWaiting(path)
	u.API(http.MethodDelete, workflowPath, "")
	is(t, u.API(http.MethodGet, path, ""), "status", "stopped")
	testkit.Eventually(t, "its work ends", func() bool { return u.API(http.MethodGet, path, "").Text("note") != "" })
	says(t, u.API(http.MethodGet, path, "").Text("note"), "workflow was deleted")
	testkit.Equal(t, "alerts of failure", u.failureAlerts(), "[]")
}

func TestSendBackIsRefusedWhenNoDraftCouldFollow(t *testing.T) {
	for name, c := range map[string]struct{ cap, policy, why string }{
		"the run's cap is spent": {"0.0001", `{}`, "the caps leave this run"},
		"the day's cap is spent": {"0.05", `{"max_usd_per_day":"0.0001"}`, "the caps leave this run"},
		"no turns":               {"0.05", `{"max_llm_turns_per_run":0}`, "too few turns"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.API(http.MethodPut, acme+"/policy", c.policy)
			u.paste("Pro costs $49.")
			u.save(`{"max_usd_per_run":%q}`, c.cap)
			path := u.start()
			says(t, u.await(path).Text("send_back_refusal"), c.why)
			is(t, u.Do(http.MethodPost, "/api/v1"+path+"/send-back", `{"comment":"Again."}`), "code", "conflict")
			is(t, u.API(http.MethodGet, path, ""), "needs_review", "true")
		})
	}
}

// fourRefunds saves an agent that asks for four refunds in one turn, the first of which is never answered.
func (u user) fourRefunds() *sample.Disputes {
	u.provider("openai", func(_ string, call fakeprovider.Call, reply *fakeprovider.Reply) {
		*reply = fakeprovider.Reply{Text: "That is all."}
		for _, charge := range []string{"ch_7a1", "ch_7c9", "ch_7f4", "ch_802"} {
			if call.Number == 1 {
				reply.Calls = append(reply.Calls, wire.ToolCall{Name: "refund", Arguments: `{"duplicate_charge_id":"` + charge + `"}`})
			}
		}
	})
	return u.disputes(hangAfterFirstRefund)
}

func TestEachToolCallShowsHowFarItCame(t *testing.T) {
	for name, c := range map[string]struct{ method, path, body, want string }{
		"stopped": {http.MethodPost, "", "", `["sent","not_made","not_made","not_made"]`},
		"halted":  {http.MethodPut, "/halt", `{"halted":false}`, `["sent","finished","finished","finished"]`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			tools := u.fourRefunds()
			path := acme + "/runs/" + u.API(http.MethodPost, workflowPath+"/runs", `{"input":"Ticket 42"}`).Text("id")
			testkit.Eventually(t, "a refund is out", func() bool { return len(tools.Refunded()) == 1 })
			u.API(http.MethodPut, "/halt", `{"halted":true}`)
			u.awaitWaiting(path)
			is(t, u.API(http.MethodGet, path, ""), "tool_log.#.status", `["sent","allowed","allowed","allowed"]`, "input", "Ticket 42")
			if c.path == "" {
				c.path = path + "/stop"
			}
			u.API(c.method, c.path, c.body)
			testkit.Eventually(t, "its work ends", func() bool { return u.API(http.MethodGet, path, "").Text("tool_log.3.status") != "allowed" })
			is(t, u.await(path), "tool_log.#.status", c.want, "tool_log.1.arguments", `{"duplicate_charge_id":"ch_7c9"}`)
			testkit.Equal(t, "alerts of failure", u.failureAlerts(), "[]")
		})
	}
}

func TestAFailedWorkflowRaisesAnAlert(t *testing.T) {
	u := newUser(t)
	u.save(`{"kind":"agent","task":"Go.","mcp_servers":[{"name":"payments","url":%q}]}`, newSite(t).URL)
	run := u.run()
	is(t, run, "status", "failed")
	alerts := u.API(http.MethodGet, acme+"/alerts", "")
	is(t, alerts, "items.#.type", `["workflow.failed"]`, "items.0.run", run.Text("id"))
	says(t, alerts.Text("items.0.message"), "The agent w failed", "payments")
}

func TestARunThatWasAtWorkInTwoCrashesIsNotResumed(t *testing.T) {
	u, crash := crashable(t)
	drafts := u.hangingDigest()
	path := u.start()
	for attempt := range int64(2) {
		testkit.Eventually(t, "the draft is out", func() bool { return drafts.Load() == attempt+1 })
		u = crash()
	}
	run := u.await(path)
	is(t, run, "status", "failed")
	says(t, run.Text("note"), "crashed twice")
	says(t, u.failureAlerts(), run.Text("id"))
	testkit.Equal(t, "drafts", drafts.Load(), 2)
}

func TestAShutdownIsNoCrash(t *testing.T) {
	const shortGrace = "FARECAP_SHUTDOWN_GRACE=50ms"
	data := testkit.Database(t)
	process := apptest.Serve(t, data, shortGrace)
	u := userOf(t, process.Client)
	drafts := u.hangingDigest()
	u.start()
	for attempt := range int64(3) {
		testkit.Eventually(t, "the draft is out", func() bool { return drafts.Load() == attempt+1 })
		testkit.Equal(t, "exit code", process.Shutdown(), 0)
		process = apptest.Serve(t, data, shortGrace)
	}
}

func TestTimeWaitingForReviewIsNotCounted(t *testing.T) {
	clock := testkit.NewClock("2026-03-02T00:00:00Z")
	u := userOf(t, apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now }).Client)
	u.provider("openai", func(task string, call fakeprovider.Call, reply *fakeprovider.Reply) {
		if task == "digest_draft" && !strings.Contains(string(call.Body()), "Its reader asks") {
			reply.Text = "Pro costs $79."
		}
	})
	u.API(http.MethodPut, acme+"/policy", `{"max_seconds_per_run":60}`)
	u.paste("Pro costs $12.")
	path := u.start()
	is(t, u.await(path), "needs_review", "true")
	clock.Advance(time.Hour)
	u.API(http.MethodPost, path+"/send-back", `{"comment":"Use the real price."}`)
	is(t, u.await(path), "status", "finished", "needs_review", "false")
}
