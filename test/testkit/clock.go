package testkit

import (
	"sync/atomic"
	"time"
)

// Clock is a clock that moves only when it is told to. Pass its Now as a models.Clock.
type Clock struct{ micros atomic.Int64 }

// NewClock starts a clock at an RFC 3339 time.
func NewClock(start string) *Clock {
	clock := &Clock{}
	clock.Set(Time(start))
	return clock
}

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.UnixMicro(c.micros.Load()).UTC() }

// Set moves the clock to an instant.
func (c *Clock) Set(at time.Time) { c.micros.Store(at.UnixMicro()) }

// Advance moves the clock on.
func (c *Clock) Advance(by time.Duration) { c.micros.Add(by.Microseconds()) }

// Time reads an RFC 3339 literal.
func Time(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }
