package reports_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestWhatIfFollowsTheRuleAgainstStuckRuns(t *testing.T) {
	s := apptest.Start(t)
	for tenant, policy := range map[string]string{"lenient": `{}`, "strict": `{"on_stuck": "enforce"}`} {
		t.Run(tenant, func(t *testing.T) {
			s.API(http.MethodPut, "/tenants/"+tenant, `{}`)
			s.API(http.MethodPut, "/tenants/"+tenant+"/policy", policy)
			for call := range 3 {
				s.API(http.MethodPost, "/tenants/"+tenant+"/runs/stuck/tool-calls", `{"name": "search", "arguments": {"q": 1}}`)
				s.API(http.MethodPost, "/tenants/"+tenant+"/runs/busy/tool-calls", fmt.Sprintf(`{"name": "search", "arguments": {"q": %d}}`, call))
			}
		})
	}
	check := func(t *testing.T) {
		for _, tenant := range []string{"lenient", "strict"} {
			for policy, want := range map[string]int64{`{}`: 0, `{"on_stuck": "enforce"}`: 1} {
				answer := s.API(http.MethodPost, "/tenants/"+tenant+"/what-if", policy)
				testkit.Equal(t, tenant+"'s stopped runs under "+policy, answer.Get("would.stopped").Int(), want)
			}
		}
	}
	t.Run("marked events", check)
	testkit.Must(t, s.Store.Write.Exec(`UPDATE events SET detail = REPLACE(REPLACE(detail, ',"stuck":true', ''), '"stuck":true', '')`).Error)
	t.Run("events that an earlier version wrote", check)
}

func TestWhatIfFollowsTheNumberOfDrafts(t *testing.T) {
	provider := fakeprovider.Start(t)
	provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
		return fakeprovider.Reply{Text: "A seat costs $99.", Usage: &testkit.UnitCall}
	})
	s := apptest.Start(t)
	s.API(http.MethodPut, "/providers/p", fmt.Sprintf(`{"protocol": "anthropic", "base_url": %q, "api_key": %q}`, provider.URL, fakeprovider.Key))
	s.API(http.MethodPut, "/models/writer", `{"provider": "p", "input_usd": 0.1, "output_usd": 0.1}`)
	s.API(http.MethodPut, "/plans/default", `{"policy": {"routes": {"digest_draft": {"models": ["writer"], "max_output_tokens": 1000},
		"condense": {"models": ["demo-small"]}, "classify": {"models": ["demo-small"]}, "critique": {"models": ["demo-small"]}}}}`)
	runDigest := func(tenant, policy string) apptest.Response {
		path := "/tenants/" + tenant
		s.API(http.MethodPut, path, `{}`)
		s.API(http.MethodPut, path+"/policy", policy)
		s.API(http.MethodPut, path+"/workflows/news", `{"kind": "digest", "max_usd_per_run": 1, "sources": [{"name": "Prices", "text": "A seat costs $15."}]}`)
		path += "/runs/" + s.API(http.MethodPost, path+"/workflows/news/runs", `{}`).Text("id")
		testkit.Eventually(t, "the digest ends", func() bool { return s.API(http.MethodGet, path, "").Text("status") == "finished" })
		return s.API(http.MethodGet, path, "")
	}
	const oneDraft = `{"max_iterations": 1}`
	long, short := runDigest("long", `{}`), runDigest("short", oneDraft)
	if long.Text("charge_usd") == short.Text("charge_usd") {
		t.Fatal("the number of drafts changed nothing, so this tests nothing")
	}
	predicted := s.API(http.MethodPost, "/tenants/long/what-if", oneDraft)
	testkit.Equal(t, "the charge", predicted.Text("would.charge_usd"), short.Text("charge_usd"))
	testkit.Equal(t, "digests with fewer drafts", predicted.Get("would.fewer_drafts").Int(), 1)
	testkit.Equal(t, "under its own policy", s.API(http.MethodPost, "/tenants/long/what-if", `{}`).Text("changed_runs"), "[]")
}
