// Package models holds the rows that several packages share, the Actor that every operation takes,
// and the one error type that users see.
package models

import "time"

// Clock returns the time. Tests and the demo inject their own.
type Clock func() time.Time

// Now returns the clock's time as it is stored.
func (c Clock) Now() Time { return At(c()) }

// Time is an instant as it is stored: microseconds since 1970, which every database compares
// alike. Zero means none.
type Time int64

// At converts an instant.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// Time returns the instant in UTC, or the zero time for none.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// Add returns the instant that much later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns the time since an earlier instant.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Microsecond }
