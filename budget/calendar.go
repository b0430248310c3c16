package budget

import "time"

// Window is a day or a billing period: from Start up to, but not including, End.
type Window struct{ Start, End time.Time }

// Contains reports whether an instant is in the window.
func (w Window) Contains(at time.Time) bool { return !at.Before(w.Start) && at.Before(w.End) }

// Calendar turns an instant into a tenant's windows. Nothing has to reset them.
type Calendar struct {
	Zone *time.Location
	// Anchor is the start of any one billing period, in the zone whose clock the periods follow.
	// Without it, periods are the calendar months of Zone.
	Anchor time.Time
}

// Day gives the local day around an instant.
func (c Calendar) Day(at time.Time) Window {
	year, month, day := at.In(c.Zone).Date()
	return Window{c.midnight(year, month, day), c.midnight(year, month, day+1)}
}

// midnight is the first instant of a date, also where the clocks skip or repeat 00:00.
func (c Calendar) midnight(year int, month time.Month, day int) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, c.Zone)
	wanted := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day()
	if start.Day() != wanted {
		_, skippedAt := start.ZoneBounds()
		return skippedAt
	}
	if hourBefore := start.Add(-time.Hour); hourBefore.Day() == wanted {
		return hourBefore
	}
	return start
}

// PeriodZone is the zone whose clock the billing periods follow.
func (c Calendar) PeriodZone() *time.Location {
	if c.Anchor.IsZero() {
		return c.Zone
	}
	return c.Anchor.Location()
}

// Month gives the billing period around an instant.
func (c Calendar) Month(at time.Time) Window {
	if c.Anchor.IsZero() {
		year, month, _ := at.In(c.Zone).Date()
		return Window{c.midnight(year, month, 1), c.midnight(year, month+1, 1)}
	}
	year, month, _ := at.In(c.Anchor.Location()).Date()
	if at.Before(c.renewal(year, month)) {
		month--
	}
	return Window{c.renewal(year, month), c.renewal(year, month+1)}
}

// renewal falls on a month's last day if the month has no day like the anchor's, as Stripe's does.
func (c Calendar) renewal(year int, month time.Month) time.Time {
	lastDay := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	hour, minute, second := c.Anchor.Clock()
	return time.Date(year, month, min(c.Anchor.Day(), lastDay), hour, minute, second, 0, c.Anchor.Location())
}
