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
	// Earlier, if set, is the calendar that applied until First began. First is the period that leads
	// from Earlier's billing date to this one's, and Prorated says that it is too short to count as a month.
	Earlier  *Calendar
	First    Window
	Prorated bool
}

// UTC is the calendar of UTC days and calendar months.
var UTC = Calendar{Zone: time.UTC}

// MinFullPeriod is the length below which a period that a change of billing date made doesn't count as a month.
const MinFullPeriod = 27 * 24 * time.Hour

// At returns the calendar that is in force at an instant.
func (c Calendar) At(at time.Time) Calendar {
	for c.Earlier != nil && at.Before(c.First.Start) {
		c = *c.Earlier
	}
	return c
}

// IsProrated reports whether the period around an instant has only a share of the monthly amounts.
func (c Calendar) IsProrated(at time.Time) bool {
	c = c.At(at)
	return c.Prorated && c.First.Contains(at)
}

// Share returns what the period around an instant has of a monthly amount, such as a fee or a cap.
func (c Calendar) Share(monthly Money, at time.Time) Money {
	if !c.IsProrated(at) {
		return monthly
	}
	c = c.At(at)
	whole := Calendar{Zone: c.Zone, Anchor: c.Anchor}.Month(at)
	return Prorate(monthly, c.First.End.Sub(c.First.Start), whole.End.Sub(whole.Start)).ToCent()
}

// CutShortBefore returns the period before the one around an instant, and whether a change of billing date ended
// it early after it had been given a whole month's amounts.
func (c Calendar) CutShortBefore(at time.Time) (Window, bool) {
	if c.Earlier == nil {
		return Window{}, false
	}
	last := c.Month(at).Start.Add(-time.Nanosecond)
	c = c.At(last)
	return c.First, c.Earlier != nil && !c.Prorated && c.First.Contains(last) && c.First.End.Sub(c.First.Start) < MinFullPeriod
}

// Overuse returns what the period around an instant loses of a monthly amount: what the one before it used
// beyond its share, if that one was cut short. Otherwise an early renewal would give the amount twice.
func (c Calendar) Overuse(monthly, usedBefore Money, at time.Time) Money {
	before, cutShort := c.CutShortBefore(at)
	if !cutShort {
		return 0
	}
	share := Prorate(monthly, before.End.Sub(before.Start), before.Start.AddDate(0, 1, 0).Sub(before.Start)).ToCent()
	return max(min(usedBefore, monthly)-share, 0)
}

// Day returns the local day around an instant.
func (c Calendar) Day(at time.Time) Window {
	c = c.At(at)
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

// Month returns the billing period around an instant.
func (c Calendar) Month(at time.Time) Window {
	c = c.At(at)
	if c.Earlier != nil && c.First.Contains(at) {
		return c.First
	}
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
