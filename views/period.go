package views

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// periodLabel means the same to every reader, on paper too: "Jan 1 – Jan 31, 2027 (UTC)". A period that
// doesn't turn at midnight has times in place of a last day.
func periodLabel(terms *models.Terms, period models.Span) string {
	zone := terms.Calendar.At(period.Start.Time()).PeriodZone()
	first := period.Start.Time().In(zone)
	last := (period.End - 1).Time().In(zone)
	from := "Jan 2, 2006"
	to := "Jan 2, 2006"
	switch {
	case !startsDay(first) || !startsDay(period.End.Time().In(zone)):
		from = dateAndTime
		to = dateAndTime
		last = period.End.Time().In(zone)
	case first.Year() == last.Year():
		from = "Jan 2"
	}
	return first.Format(from) + " – " + last.Format(to) + inZone(zone)
}

// periodTurn says when a period gives way to the next: "Feb 1 (UTC)", "Feb 15, 14:32 (UTC)".
func periodTurn(terms *models.Terms, end models.Time) string {
	at := end.Time().In(terms.Calendar.At((end - 1).Time()).PeriodZone())
	if startsDay(at) {
		return at.Format("Jan 2") + inZone(at.Location())
	}
	return at.Format("Jan 2, 15:04") + inZone(at.Location())
}

const dateAndTime = "Jan 2, 2006, 15:04"

func startsDay(at time.Time) bool {
	return budget.Calendar{Zone: at.Location()}.Day(at).Start.Equal(at)
}

func inZone(zone *time.Location) string { return " (" + zone.String() + ")" }
