package gateway_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// twoProviders is a rig whose model S is at the providers "fake" and "second", with a clock that the test moves.
type twoProviders struct {
	rig
	second *fakeprovider.Provider
	clock  *testkit.Clock
}

func startTwoProviders(t *testing.T, f form, plan, providers string) twoProviders {
	t.Parallel()
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	r := twoProviders{f.start(t, plan, withClock(clock)), fakeprovider.Start(t), clock}
	r.second.Always(unitReply)
	r.PutProvider("second", r.second.URL)
	r.PutModel("S", `{"providers":`+providers+`}`)
	return r
}

const inOrder = `[{"provider":"fake"},{"provider":"second","upstream_model":"strong-2"}]`

// tried makes a call in a run, and returns how many requests each provider got for it.
func (r twoProviders) tried(run string) [2]int {
	first := len(r.Provider.Calls())
	second := len(r.second.Calls())
	r.Call(r.unit("S"), "Farecap-Run", run)
	return [2]int{len(r.Provider.Calls()) - first, len(r.second.Calls()) - second}
}

func TestARunMovesToTheNextProviderAndStaysThere(t *testing.T) {
	r := startTwoProviders(t, form{wire.Messages, true}, "{}", inOrder)
	testkit.Equal(t, "at first", r.tried("r"), [2]int{1, 0})
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusInternalServerError})
	testkit.Equal(t, "in an outage", r.tried("r"), [2]int{1, 1})
	testkit.Equal(t, "its name there", r.second.Last().Model, "strong-2")
	r.Provider.Always(unitReply)
	testkit.Equal(t, "afterwards", r.tried("r"), [2]int{0, 1})
	testkit.Equal(t, "a new run", r.tried("other"), [2]int{1, 0})
	r.booked("S 0.0063", "S 0 failed", "S 0.0063", "S 0.0063", "S 0.0063")

	const entries = "/tenants/acme/runs/r/entries"
	testkit.Equal(t, "an admin's bill", r.API(http.MethodGet, entries, "").Text("items.#.provider"), `["fake","fake","second","second"]`)
	testkit.Equal(t, "the tenant's bill", r.Caller.Do(http.MethodGet, "/api/v1"+entries, "").Text("items.#.[provider]"), `[[],[],[],[]]`)
	const csv = "/tenants/acme/entries.csv"
	has(t, r.API(http.MethodGet, csv, "").Body, ",provider", ",second")
	tenants := r.Caller.Do(http.MethodGet, "/api/v1"+csv, "").Body
	has(t, tenants, ",key_id")
	lacks(t, tenants, ",provider", ",second")
}

func TestAProviderThatKeepsFailingIsSkippedUnlessItIsTheLast(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, true}, "{}", inOrder)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusServiceUnavailable})
	for run := range 3 {
		testkit.Equal(t, "before it is skipped", r.tried(fmt.Sprint("early-", run)), [2]int{1, 1})
	}
	testkit.Equal(t, "while it is skipped", r.tried("a"), [2]int{0, 1})
	testkit.Equal(t, "health", r.API(http.MethodGet, "/provider-health", "").Text("items.#.[provider,calls,errors,skipped_models,first_token_ms]"),
		`[["fake",3,3,["S"]],["second",4,0,0]]`)

	r.clock.Advance(31 * time.Second)
	testkit.Equal(t, "after a while", r.tried("b"), [2]int{1, 1})
	r.clock.Advance(31 * time.Second)
	testkit.Equal(t, "for twice as long", r.tried("c"), [2]int{0, 1})

	r.Provider.Always(unitReply)
	r.second.Always(fakeprovider.Reply{Status: http.StatusServiceUnavailable})
	testkit.Equal(t, "as the last", r.tried("d"), [2]int{1, 1})
	testkit.Equal(t, "once it has answered", r.tried("e"), [2]int{1, 0})
}

func TestAProviderThatSaysToRetryLaterIsSkippedUntilThen(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", inOrder)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusNotFound})
	for run := range 4 {
		testkit.Equal(t, "an error that a request can cause", r.tried(fmt.Sprint("own-", run)), [2]int{1, 1})
	}
	testkit.Equal(t, "errors", r.API(http.MethodGet, "/provider-health", "").Text("items.0.[errors,last_error_at]"), `[4,"2027-03-10T12:00:00Z"]`)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0"}}})
	r.tried("now")
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"120"}}})
	testkit.Equal(t, "after no wait was asked for", r.tried("a"), [2]int{1, 1})
	r.Provider.Always(unitReply)
	r.clock.Advance(119 * time.Second)
	testkit.Equal(t, "too soon", r.tried("b"), [2]int{0, 1})
	r.clock.Advance(2 * time.Second)
	testkit.Equal(t, "then", r.tried("c"), [2]int{1, 0})
}

func TestRetryAfterInMillisecondsComesBeforeThatInSeconds(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", inOrder)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}, "Retry-After-Ms": {"1100"}}})
	for run := range 20 {
		testkit.Equal(t, "calls to each provider", r.tried(fmt.Sprint("run-", run)), [2]int{1, 1})
		r.clock.Advance(1200 * time.Millisecond)
	}
}

func TestWeightsShareRunsAndNotCalls(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", `[{"provider":"fake","weight":1},{"provider":"second","weight":3}]`)
	for run := range 80 {
		name := fmt.Sprint("run-", run)
		if first := r.tried(name); run < 10 {
			testkit.Equal(t, "the run's next call", r.tried(name), first)
		}
	}
	if share := len(r.Provider.Calls()); share < 12 || share > 33 {
		t.Errorf("the provider with a quarter of the weight got %d of 90 calls", share)
	}
}

func TestAStoredHistoryStaysWithItsProvider(t *testing.T) {
	r := startTwoProviders(t, form{wire.Responses, false}, "{}", inOrder)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusInternalServerError})
	stored := r.Call(r.unit("S")).Get("id").Raw
	r.Provider.Always(unitReply)
	r.answer(r.Call(with(r.unit("S"), "previous_response_id", stored), "Farecap-Run", "other"))
	r.wentOut(1)
}

func TestAStepDownIsOnTheBillAfterAProviderFails(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, policy(`"max_usd_per_run":0.004,`+sThenH), inOrder)
	r.PutModel("H", `{"providers":`+inOrder+`}`)
	r.Provider.Always(fakeprovider.Reply{Status: http.StatusInternalServerError})
	r.answer(r.Call(r.unit("draft")))
	last := r.Entries()[1]
	if last.Model != "H" || !last.Flags.Has(models.Downgraded) || last.Detail.Reason == nil {
		t.Errorf("got %s, because of %v", r.Booked(), last.Detail.Reason)
	}
}

func TestAModelsProvidersAreChecked(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", inOrder)
	for body, problem := range map[string]string{
		`{"providers":[{"provider":"fake"},{"provider":"none"}]}`: "providers[1].provider must name a configured provider",
		`{"providers":[{"provider":"fake"},{"provider":"fake"}]}`: "is listed twice",
		`{"providers":[{"provider":"fake","weight":-1}]}`:         "providers[0].weight",
		`{"provider":"second","providers":[{"provider":"fake"}]}`: "together with provider",
	} {
		has(t, r.Do(http.MethodPut, "/api/v1/models/S", body).Body, problem)
	}
	has(t, r.Do(http.MethodDelete, "/api/v1/providers/second", "").Body, "uses this provider")
	testkit.Equal(t, "back to one", r.API(http.MethodPut, "/models/S", `{"provider":"second"}`).Text("[provider,providers,own.providers]"), `["second"]`)
}

func TestAListWithAProviderThatHasNoPriceIsRefused(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", inOrder)
	const providers = `"providers":[{"provider":"fake","upstream_model":"gpt-4o"},{"provider":"second","upstream_model":"prod"}]`
	has(t, r.Do(http.MethodPut, "/api/v1/models/house", `{`+providers+`}`).Body, "providers[1].provider has no price")
	priced := r.API(http.MethodPut, "/models/house", `{`+providers+`,"input_usd":"1","output_usd":"2"}`)
	testkit.Equal(t, "with a price", priced.Text("providers.#.provider"), `["fake","second"]`)
}

func TestAListOfProvidersIsEditedAndCopiedWithoutPinningItsNames(t *testing.T) {
	r := startTwoProviders(t, form{wire.Chat, false}, "{}", inOrder)
	r.PutProviderWith("bedrock", `{"protocol":"bedrock","region":"us-east-1"}`)
	const path = "/models/claude-opus-5-5"
	saved := r.API(http.MethodPut, path, `{"providers":[{"provider":"bedrock"},{"provider":"second"}]}`)
	r.API(http.MethodPut, path, with(saved.Body, "providers.0.weight", "1"))
	r.PutProviderWith("bedrock", `{"region":"eu-west-1"}`)

	const want = `[[1,"eu.anthropic.claude-opus-5-5"],["claude-opus-5-5"]]`
	edited := r.API(http.MethodGet, path, "")
	testkit.Equal(t, "edited", edited.Text("providers.#.[weight,sent_as]"), want)
	copied := r.API(http.MethodPut, "/models/copy", with(edited.Body, "version", "null"))
	testkit.Equal(t, "copied", copied.Text("providers.#.[weight,sent_as]"), want)
}
