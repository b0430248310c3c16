package reports_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
)

// randomCalls makes calls by many users and keys, and leaves about one in a hundred open.
func (f *firm) randomCalls(terms *models.Terms, random *rand.Rand, count int) {
	var calls sync.WaitGroup
	for range count {
		usage := budget.Usage{Input: 1 + random.Int64N(900), Output: 100}
		call := ledger.Call{
			Run:     ledger.RunRef{TenantID: terms.Tenant.ID, Name: fmt.Sprint("run-", random.IntN(50)), KeyID: 1 + random.Int64N(3)},
			Task:    fmt.Sprint("task-", random.IntN(3)),
			Options: []budget.Option{ledgertest.Option(fmt.Sprint("model-", random.IntN(2)), testkit.Cheap, usage)},
		}
		call.Run.User = []string{"", "ann", "Bob", "zoë", "a b"}[random.IntN(5)]
		staysOpen := random.IntN(100) == 0
		calls.Go(func() {
			held, err := f.ledger.Hold(f.t.Context(), call, nil)
			if err == nil && !staysOpen {
				_, err = f.ledger.Settle(f.t.Context(), held, ledgertest.Used(testkit.Cheap, usage), nil)
			}
			if err != nil {
				f.t.Error(err)
			}
		})
	}
	calls.Wait()
}

// figures are those of a Usage, in a form that adds up.
type figures struct {
	Calls                                        int64
	Cost, Charge, Held, Owed, Credited, Exported budget.Money
}

func (f figures) plus(g figures) figures {
	return figures{f.Calls + g.Calls, f.Cost + g.Cost, f.Charge + g.Charge, f.Held + g.Held, f.Owed + g.Owed, f.Credited + g.Credited, f.Exported + g.Exported}
}

func figuresOf(u reports.Usage) figures {
	return figures{u.Calls, *u.Cost, u.Charge, u.Held, u.Owed, u.Credited, u.Exported}
}

// usageFact is one entry, hold or batch.
type usageFact struct {
	at          models.Time
	spender     models.Spender
	task, model string
	figures
}

func (f *firm) usageFacts() (facts []usageFact) {
	db := f.ledger.Store.Current(f.t.Context())
	var entries []models.Entry
	var holds []models.Hold
	var batches []billing.Batch
	testkit.Must(f.t, cmp.Or(db.Find(&entries).Error, db.Find(&holds).Error, db.Find(&batches).Error))
	for _, e := range entries {
		fact := usageFact{e.At, e.Spender, e.Task, e.Model, figures{Cost: e.Cost, Charge: e.Charge, Owed: e.Owed, Credited: e.Credited}}
		if e.IsCall() {
			fact.Calls = 1
		}
		facts = append(facts, fact)
	}
	for _, hold := range holds {
		facts = append(facts, usageFact{hold.At, hold.Spender, hold.Task, hold.Model, figures{Held: hold.Charge}})
	}
	for _, batch := range batches {
		facts = append(facts, usageFact{at: batch.Stamp, figures: figures{Exported: batch.Value}})
	}
	return facts
}

func sumFacts(facts []usageFact, query reports.UsageQuery, zone *time.Location) (total figures, groups map[string]figures) {
	groups = map[string]figures{}
	for _, fact := range facts {
		if fact.at < query.Span.Start || fact.at >= cmp.Or(query.Span.End, models.Forever) || query.User != "" && fact.spender.UserLabel != query.User {
			continue
		}
		keys := map[reports.Grouping]string{
			reports.GroupByDay: fact.at.Time().In(zone).Format(time.DateOnly), reports.GroupByUser: fact.spender.UserLabel,
			reports.GroupByTask: fact.task, reports.GroupByModel: fact.model,
		}
		if fact.spender.KeyID != 0 {
			keys[reports.GroupByKey] = fmt.Sprint(fact.spender.KeyID)
		}
		key := keys[query.GroupBy]
		groups[key] = groups[key].plus(fact.figures)
		total = total.plus(fact.figures)
	}
	return total, groups
}

func TestGroupedUsageEqualsTheSumsOfTheEntries(t *testing.T) {
	f := newFirm(t)
	f.plan("team", "0", "0.01", 20, true)
	terms, err := f.tenants.Put(t.Context(), models.Farecap, "a", tenants.TenantChange{Plan: models.Set("team"), TimeZone: models.Set("Asia/Kathmandu")})
	testkit.Must(t, err)
	random := rand.New(rand.NewPCG(3, 4))
	start := models.At(f.clock.Now())
	for step := range 16 {
		f.randomCalls(terms, random, 90)
		if step == 5 {
			f.credit(terms, "0.002")
		}
		if step == 12 { // The later steps follow the summaries, and some share a slot with them.
			testkit.Must(t, f.Summarize(t.Context()))
		}
		f.clock.Advance(5 * time.Hour)
	}
	batch := billing.Batch{Identifier: "b", TenantID: terms.Tenant.ID, State: billing.Accepted, Value: budget.Cent, Stamp: start.Add(30 * time.Hour)}
	testkit.Must(t, f.ledger.Store.Write.Create(&batch).Error)
	var summaries int64
	testkit.Must(t, f.ledger.Store.Read.Table("user_usage_details").Count(&summaries).Error)
	testkit.Equal(t, "there are summaries", summaries > 0, true)

	facts := f.usageFacts()
	spans := map[string]models.Span{
		"all time":      {},
		"a local day":   models.SpanOf(terms.Calendar.Day(start.Add(30 * time.Hour).Time())),
		"cut slots":     {Start: start.Add(7 * time.Hour), End: start.Add(62 * time.Hour)},
		"within a slot": {Start: start.Add(26 * time.Hour), End: start.Add(36 * time.Hour)},
		"open":          {Start: start.Add(57 * time.Hour)},
	}
	for name, span := range spans {
		for _, user := range []string{"", "zoë"} {
			for _, grouping := range []reports.Grouping{reports.GroupByDay, reports.GroupByUser, reports.GroupByTask, reports.GroupByModel, reports.GroupByKey} {
				t.Run(fmt.Sprint(name, " of ", cmp.Or(user, "all"), " by ", grouping), func(t *testing.T) {
					query := reports.UsageQuery{Span: span, User: user, GroupBy: grouping}
					wantTotal, wantGroups := sumFacts(facts, query, terms.Calendar.Zone)
					groups := map[string]figures{}
					for paging := (store.Paging{Limit: 2}); ; {
						report, err := f.GroupedUsage(t.Context(), models.Farecap, terms, query, paging)
						testkit.Must(t, err)
						testkit.Equal(t, "the total", figuresOf(report.Total), wantTotal)
						for _, group := range report.Groups.Items {
							groups[group.Key] = groups[group.Key].plus(figuresOf(group.Usage))
						}
						paging.Cursor = report.Groups.Next
						if paging.Cursor == "" {
							break
						}
					}
					testkit.Equal(t, "the groups", groups, wantGroups)
				})
			}
		}
	}

	trace, err := f.Trace(t.Context(), models.Farecap, reports.Selection{TenantID: terms.Tenant.ID})
	testkit.Must(t, err)
	_, byKey := sumFacts(facts, reports.UsageQuery{GroupBy: reports.GroupByKey}, terms.Calendar.Zone)
	testkit.Equal(t, "a trace's keys", len(trace.Keys), 3)
	for _, share := range trace.Keys {
		testkit.Equal(t, "a key's charge in a trace", share.Charge, byKey[fmt.Sprint(share.ID)].Charge)
	}

	testkit.Must(t, reports.Erase(f.ledger.Store.Write, terms.Tenant.ID))
	for _, table := range []string{"user_usage", "key_usage", "user_usage_details"} {
		testkit.Must(t, f.ledger.Store.Read.Table(table).Count(&summaries).Error)
		testkit.Equal(t, table+" after erasing", summaries, 0)
	}
}
