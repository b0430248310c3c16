package reports_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// firm is a company with real plans, tenants and a ledger, whose figures the tests work out by hand.
type firm struct {
	*reports.Service
	t       *testing.T
	clock   *testkit.Clock
	ledger  *ledgertest.Node
	tenants *tenants.Service
}

var april = models.Span{Start: models.At(testkit.Time("2027-04-01T00:00:00Z")), End: models.At(testkit.Time("2027-05-01T00:00:00Z"))}

// newFirm starts on 11 April, a third of the way through the month.
func newFirm(t *testing.T) *firm {
	clock := testkit.NewClock("2027-04-11T00:00:00Z")
	node := ledgertest.New(t, clock.Now)
	customers := tenants.New(node.Store, catalog.New(node.Store, catalog.Env{}))
	return &firm{reports.New(node.Store, customers.Terms), t, clock, node, customers}
}

func (f *firm) plan(name, fee, included string, markup budget.Percent, billUsage bool) {
	_, err := f.tenants.PutPlan(f.t.Context(), models.Farecap, name, tenants.PlanChange{
		MonthlyFee: models.Set(testkit.USD(fee)), Included: models.Set(testkit.USD(included)),
		Markup: models.Set(markup * budget.OnePercent), BillUsage: models.Set(billUsage), Policy: models.Set(budget.Policy{}),
	})
	testkit.Must(f.t, err)
}

func (f *firm) tenant(slug, plan string) *models.Terms {
	terms, err := f.tenants.Put(f.t.Context(), models.Farecap, slug, tenants.TenantChange{Plan: models.Set(plan)})
	testkit.Must(f.t, err)
	return terms
}

func (f *firm) spend(terms *models.Terms, run, user, task, cost string) {
	ref := ledger.RunRef{TenantID: terms.Tenant.ID, Name: run, User: user}
	if _, err := f.ledger.Charge(f.t.Context(), models.Farecap, ref, ledger.Outside{Task: task, Cost: testkit.USD(cost)}); err != nil {
		f.t.Error(err)
	}
}

func (f *firm) credit(terms *models.Terms, amount string) {
	_, err := f.ledger.Credit(f.t.Context(), models.Farecap, terms.Tenant.ID, ledger.Credit{Amount: testkit.USD(amount)})
	testkit.Must(f.t, err)
}

func (f *firm) margins(span models.Span) reports.Margins {
	margins, err := f.Margins(f.t.Context(), models.Farecap, span)
	testkit.Must(f.t, err)
	return margins
}

func marginFigures(margins ...reports.Margin) (lines []string) {
	for _, m := range margins {
		lines = append(lines, fmt.Sprintf("%s: %s - %s = %s", m.Name, m.Revenue, m.Cost, m.Margin()))
	}
	return lines
}

func TestMarginsOfAWorkedExample(t *testing.T) {
	f := newFirm(t)
	f.clock.Set(april.Start.Time())
	f.plan("flat", "149", "0", 0, false)
	f.plan("team", "50", "10", 20, true)
	kestrel := f.tenant("kestrel", "flat")
	osprey := f.tenant("osprey", "team")
	f.tenant("idle", "team")
	f.clock.Advance(10 * 24 * time.Hour)
	f.spend(kestrel, "r", "", "chat", "190")
	f.spend(osprey, "r", "", "chat", "10")   // Charge 12: 10 included, 2 owed.
	f.spend(osprey, "r", "", "search", "30") // Charge 36, all owed.
	f.credit(osprey, "6")

	m := f.margins(april)
	testkit.Equal(t, "total", marginFigures(m.Total), []string{": 281 - 230 = 51"})
	losses, err := f.Losses(t.Context(), models.Farecap)
	testkit.Must(t, err)
	testkit.Equal(t, "losing", marginFigures(losses[0].Figures), []string{"kestrel: 149 - 190 = -41"})
	testkit.Equal(t, "how many lose", len(losses), 1)
	testkit.Equal(t, "plans", marginFigures(m.Plans...), []string{"flat: 149 - 190 = -41", "team: 132 - 40 = 92"})
	// Osprey's fee less its credit, 44, goes a quarter to chat and the rest to search.
	testkit.Equal(t, "tasks", marginFigures(m.Tasks...), []string{"chat: 162 - 200 = -38", "search: 69 - 30 = 39", ": 50 - 0 = 50"})
	// Twice as much is still to come: 460 of cost, and 96 that Osprey owes.
	testkit.Equal(t, "forecast", marginFigures(*m.Forecast), []string{": 377 - 690 = -313"})
	testkit.Equal(t, "the month so far", f.margins(models.Span{Start: april.Start}).Total, m.Total)

	threeDays := models.Span{Start: april.Start.Add(9 * 24 * time.Hour), End: april.Start.Add(12 * 24 * time.Hour)}
	testkit.Equal(t, "a tenth of the fees", f.margins(threeDays).Total.Fee, testkit.USD("24.9"))

	f.clock.Set(testkit.Time("2027-05-10T00:00:00Z"))
	f.plan("flat", "299", "0", 50, true)
	f.tenant("osprey", "flat")
	later := f.margins(april)
	testkit.Equal(t, "April after changes in May", later.Plans, m.Plans)
	testkit.Equal(t, "a forecast of the past", later.Forecast, nil)
	testkit.Equal(t, "May's fees", f.margins(models.Span{Start: april.End}).Total.Fee, testkit.USD("532.16")) // Two change on the 10th: 255.45 + 226.71 + 50.

	_, err = f.Margins(t.Context(), models.Actor{Kind: models.Member, TenantID: kestrel.Tenant.ID}, april)
	testkit.Refused(t, err, models.Forbidden)
}

func TestSavingsFromRoutingAndTheCache(t *testing.T) {
	f := newFirm(t)
	id := f.tenant("a", models.DefaultPlan).Tenant.ID
	for range 8 {
		_, err := f.ledger.Spend(id, "r", "cheap", testkit.Cheap, budget.Usage{Input: 500, Output: 60})
		testkit.Must(t, err)
	}
	_, err := f.ledger.Spend(id, "r", "strong", testkit.Strong, budget.Usage{Input: 1500, Output: 400})
	testkit.Must(t, err)
	_, err = f.ledger.CacheHit(t.Context(), ledger.Hit{
		Run: ledger.RunRef{TenantID: id, Name: "r"}, Task: "chat", Model: "strong", Passes: []budget.Pass{testkit.Strong.Pass(testkit.UnitCall)},
	}, nil)
	testkit.Must(t, err)
	testkit.Equal(t, "saved", f.margins(april).Savings, reports.Savings{Routing: testkit.USD("0.0297") - testkit.USD("0.01562"), Cache: testkit.USD("0.0063")})
}

func TestRunCostPercentiles(t *testing.T) {
	f := newFirm(t)
	f.plan("open", "0", "0", 0, true)
	terms := f.tenant("a", "open")
	for n := range 40 {
		f.spend(terms, fmt.Sprint("run ", n), "", "chat", fmt.Sprint(n*7%40+1))
	}
	costs, err := f.RunCosts(t.Context(), models.Farecap, april)
	testkit.Must(t, err)
	testkit.Equal(t, "costs", costs, reports.RunCosts{
		Runs: 40, P50: 20 * budget.Dollar, P95: 38 * budget.Dollar, Worst: 40 * budget.Dollar, WorstTenant: "a", WorstRun: "run 17",
	})
}

func TestAPlansWorstCase(t *testing.T) {
	usd := func(text string) *budget.Money { return new(testkit.USD(text)) }
	capped := func(limits budget.Limits) budget.Policy { return budget.Policy{Limits: limits} }
	fee := 149 * budget.Dollar
	quarter := 25 * budget.OnePercent
	for want, plan := range map[string]models.Plan{
		"<nil>": {MonthlyFee: fee, Policy: capped(budget.Limits{MaxUSDPerRun: usd("1")})},
		"-41":   {MonthlyFee: fee, Policy: capped(budget.Limits{MaxUSDPerMonth: usd("190")})},
		"-99":   {MonthlyFee: fee, Markup: quarter, Policy: capped(budget.Limits{MaxUSDPerDay: usd("10"), MaxUSDPerMonth: usd("500")})},
		"87":    {MonthlyFee: fee, Policy: capped(budget.Limits{MaxUSDPerRun: usd("0.5"), MaxRunsPerDay: new(int64(4))})},
		"-11":   {MonthlyFee: fee, Markup: quarter, BillUsage: true, Included: 200 * budget.Dollar},
		"69":    {MonthlyFee: fee, Markup: quarter, BillUsage: true, Included: 200 * budget.Dollar, Policy: capped(budget.Limits{MaxUSDPerMonth: usd("100")})},
		"-51":   {MonthlyFee: fee, ObserveOnly: true, BillUsage: true, Included: 200 * budget.Dollar, Policy: capped(budget.Limits{MaxUSDPerMonth: usd("1")})},
		"0":     {BillUsage: true},
	} {
		t.Run(want, func(t *testing.T) {
			worst := reports.WorstCaseOf(plan)
			testkit.Equal(t, worst.Sentence, fmt.Sprint(worst.Margin), want)
			testkit.Equal(t, worst.Sentence, worst.CanLose, want[0] == '-' || want == "<nil>")
		})
	}
}
