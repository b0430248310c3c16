package reports_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/testkit"
)

func spanOf(from, to string) models.Span {
	return models.Span{Start: models.At(testkit.Time(from)), End: models.At(testkit.Time(to))}
}

func TestOverviewComparesLikeWithLike(t *testing.T) {
	f := newFirm(t)
	f.plan("flat", "149", "0", 0, false)
	flat := f.tenant("flat", "flat")
	capped := f.tenant("capped", models.DefaultPlan)
	f.spend(flat, "april", "", "chat", "20")
	f.clock.Set(testkit.Time("2027-05-12T09:00:00Z"))
	f.spend(flat, "may", "", "chat", "30")
	_, err := f.ledger.Charge(t.Context(), models.Farecap, ledger.RunRef{TenantID: capped.Tenant.ID, Name: "r"}, ledger.Outside{Cost: 2 * budget.Dollar})
	testkit.Refused(t, err, models.BudgetExceeded)

	overview, err := f.Overview(t.Context(), models.Farecap,
		spanOf("2027-05-01T00:00:00Z", "2027-05-13T00:00:00Z"), spanOf("2027-04-01T00:00:00Z", "2027-04-13T00:00:00Z"))
	testkit.Must(t, err)
	testkit.Equal(t, "both have a whole fee", marginFigures(overview.Now.Total, overview.Before.Total), []string{": 149 - 30 = 119", ": 149 - 20 = 129"})
	testkit.Equal(t, "stopped", []int64{overview.Now.Limited, overview.Before.Limited}, []int64{1, 0})
}

func TestDailySpend(t *testing.T) {
	f := newFirm(t)
	f.plan("double", "0", "0", 100, true)
	tokyo, err := f.tenants.Put(t.Context(), models.Farecap, "t", tenants.TenantChange{
		Name: models.Set("Tokyo"), Plan: models.Set("double"), TimeZone: models.Set("Asia/Tokyo"),
	})
	testkit.Must(t, err)
	f.clock.Advance(14 * time.Hour) // 23:00 in Tokyo.
	for task := range 6 {
		f.spend(tokyo, "r", "", fmt.Sprint("task ", task+1), fmt.Sprint(task+1))
	}
	f.clock.Advance(2 * time.Hour)
	f.spend(tokyo, "r", "", "task 6", "10")
	daily := func(terms *models.Terms, span models.Span, split reports.Split) string {
		daily, err := f.Daily(t.Context(), models.Farecap, terms, span, split)
		testkit.Must(t, err)
		return fmt.Sprint(daily.Series)
	}

	testkit.Equal(t, "charge by its own days", daily(tokyo, spanOf("2027-04-10T15:00:00Z", "2027-04-12T15:00:00Z"), reports.ByTask),
		"[{task 6 false 32 [12 20]} {task 5 false 10 [10 0]} {task 4 false 8 [8 0]} {task 3 false 6 [6 0]} {task 2 true 6 [6 0]}]")
	twoDays := spanOf("2027-04-11T00:00:00Z", "2027-04-13T00:00:00Z")
	testkit.Equal(t, "cost by UTC days", daily(nil, twoDays, reports.ByTenant), "[{Tokyo false 31 [31 0]}]")
	_, err = f.Daily(t.Context(), models.Actor{Kind: models.Member, TenantID: tokyo.Tenant.ID}, nil, twoDays, reports.ByModel)
	testkit.Refused(t, err, models.Forbidden)
}

func TestOutlookSaysWhenTheCapIsReached(t *testing.T) {
	f := newFirm(t) // The tenant starts when ten of April's thirty days have gone.
	f.plan("open", "0", "0", 0, true)
	terms := f.tenant("a", "open")
	f.spend(terms, "r", "", "chat", "50")
	f.clock.Advance(5 * 24 * time.Hour)
	outlookWithCap := func(monthly *budget.Money) reports.Outlook {
		terms, err := f.tenants.PutPolicy(t.Context(), models.Farecap, "a", budget.Policy{Limits: budget.Limits{MaxUSDPerMonth: monthly}}, nil)
		testkit.Must(t, err)
		outlook, err := f.Outlook(t.Context(), models.Actor{Kind: models.Member, TenantID: terms.Tenant.ID}, terms)
		testkit.Must(t, err)
		return outlook
	}
	uncapped := outlookWithCap(nil)
	testkit.Equal(t, "forecast", uncapped.Forecast, 200*budget.Dollar)
	testkit.Equal(t, "the same on Margins", f.margins(april).Forecast.Revenue, uncapped.Forecast)
	testkit.Equal(t, "cost, for a member", uncapped.Account.Cost, 0)

	capped := outlookWithCap(new(100 * budget.Dollar))
	testkit.Equal(t, "forecast under a cap", capped.Forecast, 100*budget.Dollar)
	testkit.Equal(t, "the same on Margins, under a cap", f.margins(april).Forecast.Revenue, capped.Forecast)
	testkit.Equal(t, "reached", capped.CapReached.Time(), testkit.Time("2027-04-21T00:00:00Z"))

	exceeded := outlookWithCap(new(10 * budget.Dollar))
	testkit.Equal(t, "forecast over a lowered cap", exceeded.Forecast, 50*budget.Dollar)
	testkit.Equal(t, "reached already", exceeded.CapReached.Time(), f.clock.Now())

	_, err := f.tenants.Suspend(t.Context(), models.Farecap, "a", true)
	testkit.Must(t, err)
	testkit.Equal(t, "forecast while suspended", outlookWithCap(nil).Forecast, 50*budget.Dollar)
}

func TestAPeriodsUseSurvivesANewBillingDate(t *testing.T) {
	f := newFirm(t)
	f.plan("flat", "149", "0", 0, false)
	terms := f.tenant("a", "flat")
	f.spend(terms, "early", "", "chat", "5")
	f.clock.Set(testkit.Time("2027-04-20T00:00:00Z"))
	f.spend(terms, "late", "", "chat", "2")
	terms, err := f.tenants.Put(t.Context(), models.Farecap, "a", tenants.TenantChange{PeriodStart: models.Set("2027-04-15")})
	testkit.Must(t, err)
	used, err := f.PeriodUse(t.Context(), models.Farecap, []*models.Terms{terms})
	testkit.Must(t, err)
	testkit.Equal(t, "used", used[terms.Tenant.ID].Used.Charge, testkit.USD("7"))
}
