package web_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// Stopping the server checks that the ledger still verifies.
func TestOldAlertsAndRefusalsArePruned(t *testing.T) {
	clock := testkit.NewClock("2027-01-10T00:00:00Z")
	s := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
	s.API(http.MethodPut, "/tenants/acme", `{}`)
	s.API(http.MethodPut, "/tenants/acme/policy", `{"max_usd_per_run": 0, "max_tool_calls_per_run": 1}`)
	key := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	work := func(run string) {
		key.Do(http.MethodPost, "/v1/chat/completions", `{"model": "demo-small", "messages": [{"role": "user", "content": "Hi"}]}`, "Farecap-Run", run)
		for range 2 {
			key.API(http.MethodPost, "/tenants/acme/runs/"+run+"/tool-calls", `{"name": "search"}`)
		}
		testkit.Must(t, s.Store.Fold(t.Context()))
		testkit.Must(t, s.Alerts.Dispatch(t.Context()))
	}
	list := func(query string) (values []string) {
		testkit.Must(t, s.Store.Current(t.Context()).Raw(query).Scan(&values).Error)
		return values
	}
	work("old")
	clock.Advance(2 * 24 * time.Hour)
	work("recent")
	// A clean-up that was still running when the clock jumped would next be due an hour after the jump, which never comes.
	for _, kind := range []jobs.Kind{"refusals.prune", "alerts.prune"} {
		testkit.Eventually(t, "the second day's "+string(kind)+" has ended", func() bool {
			testkit.Must(t, s.Jobs.RunDue(t.Context()))
			due, err := jobs.Due(s.Store.Read, kind, "")
			return err == nil && due.Equal(clock.Now().Add(time.Hour))
		})
	}
	clock.Advance(89 * 24 * time.Hour)

	const events = "SELECT runs.name || ' ' || kind FROM events JOIN runs ON runs.id = run_id ORDER BY events.id"
	testkit.Eventually(t, "the clean-up has run", func() bool {
		testkit.Must(t, s.Jobs.RunDue(t.Context()))
		return len(list(events)) < 8 && len(list("SELECT DISTINCT run FROM alerts")) < 2
	})
	testkit.Equal(t, "events", list(events), []string{"old tool", "old status", "recent refusal", "recent tool", "recent tool_refusal", "recent status"})
	testkit.Equal(t, "alerts", list("SELECT DISTINCT run FROM alerts"), []string{"recent"})
}

func TestATenantKeepsOnlyItsLatestAlerts(t *testing.T) {
	s := apptest.Start(t)
	raised := []models.Alert{{TenantID: 2, Type: models.RunStuck, Once: "quiet", At: s.Store.Clock.Now(), Dispatched: true}}
	for number := range alerts.MaxPerTenant + 1500 {
		raised = append(raised, models.Alert{TenantID: 1, Type: models.RunStuck, Once: fmt.Sprint(number), At: s.Store.Clock.Now(), Dispatched: true})
	}
	testkit.Must(t, store.Raise(s.Store.Write, raised...))
	testkit.Must(t, s.Alerts.Prune(t.Context()))
	var left []string
	testkit.Must(t, s.Store.Current(t.Context()).Table("alerts").Order("id").Pluck("once", &left).Error)
	testkit.Equal(t, "alerts", len(left), alerts.MaxPerTenant+1)
	testkit.Equal(t, "the oldest", left[:2], []string{"quiet", "1500"})
}
