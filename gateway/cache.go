package gateway

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/budget"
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

// cacheKey returns the key of the route's first model, or nothing if the call is not for the cache.
func (c *call) cacheKey(first *candidate) string {
	model := first.model
	in := first.input
	if c.routing.Route.CacheTTLSeconds <= 0 || in.OffersTools || in.Conversation || in.Unbounded != "" || !c.enforcement().EditsRequests {
		return ""
	}
	where := []string{model.Name, model.Provider.Name, model.Upstream, in.Protocol.Endpoint().Name}
	if model.Providers != nil { // Any of them may answer.
		where = []string{model.Name, in.Protocol.Endpoint().Name}
	}
	body := in.Body()
	if c.caller != nil && (in.translated() || in.Protocol == wire.Gemini) { // The answer is kept in the form that its caller asked for.
		where = append(where, c.request.Protocol.Endpoint().Name, strconv.FormatBool(in.Stream))
		body = c.request.Body()
	}
	if model.Provider.Traits().ReadsTask {
		where = append(where, c.task)
	}
	if c.caller != nil {
		for _, name := range forwardedHeaders {
			where = append(where, c.caller.request.Header[name]...)
		}
	}
	key, _ := budget.CacheKey(c.terms.Tenant.Slug, strings.Join(where, "\n"), body) // A request with no canonical form is not cached.
	return key
}

// fromCache returns a hit, or else a function to call when this call's own answer has been stored.
func (g *Gateway) fromCache(ctx context.Context, c *call, first *candidate, key string) (hit *result, release func(), err error) {
	if hit, err = g.lookUp(ctx, c, first, key); hit != nil || err != nil {
		return hit, nil, err
	}
	for range maxFlightsAwaited {
		inFlight, release := g.cache.join(key)
		if inFlight != nil {
			select {
			case <-inFlight:
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		}
		// Even the first looks again, as another may have stored an answer since its miss.
		if hit, err = g.lookUp(ctx, c, first, key); hit != nil || err != nil {
			release()
			return hit, nil, err
		}
		if inFlight == nil {
			return nil, release, nil
		}
	}
	return nil, func() {}, nil
}

// join returns the call that is in flight for a key, or else makes this one that call.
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
	return time.Duration(min(c.routing.Route.CacheTTLSeconds, century)) * time.Second
}

func (g *Gateway) lookUp(ctx context.Context, c *call, first *candidate, key string) (*result, error) {
	var found []cachedAnswer
	now := g.config.Store.Clock.Now()
	const query = "SELECT streamed, output_limit, cost, body FROM cached_answers WHERE digest = ? AND tenant_id = ? AND expires > ? AND stored_at > ?"
	err := g.config.Store.Read.WithContext(ctx).Raw(query, key, c.run.TenantID, now, now.Add(-c.cacheTime())).Scan(&found).Error
	if len(found) == 0 {
		return nil, err
	}
	return g.bookHit(ctx, c, first, &found[0])
}

func (g *Gateway) bookHit(ctx context.Context, c *call, first *candidate, answer *cachedAnswer) (*result, error) {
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
	hit.receipt, err = g.config.Ledger.CacheHit(ctx, booking, save)
	if err != nil {
		return nil, err
	}
	return hit, hit.receipt.InTxErr
}

// toKeep keeps only a whole, successful answer from the route's first model, which we did not cut short.
func (c *cache) toKeep(a *attempt, got *response, outcome *ledger.Outcome) *cachedAnswer {
	reply := got.reply
	in := a.candidate.input
	if a.cacheKey == "" || !got.answered() || outcome.Estimated || !reply.Ending.Finished || reply.Ending.Halted || reply.CallsTools() {
		return nil
	}
	size := len(got.kept) + len(got.body)
	if size > maxCachedBytes || got.streamed != in.Stream || reply.Ending.Cut && (in.NoLimit || a.authorization.Output < in.Output) {
		return nil
	}
	now := c.store.Clock.Now()
	return &cachedAnswer{
		Digest: a.cacheKey, TenantID: a.call.run.TenantID, StoredAt: now, Expires: now.Add(a.call.cacheTime()), Size: int64(size) + rowSize,
		Streamed: got.streamed, OutputLimit: a.authorization.Output, Cost: cachedCost{outcome.Passes, outcome.Reported}, Body: append(got.kept, got.body...),
	}
}

func (c *cache) keep(tx *gorm.DB, answer *cachedAnswer) error {
	if answer == nil {
		return nil
	}
	c.written.Add(answer.Size)
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(answer).Error
}
