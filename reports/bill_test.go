package reports_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// story is a run with a $0.01 cap: a call, a downgrade, a cache hit and a refusal.
type story struct {
	*reports.Service
	node   *ledgertest.Node
	clock  *testkit.Clock
	terms  *models.Terms
	member models.Actor
}

func newStory(t *testing.T) story {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	node := ledgertest.New(t, clock.Now)
	tenant := node.Tenant("acme", budget.Limits{MaxUSDPerRun: new(testkit.USD("0.0093"))})
	call := ledger.Call{Run: ledger.RunRef{TenantID: tenant, Name: "r", User: "u1"}, Task: "draft", Options: []budget.Option{
		ledgertest.Option("large", testkit.Strong, testkit.UnitCall), ledgertest.Option("small", testkit.Cheap, testkit.UnitCall),
	}}
	for range 2 {
		grant, err := node.Hold(t.Context(), call, nil)
		testkit.Must(t, err)
		_, err = node.Settle(t.Context(), grant, ledgertest.Used(call.Options[grant.Option].Price, testkit.UnitCall), nil)
		testkit.Must(t, err)
	}
	_, err := node.CacheHit(t.Context(), ledger.Hit{Run: call.Run, Task: "check", Model: "small", Passes: []budget.Pass{testkit.Cheap.Pass(testkit.UnitCall)}}, nil)
	testkit.Must(t, err)
	_, err = node.Hold(t.Context(), call, nil)
	testkit.Refused(t, err, models.BudgetExceeded)
	terms, err := node.Terms(t.Context(), tenant)
	testkit.Must(t, err)
	return story{reports.New(node.Store, node.Terms), node, clock, terms, models.Actor{Kind: models.Member, TenantID: tenant}}
}

func TestAStoryExplainsItselfAcrossPages(t *testing.T) {
	s := newStory(t)
	var told []string
	for paging := (store.Paging{Limit: 3}); ; {
		page, err := s.Story(t.Context(), s.member, s.terms.Tenant.ID, "r", paging)
		testkit.Must(t, err)
		for _, step := range page.Items {
			if step.Entry != nil {
				told = append(told, step.Total.String()+" "+step.Entry.Why)
			} else {
				told = append(told, step.Total.String()+" "+step.Event.Why)
			}
		}
		paging.Cursor = page.Next
		if page.Next == "" {
			break
		}
	}
	testkit.Equal(t, "story", told, []string{
		"0.0063 ",
		"0.00798 Switched to small: large needed up to $0.0063, and $0.003 was left.",
		"0.00798 Answered from the cache, which saved $0.00168.",
		"0.00798 Refused by max_usd_per_run: small needed up to $0.00168, and $0.00132 was left.",
	})
}

func TestABillShowsCostToAdminsOnly(t *testing.T) {
	s := newStory(t)
	for actor, wantCost := range map[models.Actor]*budget.Money{ledgertest.Admin: new(testkit.USD("0.00798")), s.member: nil} {
		bill, err := s.Bill(t.Context(), actor, s.terms, "r")
		testkit.Must(t, err)
		testkit.Equal(t, "the run's cost", bill.Cost, wantCost)
		testkit.Equal(t, "by model", bill.Summary.ByModel, []budget.Item{
			{Model: "large", Calls: 1, InputTokens: 100, OutputTokens: 400, Charge: testkit.USD("0.0063")},
			{Model: "small", Calls: 2, CacheHits: 1, InputTokens: 100, OutputTokens: 400, Charge: testkit.USD("0.00168"), Saved: testkit.USD("0.00168")},
		})
		for _, span := range []models.Span{{}, {Start: models.At(s.clock.Now())}} {
			report, err := s.GroupedUsage(t.Context(), actor, s.terms, reports.UsageQuery{Span: span}, store.Paging{})
			testkit.Must(t, err)
			usage := report.Total
			testkit.Equal(t, "possible loss is shown", usage.PossibleLoss != nil, actor.IsAdmin())
			testkit.Equal(t, "usage", usage, reports.Usage{Calls: 3, Cost: wantCost, PossibleLoss: usage.PossibleLoss, Charge: testkit.USD("0.00798"), Owed: testkit.USD("0.00798")})
		}
		entries, err := s.Entries(t.Context(), actor, s.terms.Tenant.ID, "r", store.Paging{})
		testkit.Must(t, err)
		entry := entries.Items[0]
		admin := actor.IsAdmin()
		testkit.Equal(t, "cost, markup, rates", []bool{entry.Cost != nil, entry.Markup != nil, entry.Passes != nil}, []bool{admin, admin, admin})
	}
	_, err := s.Bill(t.Context(), models.Actor{Kind: models.Member, TenantID: 99}, s.terms, "r")
	testkit.Refused(t, err, models.NotFound)
}

func TestRunsAreFilteredSortedAndPaged(t *testing.T) {
	s := newStory(t)
	other := s.node.Tenant("other", budget.Limits{})
	for n, tenant := range []int64{s.member.TenantID, s.member.TenantID, other} {
		s.clock.Advance(time.Hour)
		_, err := s.node.Spend(tenant, fmt.Sprint("job_", n), "large", testkit.Strong, budget.Usage{Output: int64(300 - 100*n)})
		testkit.Must(t, err)
	}
	testkit.Must(t, s.node.Finish(t.Context(), ledgertest.Admin, other, "job_2"))
	hour := func(n time.Duration) models.Time {
		return models.At(testkit.Time("2027-03-10T12:00:00Z").Add(n * time.Hour))
	}
	for name, c := range map[string]struct {
		actor  models.Actor
		filter reports.RunFilter
		want   []string
	}{
		"all":         {ledgertest.Admin, reports.RunFilter{}, []string{"job_2", "job_1", "job_0", "r"}},
		"a member's":  {s.member, reports.RunFilter{}, []string{"job_1", "job_0", "r"}},
		"by charge":   {ledgertest.Admin, reports.RunFilter{ByCharge: true}, []string{"r", "job_0", "job_1", "job_2"}},
		"open":        {ledgertest.Admin, reports.RunFilter{Open: true}, []string{"job_1", "job_0", "r"}},
		"finished":    {ledgertest.Admin, reports.RunFilter{Status: models.Finished}, []string{"job_2"}},
		"part of id":  {s.member, reports.RunFilter{Search: "JOB"}, []string{"job_1", "job_0"}},
		"another's":   {s.member, reports.RunFilter{Search: "job_2"}, nil},
		"a wildcard":  {s.member, reports.RunFilter{Search: "%"}, nil},
		"user":        {s.member, reports.RunFilter{User: "u1"}, []string{"r"}},
		"model, task": {s.member, reports.RunFilter{Model: "small", Task: "check"}, []string{"r"}},
		"flag":        {s.member, reports.RunFilter{Flag: "downgraded"}, []string{"r"}},
		"dates":       {ledgertest.Admin, reports.RunFilter{Span: models.Span{Start: hour(1), End: hour(3)}}, []string{"job_1", "job_0"}},
	} {
		var got []string
		for paging := (store.Paging{Limit: 1}); ; {
			page, err := s.Runs(t.Context(), c.actor, c.filter, paging)
			testkit.Must(t, err)
			for _, run := range page.Items {
				got = append(got, run.Name)
			}
			paging.Cursor = page.Next
			if page.Next == "" {
				break
			}
		}
		testkit.Equal(t, name, got, c.want)
	}
}

func TestRememberedDaysTakeInAnEntryThatComesLate(t *testing.T) {
	s := newStory(t)
	tenant := s.terms.Tenant.ID
	span := models.Span{Start: models.At(testkit.Time("2027-03-01T00:00:00Z")), End: models.At(testkit.Time("2027-04-01T00:00:00Z"))}
	out, err := s.node.Hold(t.Context(), ledger.Call{
		Run: ledger.RunRef{TenantID: tenant, Name: "late"}, Task: "draft", Options: []budget.Option{ledgertest.Option("large", testkit.Strong, testkit.UnitCall)},
	}, nil)
	testkit.Must(t, err)
	s.clock.Advance(24 * time.Hour)
	costIs := func(want string) {
		t.Helper()
		margins, err := s.Margins(t.Context(), ledgertest.Admin, span)
		testkit.Must(t, err)
		daily, err := s.Daily(t.Context(), ledgertest.Admin, nil, span, reports.ByTask)
		testkit.Must(t, err)
		testkit.Equal(t, "cost", []string{margins.Total.Cost.String(), daily.Series[0].Total.String()}, []string{want, want})
	}
	costIs("0.00798")
	_, err = s.node.Settle(t.Context(), out, ledgertest.Used(testkit.Strong, testkit.UnitCall), nil)
	testkit.Must(t, err)
	costIs("0.01428")
}
