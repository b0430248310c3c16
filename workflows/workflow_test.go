package workflows_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
	"github.com/farecap/farecap/workflows"
)

func TestABadWorkflowIsRefusedByField(t *testing.T) {
	u := newUser(t)
	const digest = `{"kind":"digest","sources":[{"text":"x"}]`
	for body, want := range map[string]string{
		`{}`:                "kind must be",
		`{"kind":"digest"}`: "sources must list",
		`{"kind":"digest","sources":[{"url":"file:///etc/hosts"}]}`:                                  "sources[0].url must be a web address",
		`{"kind":"digest","sources":[{"url":"http://a","text":"x"}]}`:                                "not both",
		`{"kind":"digest","sources":[{"text":"x"},{"name":"a","text":"x"},{"name":"a","text":"y"}]}`: "sources[2].name must differ",
		digest + `,"schedule":"weekly"}`:                                                             "schedule must be a cron",
		digest + `,"schedule":"0 0 30 2 *"}`:                                                         "never comes",
		digest + `,"schedule":"@every 1s"}`:                                                          "once a minute",
		digest + `,"task":"x"}`:                                                                      "takes no instructions",
		`{"kind":"agent"}`:                                                                           "instructions or a task",
		`{"kind":"agent","task":"x","mcp_servers":[{"url":"http://a","token":"a\nb"}]}`:              "mcp_servers[0].token",
	} {
		t.Run(body, func(t *testing.T) {
			refused := u.Do(http.MethodPut, "/api/v1"+workflowPath, body)
			testkit.Equal(t, body, refused.Status, http.StatusUnprocessableEntity)
			says(t, refused.Body, want)
		})
	}
	is(t, u.API(http.MethodGet, acme+"/workflows", ""), "items", "[]")
}

func TestAScheduleRecoversFromAClockThatJumpedAhead(t *testing.T) {
	clock := testkit.NewClock("2026-10-01T12:00:00Z")
	server := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
	u := userOf(t, server.Client)
	u.paste("Pro costs $49.")
	clock.Set(testkit.Time("2026-10-16T12:00:00Z"))
	is(t, u.save(`{"schedule":"30 1 * * *"}`), "next_run_at", "2026-10-17T01:30:00Z")

	clock.Set(testkit.Time("2026-10-01T12:10:00Z"))
	server.Store.Publish(store.Queued, 0)
	testkit.Eventually(t, "the next start is tonight", func() bool {
		return u.API(http.MethodGet, workflowPath, "").Text("next_run_at") == "2026-10-02T01:30:00Z"
	})
}

func TestAScheduleFollowsTheTenantsZone(t *testing.T) {
	clock := testkit.NewClock("2026-10-30T12:00:00Z")
	server := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
	u := userOf(t, server.Client)
	awaitNext := func(want string) {
		t.Helper()
		server.Store.Publish(store.Queued, 0)
		testkit.Eventually(t, "the next start is "+want, func() bool { return u.API(http.MethodGet, workflowPath, "").Text("next_run_at") == want })
	}
	u.paste("Pro costs $49.")
	is(t, u.save(`{"schedule":"30 1 * * *"}`), "next_run_at", "2026-10-31T01:30:00Z")
	u.API(http.MethodPut, acme, `{"time_zone":"America/New_York"}`)
	awaitNext("2026-10-31T05:30:00Z")

	// Two starts are due, and make one run. That night 01:30 comes again an hour later, and makes none.
	clock.Set(testkit.Time("2026-11-01T05:30:00Z"))
	awaitNext("2026-11-02T06:30:00Z")
	runs := u.API(http.MethodGet, workflowPath+"/runs", "")
	is(t, runs, "items.#", "1")
	says(t, u.await(acme+"/runs/"+runs.Text("items.0.id")).Text("output"), "$49")
	is(t, u.save(`{"schedule":null}`), "next_run_at", "")
}

func TestDeletingKeepsResultsAndErasingKeepsOnlyBills(t *testing.T) {
	server := apptest.Start(t)
	u := userOf(t, server.Client)
	u.paste("Pro costs $49.")
	path := u.start()
	charge := u.await(path).Text("charge_usd")
	u.API(http.MethodDelete, workflowPath, "")
	says(t, u.API(http.MethodGet, path, "").Text("output"), "$49")

	u.paste("Pro costs $59.")
	u.save(`{"max_usd_per_run":0}`)
	u.run()
	testkit.Must(t, workflows.Erase(server.Store.Write, 1))
	is(t, u.API(http.MethodGet, path, ""), "output", "", "charge_usd", charge)
	for _, table := range []string{"workflows", "workflow_runs", "workflow_steps", "workflow_baselines"} {
		var rows int64
		testkit.Must(t, server.Store.Read.Table(table).Count(&rows).Error)
		testkit.Equal(t, table, rows, 0)
	}
}
