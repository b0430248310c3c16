package api_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func (rows) Usage() []row {
	return []row{
		{route: "GET /tenants/{tenant}/usage", query: "?group_by=user", may: readers},
		{route: "GET /tenants/{tenant}/budget", may: readers},
		{route: "GET /entries"},
		{route: "GET /tracing"},
		{route: "POST /keys", body: `{"kind": "reader", "tenant": "acme"}`, may: readers},
		{route: "GET /browser-origins"},
		{route: "PUT /browser-origins", body: `{"origins": []}`},
	}
}

// shop has a tenant in Berlin whose users, ann and bob, share a run. Its markup is 100%.
func shop(t *testing.T) (*apptest.Server, *testkit.Clock) {
	clock := testkit.NewClock("2027-04-10T21:30:00Z")
	server := apptest.Start(t, func(config *web.Config) { config.Store.Clock = clock.Now })
	server.API(http.MethodPut, "/plans/default", `{"markup_percent": 100, "policy": {"max_usd_per_run": 50, "max_usd_per_day": 40, "max_usd_per_month": 100,
		"max_usd_per_user_per_day": 10, "max_tool_calls_per_day": 5, "max_calls_per_minute": 60}}`)
	server.API(http.MethodPut, "/tenants/acme", `{"time_zone": "Europe/Berlin"}`)
	server.API(http.MethodPost, "/tenants/acme/runs/shared/charges", `{"cost_usd": 1, "user": "ann", "task": "search"}`)
	clock.Advance(time.Hour)
	server.API(http.MethodPost, "/tenants/acme/runs/shared/charges", `{"cost_usd": 2, "user": "ann", "task": "scrape"}`)
	server.API(http.MethodPost, "/tenants/acme/runs/shared/charges", `{"cost_usd": 4, "user": "bob", "task": "secret"}`)
	server.API(http.MethodPost, "/tenants/acme/runs/shared/tool-calls", `{"name": "search"}`)
	return server, clock
}

func TestUsageInGroups(t *testing.T) {
	server, _ := shop(t)
	ann := server.NewKey(`{"kind": "reader", "tenant": "acme", "user": "ann"}`)
	tests := []struct {
		name        string
		client      *apptest.Client
		query, want string
	}{
		{"by local day", server.Client, "group_by=day", `["14",[["2027-04-10","2"],["2027-04-11","12"]]]`},
		{"by user", server.Client, "group_by=user", `["14",[["ann","6"],["bob","8"]]]`},
		{"by task since a date", server.Client, "group_by=task&from=2027-04-11", `["12",[["scrape","4"],["secret","8"]]]`},
		{"of one user", server.Client, "group_by=task&user=bob", `["8",[["secret","8"]]]`},
		{"of no spend", server.Client, "group_by=model&to=2020-01-01", `["0",[]]`},
		{"a user's key", ann, "", `["6"]`},
		{"a user's key by user", ann, "group_by=user", `["6",[["ann","6"]]]`},
		{"a user's key by task", ann, "group_by=task", `["6",[["scrape","4"],["search","2"]]]`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			answer := test.client.API(http.MethodGet, "/tenants/acme/usage?"+test.query, "")
			testkit.Equal(t, answer.Body, answer.Text("[charge_usd,groups.#.[key,charge_usd]]"), test.want)
		})
	}
	for _, path := range []string{"/usage?user=bob", "/budget?user=bob", "/users/bob", "/users/nobody", "/runs/shared", "/runs/none"} {
		testkit.Equal(t, "ann's key on "+path, ann.Do(http.MethodGet, "/api/v1/tenants/acme"+path, "").Status, http.StatusForbidden)
	}
	for query, field := range map[string]string{"group_by=week": "group_by", "group_by=user&cursor=x": "cursor", "user=%00": "user"} {
		testkit.Equal(t, query, server.Do(http.MethodGet, "/api/v1/tenants/acme/usage?"+query, "").Text("field"), field)
	}
}

func TestABlankUserIsNotTheWholeTenant(t *testing.T) {
	server, _ := shop(t)
	tests := []struct{ method, path, body string }{
		{http.MethodGet, "/tenants/acme/usage?user=", ""},
		{http.MethodGet, "/tenants/acme/usage?user=%20", ""},
		{http.MethodGet, "/tenants/acme/budget?user=", ""},
		{http.MethodPost, "/keys", `{"kind": "reader", "tenant": "acme", "user": ""}`},
		{http.MethodPost, "/keys", `{"kind": "tenant", "tenant": "acme", "user": " "}`},
	}
	for _, test := range tests {
		t.Run(test.path+test.body, func(t *testing.T) {
			answer := server.Do(test.method, "/api/v1"+test.path, test.body)
			testkit.Equal(t, answer.Body, answer.Text("[status,field]"), `[422,"user"]`)
		})
	}
}

func TestUsageOfPrepaidCredit(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/plans/default", `{"prepaid": true, "policy": {}}`)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPost, "/tenants/acme/grants", `{"amount_usd": 10}`)
	usage := func(query string) string {
		return server.API(http.MethodGet, "/tenants/acme/usage?"+query, "").Text("[charge_usd,refunded_usd,groups.#.[key,charge_usd,refunded_usd]]")
	}
	for _, grouping := range []string{"day", "user", "task", "model", "key"} {
		testkit.Equal(t, "a grant alone, by "+grouping, usage("group_by="+grouping), `["0","0",[]]`)
	}

	server.API(http.MethodPost, "/tenants/acme/runs/a/charges", `{"cost_usd": 3, "user": "ann", "task": "search"}`)
	server.API(http.MethodPost, "/tenants/acme/runs/b/charges", `{"cost_usd": 4, "user": "bob", "task": "search"}`)
	refund := server.API(http.MethodPost, "/tenants/acme/credits", `{"run": "a", "amount_usd": 2}`)
	testkit.Equal(t, "the statement's refunds", server.API(http.MethodGet, "/tenants/acme/statement", "").Text("balance.refunded_usd"), "2")
	testkit.Equal(t, "by user", usage("group_by=user"), `["7","2",[["ann","3","2"],["bob","4","0"]]]`)
	testkit.Equal(t, "of ann by task", usage("group_by=task&user=ann"), `["3","2",[["","0","2"],["search","3","0"]]]`)
	testkit.Equal(t, "of bob", usage("user=bob"), `["4","0"]`)

	server.API(http.MethodPost, "/tenants/acme/credits/"+refund.Text("seq")+"/reverse", "")
	testkit.Equal(t, "after a reversal", usage("group_by=task"), `["7","0",[["search","7","0"]]]`)
}

func TestBudgetListsEveryLimit(t *testing.T) {
	server, _ := shop(t)
	server.API(http.MethodPost, "/tenants/acme/top-up", `{"month_usd": 5}`)
	server.API(http.MethodPost, "/tenants/acme/runs/shared/holds", `{"id": "h", "max_cost_usd": "0.5"}`)
	const (
		tools     = `["max_tool_calls_per_day","tenant","5","1","0","4","2027-04-11T22:00:00Z"]`
		run       = `["max_usd_per_run","run","50",null,null,null,null]`
		day       = `["max_usd_per_day","tenant","40","12","1","27","2027-04-11T22:00:00Z"]`
		month     = `["max_usd_per_month","tenant","105","14","1","90","2027-04-30T22:00:00Z"]`
		everyUser = `["max_usd_per_user_per_day","user","10",null,null,null,"2027-04-11T22:00:00Z"]`
		ann       = `["max_usd_per_user_per_day","user","10","4","1","5","2027-04-11T22:00:00Z"]`
		key       = `["max_usd_total","key","3","0","0","3",null]`
		rate      = `["max_calls_per_minute","tenant","60","0","0","60",null]`
	)
	tests := []struct {
		name, key, query string
		want             []string
	}{
		{"the tenant", `"kind": "reader"`, "", []string{tools, run, day, month, everyUser, rate}},
		{"the tenant and a user", `"kind": "reader"`, "?user=ann", []string{tools, run, day, month, ann, rate}},
		{"a user's reader key", `"kind": "reader", "user": "ann"`, "", []string{run, ann}},
		{"a capped key", `"kind": "tenant", "user": "ann", "max_usd_total": 3`, "", []string{run, ann, key}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			answer := server.NewKey(`{"tenant": "acme", `+test.key+`}`).API(http.MethodGet, "/tenants/acme/budget"+test.query, "")
			testkit.Equal(t, "limits", answer.Text("limits.#.[name,subject,limit,used,held,remaining,resets_at]"), "["+strings.Join(test.want, ",")+"]")
		})
	}

	testkit.Equal(t, "the same in /users", server.API(http.MethodGet, "/tenants/acme/users/ann", "").Text("day.remaining_usd"), "5")

	server.API(http.MethodPut, "/plans/default", `{"prepaid": true}`)
	server.API(http.MethodPost, "/tenants/acme/grants", `{"id": "gift", "amount_usd": 7}`)
	server.API(http.MethodPut, "/tenants/acme/users/ann", `{"suspended": true}`)
	answer := server.API(http.MethodGet, "/tenants/acme/budget?user=ann", "")
	testkit.Equal(t, "with prepaid credit", answer.Text(`[suspended,limits.#(name=="balance").remaining]`), `[true,"6"]`)
}

func TestAReaderKeyEndsWithItsExpiryOrItsMaker(t *testing.T) {
	server, clock := shop(t)
	made := server.API(http.MethodPost, "/keys", `{"kind": "service", "max_usd_per_day": 5, "allowed_models": ["demo-small"]}`)
	backend := server.As(made.Text("key"))
	brief := backend.NewKey(`{"kind": "reader", "tenant": "acme", "user": "ann", "expires_at": "2027-04-10T23:00:00Z"}`)
	lasting := backend.NewKey(`{"kind": "reader", "tenant": "acme"}`)
	statuses := func() []int {
		const path = "/api/v1/tenants/acme/budget"
		return []int{brief.Do(http.MethodGet, path, "").Status, lasting.Do(http.MethodGet, path, "").Status}
	}
	testkit.Equal(t, "at first", statuses(), []int{200, 200})
	clock.Advance(time.Hour)
	testkit.Equal(t, "after the expiry", statuses(), []int{401, 200})
	server.API(http.MethodDelete, "/keys/"+made.Text("id"), "")
	testkit.Equal(t, "after its maker is revoked", statuses(), []int{401, 401})

	for fields, field := range map[string]string{"": "tenant", `, "tenant": "acme", "max_usd_total": 1`: "max_usd_total", `, "tenant": "acme", "run": "r"`: "run"} {
		testkit.Equal(t, fields, server.Do(http.MethodPost, "/api/v1/keys", `{"kind": "reader"`+fields+`}`).Text("field"), field)
	}
}

// TestEachCallerHasJustItsPowers walks the API's routes. This walks the others.
func TestAReaderKeyIsOfNoUseOutsideTheAPI(t *testing.T) {
	server, _ := shop(t)
	reader := server.NewKey(`{"kind": "reader", "tenant": "acme"}`)
	for _, route := range []string{
		"POST /v1/chat/completions", "POST /v1/responses", "POST /v1/responses/compact", "POST /v1/embeddings", "POST /v1/messages", "POST /v1/messages/count_tokens",
		"POST /v1/images/generations", "POST /v1/audio/speech", "POST /v1/moderations", "POST /v1/files", "GET /v1/files", "DELETE /v1/files/f",
		"POST /v1/batches", "POST /v1/messages/batches", "GET /v1/models", "POST /v1beta/models/m:generateContent", "GET /metrics", "GET /debug/pprof/heap",
	} {
		method, path, _ := strings.Cut(route, " ")
		testkit.Equal(t, route, reader.Do(method, path, `{"model": "demo-small"}`).Status, http.StatusForbidden)
	}
	for _, route := range server.Panel.Routes() {
		method, path, _ := strings.Cut(regexp.MustCompile(`:\w+`).ReplaceAllString(route, "acme"), " ")
		outcome := func(client *apptest.Client) string {
			answer := client.Do(method, path, "")
			return fmt.Sprint(answer.Status, answer.Header.Get("Location"))
		}
		testkit.Equal(t, route+" with the key and without", outcome(reader), outcome(server.As("")))
	}
}

func TestBrowserOrigins(t *testing.T) {
	server, _ := shop(t)
	saved := server.API(http.MethodPut, "/browser-origins", `{"origins": [" HTTPS://App.Example:443/", "https://app.example", "https://*.Bücher.example", "http://localhost:3000"]}`)
	testkit.Equal(t, "as browsers send them", saved.Text("origins"), `["https://app.example","https://*.xn--bcher-kva.example","http://localhost:3000"]`)
	server.API(http.MethodPut, "/browser-origins", saved.Body)
	testkit.Equal(t, "an old version", server.Do(http.MethodPut, "/api/v1/browser-origins", `{"origins": [], "version": 1}`).Status, http.StatusConflict)
	for _, bad := range []string{"*", "https://*", "app.example", "null", "https://app.example/usage", "https://a*.example", "ftp://app.example", "https://u@app.example", ""} {
		testkit.Equal(t, bad, server.Do(http.MethodPut, "/api/v1/browser-origins", `{"origins": ["`+bad+`"]}`).Text("field"), "origins")
	}

	reader := server.NewKey(`{"kind": "reader", "tenant": "acme"}`)
	const path = "/api/v1/tenants/acme/usage"
	for origin, listed := range map[string]bool{
		"https://app.example": true, "https://a.b.xn--bcher-kva.example": true, "http://localhost:3000": true, "http://app.example": false, "null": false,
		"https://app.example.org": false, "https://xn--bcher-kva.example": false, "https://notxn--bcher-kva.example": false, "http://localhost:3001": false,
	} {
		t.Run(origin, func(t *testing.T) {
			preflight := func(method string) apptest.Response {
				return server.As("").Do(http.MethodOptions, path, "", "Origin", origin, "Access-Control-Request-Method", method)
			}
			for _, answer := range []apptest.Response{preflight(http.MethodGet), reader.Do(http.MethodGet, path, "", "Origin", origin)} {
				testkit.Equal(t, "is answered", answer.Status != http.StatusForbidden, listed)
				testkit.Equal(t, "may be read", answer.Header.Get("Access-Control-Allow-Origin") == origin, listed)
			}
			testkit.Equal(t, "a preflight for POST", preflight(http.MethodPost).Status, http.StatusForbidden)
		})
	}
}
