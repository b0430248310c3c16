package store

import (
	"context"
	"sync"
)

const mostCached = 50_000

// Cache remembers what load returns until any node makes an Edit with Refresh. Errors are not kept.
type Cache[K comparable, V any] struct {
	store *Store
	load  func(context.Context, K) (V, error)

	mu         sync.RWMutex
	generation int64
	values     map[K]V
}

// NewCache makes an empty cache.
func NewCache[K comparable, V any](s *Store, load func(context.Context, K) (V, error)) *Cache[K, V] {
	return &Cache[K, V]{store: s, load: load, values: map[K]V{}}
}

// Get gives the value for a key.
func (c *Cache[K, V]) Get(ctx context.Context, key K) (V, error) {
	generation := c.store.generation.Load()
	c.mu.RLock()
	value, found := c.values[key]
	found = found && c.generation == generation
	c.mu.RUnlock()
	if found {
		return value, nil
	}
	value, err := c.load(ctx, key)
	if err == nil {
		c.keep(generation, key, value)
	}
	return value, err
}

// keep drops a value whose load began before the latest edit, as it may not have seen it.
func (c *Cache[K, V]) keep(generation int64, key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if generation < c.generation {
		return
	}
	if generation > c.generation || len(c.values) >= mostCached {
		c.generation, c.values = generation, map[K]V{}
	}
	c.values[key] = value
}

// SelectGeneration is the query whose answer goes to Saw.
const SelectGeneration = "SELECT generation FROM installation"

// Saw takes note of the installation's generation, which every Edit with Refresh raises. If it is
// new here, every Cache is outdated and Refreshed is signalled.
func (s *Store) Saw(generation int64) {
	for known := s.generation.Load(); generation > known; known = s.generation.Load() {
		if s.generation.CompareAndSwap(known, generation) {
			s.signals.deliver(signal{Refreshed, 0})
		}
	}
}

func (s *Store) refresh(ctx context.Context) error {
	var generation int64
	err := s.Read.WithContext(ctx).Raw(SelectGeneration).Scan(&generation).Error
	s.Saw(generation)
	return err
}
