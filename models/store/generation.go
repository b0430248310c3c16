package store

import (
	"context"
	"sync"
	"sync/atomic"

	"gorm.io/gorm"
)

// everyTenant is the tenant id of an edit that may concern anything.
const everyTenant = 0

// SelectGeneration is the query whose answer goes to NoteGeneration.
const SelectGeneration = "SELECT generation FROM installation"

// cacheEdit is the latest Edit with Refresh for a tenant.
type cacheEdit struct{ TenantID, Generation int64 }

// edits is what this node knows of the edits that outdate caches. Each raises the installation's generation.
type edits struct {
	generation atomic.Int64
	// learning lets one goroutine at a time read which tenants were edited.
	learning sync.Mutex

	mu     sync.RWMutex
	latest map[int64]int64
}

// outdate reports whether any edit after a generation concerns a tenant.
func (e *edits) outdate(tenantID, generation int64) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return max(e.latest[everyTenant], e.latest[tenantID]) > generation
}

func (e *edits) note(generation int64, seen []cacheEdit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.latest == nil {
		e.latest = map[int64]int64{}
	}
	for _, edit := range seen {
		e.latest[edit.TenantID] = edit.Generation
		generation = max(generation, edit.Generation)
	}
	e.generation.Store(generation)
}

// raiseGeneration records an edit. It locks the installation's row, so such edits run one at a time.
func raiseGeneration(tx *gorm.DB, tenantID int64) (generation int64, err error) {
	const raise = "UPDATE installation SET generation = generation + 1 RETURNING generation"
	if err = tx.Raw(raise).Scan(&generation).Error; err != nil {
		return 0, err
	}
	const record = "INSERT INTO cache_edits (tenant_id, generation) VALUES (?, ?) ON CONFLICT (tenant_id) DO UPDATE SET generation = excluded.generation"
	return generation, tx.Exec(record, tenantID, generation).Error
}

// NoteGeneration takes the installation's current generation. If it is new to this node, the tenants that were
// edited since are outdated in every Cache, and Refreshed is signalled.
func (s *Store) NoteGeneration(ctx context.Context, generation int64) {
	if generation <= s.edits.generation.Load() {
		return
	}
	s.edits.learning.Lock()
	defer s.edits.learning.Unlock()
	known := s.edits.generation.Load()
	if generation <= known {
		return
	}
	var seen []cacheEdit
	if err := s.Read.WithContext(ctx).Where("generation > ?", known).Find(&seen).Error; err != nil || len(seen) == 0 {
		seen = []cacheEdit{{everyTenant, generation}} // Forgetting everything is always safe.
	}
	s.edits.note(generation, seen)
	s.signals.deliver(signal{Refreshed, everyTenant})
}

func (s *Store) refresh(ctx context.Context) error {
	var generation int64
	err := s.Read.WithContext(ctx).Raw(SelectGeneration).Scan(&generation).Error
	s.NoteGeneration(ctx, generation)
	return err
}
