package ledger

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// retryEvery is how often failed commits are retried and waiting calls are looked at again. Only
	// another node's holds end without this node hearing of it.
	retryEvery           = 200 * time.Millisecond
	retryEveryOnPostgres = 40 * time.Millisecond
	// landingPatience is how long a caller waits for its entry. The entry is retried after that too.
	landingPatience = 10 * time.Second
	commitTimeout   = 10 * time.Second
	mostCachedRuns  = 4096
	mostKnownAlerts = 50_000
)

var errClosed = errors.New("the server is shutting down")

// writer is the state that only the ledger's one goroutine touches.
type writer struct {
	*Ledger
	tables tables
	lastID int64
	books  map[int64]*book
	// cachedRuns counts the runs that books have taken in since they were last emptied.
	cachedRuns int
	// alerted spares the database the alerts that this node has stored already.
	alerted map[alertKey]bool
	// tasks are by tenant. They outlive books, which are dropped often.
	tasks map[int64]slotTasks
	// waiters are each tenant's waiting operations, oldest first, and open its grants by hold id.
	waiters map[int64][]*op
	open    map[int64]map[int64]*Grant
	// unlanded must still get to disk. doubtful tenants were in a commit whose outcome is unknown.
	unlanded []*op
	doubtful map[int64]bool
}

func newWriter(l *Ledger) *writer {
	return &writer{
		Ledger: l, tables: newTables(l.store), books: map[int64]*book{}, alerted: map[alertKey]bool{}, tasks: map[int64]slotTasks{},
		waiters: map[int64][]*op{}, open: map[int64]map[int64]*Grant{}, doubtful: map[int64]bool{},
	}
}

func (w *writer) run(ctx context.Context) {
	every := retryEvery
	if w.store.Postgres {
		every = retryEveryOnPostgres
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-w.wake:
			runtime.Gosched() // Calls that are ready to run join this commit, and so spare another.
			w.round(false, false)
		case <-ticker.C:
			w.round(true, false)
		case <-ctx.Done():
			w.round(true, true)
			w.abandon()
			return
		}
	}
}

// round commits all that is waiting, if anything is.
func (w *writer) round(tick, closing bool) {
	queue, pokes := w.take(closing)
	c := newCommit(w)
	for _, o := range w.unlanded {
		c.add(o)
	}
	w.unlanded = nil
	for _, o := range queue {
		c.add(o)
	}
	for tenantID := range w.open {
		if pokes[tenantID] || pokes[everyTenant] {
			c.include(tenantID).recheck = true
		}
	}
	for tenantID := range w.waiters {
		if tick || pokes[tenantID] || pokes[everyTenant] {
			c.include(tenantID)
		}
	}
	if tick {
		for tenantID := range w.doubtful {
			c.include(tenantID)
		}
	}
	if len(c.books) == 0 {
		return
	}
	began := time.Now()
	if err := c.run(); err != nil {
		w.failed(c, err)
	} else {
		w.succeeded(c, time.Since(began))
	}
}

func (w *writer) succeeded(c *commit, took time.Duration) {
	if c.wrote && w.failing.Swap(false) {
		slog.Info("the ledger can be written again")
	}
	for _, b := range c.books {
		for _, o := range b.ops {
			if errors.Is(o.answer, errWait) {
				w.waiters[b.TenantID] = append(w.waiters[b.TenantID], o)
			}
		}
	}
	w.countWaiters()
	if w.config.Committed != nil && c.wrote {
		w.config.Committed(Commit{Entries: c.entries.rows, Events: c.events.rows, Took: took})
	}
	for _, b := range c.books {
		w.announce(b)
	}
	if len(c.alerts) > 0 {
		w.store.Publish(store.Alerted, everyTenant)
	}
	w.trim()
}

// announce tells everyone concerned what a commit did for one tenant.
func (w *writer) announce(b *book) {
	delete(w.doubtful, b.TenantID)
	w.trackGrants(b)
	for _, o := range b.ops {
		if !errors.Is(o.answer, errWait) {
			o.reply(o.answer)
		}
	}
	if b.wrote {
		w.store.Publish(store.Spent, b.TenantID)
	}
	if b.controlled {
		w.store.Publish(store.Controlled, b.TenantID)
	}
	b.round = round{}
}

func (w *writer) countWaiters() {
	count := 0
	for _, waiters := range w.waiters {
		count += len(waiters)
	}
	w.parked.Store(int64(count))
}

// failed forgets what the commit did in memory. The database may have kept it all the same, if only
// the answer to COMMIT was lost: so a retry must be harmless, and stray holds are looked for.
func (w *writer) failed(c *commit, cause error) {
	if !w.failing.Swap(true) {
		slog.Error("the ledger can't be written; calls are refused until it can", "error", cause)
	}
	clear(w.alerted)
	w.countWaiters()
	for _, b := range c.books {
		delete(w.books, b.TenantID)
		w.doubtful[b.TenantID] = true
		for _, o := range b.ops {
			if o.mustLand {
				w.unlanded = append(w.unlanded, o)
			}
			if !o.mustLand || time.Since(o.queued) > landingPatience {
				o.reply(unavailable(cause))
			}
		}
	}
}

// abandon answers whatever is left when the ledger closes.
func (w *writer) abandon() {
	if len(w.unlanded) > 0 {
		slog.Error("some calls could not be booked; their holds will end as interrupted", "calls", len(w.unlanded))
	}
	left := w.unlanded
	for _, waiters := range w.waiters {
		left = append(left, waiters...)
	}
	for _, o := range left {
		o.reply(unavailable(errClosed))
	}
}

func (w *writer) trim() {
	if w.cachedRuns > mostCachedRuns {
		w.cachedRuns = 0
		for _, b := range w.books {
			b.runs = nil
		}
	}
	if len(w.alerted) > mostKnownAlerts {
		clear(w.alerted)
	}
}

func (w *writer) nextID(at models.Time) int64 {
	w.lastID = models.NextID(w.lastID, w.node, at)
	return w.lastID
}

// answered reports whether the caller has had its answer, as it does when an entry takes too long to store.
func (o *op) answered() bool { return o.done == nil }

func (o *op) reply(answer error) {
	if o.done != nil {
		o.done <- answer
		o.done = nil
	}
}
