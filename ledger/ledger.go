// Package ledger is the only writer of holds, entries, events, totals and run status.
//
// One goroutine takes every operation that is waiting and commits them together: it locks their
// tenants in a fixed order, loads the totals, asks budget, and writes. So load makes commits bigger
// rather than more frequent, and the same code serves SQLite and any number of nodes on PostgreSQL.
package ledger

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Config is what a ledger needs from the packages above it.
type Config struct {
	// Terms gives a tenant's current terms. It is called inside commits, so it should be cached.
	Terms func(ctx context.Context, tenantID int64) (*models.Terms, error)
	// Violated, if set, runs in the commit in which a rule pauses or stops a run of that workflow.
	Violated func(tx *gorm.DB, workflowID int64) error
	// Committed, if set, hears of every commit that wrote something. It must not block.
	Committed func(Commit)
}

// Commit is what one commit wrote. Its slices are only valid during the call.
type Commit struct {
	Entries []*models.Entry
	Events  []*models.Event
	Took    time.Duration
}

// Ledger is one node's writer.
type Ledger struct {
	store   *store.Store
	config  Config
	node    int64
	parked  atomic.Int64
	failing atomic.Bool
	// shuttingDown is set once open calls are to be cut, and no more granted.
	shuttingDown atomic.Bool

	mu     sync.Mutex
	queue  []*op
	pokes  map[int64]bool
	closed bool
	wake   chan struct{}

	stop    context.CancelFunc
	workers sync.WaitGroup
	cancels []func()
}

// op is one operation for one tenant, applied inside a commit.
type op struct {
	ctx      context.Context
	tenantID int64
	// run names the run that apply will look at, so that a commit can load all of them at once.
	run string
	// apply answers with nil or a *models.Error, or returns errWait to be asked again. Any other
	// error undoes the whole commit.
	apply func(*book) error
	// asks marks an operation that may have to wait: those go last in a commit, in order of arrival.
	asks bool
	// singleCall says that the run is that of one call, which named none.
	singleCall bool
	// mustLand marks one that is retried until it is on disk, because the money has been spent.
	mustLand bool

	answer error
	done   chan error
	queued time.Time
	// waiting is nil until the operation has had to wait.
	waiting *waiting
}

// Start registers this node and starts its writer. On SQLite it first ends every old hold, so the
// caller must be the only server on that database.
func Start(ctx context.Context, s *store.Store, config Config) (*Ledger, error) {
	l := &Ledger{store: s, config: config, pokes: map[int64]bool{}, wake: make(chan struct{}, 1)}
	if err := l.register(ctx); err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	l.cancels = []func(){s.Subscribe(store.Refreshed, l.poke), s.Subscribe(store.Controlled, l.poke)}
	l.workers.Go(func() { newWriter(l).run(background) })
	if s.Postgres {
		l.workers.Go(func() { l.heartbeat(background) })
	}
	if err := l.recover(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close commits what is queued and stops the writer. Holds that are still open stay on disk, to be
// ended as interrupted.
func (l *Ledger) Close() {
	for _, cancel := range l.cancels {
		cancel()
	}
	l.stop()
	l.workers.Wait()
}

// CutOpenCalls cuts every call that is out on this node, and refuses those that wait. It is for a
// shutdown that can wait no longer. The calls must still be settled before Close.
func (l *Ledger) CutOpenCalls() {
	l.shuttingDown.Store(true)
	l.poke(everyTenant)
}

// ErrShuttingDown is the cause of the calls that CutOpenCalls ends.
var ErrShuttingDown = &models.Error{Code: models.LedgerUnavailable, Message: "Farecap is shutting down, and cut this call short. Try again."}

// Writable is false from a commit that fails until one that writes. The writer keeps trying by itself.
func (l *Ledger) Writable() bool { return !l.failing.Load() }

// Waiting is how many calls on this node are waiting for room.
func (l *Ledger) Waiting() int64 { return l.parked.Load() }

// do queues an operation and waits for its commit. It waits even if ctx ends, as the operation may
// be in a commit already; the writer drops those that are not.
func (l *Ledger) do(ctx context.Context, o *op) error {
	o.ctx, o.done, o.queued = ctx, make(chan error, 1), time.Now()
	done := o.done
	l.mu.Lock()
	closed := l.closed
	if !closed {
		l.queue = append(l.queue, o)
	}
	l.mu.Unlock()
	if closed {
		return unavailable(errClosed)
	}
	store.Nudge(l.wake)
	return <-done
}

// everyTenant is the tenant id of a signal that may concern any tenant.
const everyTenant = 0

// poke makes the writer look again at a tenant's waiting and open calls.
func (l *Ledger) poke(tenantID int64) {
	l.mu.Lock()
	l.pokes[tenantID] = true
	l.mu.Unlock()
	store.Nudge(l.wake)
}

func (l *Ledger) take(closing bool) (queue []*op, pokes map[int64]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, l.queue, l.closed = l.queue, make([]*op, 0, len(l.queue)), closing
	if len(l.pokes) > 0 {
		pokes, l.pokes = l.pokes, map[int64]bool{}
	}
	return queue, pokes
}

func unavailable(cause error) error {
	return &models.Error{
		Code: models.LedgerUnavailable, Cause: cause,
		Message: "The ledger can't be written just now, and nothing may go out unmetered. Try again shortly.",
	}
}
