package demo_test

import (
	"io"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/farecap/farecap/demo"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

func TestTheStoryHoldsOnAnyDate(t *testing.T) {
	for _, date := range []string{"2027-03-01T00:10:00Z", "2027-08-31T23:00:00Z"} {
		t.Run(date, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			now := models.At(testkit.Time(date))
			app := filledAt(t, date)
			losses, err := app.Reports.Losses(ctx, models.Farecap)
			testkit.Must(t, err)
			testkit.Equal(t, "how many lose", len(losses), 1)
			testkit.Equal(t, "the loss", []string{losses[0].Slug, losses[0].Figures.Revenue.String(), losses[0].Figures.Cost.String()}, []string{"kestrel", "149", "190"})

			const thirtyDays = 30 * 24 * time.Hour
			latest := models.Span{Start: now.Add(-thirtyDays), End: now}
			overview, err := app.Reports.Overview(ctx, models.Farecap, latest, models.Span{Start: latest.Start.Add(-thirtyDays), End: latest.Start})
			testkit.Must(t, err)
			cost := overview.Now.Total.Cost
			before := overview.Before.Total.Cost
			if cost < before || cost > before*3/2 {
				t.Errorf("30 days cost %s, and those before %s", cost, before)
			}
			daily, err := app.Reports.Daily(ctx, models.Farecap, nil, latest, reports.ByModel)
			testkit.Must(t, err)
			for day := range daily.Days {
				if daily.TotalOn(day) > cost/15 {
					t.Errorf("%s alone cost %s of %s", daily.Days[day], daily.TotalOn(day), cost)
				}
			}

			model, err := app.Catalog.Model(ctx, models.DemoLarge)
			testkit.Must(t, err)
			var tooLarge int64
			testkit.Must(t, app.Store.Current(ctx).Model(&models.Entry{}).Where("input_tokens + output_tokens > ?", model.ContextWindow).Count(&tooLarge).Error)
			testkit.Equal(t, "calls that exceed the context window", tooLarge, 0)

			audit, err := app.Tenants.Audit(ctx, models.Farecap, tenants.AuditFilter{}, store.Paging{Limit: 50})
			testkit.Must(t, err)
			testkit.Equal(t, "more pages of the audit log", audit.Next, "")
			testkit.Equal(t, "a nameless actor", slices.ContainsFunc(audit.Items, func(line tenants.AuditLine) bool { return line.Actor == "" }), false)
		})
	}
}

func filledAt(t *testing.T, date string) *web.App {
	config := web.Config{Store: store.Config{Dir: t.TempDir(), Clock: testkit.NewClock(date).Now}, PublicURL: &url.URL{Scheme: "http", Host: "127.0.0.1"}}
	world, err := demo.New(&config)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, world.Close()) })
	app, err := web.Open(t.Context(), config)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, app.Close()) })
	testkit.Must(t, world.Fill(t.Context(), app, io.Discard))
	return app
}
