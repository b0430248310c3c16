package resilience

import (
	"context"
	"sync"
	"testing"
	"time"
)

const maxInFlight = 256

// load starts calls, numbered from 0, at a steady rate whether or not earlier ones have ended. stop
// waits for those that are open.
func load(t *testing.T, perSecond int, call func(number int)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	calls.Go(func() {
		slots := make(chan struct{}, maxInFlight)
		began := time.Now()
		gap := time.Second / time.Duration(perSecond)
		for number := 0; ctx.Err() == nil; number++ {
			time.Sleep(time.Until(began.Add(time.Duration(number) * gap)))
			select {
			case slots <- struct{}{}:
				calls.Go(func() {
					call(number)
					<-slots
				})
			default:
			}
		}
	})
	stop = func() {
		cancel()
		calls.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// tally counts things by name, from many goroutines.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[name]++
}

func (c *tally) of(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[name]
}

// atOnce makes calls in parallel, and counts what they give.
func atOnce(count int, call func(number int) string) map[string]int {
	var results tally
	var calls sync.WaitGroup
	for number := range count {
		calls.Go(func() { results.add(call(number)) })
	}
	calls.Wait()
	return results.counts
}
