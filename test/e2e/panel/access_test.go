package panel_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

func TestEveryRouteHasARow(t *testing.T) {
	var listed []string
	for _, row := range rows {
		listed = append(listed, row.route)
	}
	testkit.Equal(t, "routes", slices.Compact(slices.Sorted(slices.Values(listed))), slices.Sorted(slices.Values(newSite(t).Panel.Routes())))
}

// trial sends the rows' requests to an installation in which acme has spent, and so has a rival.
type trial struct {
	*site
	digestRun string
}

const digest = `{"kind": "digest", "sources": [{"name": "Prices", "text": "A seat costs $15."}]}`

func newTrial(t *testing.T) trial {
	s := newSite(t).withAcme()
	s.stripe.SetSubscription("cus_1", fakestripe.Subscription{Anchor: time.Now().Add(-time.Hour), Fee: 4900})
	s.put("/tenants/acme", `{"stripe_customer": "cus_1"}`)
	s.post("/billing/sync", "")
	s.put("/tenants/rival", `{"plan": "team"}`)
	s.call("acme", "acme-run", "demo-large", "Farecap-User", "acme-user")
	s.post("/tenants/acme/runs/acme-run/charges", `{"cost_usd": "0.31337", "task": "acme-task"}`)
	s.call("rival", "own-run", "demo-small")
	s.put("/tenants/acme/workflows/it", digest)
	run := s.post("/tenants/acme/workflows/it/runs", "{}").Text("id")
	testkit.Eventually(t, "the digest ends", func() bool { return s.get("/tenants/acme/runs/"+run).Text("status") == "finished" })
	return trial{s, run}
}

// path fills in a row's route. What a request may remove is made afresh.
func (s trial) path(row row) (method, path string) {
	method, path, _ = strings.Cut(row.route, " ")
	values := map[string]func() string{
		":key":      func() string { return s.post("/keys", `{"kind": "tenant", "tenant": "acme"}`).Text("id") },
		":seq":      func() string { return s.post("/tenants/acme/credits", `{"amount_usd": 1}`).Text("seq") },
		":approval": func() string { return s.askApproval(rand.Text(), `{"amount": 5}`) },
		":person": func() string {
			s.post("/invitations", `{"email": "a@example.com", "tenant": "acme"}`)
			return s.get("/people?tenant=acme").Text("items.0.id")
		},
	}
	fixed := map[string]string{":tenant": "acme", ":run": "acme-run", ":kind": "batch", ":id": "1", ":choice": "leave"}
	switch last := path[strings.LastIndex(path, "/"):]; last {
	case "/result", "/approve", "/send-back":
		fixed[":run"] = s.digestRun
	case "/:kind":
		fixed[":kind"] = "digest"
	case "/runs", "/delete":
		if strings.Contains(path, ":workflow") {
			s.put("/tenants/acme/workflows/it", digest)
		}
	}
	parts := strings.Split(path, "/")
	for at, part := range parts {
		if fresh, found := values[part]; found {
			parts[at] = fresh()
		} else if value, found := fixed[part]; found {
			parts[at] = value
		} else if strings.HasPrefix(part, ":") {
			parts[at] = "it"
		}
	}
	return method, strings.Join(parts, "/") + "?" + strings.Replace(row.query, ":invoice", s.stripe.AllInvoices("cus_1", false)[0].ID, 1)
}

// try reads no body from a stream, which has no end.
func (s trial) try(who visitor, method, path, form string, headers ...string) apptest.Response {
	if strings.HasPrefix(path, "/events") {
		response := s.open(who, path)
		defer response.Body.Close()
		return apptest.Response{Status: response.StatusCode, Header: response.Header}
	}
	values, err := url.ParseQuery(form)
	testkit.Must(s.t, err)
	return who.send(method, path, values, headers...)
}

func (s *site) open(who visitor, path string) *http.Response {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path, nil)
	testkit.Must(s.t, err)
	request.Header = http.Header{"Cookie": {who.cookie}, "Authorization": {"Bearer " + who.Key}}
	response, err := who.HTTP.Do(request)
	testkit.Must(s.t, err)
	return response
}

// changes counts all that a request could have changed. It first lets any workflow that was started
// earlier finish, or its entries would be blamed on the next request.
func (s trial) changes() (count int64) {
	testkit.Eventually(s.t, "no workflow is working", func() bool {
		const working = `SELECT COUNT(*) FROM workflow_runs w JOIN runs r ON r.id = w.id
			WHERE w.state <> 'waiting' AND (w.state <> 'ended' OR r.status = 'running')`
		testkit.Must(s.t, s.Store.Current(s.t.Context()).Raw(working).Scan(&count).Error)
		return count == 0
	})
	const all = "SELECT (SELECT COUNT(*) FROM audits) + (SELECT COUNT(*) FROM entries) + (SELECT COUNT(*) FROM events)"
	testkit.Must(s.t, s.Store.Current(s.t.Context()).Raw(all).Scan(&count).Error)
	return count
}

func (s trial) strangers() map[string]visitor {
	strangers := map[string]visitor{"nobody": {Client: s.As("")}, "a made-up session": {s.As(""), "farecap_session=made-up"}}
	for _, key := range []string{`"admin"`, `"service"`, `"portal"`, `"tenant", "tenant": "acme"`, `"run", "tenant": "acme", "run": "acme-run"`} {
		client := s.NewKey(`{"kind": ` + key + `}`)
		strangers["the key "+key] = visitor{client, "farecap_session=" + client.Key}
	}
	return strangers
}

func (has clearance) meets(needs clearance) bool {
	if needs == anyWriter {
		return has != reader
	}
	return has >= needs
}

func TestEveryRouteKeepsOutWhoItShould(t *testing.T) {
	s := newTrial(t)
	strangers := s.strangers()
	people := []struct {
		has      clearance
		tenant   string
		readOnly bool
	}{{signedIn, "rival", false}, {reader, "acme", true}, {writer, "acme", false}, {admin, "", false}}
	for _, row := range rows {
		method, path := s.path(row)
		for name, stranger := range strangers {
			answer := s.try(stranger, method, path, row.form)
			askedToSignIn := strings.HasPrefix(answer.Header.Get("Location"), "/sign-in") || strings.Contains(answer.Body, "Your sign-in has expired")
			testkit.Equal(t, name+" is sent to sign in from "+row.route, askedToSignIn, row.needs != anyone)
		}
		for _, person := range people {
			if row.needs == anyone {
				break
			}
			method, path := s.path(row)
			who := s.visitor(person.tenant, person.readOnly)
			before := s.changes()
			answer := s.try(who, method, path, row.form)
			what := fmt.Sprintf("%s as %+v", row.route, person)
			refused := answer.Status == http.StatusForbidden || answer.Status == http.StatusNotFound
			if refused == person.has.meets(row.needs) || answer.Status >= http.StatusInternalServerError || refused && s.changes() != before {
				t.Errorf("%s: status %d, with %d changes", what, answer.Status, s.changes()-before)
			}
			if person.tenant == "rival" && strings.Contains(strings.ToLower(answer.Body), "acme") {
				t.Errorf("%s shows something of acme's", what)
			}
		}
	}
}

func TestNoFormIsTakenFromAnotherSite(t *testing.T) {
	s := newTrial(t)
	who := s.visitor("", false)
	for _, row := range rows {
		if method, path := s.path(row); method == http.MethodPost {
			testkit.Equal(t, row.route, s.try(who, method, path, row.form, "Sec-Fetch-Site", "same-site").Status, http.StatusForbidden)
		}
	}
}

func TestAMemberNeverSeesCostOrMarkup(t *testing.T) {
	s := newTrial(t)
	cost := testkit.USD(s.get("/tenants/acme/runs/acme-run").Text("cost_usd"))
	secrets := []string{views.Fare(cost)[1:], "0.31337", "37.25", "Provider cost", "Markup", "Margin"}
	seen := map[string]string{}
	for _, tenant := range []string{"acme", ""} {
		who := s.visitor(tenant, false)
		for _, row := range rows {
			if method, path := s.path(row); method == http.MethodGet {
				seen[tenant] += s.try(who, method, path, "").Body
			}
		}
	}
	for _, secret := range secrets {
		testkit.Equal(t, "an admin and a member see "+secret, []bool{strings.Contains(seen[""], secret), strings.Contains(seen["acme"], secret)}, []bool{true, false})
	}
}

func TestSignInLeadsOnlyWithinThePanel(t *testing.T) {
	s := newSite(t)
	nobody := visitor{Client: s.As("")}
	setup, err := s.Auth.SetupLink(t.Context())
	testkit.Must(t, err)
	form := url.Values{"email": {"admin@example.com"}, "password": {password}}
	nobody.send(http.MethodPost, setup.Path(), form)
	for next, want := range map[string]string{"/runs?q=a": "/runs?q=a", "//example.com": "/", `/\example.com`: "/", "/\t/example.com": "/", "https://example.com": "/"} {
		t.Run(next, func(t *testing.T) {
			form.Set("next", next)
			testkit.Equal(t, next, nobody.send(http.MethodPost, "/sign-in", form).Header.Get("Location"), want)
		})
	}
	form.Set("next", strings.Repeat("x", 5<<20))
	testkit.Equal(t, "a huge form", nobody.send(http.MethodPost, "/sign-in", form).Status, http.StatusRequestEntityTooLarge)
}

func TestEventsEndWithTheSession(t *testing.T) {
	s := newTrial(t)
	member := s.visitor("acme", false)
	acmeKey := s.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	response := s.open(member, "/events")
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	next := func() string {
		for lines.Scan() {
			if event, found := strings.CutPrefix(lines.Text(), "event: "); found && event != "heartbeat" {
				return event
			}
		}
		return "the end"
	}
	testkit.Equal(t, "first", next(), "open")
	s.call("rival", "own-run", "demo-small")
	member.send(http.MethodPost, "/sign-out", nil)
	chat(acmeKey, "demo-small")
	testkit.Equal(t, "after a rival's call, signing out, and its own", []string{next(), next()}, []string{"signed-out", "the end"})
}
