package alerts_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/testkit"
)

var (
	admin    = models.Actor{Kind: models.Admin}
	loopback = publicnet.Guard{{Prefix: netip.MustParsePrefix("127.0.0.1/32")}}
)

type fixture struct {
	*alerts.Service
	t     *testing.T
	clock *testkit.Clock
	store *store.Store
	queue *jobs.Queue
}

func setUp(t *testing.T, guard publicnet.Guard) *fixture {
	f := &fixture{t: t, clock: testkit.NewClock("2026-03-01T00:00:00Z")}
	f.store = testkit.Store(t, f.clock.Now)
	f.queue = jobs.New(f.store)
	f.Service = alerts.New(f.store, f.queue, guard)
	return f
}

func (f *fixture) tenant(slug string) (*models.Terms, models.Actor) {
	tenant := models.Tenant{Slug: slug, Name: slug, PlanID: 1}
	testkit.Must(f.t, store.Put(f.store.Write, &tenant))
	terms := &models.Terms{Tenant: tenant, Plan: models.Plan{MembersMay: []models.Power{models.MayCaps}}}
	return terms, models.Actor{Kind: models.Member, TenantID: tenant.ID}
}

func (f *fixture) raise(terms *models.Terms, kind models.AlertType, run string) {
	testkit.Must(f.t, store.Raise(f.store.Write, models.Alert{TenantID: terms.Tenant.ID, Type: kind, Once: run, Run: run, Message: "Look."}))
	f.pass(0)
}

func (f *fixture) pass(span time.Duration) {
	f.clock.Advance(span)
	testkit.Must(f.t, f.Dispatch(f.t.Context()))
	testkit.Must(f.t, f.queue.RunDue(f.t.Context()))
}

// receiver keeps the bodies that the Standard Webhooks library accepts.
type receiver struct {
	mu          sync.Mutex
	status      int
	bodies, ids []string
}

func (f *fixture) receiver(owner *models.Terms, name string, change alerts.Change) *receiver {
	r := &receiver{status: http.StatusNoContent}
	server := httptest.NewServer(nil)
	f.t.Cleanup(server.Close)
	change.URL = models.Set(server.URL)
	hook, err := f.SaveWebhook(f.t.Context(), admin, owner, name, change)
	testkit.Must(f.t, err)
	verifier, err := webhooks.NewWebhook(hook.Secret)
	testkit.Must(f.t, err)
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		body, _ := io.ReadAll(request.Body)
		if err := verifier.Verify(body, request.Header); err != nil {
			f.t.Error(err)
		}
		r.bodies = append(r.bodies, string(body))
		r.ids = append(r.ids, request.Header.Get("webhook-id"))
		w.WriteHeader(r.status)
	})
	return r
}

func (r *receiver) heard(path string) string {
	var values []string
	for _, body := range r.bodies {
		values = append(values, gjson.Get(body, path).String())
	}
	return strings.Join(values, " ")
}

func TestEachWebhookHearsOnlyWhatItMay(t *testing.T) {
	f := setUp(t, loopback)
	acme, _ := f.tenant("acme")
	globex, _ := f.tenant("globex")
	all := f.receiver(nil, "all", alerts.Change{})
	own := f.receiver(acme, "own", alerts.Change{})
	slack := f.receiver(nil, "slack", alerts.Change{Format: models.Set(alerts.Slack), Events: models.Set([]models.AlertType{models.RunStuck})})
	f.raise(acme, models.LimitNear, "r1")
	f.raise(acme, models.LimitNear, "r1")
	f.raise(acme, models.CallOverrun, "r2")
	f.raise(globex, models.RunStuck, "<!channel>")
	testkit.Equal(t, "the admin's", all.heard("type"), "limit.near call.overrun run.stuck")
	testkit.Equal(t, "the tenant's", own.heard("[type,data.tenant,data.run]"), `["limit.near","acme","r1"]`)
	testkit.Equal(t, "Slack's", slack.heard("text"), "*Run stuck* · globex · &lt;!channel&gt;\nLook.\n</tenants/globex/runs/%3C%21channel%3E|Open the run>")
}

func TestAFailedDeliveryIsRetriedUnderOneIDAndThenGivenUp(t *testing.T) {
	f := setUp(t, nil)
	acme, _ := f.tenant("acme")
	flaky := f.receiver(nil, "flaky", alerts.Change{})
	dead := f.receiver(nil, "dead", alerts.Change{})
	sound := f.receiver(nil, "sound", alerts.Change{})
	flaky.status = http.StatusBadGateway
	dead.status = http.StatusInternalServerError
	f.raise(acme, models.LimitReached, "r")
	testkit.Equal(t, "sent to the sound one", len(sound.bodies), 1)
	flaky.status = http.StatusOK
	for range 12 {
		f.pass(24 * time.Hour)
	}
	testkit.Equal(t, "ids", flaky.ids, []string{flaky.ids[0], flaky.ids[0]})
	log, err := f.Deliveries(t.Context(), admin, nil, "dead", store.Paging{})
	testkit.Must(t, err)
	testkit.Equal(t, "status", log.Items[0].Status, alerts.Failed)
	testkit.Equal(t, "outcome", log.Items[0].Outcome, "it answered 500 Internal Server Error")
	testkit.Equal(t, "attempts", len(dead.bodies), 9)
}

func TestATenantsWebhookIsGuardedWhoeverSetIt(t *testing.T) {
	f := setUp(t, nil)
	acme, member := f.tenant("acme")
	own := f.receiver(acme, "own", alerts.Change{})
	sent, err := f.SendTest(t.Context(), member, acme, "own")
	testkit.Must(t, err)
	testkit.Equal(t, "outcome", sent.Outcome, publicnet.ErrNotPublic.Error())
	testkit.Equal(t, "requests", len(own.bodies), 0)
}

func TestMembersSeeAndDismissOnlyTheirOwn(t *testing.T) {
	f := setUp(t, nil)
	acme, member := f.tenant("acme")
	globex, _ := f.tenant("globex")
	f.raise(acme, models.LimitNear, "a")
	f.raise(acme, models.CallOverrun, "b")
	f.raise(globex, models.LimitNear, "c")
	fresh := func(actor models.Actor) (runs string) {
		notices, err := f.List(t.Context(), actor, alerts.Query{TenantID: actor.TenantID, OnlyNew: true})
		testkit.Must(t, err)
		for _, notice := range notices.Items {
			runs += notice.Run
		}
		return runs
	}
	testkit.Equal(t, "the member's", fresh(member), "a")
	testkit.Must(t, f.Dismiss(t.Context(), member, acme.Tenant.ID, 1, 3))
	testkit.Equal(t, "the member's, dismissed", fresh(member), "")
	testkit.Equal(t, "the admin's", fresh(admin), "cba")
	testkit.Refused(t, f.Dismiss(t.Context(), member, globex.Tenant.ID, 1, 3), models.NotFound)
	_, err := f.List(t.Context(), member, alerts.Query{})
	testkit.Refused(t, err, models.Forbidden)
	_, err = f.Webhooks(t.Context(), member, globex, store.Paging{})
	testkit.Refused(t, err, models.NotFound)
	_, err = f.SaveWebhook(t.Context(), member, acme, "spy", alerts.Change{
		URL: models.Set("https://example.com"), Events: models.Set([]models.AlertType{models.CallOverrun}),
	})
	testkit.Refused(t, err, models.InvalidValue)
}
