package ledger_test

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

func (b *bench) allowedAt(instant, dollars string) bool {
	b.t.Helper()
	b.clock.Set(testkit.Time(instant))
	call := b.callFor(instant, dollars)
	call.Options[0].MinOutput = call.Options[0].Output
	authorization, err := b.Hold(b.t.Context(), call, nil)
	if models.Is(err, models.BudgetExceeded) {
		return false
	}
	testkit.Must(b.t, err)
	b.settle(authorization, ledgertest.Used(aDollarPerMillion, tokensFor(dollars)))
	return true
}

func TestADayFollowsTheTenantsZone(t *testing.T) {
	b := newBench(t, budget.Limits{MaxUSDPerDay: new(usd("1"))})
	b.Edit(b.tenant, func(tenant *models.Tenant, _ *models.Plan) { tenant.TimeZone = "Asia/Tokyo" })
	testkit.Equal(t, "allowed", []bool{
		b.allowedAt("2027-03-10T12:00:00Z", "1"), b.allowedAt("2027-03-10T14:59:59Z", "1"),
		b.allowedAt("2027-03-10T15:00:00Z", "1"), b.allowedAt("2027-03-11T00:00:00Z", "1"),
	}, []bool{true, false, true, false})
}

func TestALaggingClockDoesNotReopenYesterday(t *testing.T) {
	b := newBench(t, budget.Limits{MaxUSDPerDay: new(usd("1"))})
	testkit.Equal(t, "allowed", []bool{b.allowedAt("2027-03-11T00:00:01Z", "1"), b.allowedAt("2027-03-10T23:59:59Z", "1")}, []bool{true, false})
}

func TestAChangeOfZoneOrBillingDateForgetsNothing(t *testing.T) {
	b := newBench(t, budget.Limits{MaxUSDPerDay: new(usd("3")), MaxUSDPerMonth: new(usd("4"))})
	b.allowedAt("2027-03-14T10:00:00Z", "0.5")
	b.allowedAt("2027-03-15T08:00:00Z", "1")
	b.allowedAt("2027-03-15T16:00:00Z", "2")
	b.Edit(b.tenant, func(tenant *models.Tenant, _ *models.Plan) {
		tenant.TimeZone = "Asia/Tokyo"
		tenant.StripeAnchor = models.At(testkit.Time("2027-01-15T07:00:00Z"))
	})
	standing := b.standing("")
	testkit.Equal(t, "day, period", []budget.Money{moneyOf(standing, budget.USDPerDay).used, moneyOf(standing, budget.USDPerMonth).used},
		[]budget.Money{usd("2"), usd("3")})
	testkit.Equal(t, "allowed", []bool{
		b.allowedAt("2027-03-15T17:00:00Z", "1.01"), b.allowedAt("2027-03-15T17:00:01Z", "1"),
		b.allowedAt("2027-04-01T00:00:00Z", "1"), b.allowedAt("2027-04-15T07:00:00Z", "1"),
	}, []bool{false, true, false, true})
}

func TestIncludedUsageIsNeverRewritten(t *testing.T) {
	b := newBench(t, budget.Limits{})
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) {
		plan.Included = usd("10")
		plan.Markup = 20 * budget.OnePercent
	})
	testkit.Equal(t, "owed", b.spend("r", "30").Owed, usd("26"))
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) {
		plan.Included = usd("50")
		plan.Markup = 0
	})
	testkit.Equal(t, "owed after the upgrade", b.spend("r", "45").Owed, usd("5"))

	out := b.hold(b.callFor("r", "7"))
	b.clock.Advance(30 * 24 * time.Hour)
	testkit.Equal(t, "owed in the next period", b.spend("r", "45").Owed, 0)
	testkit.Equal(t, "owed for a call of the period before", b.settle(out, ledgertest.Used(aDollarPerMillion, tokensFor("7"))).Owed, usd("7"))
	testkit.Equal(t, "used in this period", moneyOf(b.standing(""), budget.USDPerMonth).used, usd("45"))
}

func TestOfflineModelsShareTheIncludedUsageOfRealCalls(t *testing.T) {
	b := newBench(t, budget.Limits{})
	b.Edit(b.tenant, func(_ *models.Tenant, plan *models.Plan) { plan.Included = usd("10") })
	_, err := b.Spend(b.tenant, "r", models.DemoLarge, aDollarPerMillion, tokensFor("12"))
	testkit.Must(t, err)
	b.spend("r", "10")
	account := b.standing("").Account
	testkit.Equal(t, "owed, of it offline", []budget.Money{account.Owed, account.OwedOffline}, []budget.Money{usd("12"), usd("2")})
}

func TestBetweenIsExactWhereASpanCutsASlot(t *testing.T) {
	b := newBench(t, budget.Limits{})
	start := b.clock.Now()
	for range 12 {
		b.spend("r", "1")
		b.clock.Advance(5 * time.Hour)
	}
	for from := range 13 {
		for to := from; to <= 12; to++ {
			span := models.Span{Start: models.At(start.Add(time.Duration(from) * 5 * time.Hour)), End: models.At(start.Add(time.Duration(to) * 5 * time.Hour))}
			var calls int
			testkit.Must(t, ledger.Between(b.Store.Current(t.Context()), b.tenant, span).Select("COALESCE(SUM(calls), 0)").Scan(&calls).Error)
			testkit.Equal(t, "calls", calls, to-from)
		}
	}
}
