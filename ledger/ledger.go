// Package ledger is the only writer of holds, entries, events, totals and run status.
//
// One goroutine takes every operation that is waiting and commits them together: it locks their tenants
// in a fixed order, loads them, applies the operations by the rules in package rules, and appends the rows to a log,
// which the store folds into the tables in bulk. So load makes commits bigger rather than more frequent, and the same code serves SQLite and any number of nodes on PostgreSQL.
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
	// Terms returns a tenant's current terms. It is called inside commits, so it should be cached.
	Terms func(ctx context.Context, tenantID int64) (*models.Terms, error)
	// Violated, if set, runs in the commit in which a rule pauses or stops a run of that workflow.
	Violated func(tx *gorm.DB, workflowID int64) error
	// Committed, if set, hears of every commit that wrote something. It must not block.
	Committed func(Commit)
}

// Commit is what one commit wrote.
type Commit struct {
	Records []*models.Record
	Took    time.Duration
}

// Ledger is one node's way to its writer.
type Ledger struct {
	store  *store.Store
	config Config
	node   int64
	inbox  *inbox
	status status

	stop    context.CancelFunc
	workers sync.WaitGroup
	cancels []func()
}

// status is what the writer and its callers share outside the inbox.
type status struct {
	waiting atomic.Int64
	failing atomic.Bool
	// shuttingDown is set once open calls are to be cut, and no more authorized.
	shuttingDown atomic.Bool
}

// Start registers this node and starts its writer. On SQLite it first ends every old hold, so the
// caller must be the only server on that database.
func Start(ctx context.Context, s *store.Store, config Config) (*Ledger, error) {
	l := &Ledger{store: s, config: config, inbox: newInbox()}
	if err := s.Fold(ctx); err != nil {
		return nil, err
	}
	if err := l.register(ctx); err != nil {
		return nil, err
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	l.cancels = []func(){s.Subscribe(store.Refreshed, l.inbox.signal), s.Subscribe(store.Controlled, l.inbox.signal)}
	folding, stopFolding := context.WithCancel(context.WithoutCancel(ctx))
	l.workers.Go(func() { s.KeepFolding(folding) })
	l.workers.Go(func() {
		defer stopFolding() // The last fold follows the last commit.
		newWriter(l).run(background)
	})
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
	l.status.shuttingDown.Store(true)
	l.inbox.signal(everyTenant)
}

// ErrShuttingDown is the cause of the calls that CutOpenCalls ends.
var ErrShuttingDown = &models.Error{Code: models.LedgerUnavailable, Message: "Farecap is shutting down, and cut this call short. Try again."}

// Writable is false from a commit that fails until one that writes. The writer keeps trying by itself.
func (l *Ledger) Writable() bool { return !l.status.failing.Load() }

// Waiting is how many calls on this node are waiting for other calls to end.
func (l *Ledger) Waiting() int64 { return l.status.waiting.Load() }

// do queues an operation and waits for its commit. It waits even if ctx ends, as the operation may
// be in a commit already; the writer drops those that are not.
func (l *Ledger) do(ctx context.Context, o *op) error {
	done := make(chan error, 1)
	o.ctx = ctx
	o.done = done
	o.queued = time.Now()
	if !l.inbox.add(o) {
		return unavailable(errClosed)
	}
	return <-done
}

func unavailable(cause error) error {
	return &models.Error{
		Code: models.LedgerUnavailable, Cause: cause,
		Message: "The ledger can't be written right now, so calls can't be metered and are refused. Try again shortly.",
	}
}
