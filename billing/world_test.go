package billing

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// anchor is when the tests' subscriptions began. They renew on the 15th, at 09:00.
var anchor = testkit.Time("2027-01-15T09:00:00Z")

// world is a real ledger and billing, on a clock that the test moves, beside a fake Stripe.
type world struct {
	t        *testing.T
	clock    *testkit.Clock
	database store.Config
	store    *store.Store
	ledger   *ledgertest.Node
	stripe   *fakestripe.Stripe
	billing  *Service
	ids      map[string]int64
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, clock: testkit.NewClock("2027-01-20T12:00:00Z"), database: testkit.MigratedDatabase(t), ids: map[string]int64{}}
	w.database.Clock = w.clock.Now
	w.stripe = fakestripe.New(w.clock.Now)
	w.open()
	return w
}

// open starts a ledger and billing on the world's database, wired as the server wires them.
func (w *world) open() {
	w.store = testkit.Open(w.t, w.database)
	w.ledger = ledgertest.On(w.t, w.store)
	w.ledger.Close()
	started, err := ledger.Start(w.t.Context(), w.store, ledger.Config{Terms: tenants.New(w.store, catalog.New(w.store, catalog.Env{})).Terms})
	testkit.Must(w.t, err)
	w.ledger.Ledger = started
	w.billing = w.newService(w.store, fakestripe.TestKey)
}

func (w *world) backUp() string {
	w.t.Helper()
	if w.store.Postgres {
		w.t.Skip("backup and restore are for SQLite")
	}
	file := filepath.Join(w.t.TempDir(), "backup")
	testkit.Must(w.t, w.store.Backup(w.t.Context(), file))
	return file
}

func (w *world) restore(backup string) {
	w.t.Helper()
	w.database.Dir = w.t.TempDir()
	testkit.Must(w.t, store.Restore(w.t.Context(), backup, w.database))
	w.open()
}

// newService makes a service that never really waits between requests.
func (w *world) newService(st *store.Store, key string) *Service {
	service := New(st, Config{Key: key, Transport: w.stripe, Tenants: tenants.New(st, catalog.New(st, catalog.Env{})), Ledger: w.ledger.Ledger})
	service.config.BalanceURL = func(tenant string) string { return "http://127.0.0.1/tenants/" + tenant + "/balance" }
	service.config.Tenants.Anchor = service.Anchor
	service.config.Tenants.LinkEnded = ForgetIfMistaken
	service.sleep = func(ctx context.Context, _ time.Duration) error { return ctx.Err() }
	return service
}

func (w *world) subscribe(slug string) {
	w.stripe.Subscribe("cus_"+slug, anchor)
	w.addTenant(slug, "cus_"+slug)
}

func (w *world) addTenant(slug, customer string) {
	w.ids[slug] = w.ledger.Tenant(slug, budget.Limits{})
	w.ledger.Edit(w.ids[slug], func(tenant *models.Tenant, _ *models.Plan) {
		if customer != "" {
			tenant.StripeCustomer = customer
			tenant.BillFrom = models.At(w.clock.Now())
			tenant.StripeAnchor = w.billing.Anchor(w.t.Context(), customer)
		}
	})
}

func (w *world) trySpend(slug, cost string) error {
	run := ledger.RunRef{TenantID: w.ids[slug], Name: "run"}
	return errorOf(w.ledger.Charge(w.t.Context(), models.Farecap, run, ledger.Outside{Cost: testkit.USD(cost)}))
}

func (w *world) spend(slug, cost string) {
	if err := w.trySpend(slug, cost); err != nil {
		w.t.Errorf("spend: %v", err)
	}
}

func (w *world) callOffline(slug string) {
	testkit.Must(w.t, errorOf(w.ledger.Spend(w.ids[slug], "run", models.DemoLarge, testkit.Strong, testkit.UnitCall)))
}

func (w *world) hold(slug string) *ledger.Authorization {
	options := []budget.Option{ledgertest.Option("strong", testkit.Strong, testkit.UnitCall)}
	authorization, err := w.ledger.Hold(w.t.Context(), ledger.Call{Run: ledger.RunRef{TenantID: w.ids[slug], Name: "run"}, Task: "chat", Options: options}, nil)
	testkit.Must(w.t, err)
	return authorization
}

func (w *world) settle(authorization *ledger.Authorization) {
	testkit.Must(w.t, errorOf(w.ledger.Settle(w.t.Context(), authorization, ledgertest.Used(testkit.Strong, testkit.UnitCall), nil)))
}

func (w *world) credit(slug, amount string) {
	testkit.Must(w.t, errorOf(w.ledger.Credit(w.t.Context(), models.Farecap, w.ids[slug], ledger.Credit{Amount: testkit.USD(amount)})))
}

func (w *world) sync() Report {
	w.t.Helper()
	report, err := w.billing.Sync(w.t.Context(), models.Farecap)
	testkit.Must(w.t, err)
	return report
}

// wait lets time go by with a server running.
func (w *world) wait(length time.Duration) {
	w.passUntil(w.clock.Now().Add(length), func() { testkit.Must(w.t, errorOf(w.billing.pass(w.t.Context()))) })
}

// waitUntil is wait, but to save time it leaves out the nights that are far from its ends and from any renewal.
func (w *world) waitUntil(at string) {
	const margin = 30 * time.Hour
	end := testkit.Time(at)
	for w.clock.Now().Before(end) {
		w.wait(min(margin, end.Sub(w.clock.Now())))
		var renewals []models.Time
		testkit.Must(w.t, w.store.Read.Model(&customer{}).Where("watch_until > ?", w.billing.now().Add(-margin)).Pluck("watch_until", &renewals).Error)
		next := slices.Min(append(renewals, models.At(end)))
		w.clock.Set(max(next.Add(-margin), w.billing.now()).Time())
	}
}

// passUntil makes a pass every five minutes, but for those in which no customer would be due, and always the last two.
func (w *world) passUntil(end time.Time, pass func()) {
	for {
		due, err := w.billing.customersDue(w.t.Context(), false, models.At(end))
		testkit.Must(w.t, err)
		var times []models.Time
		testkit.Must(w.t, w.store.Read.Model(&customer{}).Where("id IN ?", due).Pluck("due", &times).Error)
		first := models.At(end).Add(-2 * passEvery)
		if len(times) < len(due) {
			first = 0
		}
		first = slices.Min(append(times, first))
		next := max(first.Add(passEvery)-1, w.billing.now().Add(passEvery)).Time().Truncate(passEvery)
		if next.After(end) {
			w.clock.Set(max(models.At(end), w.billing.now()).Time())
			return
		}
		w.clock.Set(next)
		pass()
	}
}

func (w *world) standing(slug string) *Standing {
	w.t.Helper()
	standings, err := w.billing.Standings(w.t.Context(), models.Farecap)
	testkit.Must(w.t, err)
	return groupBy(standings, func(s *Standing) string { return s.Tenant })[slug][0]
}

// decide resolves tenant a's one matter, which must be of that kind.
func (w *world) decide(kind IssueKind, correct bool) Resolution {
	w.t.Helper()
	issues := w.standing("a").Issues
	if len(issues) != 1 || issues[0].Kind != kind {
		w.t.Fatalf("got matters %+v, want one about a %s", issues, kind)
	}
	decision := Resolution{Kind: kind, ID: issues[0].ID, Correct: correct}
	testkit.Must(w.t, w.billing.Resolve(w.t.Context(), models.Farecap, "a", decision))
	return decision
}

func (w *world) exported(slug string) budget.Money {
	total, err := Exported(w.store.Current(w.t.Context()), w.ids[slug], models.Span{})
	testkit.Must(w.t, err)
	return total
}

// wantInStripe checks both what Stripe has and what Farecap says that it has.
func (w *world) wantInStripe(slug, dollars string) {
	w.t.Helper()
	testkit.Equal(w.t, slug+" in Stripe", budget.Money(w.stripe.Total("cus_"+slug))*Unit, testkit.USD(dollars))
	testkit.Equal(w.t, slug+" exported", w.exported(slug), testkit.USD(dollars))
}

func (w *world) wantStates(want ...BatchState) {
	w.t.Helper()
	var states []BatchState
	testkit.Must(w.t, w.store.Read.Model(&Batch{}).Order("id").Pluck("state", &states).Error)
	testkit.Equal(w.t, "states", states, want)
}

func (w *world) invoiced(slug string) (quantities []int64) {
	for _, invoice := range w.stripe.Invoices("cus_"+slug, false) {
		quantities = append(quantities, invoice.Quantity)
	}
	return quantities
}

func (w *world) alerts() (types []models.AlertType) {
	testkit.Must(w.t, w.store.Read.Model(&models.Alert{}).Order("id").Pluck("type", &types).Error)
	return types
}
