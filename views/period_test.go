package views

import (
	"testing"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/test/testkit"
)

func TestAPeriodIsLabelledInTheZoneThatItFollows(t *testing.T) {
	utc := func(day, hour, minute int) models.Time {
		return models.At(time.Date(2026, time.March, day, hour, minute, 0, 0, time.UTC))
	}
	for _, c := range []struct {
		tenant      models.Tenant
		label, turn string
	}{
		{models.Tenant{TimeZone: "Asia/Tokyo"}, "Jan 1 – Jan 31, 2027 (Asia/Tokyo)", "Feb 1 (Asia/Tokyo)"},
		{models.Tenant{TimeZone: "America/Chicago", StripeAnchor: utc(1, 0, 0)}, "Jan 1 – Jan 31, 2027 (UTC)", "Feb 1 (UTC)"},
		{models.Tenant{TimeZone: "Europe/Oslo", StripeAnchor: utc(15, 0, 0)}, "Dec 15, 2026 – Jan 14, 2027 (UTC)", "Jan 15 (UTC)"},
		{models.Tenant{TimeZone: "Europe/Oslo", StripeAnchor: utc(3, 14, 32)}, "Jan 3, 2027, 14:32 – Feb 3, 2027, 14:32 (UTC)", "Feb 3, 14:32 (UTC)"},
		{models.Tenant{TimeZone: "Europe/Oslo", PeriodStart: utc(4, 23, 0)}, "Jan 5 – Feb 4, 2027 (Europe/Oslo)", "Feb 5 (Europe/Oslo)"},
	} {
		t.Run(c.label, func(t *testing.T) {
			terms, err := models.NewTerms(c.tenant, models.Plan{}, nil, false)
			testkit.Must(t, err)
			period := models.SpanOf(terms.Calendar.Month(time.Date(2027, time.January, 10, 0, 0, 0, 0, time.UTC)))
			testkit.Equal(t, "the label", periodLabel(terms, period), c.label)
			testkit.Equal(t, "the turn", periodTurn(terms, period.End), c.turn)
		})
	}
}

func TestTheDayResetsInTheOldZoneUntilTheNewOneApplies(t *testing.T) {
	february := models.At(testkit.Time("2027-02-01T06:00:00Z"))
	terms, err := models.NewTerms(models.Tenant{TimeZone: "Asia/Tokyo", Calendars: []models.CalendarRule{
		{TimeZone: "America/Chicago"},
		{TimeZone: "Asia/Tokyo", Since: february, FirstEnd: models.At(testkit.Time("2027-02-28T15:00:00Z"))},
	}}, models.Plan{}, nil, false)
	testkit.Must(t, err)
	for zone, dayStart := range map[string]models.Time{"America/Chicago": february.Add(-24 * time.Hour), "Asia/Tokyo": february} {
		t.Run(zone, func(t *testing.T) {
			var outlook reports.Outlook
			outlook.Account.Counters = models.Counters{{Interval: budget.Day, Span: models.Span{Start: dayStart}}}
			testkit.Equal(t, "the note", resets(budget.PerDay, terms, &outlook), "Resets at midnight ("+zone+")")
		})
	}
}

func TestABatchsRowAddsUpInCents(t *testing.T) {
	batch := reports.Batch{Owed: testkit.USD("18.644"), Credited: budget.Dollar, Value: testkit.USD("17.644")}
	testkit.Equal(t, "owed", Total(owedInCents(batch, testkit.USD("17.65"))), "$18.65")
}
