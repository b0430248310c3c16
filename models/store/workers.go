package store

import (
	"slices"
	"sync"
	"time"
)

// stalledAfter is several rounds of the slowest worker.
const stalledAfter = 15 * time.Second

// Workers knows when each of a node's background loops last got through to the database.
type Workers struct {
	mu       sync.Mutex
	lastSeen map[string]time.Time
}

// Alive records that a loop has started, or has finished a round. It must do so every few seconds from then on.
func (w *Workers) Alive(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lastSeen == nil {
		w.lastSeen = map[string]time.Time{}
	}
	w.lastSeen[name] = time.Now()
}

// Stalled returns the names of the loops that have not been heard from, in order.
func (w *Workers) Stalled() (names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, seen := range w.lastSeen {
		if time.Since(seen) > stalledAfter {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
