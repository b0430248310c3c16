package gateway_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// oneCall is a cap that has room for one unit call, and for no second.
const oneCall = "0.007"

func withClock(clock *testkit.Clock) func(*web.Config) {
	return func(config *web.Config) { config.Store.Clock = clock.Now }
}

// as makes a unit call with another key.
func (r rig) as(key *apptest.Client, headers ...string) apptest.Response {
	return key.Do(http.MethodPost, r.Path(), r.unit("S"), headers...)
}

func (r rig) get(path string) apptest.Response {
	return r.API(http.MethodGet, "/tenants/acme"+path, "")
}

func (r rig) alerted() string {
	return r.API(http.MethodGet, "/tenants/acme/alerts", "").Text("items.#.message")
}

func TestAUsersCapStopsThatUserAlone(t *testing.T) {
	everyProtocol(t, policy(`"max_usd_per_user_per_day":`+oneCall), func(t *testing.T, r rig) {
		r.answer(r.Call(r.unit("S"), "Farecap-User", "ann"))
		refused(t, r.Call(r.unit("S"), "Farecap-User", "ann"), models.BudgetExceeded, "max_usd_per_user_per_day of the user ann is $0.007")
		if r.form.Dialogue != wire.Messages {
			refused(t, r.Call(with(r.unit("S"), "user", `"ann"`)), models.BudgetExceeded, "of the user ann")
			refused(t, r.Call(with(r.unit("S"), "safety_identifier", `"ann"`, "user", `"cy"`)), models.BudgetExceeded, "of the user ann")
		}
		r.answer(r.Call(r.unit("S"), "Farecap-User", "bob"))
		r.answer(r.Call(r.unit("S")))
		refused(t, r.Call(r.unit("S")), models.BudgetExceeded, "of the calls that name no user")

		testkit.Equal(t, "ann's day", r.get("/users/ann").Text("[day.spent_usd,day.remaining_usd]"), `["0.0063","0.0007"]`)
		has(t, r.alerted(), "ann")
		has(t, r.get("/users.csv").Body, "ann,", "bob,")
	})
}

func TestAUsersOwnCapAndSuspension(t *testing.T) {
	r := startChat(t, policy(`"max_usd_per_user_per_day":1`))
	r.API(http.MethodPut, "/tenants/acme/policy", `{"max_usd_per_user_per_day":`+oneCall+`}`)
	call := func() apptest.Response { return r.Call(r.unit("S"), "Farecap-User", "ann") }
	r.answer(call())
	r.API(http.MethodPut, "/tenants/acme/users/ann", `{"max_usd_per_day": 1}`)
	r.answer(call())
	testkit.Equal(t, "above the plan's", r.Do(http.MethodPut, "/api/v1/tenants/acme/users/ann", `{"max_usd_per_day": 2}`).Status, 422)

	held, release := gated(unitReply, 0)
	defer release()
	r.Provider.Always(held)
	out := make(chan apptest.Response)
	go func() { out <- call() }()
	r.await("the call is out", func() bool { return len(r.Provider.Calls()) == 3 })
	r.API(http.MethodPut, "/tenants/acme/users/ann", `{"suspended": true}`)
	refused(t, <-out, models.UserSuspended, "ann")
	refused(t, call(), models.UserSuspended, "ann")

	r.API(http.MethodPut, "/tenants/acme/users/ann", `{"suspended": false, "max_usd_per_day": null}`)
	refused(t, call(), models.BudgetExceeded, "is $0.007")
}

func TestUsersAreRankedPageByPage(t *testing.T) {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	r := startChat(t, "{}", withClock(clock))
	spend := func(user, dollars string) {
		r.API(http.MethodPost, "/tenants/acme/runs/r/charges", `{"user": "`+user+`", "cost_usd": `+dollars+`}`)
	}
	spend("cy", "0.3")
	clock.Advance(24 * time.Hour)
	spend("ann", "0.1")
	spend("bob", "0.2")
	spend("dee", "0.2")
	r.API(http.MethodPut, "/tenants/acme/policy", `{"max_usd_per_user_per_month": 1}`)
	r.API(http.MethodPut, "/tenants/acme/users/ann", `{"max_usd_per_day": 0.1}`)
	for order, want := range map[string]string{"month": "cy bob dee ann ", "day": "bob dee ann cy ", "limit": "ann cy bob dee ", "name": "ann bob cy dee "} {
		t.Run(order, func(t *testing.T) {
			var names, cursor string
			for range 4 {
				page := r.get("/users?limit=1&sort=" + order + "&cursor=" + cursor)
				names += page.Text("items.0.id") + " "
				cursor = page.Text("next")
			}
			testkit.Equal(t, "users, and the last cursor", names+cursor, want)
		})
	}
}

func TestAnObserveOnlyPlanEnforcesNoneOfTheseLimits(t *testing.T) {
	r := startChat(t, `{"observe_only": true, "policy": {"max_usd_per_user_per_day": 0, "max_calls_per_minute": 1, `+approvedCharges+`}}`)
	r.answer(r.Call(r.unit("S")))
	testkit.Equal(t, "calls", len(r.called(<-r.ask("stripe_charge"))), 1)
	has(t, r.Booked()[0], "would_refuse")
}

func TestAKeysLimits(t *testing.T) {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	r := startChat(t, "{}", withClock(clock))
	key := r.NewKey(`{"kind": "tenant", "tenant": "acme", "name": "Trial", "max_usd_per_day": 0.011, "max_usd_total": 0.018,
		"allowed_models": ["S"], "expires_at": "2027-03-13T00:00:00Z"}`)
	child := key.NewKey(`{"kind": "run", "run": "r"}`)

	testkit.Equal(t, "models", key.Do(http.MethodGet, "/v1/models", "").Text("data.#.id"), `["S"]`)
	refused(t, child.Do(http.MethodPost, r.Path(), r.unit("H")), models.Forbidden, "may not call the model H")
	r.answer(r.as(child))
	refused(t, r.as(key), models.BudgetExceeded, "max_usd_per_day of the key", "Trial")
	clock.Advance(24 * time.Hour)
	r.answer(r.as(key))
	clock.Advance(24 * time.Hour)
	refused(t, r.as(child), models.BudgetExceeded, "max_usd_total of the key", "Trial")
	has(t, r.API(http.MethodGet, "/keys", "").Text(`items.#(name=="Trial").spent_total_usd`), "0.0126")
	clock.Advance(24 * time.Hour)
	testkit.Equal(t, "once expired", []int{r.as(key).Status, r.as(child).Status}, []int{401, 401})
}

func TestAKeyMakesNoLooserKey(t *testing.T) {
	r := startChat(t, "{}")
	key := r.NewKey(`{"kind": "tenant", "tenant": "acme", "user": "ann", "max_usd_per_day": 1, "allowed_models": ["S"], "expires_at": "2999-01-01"}`)
	for _, looser := range []string{`"max_usd_per_day": 2`, `"allowed_models": ["H"]`, `"expires_at": "3000-01-01"`, `"user": "bob"`} {
		t.Run(looser, func(t *testing.T) {
			testkit.Equal(t, "status", key.Do(http.MethodPost, "/api/v1/keys", `{"kind": "run", "run": "r", `+looser+`}`).Status, 422)
		})
	}
}

func TestAKeyBoundToAUserReachesNoOther(t *testing.T) {
	r := startChat(t, policy(`"max_usd_per_user_per_day":`+oneCall))
	r.answer(r.Call(r.unit("S"), "Farecap-Run", "bobs", "Farecap-User", "bob"))
	key := r.Caller.NewKey(`{"kind": "tenant", "user": "ann"}`)

	refused(t, r.as(key, "Farecap-User", "bob"), models.Forbidden)
	refused(t, r.as(key, "Farecap-Run", "bobs"), models.Forbidden)
	r.answer(key.Do(http.MethodPost, r.Path(), with(r.unit("S"), "user", `"cy"`)))
	refused(t, r.as(key), models.BudgetExceeded, "of the user ann")

	read := func(path string) int { return key.Do(http.MethodGet, "/api/v1/tenants/acme"+path, "").Status }
	testkit.Equal(t, "its own user", read("/users/ann"), http.StatusOK)
	for _, path := range []string{"", "/users/bob", "/users", "/users.csv", "/runs", "/runs/bobs", "/runs/bobs/entries", "/approvals"} {
		if status := read(path); status != http.StatusForbidden && status != http.StatusNotFound {
			t.Errorf("reading %q gave %d", path, status)
		}
	}
}

func TestAPageOnAnotherSiteCanCallWithAKey(t *testing.T) {
	r := startChat(t, "{}")
	preflight := r.As("").Do(http.MethodOptions, r.Path(), "", "Origin", "https://app.example", "Access-Control-Request-Headers", "authorization")
	testkit.Equal(t, "allowed headers", preflight.Header.Get("Access-Control-Allow-Headers"), "authorization")
	testkit.Equal(t, "allowed methods", preflight.Header.Get("Access-Control-Allow-Methods"), "GET, POST, DELETE")
	answer := r.Call(r.unit("S"), "Origin", "https://app.example")
	testkit.Equal(t, "allowed origin", answer.Header.Get("Access-Control-Allow-Origin"), "*")
	testkit.Equal(t, "readable headers", answer.Header.Get("Access-Control-Expose-Headers"), "*")
}

func TestAChildSpendsAgainstEveryAncestor(t *testing.T) {
	r := startChat(t, policy(`"max_usd_per_run":0.013`))
	in := func(run, parent string) apptest.Response {
		return r.Call(r.unit("S"), "Farecap-Run", run, "Farecap-Parent-Run", parent)
	}
	r.answer(in("child", "top"))
	r.answer(in("grandchild", "child"))
	refused(t, in("second", "top"), models.BudgetExceeded, "max_usd_per_run of the parent run top is $0.013")
	refused(t, r.Call(r.unit("S"), "Farecap-Run", "top"), models.BudgetExceeded)
	refused(t, in("child", "another"), models.Conflict, "parent never changes")

	testkit.Equal(t, "the top", r.get("/runs/top").Text("[charge_usd,tree_charge_usd]"), `["0","0.0126"]`)
	testkit.Equal(t, "children", r.get("/runs?parent=child").Text("items.#.id"), `["grandchild"]`)
	r.API(http.MethodPost, "/tenants/acme/runs/top/stop", "")
	testkit.Equal(t, "the grandchild", r.Run("grandchild").Status, models.Stopped)
	refused(t, in("third", "child"), models.RunStopped)
}

func TestRunsNestEightDeep(t *testing.T) {
	r := startChat(t, "{}")
	key := r.NewKey(`{"kind": "run", "tenant": "acme", "run": "0"}`)
	below := func(parent int) apptest.Response {
		return r.as(key, "Farecap-Run", fmt.Sprint(parent+1), "Farecap-Parent-Run", fmt.Sprint(parent))
	}
	for parent := range models.MaxAncestors {
		r.answer(below(parent))
	}
	refused(t, below(models.MaxAncestors), models.InvalidRequest, "8 deep")
	refused(t, r.as(key, "Farecap-Run", "stray"), models.Forbidden)
	refused(t, r.as(key, "Farecap-Run", "stray", "Farecap-Parent-Run", "another"), models.Forbidden)
}

func TestARateLimitSaysWhenToTryAgain(t *testing.T) {
	for _, limit := range []string{"max_calls_per_minute", "max_tokens_per_minute", "max_calls_per_user_per_minute"} {
		t.Run(limit, func(t *testing.T) {
			clock := testkit.NewClock("2027-03-10T12:00:00Z")
			r := startChat(t, policy(`"`+limit+`":1`), withClock(clock))
			r.answer(r.Call(r.unit("S")))
			clock.Advance(20 * time.Second)
			tooSoon := r.Call(r.unit("S"))
			refused(t, tooSoon, models.RateLimited, limit)
			testkit.Equal(t, "Retry-After", tooSoon.Header.Get("Retry-After"), "40")
			has(t, r.alerted(), limit)
			clock.Advance(40 * time.Second)
			r.answer(r.Call(r.unit("S")))
		})
	}
}

func TestOnlySoManyCallsAreOpen(t *testing.T) {
	r := startChat(t, policy(`"max_open_calls":1`))
	held, release := gated(unitReply, 0)
	defer release()
	r.Provider.Always(held)
	first := make(chan apptest.Response)
	go func() { first <- r.Call(r.unit("S")) }()
	r.awaitCall()
	refused(t, r.Call(r.unit("S")), models.RateLimited, "max_open_calls")
	release()
	r.answer(<-first)
	r.answer(r.Call(r.unit("S")))
}

func TestWhatIfReplaysUsersTreesAndRates(t *testing.T) {
	r := startChat(t, "{}")
	for number, user := range []string{"ann", "ann", "bob"} {
		r.answer(r.Call(r.unit("S"), "Farecap-Run", fmt.Sprint("child", number), "Farecap-Parent-Run", "top", "Farecap-User", user))
	}
	r.API(http.MethodPost, "/tenants/acme/runs/top/tool-calls", `{"name": "refund"}`)
	for change, want := range map[string]string{
		`"max_usd_per_user_per_day": 0.012`:                  "[2,0,0]",
		`"max_usd_per_run": 0.012`:                           "[1,0,0]",
		`"max_calls_per_user_per_minute": 1`:                 "[3,1,0]",
		`"tool_costs": {"refund": {"needs_approval": true}}`: "[3,0,1]",
	} {
		t.Run(change, func(t *testing.T) {
			replayed := r.API(http.MethodPost, "/tenants/acme/what-if", "{"+change+"}")
			testkit.Equal(t, "calls, rate-limited runs and approvals", replayed.Text("would.[calls,rate_limited,approvals]"), want)
		})
	}
}

func TestExportsNameEachCallsUserAndEachRunsParent(t *testing.T) {
	r := startChat(t, "{}")
	r.answer(r.Call(r.unit("S"), "Farecap-Parent-Run", "top", "Farecap-User", "ann"))
	r.answer(r.Call(r.unit("S"), "Farecap-User", "bob"))
	testkit.Equal(t, "bob's entries", r.get("/entries?user=bob").Text("items.#.user"), `["bob"]`)
	has(t, r.get("/entries.csv").Body, ",ann,", ",bob,", ",key_id")
	has(t, r.get("/runs.csv").Body, ",parent", ",top")
}

func TestClosingATenantErasesItsUsersAndApprovals(t *testing.T) {
	r := startChat(t, policy(`"max_usd_per_user_per_day":`+oneCall+`,`+approvedCharges))
	r.API(http.MethodPut, "/tenants/acme/users/annabel", `{"max_usd_per_month": 1}`)
	r.NewKey(`{"kind": "tenant", "tenant": "acme", "user": "annabel"}`)
	r.answer(r.Call(r.unit("S"), "Farecap-User", "annabel"))
	refused(t, r.Call(r.unit("S"), "Farecap-User", "annabel"), models.BudgetExceeded)
	r.API(http.MethodPost, "/tenants/acme/runs/r/tool-calls", `{"name": "stripe_charge"}`)
	r.API(http.MethodPost, "/tenants/acme/close", "{}")

	db := r.Store.Current(t.Context())
	tables, err := db.Migrator().GetTables()
	testkit.Must(t, err)
	for _, table := range tables {
		var rows []map[string]any
		testkit.Must(t, db.Table(table).Find(&rows).Error)
		lacks(t, fmt.Sprintf("%s: %s", table, rows), "annabel")
	}
}
