package gateway

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	maxCachedBytes = 1 << 20
	// rowSize stands for all of a cached answer but its body.
	rowSize = 512
	// maxFlightsAwaited keeps calls whose answer is never kept from going out one at a time.
	maxFlightsAwaited = 2
)

type cachedAnswer struct {
	Digest            string `gorm:"primaryKey"`
	TenantID          int64
	StoredAt, Expires models.Time
	Size              int64
	Streamed          bool
	OutputLimit       int64
	Cost              cachedCost `gorm:"serializer:json"`
	Body              []byte
}

// cachedCost is what the answer cost, and so what a hit saves.
type cachedCost struct {
	Passes   []budget.Pass `json:"passes"`
	Reported *budget.Money `json:"reported,omitempty"`
}

type cache struct {
	store *store.Store
	size  int64
	// written is how much this node has stored since it last trimmed.
	written atomic.Int64

	mu      sync.Mutex
	flights map[string]chan struct{}
}

// keyForCache returns the key of the route's first model, or nothing if the call is not for the cache.
func (c *call) keyForCache() string {
	model := c.candidates[0].model
	in := c.candidates[0].input
	if c.route.CacheTTLSeconds <= 0 || in.OffersTools || in.Conversation || in.Unbounded != "" || c.terms.Plan.ObserveOnly && c.job == nil {
		return ""
	}
	where := []string{model.Name, model.Provider.Name, model.Upstream, in.Protocol.Endpoint().Name}
	if model.Provider.Protocol == catalog.Offline {
		where = append(where, c.task) // Its rules depend on the task.
	}
	if c.caller != nil {
		for _, name := range forwardedHeaders {
			where = append(where, c.caller.request.Header[name]...)
		}
	}
	key, _ := budget.CacheKey(c.terms.Tenant.Slug, strings.Join(where, "\n"), in.Body()) // A request with no canonical form is not cached.
	return key
}

// fromCache returns a hit, or else a function to call when this call's own answer has been stored.
func (c *call) fromCache(ctx context.Context) (hit *result, release func(), err error) {
	if hit, err = c.lookUp(ctx); hit != nil || err != nil {
		return hit, nil, err
	}
	for range maxFlightsAwaited {
		inFlight, release := c.cache.join(c.cacheKey)
		if inFlight != nil {
			select {
			case <-inFlight:
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		}
		// Even the first looks again, as another may have landed since its miss.
		if hit, err = c.lookUp(ctx); hit != nil || err != nil {
			release()
			return hit, nil, err
		}
		if inFlight == nil {
			return nil, release, nil
		}
	}
	return nil, func() {}, nil
}

// join returns the flight that is out for a key, or else starts one.
func (c *cache) join(key string) (inFlight <-chan struct{}, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if flight, out := c.flights[key]; out {
		return flight, func() {}
	}
	flight := make(chan struct{})
	c.flights[key] = flight
	return nil, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.flights, key)
		close(flight)
	}
}

func (c *call) cacheTime() time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(c.route.CacheTTLSeconds, century)) * time.Second
}

func (c *call) lookUp(ctx context.Context) (*result, error) {
	var found []cachedAnswer
	now := c.config.Store.Clock.Now()
	const query = "SELECT streamed, output_limit, cost, body FROM cached_answers WHERE digest = ? AND tenant_id = ? AND expires > ? AND stored_at > ?"
	err := c.config.Store.Read.WithContext(ctx).Raw(query, c.cacheKey, c.run.TenantID, now, now.Add(-c.cacheTime())).Scan(&found).Error
	if len(found) == 0 {
		return nil, err
	}
	return c.bookHit(ctx, &found[0])
}

func (c *call) bookHit(ctx context.Context, answer *cachedAnswer) (*result, error) {
	first := &c.candidates[0]
	hit := &result{
		model: first.model.Name, flags: models.Cached, output: answer.OutputLimit,
		status: http.StatusOK, body: answer.Body, streamed: answer.Streamed,
	}
	booking := ledger.Hit{Run: c.run, Task: c.task, Model: hit.model, Asked: c.asked, Passes: answer.Cost.Passes, Reported: answer.Cost.Reported}
	var save ledger.InTx
	if c.job != nil {
		hit.reply = first.input.NewReply(false, wire.Reading{KeepText: true})
		if err := hit.reply.Read(answer.Body); err != nil {
			return nil, err
		}
		save = func(tx *gorm.DB) error { return c.save(tx, hit) }
	}
	var err error
	hit.receipt, err = c.config.Ledger.CacheHit(ctx, booking, save)
	if err != nil {
		return nil, err
	}
	return hit, hit.receipt.InTxErr
}

// answerToCache keeps only a whole, successful answer from the route's first model, which we did not cut short.
func (a *attempt) answerToCache(outcome *ledger.Outcome) *cachedAnswer {
	reply := a.reply
	in := a.candidate.input
	if a.cacheKey == "" || a.candidate != &a.candidates[0] || a.err != nil || a.failed || outcome.Estimated || !reply.Finished || reply.Halted || reply.CallsTools() {
		return nil
	}
	size := len(a.kept) + len(a.body)
	if size > maxCachedBytes || a.streamed != in.Stream || reply.Cut && (in.NoLimit || a.output < in.Output) {
		return nil
	}
	now := a.config.Store.Clock.Now()
	return &cachedAnswer{
		Digest: a.cacheKey, TenantID: a.run.TenantID, StoredAt: now, Expires: now.Add(a.cacheTime()), Size: int64(size) + rowSize,
		Streamed: a.streamed, OutputLimit: a.output, Cost: cachedCost{outcome.Passes, outcome.Reported}, Body: append(a.kept, a.body...),
	}
}

func (c *cache) keep(tx *gorm.DB, answer *cachedAnswer) error {
	if answer == nil {
		return nil
	}
	c.written.Add(answer.Size)
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(answer).Error
}
