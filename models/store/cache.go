package store

import (
	"context"
	"sync"
)

const maxCached = 50_000

// Cache remembers what load returns until any node makes an Edit with Refresh that concerns it. Errors are not kept.
type Cache[K comparable, V any] struct {
	store    *Store
	load     func(context.Context, K) (V, error)
	tenantOf func(V) int64

	mu     sync.RWMutex
	values map[K]cached[V]
}

type cached[V any] struct {
	value    V
	tenantID int64
	// generation is the installation's as the load began, so an edit that the load may have missed has a higher one.
	generation int64
}

// NewCache makes a cache of values that all tenants share. An edit that names a tenant leaves them in place.
func NewCache[K comparable, V any](s *Store, load func(context.Context, K) (V, error)) *Cache[K, V] {
	return NewTenantCache(s, load, func(V) int64 { return everyTenant })
}

// NewTenantCache makes a cache of values that each belong to a tenant, or to none if tenantOf returns 0.
// An edit that names a tenant outdates only that tenant's values.
func NewTenantCache[K comparable, V any](s *Store, load func(context.Context, K) (V, error), tenantOf func(V) int64) *Cache[K, V] {
	return &Cache[K, V]{store: s, load: load, tenantOf: tenantOf, values: map[K]cached[V]{}}
}

// Get returns the value for a key.
func (c *Cache[K, V]) Get(ctx context.Context, key K) (V, error) {
	generation := c.store.edits.generation.Load()
	c.mu.RLock()
	entry, found := c.values[key]
	c.mu.RUnlock()
	if found && (entry.generation == generation || !c.store.edits.outdate(entry.tenantID, entry.generation)) {
		return entry.value, nil
	}
	value, err := c.load(ctx, key)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		delete(c.values, key)
		return value, err
	}
	if len(c.values) >= maxCached {
		clear(c.values)
	}
	c.values[key] = cached[V]{value, c.tenantOf(value), generation}
	return value, nil
}
