package gateway

import "time"

// Hurry shortens the gateway's waits. One that is 0 stays as it is. Call it before the first request.
func (g *Gateway) Hurry(silence, grace, caller, keepAlive time.Duration) {
	for wait, short := range map[*time.Duration]time.Duration{
		&g.timeouts.silence: silence, &g.timeouts.grace: grace, &g.timeouts.caller: caller, &g.timeouts.keepAlive: keepAlive,
	} {
		if short > 0 {
			*wait = short
		}
	}
}

// ShrinkCache sets the cache's size. Call it before the first request.
func (g *Gateway) ShrinkCache(size int64) { g.cache.size = size }
