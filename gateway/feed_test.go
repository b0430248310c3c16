package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

// fedRig is a rig whose provider is OpenAI behind a proxy, with a price feed on loopback.
type fedRig struct {
	rig
	clock   *testkit.Clock
	text    atomic.Pointer[string]
	fetches atomic.Int64
}

func startFed(t *testing.T) *fedRig {
	t.Parallel()
	f := &fedRig{clock: testkit.NewClock("2027-03-01T12:00:00Z")}
	f.publish()
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		f.fetches.Add(1)
		_, _ = io.WriteString(w, *f.text.Load())
	}))
	t.Cleanup(feed.Close)
	f.rig = form{Dialogue: wire.Chat}.start(t, policy(""), func(config *web.Config) {
		config.Store.Clock = f.clock.Now
		config.Providers.FeedURL = feed.URL
	})
	f.API(http.MethodPut, "/providers/fake", `{"vendor":"openai"}`)
	return f
}

// publish sets the feed's lines for OpenAI: ids and prices in turn.
func (f *fedRig) publish(lines ...string) {
	listed := []string{`{"id":"odd","prices":[{"constraint":{"weekday":1},"prices":{}}]}`}
	for at := 0; at < len(lines); at += 2 {
		listed = append(listed, fmt.Sprintf(`{"id":%q,"match":{"starts_with":%[1]q},"prices":%s}`, lines[at], lines[at+1]))
	}
	f.text.Store(new(`[{"id":"openai","models":[` + strings.Join(listed, ",") + `]},{"id":"newcomer","models":[]}]`))
}

func (f *fedRig) nextDay() {
	f.clock.Advance(24 * time.Hour)
	testkit.Must(f.t, f.Catalog.RefreshPrices(f.t.Context()))
}

func (f *fedRig) charge(model string) string {
	return f.Call(f.unit(model), "Farecap-Run", "").Header.Get("Farecap-Charge-Usd")
}

func (f *fedRig) changes() apptest.Response { return f.API(http.MethodGet, "/catalogue/changes", "") }

func (f *fedRig) decide(decision string) {
	f.API(http.MethodPost, "/catalogue/changes/"+decision, `{"ids":`+f.changes().Get("items.#.id").Raw+`}`)
}

const (
	strongPrices = `{"input_mtok":3,"output_mtok":15}`
	cheapPrices  = `{"input_mtok":0.8,"output_mtok":4}`
)

func TestANewModelInTheFeedWorksOnItsFirstCall(t *testing.T) {
	f := startFed(t)
	f.publish("gpt-9", strongPrices)
	statuses := atOnce(8, func(int) apptest.Response { return f.Call(f.unit("gpt-9")) })
	testkit.Equal(t, "statuses", statuses, map[int]int{http.StatusOK: 8})
	testkit.Equal(t, "charge", f.charge("gpt-9"), "0.0063")
	testkit.Equal(t, "fetches", f.fetches.Load(), 1)
	testkit.Equal(t, "alerts", len(f.alertMessages(models.ModelUnpriced)), 0)
	has(t, f.Caller.Do(http.MethodGet, "/v1/models", "").Body, `"gpt-9"`)
}

func TestTheFeedIsFetchedDailyAndAtMostHourly(t *testing.T) {
	f := startFed(t)
	fetchesAfter := func(wait time.Duration, model string) int64 {
		f.clock.Advance(wait)
		f.Call(f.unit(model))
		testkit.Must(t, f.Catalog.RefreshPrices(t.Context()))
		return f.fetches.Load()
	}
	testkit.Equal(t, "at first", fetchesAfter(0, "S"), 1)
	testkit.Equal(t, "an unknown model within the hour", fetchesAfter(59*time.Minute, "gpt-9"), 1)
	testkit.Equal(t, "and after it", fetchesAfter(time.Minute, "gpt-9"), 2)
	testkit.Equal(t, "within the day", fetchesAfter(23*time.Hour, "S"), 2)
	f.text.Store(new("<html>"))
	testkit.Equal(t, "a day later", fetchesAfter(time.Hour, "S"), 3)
	has(t, f.API(http.MethodGet, "/catalogue", "").Text("feed.problem"), "not a price catalogue")
	testkit.Equal(t, "an hour after a failure", fetchesAfter(time.Hour, "S"), 4)
}

func TestAChangedPriceWaitsForAnAdmin(t *testing.T) {
	f := startFed(t)
	listed := f.charge("gpt-4o")
	f.publish("gpt-4o", strongPrices, "gpt-9", cheapPrices, "gpt-4o-2024-08-06", cheapPrices)
	f.nextDay()
	testkit.Equal(t, "before approval", f.charge("gpt-4o"), listed)
	testkit.Equal(t, "under a name that the new line would take over", f.charge("gpt-4o-2024-08-06"), listed)
	testkit.Equal(t, "waiting", f.changes().Get("items.#.model").Raw, `["gpt-4o","gpt-4o-2024-08-06"]`)
	seen := f.changes().Get("items.#.id").Raw
	f.nextDay()
	testkit.Equal(t, "alerts", len(f.alertMessages(models.PricesChanged)), 1)

	f.decide("approve")
	testkit.Equal(t, "after approval", f.charge("gpt-4o")+" "+f.charge("gpt-4o-2024-08-06"), "0.0063 0.00168")
	testkit.Equal(t, "a second approval", f.Do(http.MethodPost, "/api/v1/catalogue/changes/approve", `{"ids":`+seen+`}`).Status, http.StatusConflict)

	f.publish("gpt-4o", strongPrices, "gpt-9", strongPrices)
	f.nextDay()
	testkit.Equal(t, "a change to a model that the feed added", f.changes().Get("items.#.model").Raw, `["gpt-9"]`)
	f.decide("decline")
	f.nextDay()
	testkit.Equal(t, "declined", f.charge("gpt-9")+f.changes().Get("items").Raw, "0.00168[]")

	f.API(http.MethodDelete, "/catalogue", "")
	testkit.Equal(t, "back on the built-in catalogue", f.charge("gpt-4o"), listed)
}

func TestANewModelWithADoubtfulRateWaits(t *testing.T) {
	f := startFed(t)
	f.publish("gpt-9-free", `{"input_mtok":0,"output_mtok":15}`, "gpt-9-half", `{"input_mtok":3}`, "gpt-9-empty", `{}`,
		"gpt-9-later", `[{"prices":`+strongPrices+`},{"constraint":{"start_date":"2027-06-01"},"prices":{"input_mtok":3,"output_mtok":0}}]`)
	for _, model := range []string{"gpt-9-free", "gpt-9-half", "gpt-9-empty", "gpt-9-later"} {
		refused(t, f.Call(f.unit(model)), models.UnknownModel)
	}
	testkit.Equal(t, "waiting", f.changes().Get("items.#.model").Raw, `["gpt-9-free","gpt-9-half","gpt-9-later"]`)
	f.decide("approve")
	testkit.Equal(t, "approved", f.charge("gpt-9-free"), "0.006")
}

func TestAnUnpricedModelIsReportedOnceAndPricedInOneStep(t *testing.T) {
	r := startChat(t, policy(""))
	r.API(http.MethodPut, "/providers/fake", `{"vendor":"openai"}`)
	for range 3 {
		refused(t, r.Call(r.unit("gpt-6.3-astra")), models.UnknownModel, "no price")
	}
	alerts := r.alertMessages(models.ModelUnpriced)
	testkit.Equal(t, "alerts", len(alerts), 1)
	has(t, alerts[0], "gpt-6.3-astra")
	like := r.API(http.MethodGet, "/unpriced-models", "").Text("items.0.similar.0")
	testkit.Equal(t, "the most similar", like, "gpt-6.2-astra")

	priced := r.API(http.MethodPut, "/models/gpt-6.3-astra", `{"price_like":"`+like+`"}`)
	const copied = "[provider,input_usd,output_usd,cache_read_usd,tiers,web_search_usd,context_window,max_output_tokens]"
	testkit.Equal(t, "copy", priced.Get(copied).Raw, r.API(http.MethodGet, "/models/"+like, "").Get(copied).Raw)
	r.answer(r.Call(r.unit("gpt-6.3-astra")))
	testkit.Equal(t, "upstream model", r.sent("model").Str, "gpt-6.3-astra")
	testkit.Equal(t, "still listed", r.API(http.MethodGet, "/unpriced-models", "").Get("items.#").Int(), 0)
}

func TestOneTenantsInventedNamesDoNotCrowdOutAnothers(t *testing.T) {
	r := startChat(t, policy(""))
	for n := range 30 {
		r.Call(r.unit(fmt.Sprint("invented-", n)))
	}
	r.Caller = r.AddTenant("other", "{}")
	r.Call(r.unit("real"))
	testkit.Equal(t, "alerts", len(r.alertMessages(models.ModelUnpriced)), 6)
	r.API(http.MethodDelete, "/unpriced-models/real", "")
	lacks(t, r.API(http.MethodGet, "/unpriced-models", "").Body, `"real"`)
}
