package api_test

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// who is a caller. The paths name the tenant acme and one of its runs.
type who string

const (
	nobody      who = "nobody"
	adminKey    who = "an admin key"
	serviceKey  who = "a service key"
	tenantKey   who = "acme's key"
	runKey      who = "the run's key"
	otherRunKey who = "another run's key"
	portalKey   who = "a portal key"
	otherTenant who = "another tenant's key"
	otherPortal who = "another tenant's portal key"
	readerKey   who = "acme's reader key"
	userReader  who = "the reader key of acme's user it"
	otherReader who = "another tenant's reader key"
)

var (
	readers    = []who{serviceKey, tenantKey}
	runReaders = []who{serviceKey, tenantKey, runKey}
)

// row says who may make one call, beside an admin key, which may make them all.
type row struct {
	// route is as in the OpenAPI document. {tenant} becomes acme, {run} a run of its that has spent,
	// and any other parameter "it".
	route, query, body string
	may                []who
	// prepare, if set, makes what the call needs, before each caller tries. What it
	// returns, if anything, takes the place of "it".
	prepare func(*apptest.Server) string
	// status, if set, is what those who may get in place of a 2xx.
	status int
}

// rows has a method for each area, in any test file, that gives that area's rows: func (rows) Billing() []row.
type rows struct{}

func allRows() []row {
	var all []row
	areas := reflect.ValueOf(rows{})
	for i := range areas.NumMethod() {
		all = append(all, areas.Method(i).Interface().(func() []row)()...)
	}
	return all
}

func TestEveryRouteHasARow(t *testing.T) {
	var documented, listed []string
	for path, item := range apptest.Start(t).API(http.MethodGet, "/openapi.json", "").Get("paths").Map() {
		for method := range item.Map() {
			documented = append(documented, strings.ToUpper(method)+" "+path)
		}
	}
	for _, row := range allRows() {
		listed = append(listed, row.route)
	}
	slices.Sort(documented)
	slices.Sort(listed)
	testkit.Equal(t, "routes with a row", slices.Compact(listed), documented)
}

func TestEachCallerHasJustItsPowers(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/plans/default", `{"markup_percent": 20}`)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	server.API(http.MethodPut, "/tenants/other", `{}`)
	for index, row := range allRows() {
		t.Log(row.route)
		run := "r" + strconv.Itoa(index)
		server.API(http.MethodPost, "/tenants/acme/runs/"+run+"/charges", `{"cost_usd": "0.001"}`)
		callers := callersOf(server, run)
		// An admin goes last, as its call may remove what the others would be refused.
		for _, caller := range append(slices.Sorted(maps.Keys(callers)), adminKey) {
			row.try(t, server, caller, cmp.Or(callers[caller], server.Client), run)
		}
	}
}

func callersOf(server *apptest.Server, run string) map[who]*apptest.Client {
	return map[who]*apptest.Client{
		nobody:      server.As(""),
		serviceKey:  server.NewKey(`{"kind": "service"}`),
		tenantKey:   server.NewKey(`{"kind": "tenant", "tenant": "acme"}`),
		runKey:      server.NewKey(`{"kind": "run", "tenant": "acme", "run": "` + run + `"}`),
		otherRunKey: server.NewKey(`{"kind": "run", "tenant": "acme", "run": "another"}`),
		portalKey:   server.NewKey(`{"kind": "portal"}`),
		otherTenant: server.NewKey(`{"kind": "tenant", "tenant": "other"}`),
		otherPortal: server.NewKey(`{"kind": "portal", "tenant": "other"}`),
		readerKey:   server.NewKey(`{"kind": "reader", "tenant": "acme"}`),
		userReader:  server.NewKey(`{"kind": "reader", "tenant": "acme", "user": "it"}`),
		otherReader: server.NewKey(`{"kind": "reader", "tenant": "other"}`),
	}
}

var parameter = regexp.MustCompile(`\{\w+\}`)

func (r row) try(t *testing.T, server *apptest.Server, caller who, client *apptest.Client, run string) {
	it := "it"
	if r.prepare != nil {
		it = cmp.Or(r.prepare(server), it)
	}
	method, path, _ := strings.Cut(strings.NewReplacer("{tenant}", "acme", "{run}", run).Replace(r.route), " ")
	answer := client.Do(method, "/api/v1"+parameter.ReplaceAllString(path, it)+r.query, r.body)
	if want := r.expected(caller); !slices.Contains(want, answer.Status) {
		t.Errorf("%s as %s: got %d %s, want one of %v", r.route, caller, answer.Status, answer.Body, want)
	}
	if answer.Status >= http.StatusBadRequest && (answer.Text("code") == "" || answer.Header.Get("Content-Type") != "application/problem+json") {
		t.Errorf("%s as %s: the error is not a problem with a code: %s", r.route, caller, answer.Body)
	}
	for _, secret := range []string{"cost_usd", "markup", "passes"} {
		if caller != adminKey && strings.Contains(answer.Body, `"`+secret) {
			t.Errorf("%s shows %s to %s: %s", r.route, secret, caller, answer.Body)
		}
	}
	if (caller == otherTenant || caller == otherReader) && strings.Contains(answer.Body, "acme") {
		t.Errorf("%s shows acme to another tenant: %s", r.route, answer.Body)
	}
}

// allows lets a reader key read what its tenant's key may, and nothing else.
func (r row) allows(caller who) bool {
	onlyReads := strings.HasPrefix(r.route, "GET ") && !strings.HasSuffix(r.route, "/checkout/{id}")
	switch caller {
	case readerKey:
		return onlyReads && r.allows(tenantKey)
	case otherReader:
		return onlyReads && r.allows(otherTenant)
	case userReader:
		return slices.Contains([]string{"GET /tenants/{tenant}/usage", "GET /tenants/{tenant}/budget", "GET /tenants/{tenant}/users/{user}"}, r.route)
	}
	return caller == adminKey || slices.Contains(r.may, caller)
}

func (r row) expected(caller who) []int {
	switch allowed := r.allows(caller); {
	case allowed && r.status != 0:
		return []int{r.status}
	case allowed:
		return []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent}
	case caller == nobody:
		return []int{http.StatusUnauthorized}
	case (caller == otherTenant || caller == otherPortal || caller == otherReader) && strings.Contains(r.route, "{tenant}"):
		return []int{http.StatusNotFound}
	case caller == otherTenant || caller == otherPortal || caller == otherRunKey:
		return []int{http.StatusForbidden, http.StatusNotFound}
	}
	return []int{http.StatusForbidden}
}

// having makes a prepare that puts something.
func having(path, body string) func(*apptest.Server) string {
	return func(server *apptest.Server) string {
		server.API(http.MethodPut, path, body)
		return ""
	}
}
