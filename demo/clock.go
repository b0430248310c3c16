package demo

import (
	"sync/atomic"
	"time"

	"github.com/farecap/farecap/models"
)

// pastTick is how much of the past goes by at each look, so that a run's calls don't share one instant.
const pastTick = 300 * time.Millisecond

// clock is in the past while history is made, and then becomes the present. It never runs backwards.
type clock struct {
	present models.Clock
	past    atomic.Int64
}

func (c *clock) now() time.Time {
	present := c.present()
	if c.past.Load() == 0 {
		return present
	}
	if past := time.UnixMicro(c.past.Add(pastTick.Microseconds())); past.Before(present) {
		return past
	}
	return present
}

func (c *clock) rewind(to time.Time) { c.past.Store(to.UnixMicro()) }

func (c *clock) skipTo(at time.Time) { c.past.Store(max(c.past.Load(), at.UnixMicro())) }

func (c *clock) catchUp() { c.past.Store(0) }
