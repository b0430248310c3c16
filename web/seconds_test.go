package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestTimeInWhichARunCouldNotWorkIsNotCounted(t *testing.T) {
	type request struct{ method, path, body string }
	const run = "/tenants/acme/runs/r"
	var (
		pause   = request{http.MethodPost, run + "/tool-calls", `{"name":"refund"}`}
		resume  = request{http.MethodPost, run + "/resume", `{}`}
		halt    = request{http.MethodPut, "/halt", `{"halted":true}`}
		lift    = request{http.MethodPut, "/halt", `{"halted":false}`}
		suspend = request{http.MethodPut, "/tenants/acme", `{"suspended":true}`}
		restore = request{http.MethodPut, "/tenants/acme", `{"suspended":false}`}
	)
	for name, requests := range map[string][]request{
		"paused":      {pause, resume},
		"halted":      {halt, halt, lift},
		"suspended":   {suspend, restore},
		"overlapping": {pause, halt, suspend, resume, lift, restore},
	} {
		t.Run(name, func(t *testing.T) {
			clock := testkit.NewClock("2026-03-02T00:00:00Z")
			server := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
			server.API(http.MethodPut, "/tenants/acme", `{}`)
			server.API(http.MethodPut, "/tenants/acme/policy",
				`{"max_seconds_per_run":60,"max_irreversible_per_run":0,"on_exceeded":"pause","tool_costs":{"refund":{"irreversible":true}}}`)
			allowed := func() string {
				return server.API(http.MethodPost, run+"/tool-calls", `{"name":"search"}`).Text("allowed")
			}
			testkit.Equal(t, "at the start", allowed(), "true")
			clock.Advance(40 * time.Second)
			for at, next := range requests {
				if at > 0 {
					clock.Advance(5 * time.Minute)
				}
				server.API(next.method, next.path, next.body)
			}
			clock.Advance(19 * time.Second)
			testkit.Equal(t, "after 59 seconds of work", allowed(), "true")
			clock.Advance(2 * time.Second)
			testkit.Equal(t, "after 61", allowed(), "false")
		})
	}
}
