package digest

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	fetchesPerTenant = 4
	fetchesPerNode   = 12
)

// Reader fetches sources for all of a node's digests, and bounds the memory that they take together. Only a few
// bodies are held at a time, and only one source is parsed or compared, which takes up to 25 times its size.
// Runs wait their turn in order, and no tenant has more than a few places in the queue.
type Reader struct {
	client  *http.Client
	fetches *semaphore.Weighted
	parsing *semaphore.Weighted

	mu      sync.Mutex
	tenants map[int64]*semaphore.Weighted
}

// NewReader returns a Reader that dials through the transport.
func NewReader(transport http.RoundTripper) *Reader {
	return &Reader{
		client:  &http.Client{Transport: transport},
		fetches: semaphore.NewWeighted(fetchesPerNode),
		parsing: semaphore.NewWeighted(1),
		tenants: map[int64]*semaphore.Weighted{},
	}
}

func (r *Reader) tenantSlots(tenantID int64) *semaphore.Weighted {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tenants[tenantID] == nil {
		r.tenants[tenantID] = semaphore.NewWeighted(fetchesPerTenant)
	}
	return r.tenants[tenantID]
}

// withSlots runs work once it has a place in each semaphore, taken in order. It fails if ctx ends first.
func withSlots(ctx context.Context, work func() error, slots ...*semaphore.Weighted) error {
	for _, slot := range slots {
		if err := slot.Acquire(ctx, 1); err != nil {
			return err
		}
		defer slot.Release(1)
	}
	return work()
}
