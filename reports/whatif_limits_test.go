package reports_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/gatewaytest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

const shortChat = `{"model":"S","max_tokens":400,"messages":[{"role":"user","content":"Hi"}]}`

var shortReply = fakeprovider.Reply{Text: "Done.", Usage: &budget.Usage{Input: 100, Output: 400}}

func whatIf(client *apptest.Client, policy string) apptest.Response {
	return client.API(http.MethodPost, "/tenants/acme/what-if", policy)
}

func withClock(clock *testkit.Clock) func(*web.Config) {
	return func(config *web.Config) { config.Store.Clock = clock.Now }
}

func TestWhatIfReplaysCallsThatOverlapped(t *testing.T) {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	r := gatewaytest.Start(t, wire.Chat, `{}`, withClock(clock))
	// callAround makes the calls "during" and "after" beside a slow one, and returns their statuses.
	callAround := func() []int {
		release := make(chan struct{})
		slowEnded := make(chan struct{})
		arrived := make(chan struct{})
		r.Provider.Script(func(fakeprovider.Call) fakeprovider.Reply {
			close(arrived)
			return fakeprovider.Reply{Text: "Done.", Until: release}
		})
		go func() {
			defer close(slowEnded)
			r.Call(shortChat, "Farecap-Run", "slow")
		}()
		<-arrived
		r.Provider.Always(shortReply)
		clock.Advance(time.Second)
		during := r.Call(shortChat, "Farecap-Run", "during")
		clock.Advance(time.Second)
		close(release)
		<-slowEnded
		clock.Advance(time.Second)
		return []int{during.Status, r.Call(shortChat, "Farecap-Run", "after").Status}
	}
	callAround()
	const oneAtATime = `{"max_open_calls": 1}`
	const answer = "[changed_runs.#.run,would.rate_limited,untimed_calls]"
	testkit.Equal(t, "one at a time", whatIf(r.Client, oneAtATime).Text(answer), `[["during"],1,0]`)
	testkit.Equal(t, "two at a time", whatIf(r.Client, `{"max_open_calls": 2}`).Text(answer), `[[],0,0]`)

	testkit.Must(t, r.Store.Write.Exec(`UPDATE entries SET detail = REPLACE(detail, '"ended"', '"unknown"')`).Error)
	testkit.Equal(t, "entries of format 11", whatIf(r.Client, oneAtATime).Text(answer), `[[],0,3]`)

	r.API(http.MethodPut, "/tenants/acme/policy", oneAtATime)
	testkit.Equal(t, "under the real limit", callAround(), []int{http.StatusTooManyRequests, http.StatusOK})
}

func TestWhatIfHoldsEachKindOfSpendAtItsMaximum(t *testing.T) {
	const batchLine = `"params":{"model":"S","max_tokens":4000,"messages":[{"role":"user","content":"Hi"}]}}`
	for name, c := range map[string]struct {
		protocol   wire.Protocol
		path, body string
		// tooLow is a cap above the charge, and below the hold.
		tooLow string
	}{
		"an image": {wire.Chat, "/v1/images/generations", `{"model":"gpt-image-2","prompt":"A fox"}`, "0.02"},
		"a batch":  {wire.Messages, "/v1/messages/batches", `{"requests":[{"custom_id":"a",` + batchLine + `,{"custom_id":"b",` + batchLine + `]}`, "0.05"},
		"a hold":   {wire.Chat, "/api/v1/tenants/acme/runs/r/holds", `{"id":"h","max_cost_usd":"0.5"}`, "0.2"},
	} {
		t.Run(name, func(t *testing.T) {
			r, platform := gatewaytest.StartPlatform(t, c.protocol, `{"markup_percent": 20}`)
			r.Provider.Always(shortReply)
			service := r.NewKey(`{"kind": "service"}`)
			spend := func() apptest.Response {
				return service.Do(http.MethodPost, c.path, c.body, "Farecap-Tenant", "acme", "Farecap-Run", "r", "Anthropic-Version", "2023-06-01")
			}
			spend()
			platform.Answer(2)
			service.Do(http.MethodPost, "/api/v1/tenants/acme/runs/r/holds/h/settle", `{"cost_usd":"0.1"}`)
			testkit.Eventually(t, "it is booked", func() bool { return r.Holds() == 0 })
			charge := r.Run("r").Charge
			testkit.Equal(t, "the charge fits the cap", charge > 0 && charge < testkit.USD(c.tooLow), true)

			same := whatIf(r.Client, `{}`)
			testkit.Equal(t, "under its own policy", same.Text("changed_runs"), "[]")
			testkit.Equal(t, "under the suggested cap", whatIf(r.Client, `{"max_usd_per_run": `+same.Text("suggested_cap_usd")+`}`).Text("changed_runs"), "[]")
			testkit.Equal(t, "under a lower cap", whatIf(r.Client, `{"max_usd_per_run": `+c.tooLow+`}`).Text("would.[stopped,charge_usd]"), `[1,"0"]`)
		})
	}
}

func TestWhatIfBooksWhatWasAlreadySpent(t *testing.T) {
	r := gatewaytest.Start(t, wire.Chat, `{"policy": {"max_usd_per_run": 1}}`)
	r.API(http.MethodPost, "/tenants/acme/runs/r/charges", `{"cost_usd": 3, "already_spent": true}`)
	testkit.Equal(t, "under its own policy", whatIf(r.Client, `{}`).Text("changed_runs"), "[]")
	testkit.Equal(t, "under a lower cap", whatIf(r.Client, `{"max_usd_per_run": 0.5}`).Text("would.[stopped,charge_usd]"), `[0,"0.5"]`)
}

func TestWhatIfStopsAtAPrepaidBalance(t *testing.T) {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	r := gatewaytest.Start(t, wire.Chat, `{"included_usd": 1, "policy": {"max_usd_per_day": 100}}`, withClock(clock))
	post := func(path, body string) int {
		clock.Advance(time.Minute)
		return r.Do(http.MethodPost, "/api/v1/tenants/acme"+path, body).Status
	}
	charge := func(run, cost string) int { return post("/runs/"+run+"/charges", `{"cost_usd": `+cost+`}`) }
	charge("postpaid", "2")
	r.PutPlan(`{"prepaid": true}`)
	post("/grants", `{"id": "first", "amount_usd": 5}`)
	r.API(http.MethodPut, "/tenants/acme/policy", `{"max_usd_per_run": 3}`)
	statuses := []int{charge("over-its-cap", "4"), charge("fits", "3"), charge("over-the-balance", "2.5")}
	post("/credits", `{"run": "fits", "amount_usd": 1}`)
	statuses = append(statuses, charge("after-a-refund", "3"))
	testkit.Equal(t, "statuses", statuses, []int{http.StatusPaymentRequired, http.StatusOK, http.StatusPaymentRequired, http.StatusOK})

	testkit.Equal(t, "under its own policy", whatIf(r.Client, `{"max_usd_per_run": 3}`).Text("changed_runs"), "[]")
	// With no cap the first run takes $4 of the $5, and leaves too little for the others.
	testkit.Equal(t, "with no cap", whatIf(r.Client, `{}`).Text("changed_runs.#.[run,would.charge_usd]"), `[["over-its-cap","4"],["fits","0"],["after-a-refund","0"]]`)
}

func TestWhatIfKeepsToolPricesThatATenantCannotSee(t *testing.T) {
	r := gatewaytest.Start(t, wire.Chat, `{"markup_percent": 20, "policy": {}}`)
	r.API(http.MethodPut, "/tenants/acme/policy", `{"tool_costs": {"search": {"price_usd": 10}}}`)
	r.Caller.API(http.MethodPost, "/tenants/acme/runs/r/tool-calls", `{"name": "search"}`)
	for name, c := range map[string]struct {
		client       *apptest.Client
		policy, want string
	}{
		"as it read the policy":     {r.Caller, `{"tool_costs": {"search": {}}}`, "12"},
		"without the tool":          {r.Caller, `{}`, "12"},
		"with a price of its own":   {r.Caller, `{"tool_costs": {"search": {"price_usd": 1}}}`, "12"},
		"with an admin's new price": {r.Client, `{"tool_costs": {"search": {"price_usd": 1}}}`, "1.2"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Equal(t, "the charge", whatIf(c.client, c.policy).Text("would.charge_usd"), c.want)
		})
	}
}

func TestWhatIfPricesAModelAtTheProviderThatServedIt(t *testing.T) {
	r := gatewaytest.Start(t, wire.Chat, `{}`)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusServiceUnavailable})
	spare := fakeprovider.Start(t)
	spare.Always(shortReply)
	r.PutProvider("spare", spare.URL)
	r.PutModel("either", `{"providers": [{"provider": "fake", "upstream_model": "gpt-4o-mini"}, {"provider": "spare", "upstream_model": "gpt-4o"}]}`)
	r.Call(`{"model":"either","max_tokens":400,"messages":[{"role":"user","content":"Hi"}]}`)
	testkit.Equal(t, "was and would", whatIf(r.Client, `{}`).Text("[was.charge_usd,would.charge_usd]"), `["0.00425","0.00425"]`)
}

func TestWhatIfSkipsModelsThatAKeyMayNotCall(t *testing.T) {
	r := gatewaytest.Start(t, wire.Chat, `{"policy": {"routes": {"draft": {"models": ["S", "H"]}}}}`)
	r.Provider.Always(shortReply)
	r.NewKey(`{"kind": "tenant", "tenant": "acme", "allowed_models": ["H"]}`).Do(http.MethodPost, "/v1/chat/completions", shortChat, "Farecap-Task", "draft")
	testkit.Equal(t, "was and would", whatIf(r.Client, `{}`).Text("[was.charge_usd,would.charge_usd]"), `["0.00168","0.00168"]`)
}

func TestWhatIfSkipsAModelWhoseImagesCannotBeTranslated(t *testing.T) {
	r := gatewaytest.Start(t, wire.Gemini, `{}`)
	r.Provider.Always(shortReply)
	r.PutModel("painter", `{"provider": "fake", "input_usd": 1, "output_usd": 2, "image_usd": "0.04", "max_output_tokens": 2000}`)
	r.Caller.Do(http.MethodPost, "/v1/chat/completions", shortChat, "Farecap-Task", "draft")
	testkit.Equal(t, "the charge", whatIf(r.Client, `{"routes": {"draft": {"models": ["painter", "H"]}}}`).Text("would.charge_usd"), "0.00168")
}
