package bench

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/ledgertest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

const (
	historyDays = 60
	callsPerRun = 4
)

var ledgers = flag.String("ledgers", "", "a folder that keeps the seeded ledgers for later runs")

// seeded returns a SQLite ledger with that many entries. Every size covers the same days and tenants,
// so a large one is busier in each, not just longer. The big tenant, t0, makes a fifth of all calls.
func seeded(b *testing.B, entries int64) store.Config {
	data := onSQLite(b)
	if *ledgers != "" {
		data.Dir = filepath.Join(*ledgers, fmt.Sprint(entries))
		if _, err := os.Stat(data.Dir); err == nil {
			return data
		}
	}
	ctx := b.Context()
	config := web.Config{Store: data, PublicURL: &url.URL{Scheme: "http", Host: "localhost"}}
	start := time.Now().AddDate(0, 0, -historyDays)
	runs := entries / callsPerRun
	var begun atomic.Int64
	config.Store.Clock = func() time.Time {
		return start.Add(historyDays * 24 * time.Hour / time.Duration(runs) * time.Duration(min(begun.Load(), runs)))
	}
	app, err := web.Open(ctx, config)
	testkit.Must(b, err)
	ids := addTenants(b, app)

	var workers errgroup.Group
	for range 1 + runs/600 { // Many at once make big commits, but must stay within a few hours of each other.
		workers.Go(func() error {
			for n := begun.Add(1); n <= runs; n = begun.Add(1) {
				tenant := ids[n*7919%manyTenants]
				if n%5 == 1 {
					tenant = ids[0]
				}
				if err := seedRun(ctx, app.Ledger, tenant, n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	testkit.Must(b, workers.Wait())
	testkit.Must(b, app.Reports.Summarize(ctx))
	testkit.Must(b, app.Close())
	return data
}

func addTenants(b *testing.B, app *web.App) (ids []int64) {
	_, err := app.Tenants.PutPlan(b.Context(), models.Farecap, "paid", tenants.PlanChange{
		MonthlyFee: models.Set(99 * budget.Dollar), Markup: models.Set(20 * budget.OnePercent),
		Policy: models.Set(budget.Policy{Limits: budget.Limits{MaxUSDPerRun: new(5 * budget.Cent), MaxUSDPerMonth: new(1_000_000 * budget.Dollar)}}),
	})
	testkit.Must(b, err)
	for n := range manyTenants {
		terms, err := app.Tenants.Put(b.Context(), models.Farecap, fmt.Sprint("t", n), tenants.TenantChange{Plan: models.Set("paid")})
		testkit.Must(b, err)
		ids = append(ids, terms.Tenant.ID)
	}
	return ids
}

// seedRun makes a run of three tasks. One run in ten calls a tool, and one in fifty is downgraded and then refused.
func seedRun(ctx context.Context, l *ledger.Ledger, tenant, n int64) error {
	ref := ledger.RunRef{TenantID: tenant, Name: fmt.Sprint("run-", n), User: fmt.Sprint("user-", n%500), SingleCall: true}
	for at, task := range [callsPerRun + 1]string{"triage", "extract", "extract", "review", "review"} {
		usage := budget.Usage{Input: 100 + n*31%900, Output: 100 + n*17%300}
		if at >= callsPerRun-1 && n%50 == 0 {
			usage.Input = 20_000
		} else if at == callsPerRun {
			break
		}
		options := []budget.Option{ledgertest.Option(models.DemoLarge, testkit.Strong, usage), ledgertest.Option(models.DemoSmall, testkit.Cheap, usage)}
		if at == callsPerRun {
			options = options[:1]
		}
		authorization, err := l.Hold(ctx, ledger.Call{
			Run: ref, Task: task, Options: options, Asked: models.Asked{Protocol: "chat", Model: models.DemoLarge, Output: usage.Output},
		}, nil)
		if at == callsPerRun && models.Is(err, models.BudgetExceeded) {
			break
		}
		if err == nil && at == 1 && n%10 == 1 {
			_, err = l.Judge(ctx, authorization, ledger.ToolCall{Name: "search"})
		}
		if err == nil {
			_, err = l.Settle(ctx, authorization, ledgertest.Used(options[authorization.Option].Price, usage), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
