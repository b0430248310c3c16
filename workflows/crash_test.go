package workflows_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// crashable serves with the real binary. crash kills it with SIGKILL, and serves again on the same data.
func crashable(t *testing.T) (u user, crash func() user) {
	data := testkit.Database(t)
	process := apptest.Serve(t, data)
	return userOf(t, process.Client), func() user {
		process.Kill()
		if st := testkit.Open(t, data); st.Postgres { // In place of waiting for the dead node's leases to run out.
			testkit.Must(t, st.Write.Exec("UPDATE jobs SET leased_until = 0; UPDATE nodes SET seen = 0").Error)
		}
		process = apptest.Serve(t, data)
		return user{process.Client, t}
	}
}

func TestAKilledDigestPaysForNoFinishedStepTwice(t *testing.T) {
	for _, protocol := range []string{"openai", "anthropic"} {
		t.Run(protocol, func(t *testing.T) {
			u, crash := crashable(t)
			var hung atomic.Bool
			fake := u.provider(protocol, func(task string, _ fakeprovider.Call, reply *fakeprovider.Reply) {
				if task == "critique" && hung.CompareAndSwap(false, true) {
					reply.Until = t.Context().Done()
				}
			})
			// With no cache, only the saved steps can spare a call.
			u.API(http.MethodPut, acme+"/policy", `{"routes":{"condense":{"models":["cheap"]}}}`)
			u.paste("One is $1.\n\nTwo is $2.\n\nThree is $3.")
			path := u.start()
			testkit.Eventually(t, "the critique is out", hung.Load)
			u = crash()
			testkit.Eventually(t, "the dead call's hold ends", func() bool { return u.API(http.MethodGet, path, "").Text("unconfirmed_usd") != "0" })
			run := u.await(path)
			is(t, run, "status", "finished", "iterations", "1", "needs_review", "false", "held_usd", "0")
			says(t, run.Text("output"), "$1", "$2", "$3")
			for task, want := range map[string]int{"condense": 3, "classify": 1, "digest_draft": 1, "critique": 2} {
				testkit.Equal(t, task, callsOf(fake, task), want)
			}
			is(t, u.API(http.MethodGet, path+"/entries", ""), `items.#(charge_usd=="0")#.flags`, `[["interrupted"]]`)
		})
	}
}

func TestAKilledAgentDoesNotRepeatItsToolCall(t *testing.T) {
	u, crash := crashable(t)
	tools := u.disputes(hangAfterFirstRefund)
	path := u.start()
	testkit.Eventually(t, "a refund is made, and not yet answered", func() bool { return len(tools.Refunded()) == 1 })
	run := crash().await(path)
	is(t, run, "status", "finished", "tool_calls", "10", "turns", "11")
	says(t, run.Text("output"), "interrupted while this call was out")
	testkit.Equal(t, "refunds", tools.Refunded(), []string{"ch_7a1", "ch_7c9", "ch_7f4", "ch_802"})
}

func TestAnAlertRaisedBeforeAKillIsStillDelivered(t *testing.T) {
	u, crash := crashable(t)
	var killed atomic.Bool
	var secret, heard atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if killed.CompareAndSwap(false, true) {
			<-r.Context().Done()
		} else if verifier, err := webhooks.NewWebhook(secret.Load().(string)); err == nil && verifier.Verify(body, r.Header) == nil {
			heard.Store(gjson.GetBytes(body, "[type,data.tenant,data.run]").Raw)
		}
	}))
	t.Cleanup(receiver.Close)
	secret.Store(u.API(http.MethodPut, "/webhooks/ops", fmt.Sprintf(`{"url":%q}`, receiver.URL)).Text("secret"))
	u.paste("Pro costs $49.")
	run := u.run()
	testkit.Eventually(t, "the delivery is out", killed.Load)
	crash()
	testkit.Eventually(t, "it is delivered", func() bool { return heard.Load() != nil })
	testkit.Equal(t, "message", heard.Load().(string), `["digest.ready","acme","`+run.Text("id")+`"]`)
}
