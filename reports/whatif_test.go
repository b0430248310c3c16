package reports_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// rerun makes the same calls for any tenant, through the real gateway and ledger.
type rerun struct {
	*apptest.Server
	t     *testing.T
	clock *testkit.Clock
}

const rerunRuns = 12

func newRerun(t *testing.T) *rerun {
	provider := fakeprovider.Start(t)
	clock := testkit.NewClock("2027-03-10T00:00:00Z")
	// An answer's length follows from its prompt alone, and stops at the limit.
	provider.Script(func(call fakeprovider.Call) fakeprovider.Reply {
		input := fakeprovider.Tokens(call.Request)
		return fakeprovider.Reply{Text: "Done.", Cut: 200+input%700 >= call.Output, Usage: &budget.Usage{Input: input, Output: min(200+input%700, call.Output)}}
	})
	s := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
	s.API(http.MethodPut, "/providers/p", fmt.Sprintf(`{"protocol": "anthropic", "base_url": %q, "api_key": %q}`, provider.URL, fakeprovider.Key))
	s.API(http.MethodPut, "/models/strong", `{"provider": "p", "input_usd": 3, "output_usd": 15}`)
	s.API(http.MethodPut, "/models/cheap", `{"provider": "p", "input_usd": 0.8, "output_usd": 4}`)
	s.API(http.MethodPut, "/plans/default", `{"markup_percent": 20, "policy": {"routes": {
		"draft": {"models": ["strong", "cheap"], "min_output_tokens": 500}, "sort": {"models": ["strong"], "cache_ttl_seconds": 600}}}}`)
	return &rerun{s, t, clock}
}

// live makes the same seeded runs, over three days.
func (r *rerun) live(tenant, policy string) {
	r.API(http.MethodPut, "/tenants/"+tenant, `{}`)
	r.API(http.MethodPut, "/tenants/"+tenant+"/policy", policy)
	key := r.NewKey(`{"kind": "tenant", "tenant": "` + tenant + `"}`)
	random := rand.New(rand.NewPCG(1, 2))
	r.clock.Advance(10 * 24 * time.Hour)
	r.clock.Set(r.clock.Now().Truncate(24 * time.Hour))
	for run := range rerunRuns {
		r.clock.Advance(5 * time.Hour)
		for call := range 2 + random.IntN(5) {
			r.clock.Advance(time.Second)
			task := "draft"
			words := 50 + random.IntN(1500)
			if call%3 == 2 {
				task = "sort"
			}
			body := fmt.Sprintf(`{"model": "any", "max_tokens": 1000, "messages": [{"role": "user", "content": %q}]}`, strings.Repeat("word ", words))
			answer := key.Do(http.MethodPost, "/v1/messages", body, "Farecap-Run", fmt.Sprint("run-", run), "Farecap-Task", task)
			if answer.Status != http.StatusOK && answer.Status != http.StatusPaymentRequired {
				r.t.Fatal(answer.Body)
			}
		}
	}
}

// outcomes reads what a tenant's runs really came to from their bills.
func (r *rerun) outcomes(tenant string) map[string]reports.Replayed {
	terms, err := r.Tenants.Find(r.t.Context(), models.Farecap, tenant)
	testkit.Must(r.t, err)
	outcomes := map[string]reports.Replayed{}
	for run := range rerunRuns {
		bill, err := r.Reports.Bill(r.t.Context(), models.Farecap, terms, fmt.Sprint("run-", run))
		testkit.Must(r.t, err)
		has := func(flag models.Flags) int { return int(min(bill.Flags&flag, 1)) }
		outcomes[bill.Name] = reports.Replayed{
			Charge: bill.Charge, Calls: int(bill.Turns), Stopped: has(models.Refused), Downgraded: has(models.Downgraded), Trimmed: has(models.Trimmed),
		}
	}
	return outcomes
}

// predicted is the past, with what the what-if says would have changed.
func (r *rerun) predicted(tenant, policy string) (map[string]reports.Replayed, apptest.Response) {
	answer := r.API(http.MethodPost, "/tenants/"+tenant+"/what-if", policy)
	outcomes := r.outcomes(tenant)
	for _, changed := range answer.Get("changed_runs").Array() {
		count := func(name string) int { return int(changed.Get("would." + name).Int()) }
		outcomes[changed.Get("run").String()] = reports.Replayed{
			Charge: testkit.USD(changed.Get("would.charge_usd").String()), Calls: count("calls"),
			Stopped: count("stopped"), Downgraded: count("downgraded"), Trimmed: count("trimmed"),
		}
	}
	return outcomes, answer
}

func TestWhatIfEqualsRunningAgain(t *testing.T) {
	r := newRerun(t)
	r.live("past", `{}`)
	for name, trial := range map[string]struct{ policy, mustChange string }{
		"cap":       {`{"max_usd_per_run": 0.035}`, "downgraded"},
		"tight-cap": {`{"max_usd_per_run": 0.018}`, "trimmed"},
		"day-cap":   {`{"max_usd_per_day": 0.12, "max_llm_turns_per_run": 5}`, "stopped"},
		"route":     {`{"routes": {"draft": {"models": ["cheap"], "max_output_tokens": 600}}}`, "charge_usd"},
		"both":      {`{"max_usd_per_run": 0.03, "routes": {"sort": {"models": ["strong", "cheap"]}}}`, "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			predicted, answer := r.predicted("past", trial.policy)
			r.live(name, trial.policy)
			testkit.Equal(t, name+", run by run", predicted, r.outcomes(name))
			testkit.Equal(t, name+", in all", answer.Text("would.charge_usd"), r.API(http.MethodGet, "/tenants/"+name+"/usage", "").Text("charge_usd"))
			if answer.Text("would."+trial.mustChange) == answer.Text("was."+trial.mustChange) {
				t.Errorf("%s changed no %s, so it tests nothing: %s", name, trial.mustChange, answer.Text("would"))
			}
			t.Log(name, answer.Text("was"), answer.Text("would"))

			_, unchanged := r.predicted(name, trial.policy)
			testkit.Equal(t, name+", under its own policy", unchanged.Text("changed_runs"), "[]")
		})
	}

	suggested := r.API(http.MethodPost, "/tenants/past/what-if", `{}`).Text("suggested_cap_usd")
	r.live("suggested", `{"max_usd_per_run": `+suggested+`}`)
	testkit.Equal(t, "under the suggested cap", r.outcomes("suggested"), r.outcomes("past"))

	_, lifted := r.predicted("tight-cap", `{}`)
	testkit.Equal(t, "refused calls go out once the cap is lifted", lifted.Text("would.calls"), r.API(http.MethodGet, "/tenants/past/usage", "").Text("calls"))
}

func TestWhatIfLeavesAnAppsAgentTaskOnItsOwnModel(t *testing.T) {
	r := newRerun(t)
	r.API(http.MethodPut, "/tenants/app", `{}`)
	const body = `{"model": "cheap", "max_tokens": 1000, "messages": [{"role": "user", "content": "Hello"}]}`
	answer := r.NewKey(`{"kind": "tenant", "tenant": "app"}`).Do(http.MethodPost, "/v1/messages", body, "Farecap-Task", "agent")
	testkit.Equal(t, "the real call's model", answer.Header.Get("Farecap-Model"), "cheap")
	testkit.Equal(t, "changed runs", r.API(http.MethodPost, "/tenants/app/what-if", `{}`).Text("changed_runs"), "[]")
}
