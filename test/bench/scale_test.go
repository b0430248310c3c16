package bench

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

var largest = flag.Int64("entries", 5_000_000, "the size of the large ledger; the others have a tenth and a hundredth")

var (
	monthAgo   = time.Now().AddDate(0, 0, -30).Format(time.DateOnly)
	adminPages = []string{
		"/", "/?period=30d", "/runs", "/runs?status=paused", "/runs?flag=refused", "/runs?sort=charge", "/runs?q=nothing", "/runs?user=user-7",
		"/runs?model=none", "/runs?tenant=t0", "/tenants/t0/runs/run-1", "/tenants", "/tenants/t0", "/tenants/t0/budgets", "/plans", "/models",
		"/billing", "/margins", "/statements", "/statements?tenant=t0", "/alerts", "/workflows", "/keys", "/connect", "/settings",
		"/tenants?sort=used", "/tenants/t0/settings", "/settings/audit", "/statements/trace?tenant=t0&at=" + monthAgo, "/margins?month=" + monthAgo[:7],
		"/statements/trace?tenant=t0&sums=on&at=" + monthAgo, "/tenants/t0/users", "/tenants/t0/balance", "/approvals",
	}
	memberPages = []string{"/", "/runs", "/runs?status=running", "/runs?status=failed", "/runs?flag=refused", "/runs?user=nobody", "/runs?task=none", "/statements", "/alerts"}
	apiCalls    = []string{
		"/tenants", "/tenants/t0/usage", "/tenants/t0/usage?from=" + monthAgo, "/tenants/t0/runs",
		"/tenants/t0/runs/run-1", "/tenants/t0/runs/run-1/entries", "/tenants/t0/entries", "/tenants/t0/statement", "/margins", "/billing", "/alerts",
		"/margins?from=" + monthAgo, "/audit", "/keys", "/plans", "/models", "/tenants/t0/users", "/tenants/t0/balance",
		"/tenants/t0/usage?group_by=day", "/tenants/t0/usage?group_by=user", "/tenants/t0/usage?group_by=task", "/tenants/t0/usage?group_by=model",
		"/tenants/t0/usage?group_by=key", "/tenants/t0/usage?group_by=user&from=" + monthAgo, "/tenants/t0/usage?group_by=day&user=user-6",
		"/tenants/t0/budget", "/entries?limit=1000",
	}
)

// site is the real binary on a seeded ledger, with an admin and a member of the big tenant signed in.
type site struct {
	*apptest.Process
	admin, member string
}

func openSite(b *testing.B, data store.Config, env ...string) *site {
	s := &site{Process: apptest.Serve(b, data, env...)}
	printed, err := apptest.Command(b, data, nil, "admin", "recover", "admin@example.com", "--public-url", s.URL).Output()
	testkit.Must(b, err)
	session := func(link, form string) string {
		_, token, _ := strings.Cut(link, "/link/")
		response := s.As("").Do(http.MethodPost, "/link/"+token, form, "Content-Type", "application/x-www-form-urlencoded")
		testkit.Equal(b, "signing in", response.Status, http.StatusSeeOther)
		cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
		return cookie
	}
	s.admin = session(strings.TrimSpace(string(printed)), url.Values{"password": {"a password for benchmarks"}}.Encode())
	s.member = session(s.API(http.MethodPost, "/tenants/t0/sign-in-links", `{"email": "member@example.com"}`).Text("url"), "")
	return s
}

func (s *site) get(b *testing.B, path, cookie string) {
	if response := s.Do(http.MethodGet, path, "", "Cookie", cookie); response.Status != http.StatusOK {
		b.Fatalf("%s: status %d", path, response.Status)
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func medianTime(times int, do func()) time.Duration {
	return median(make([]struct{}, times), func(struct{}) time.Duration { return timed(do) })
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func BenchmarkScalePages(b *testing.B) {
	small := openSite(b, seeded(b, *largest/100))
	data := seeded(b, *largest)
	large := openSite(b, data)
	compare := func(who string, paths []string, get func(*site, string)) {
		for _, path := range paths {
			b.Run(who+":"+strings.ReplaceAll(path, "/", "_"), func(b *testing.B) {
				first := timed(func() { get(large, path) })
				before, after := medianTime(7, func() { get(small, path) }), medianTime(7, func() { get(large, path) })
				report(b, figure{float64(after) / float64(before), "x-small"}, figure{millis(after), "ms"}, figure{millis(first), "ms-first"})
			})
		}
	}
	compare("admin", adminPages, func(s *site, path string) { s.get(b, path, s.admin) })
	compare("member", memberPages, func(s *site, path string) { s.get(b, path, s.member) })
	compare("api", apiCalls, func(s *site, path string) { s.get(b, "/api/v1"+path, "") })
	compare("api", []string{"/tenants/t0/what-if"}, func(s *site, path string) { s.API(http.MethodPost, path, `{"max_usd_per_run": "0.02"}`) })
	b.Run("totals", func(b *testing.B) { checkTotals(b, large, data) })
}

// checkTotals compares figures that pages take from totals, rollups and summaries with sums of the entries themselves.
func checkTotals(b *testing.B, s *site, data store.Config) {
	db := testkit.Open(b, data)
	var tenantID int64
	testkit.Must(b, db.Read.Raw("SELECT id FROM tenants WHERE slug = 't0'").Scan(&tenantID).Error)
	sum := func(column, condition string, args ...any) (total budget.Money) {
		testkit.Must(b, db.Current(b.Context()).Table("entries").Where(condition, args...).Select(store.Sum(column)).Scan(&total).Error)
		return total
	}
	shown := func(path, field string) budget.Money { return testkit.USD(s.API(http.MethodGet, path, "").Text(field)) }
	day, err := time.Parse(time.DateOnly, monthAgo)
	testkit.Must(b, err)
	month := models.SpanOf(budget.UTC.Month(day))
	const inMonth = "tenant_id = ? AND at >= ? AND at < ?"

	testkit.Equal(b, "usage", shown("/tenants/t0/usage", "charge_usd"), sum("charge", "tenant_id = ?", tenantID))
	testkit.Equal(b, "usage since a day", shown("/tenants/t0/usage?from="+monthAgo, "charge_usd"), sum("charge", inMonth, tenantID, models.At(day), models.Forever))
	testkit.Equal(b, "a statement", shown("/tenants/t0/statement?at="+monthAgo, "owed_usd"), sum("owed", inMonth, tenantID, month.Start, month.End))
	testkit.Equal(b, "the margins' cost", shown("/margins?from="+monthAgo, "total.cost_usd"), sum("cost", "at >= ?", models.At(day)))

	trace, err := reports.New(db, nil).Trace(b.Context(), models.Farecap, reports.Selection{TenantID: tenantID, Span: month})
	testkit.Must(b, err)
	user := trace.Users[0]
	testkit.Equal(b, "the top user", user.Charge, sum("charge", inMonth+" AND user_label = ?", tenantID, month.Start, month.End, user.UserLabel))
	var top budget.Money
	testkit.Must(b, db.Read.Table("entries").Where(inMonth, tenantID, month.Start, month.End).Group("run_id").Select("SUM(charge)").Order("1 DESC").Limit(1).Scan(&top).Error)
	testkit.Equal(b, "the top run", trace.Runs[0].Charge, top)
}

// BenchmarkScaleSync bills the big tenant's whole history, and then one more charge.
func BenchmarkScaleSync(b *testing.B) {
	measure := func(entries int64) (first, next time.Duration) {
		fake := fakestripe.New(time.Now)
		fake.Subscribe("cus_big", time.Now().AddDate(0, 0, -10))
		stripe := httptest.NewServer(fake)
		defer stripe.Close()
		server := apptest.Serve(b, copyOf(b, seeded(b, entries)), "STRIPE_API_KEY="+fakestripe.TestKey, "FARECAP_STRIPE_URL="+stripe.URL)
		defer server.Kill()
		server.API(http.MethodPut, "/tenants/t0", `{"stripe_customer": "cus_big", "bill_from": "2020-01-01"}`)
		first = timed(func() { server.API(http.MethodPost, "/billing/sync", "") })
		server.API(http.MethodPost, "/tenants/t0/runs/more/charges", `{"cost_usd": "0.01"}`)
		time.Sleep(time.Second) // Lets Stripe's rate limit recover.
		return first, timed(func() { server.API(http.MethodPost, "/billing/sync", "") })
	}
	smallFirst, smallNext := measure(*largest / 100)
	first, next := measure(*largest)
	report(b, figure{float64(first) / float64(smallFirst), "x-small-first"}, figure{float64(next) / float64(smallNext), "x-small"}, figure{millis(next), "ms"})
}

// copyOf keeps a seeded ledger as it is, for a benchmark that writes.
func copyOf(b *testing.B, data store.Config) store.Config {
	copied := onSQLite(b)
	testkit.Must(b, os.CopyFS(copied.Dir, os.DirFS(data.Dir)))
	return copied
}

// BenchmarkScaleBrowsing has an admin open another page every half second, beside the load.
func BenchmarkScaleBrowsing(b *testing.B) {
	data := copyOf(b, seeded(b, *largest))
	s := openSite(b, data)
	s.Shutdown()
	r := newRig(b, data, 1, 0)
	s.Process = r.nodes[0]
	s.API(http.MethodPut, "/tenants/t0", `{"plan": "default"}`)
	alone := r.contender(b, r.capped, chat(1, 1000, newRun), connections)
	page := 0
	both := medians(alone, func(duration time.Duration) result {
		var done atomic.Bool
		var browsing sync.WaitGroup
		browsing.Go(func() {
			for ; !done.Load(); page++ {
				s.get(b, adminPages[page%len(adminPages)], s.admin)
				time.Sleep(time.Second / 2)
			}
		})
		defer browsing.Wait()
		defer done.Store(true)
		return alone(duration)
	})
	b.Run("rate", func(b *testing.B) { // Prints now, and not after the minutes that the ledger takes to verify.
		report(b, figure{both[1].rate / both[0].rate, "x-alone"}, figure{both[0].rate, "calls/s-alone"})
	})
}

// cost is the time and the peak memory of one piece of work.
type cost struct {
	took time.Duration
	mib  float64
}

func reportGrowth(b *testing.B, small, large cost) {
	report(b, figure{float64(large.took) / float64(small.took), "x-time"}, figure{large.took.Seconds(), "s"},
		figure{small.mib, "MiB-small"}, figure{large.mib, "MiB"})
}

func BenchmarkScaleCommands(b *testing.B) {
	small := seeded(b, *largest/10)
	large := seeded(b, *largest)
	command := func(data store.Config, args ...string) cost {
		run := apptest.Command(b, data, nil, args...)
		var peak float64
		took := timed(func() {
			testkit.Must(b, run.Start())
			peak = peakUntilEnd(run.Process.Pid)
			testkit.Must(b, run.Wait())
		})
		return cost{took, peak}
	}
	export := func(data store.Config) cost {
		server := apptest.Serve(b, data)
		defer server.Kill()
		request, err := http.NewRequest(http.MethodGet, server.URL+"/api/v1/tenants/t0/entries.csv?from=2020-01-01", nil)
		testkit.Must(b, err)
		request.Header.Set("Authorization", "Bearer "+server.Key)
		return cost{timed(func() {
			response, err := server.HTTP.Do(request)
			testkit.Must(b, err)
			testkit.Equal(b, "status", response.StatusCode, http.StatusOK)
			_, err = io.Copy(io.Discard, response.Body)
			testkit.Must(b, errors.Join(err, response.Body.Close()))
		}), mebibytes(b, server, "VmHWM")}
	}
	b.Run("export", func(b *testing.B) { reportGrowth(b, export(small), export(large)) })
	b.Run("verify", func(b *testing.B) { reportGrowth(b, command(small, "verify"), command(large, "verify")) })
	b.Run("backup", func(b *testing.B) {
		reportGrowth(b, command(small, "backup", filepath.Join(b.TempDir(), "a")), command(large, "backup", filepath.Join(b.TempDir(), "b")))
	})
}

// BenchmarkScaleDigest digests 4 pages and then 40, of 20 KB each, under a cap that covers them all.
func BenchmarkScaleDigest(b *testing.B) {
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for n := range 100 {
			fmt.Fprintf(w, "<h2>Plan %d of %s</h2><p>It costs $%d a month. %s</p>\n", n, r.URL.Path[1:], 10+n, prose(150+n%20))
		}
	}))
	defer pages.Close()
	digest := func(count int) cost {
		server := apptest.Serve(b, onSQLite(b))
		defer server.Kill()
		sources := make([]string, count)
		for n := range sources {
			sources[n] = fmt.Sprintf(`{"name": "Page %d", "url": "%s/page%[1]d"}`, n, pages.URL)
		}
		server.API(http.MethodPut, "/plans/default", `{"policy": {}}`)
		server.API(http.MethodPut, "/tenants/t0", `{}`)
		server.API(http.MethodPut, "/tenants/t0/workflows/w", `{"kind": "digest", "max_usd_per_run": 100, "sources": [`+strings.Join(sources, ",")+`]}`)
		return cost{timed(func() {
			run := "/tenants/t0/runs/" + server.API(http.MethodPost, "/tenants/t0/workflows/w/runs", "{}").Text("id")
			testkit.Eventually(b, "it finishes", func() bool { return server.API(http.MethodGet, run, "").Text("status") == "finished" })
		}), mebibytes(b, server, "VmHWM")}
	}
	reportGrowth(b, digest(4), digest(40))
}
