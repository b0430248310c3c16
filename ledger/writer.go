package ledger

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// retryEvery is how often failed commits are retried and waiting calls are looked at again. Only
	// another node's holds end without this node hearing of it.
	retryEvery           = 200 * time.Millisecond
	retryEveryOnPostgres = 40 * time.Millisecond
	// settleTimeout is how long a caller waits for its entry. The entry is retried after that too.
	settleTimeout  = 10 * time.Second
	maxKnownAlerts = 50_000
)

var errClosed = errors.New("the server is shutting down")

// writer is the ledger's one goroutine, and the state that only it touches. It locks, loads and appends;
// the rules decide.
type writer struct {
	store   *store.Store
	config  Config
	node    int64
	inbox   *inbox
	status  *status
	log     *store.LogWriter
	queries tenantQueries
	keyed   []keyedTable
	lastID  int64

	// tenants is ahead of the tables by what is in the log. On PostgreSQL, each commit first replays what other nodes added.
	tenants map[int64]*rules.Tenant
	alerted map[rules.AlertKey]bool
	tasks   map[int64]rules.SlotTasks
	// waiters are each tenant's waiting operations, oldest first, and open its authorizations by hold id.
	waiters map[int64][]*op
	open    map[int64]map[int64]*Authorization
	// pendingRetries must still get to disk, or lacked rows. inDoubt tenants were in a commit whose outcome is unknown.
	pendingRetries []*op
	inDoubt        map[int64]bool
	current        round
}

func newWriter(l *Ledger) *writer {
	w := &writer{
		store: l.store, config: l.config, node: l.node, inbox: l.inbox, status: &l.status,
		log: l.store.NewLogWriter(), queries: newTenantQueries(l.store.Write),
		tenants: map[int64]*rules.Tenant{}, alerted: map[rules.AlertKey]bool{}, tasks: map[int64]rules.SlotTasks{},
		waiters: map[int64][]*op{}, open: map[int64]map[int64]*Authorization{}, inDoubt: map[int64]bool{},
	}
	w.keyed = newKeyedTables(w)
	return w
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
		case <-w.inbox.wake:
			runtime.Gosched() // Calls that are ready to run join this commit, and so spare another.
			w.commitWaiting(false)
		case <-ticker.C:
			w.commitWaiting(true)
		case <-ctx.Done():
			w.inbox.close()
			w.commitWaiting(true)
			w.abandon()
			return
		}
	}
}

// commitWaiting commits all that is waiting, if anything is.
func (w *writer) commitWaiting(tick bool) {
	txs := w.gather(tick)
	if len(txs) == 0 {
		return
	}
	began := time.Now()
	records, err := w.commit(txs)
	if err != nil {
		w.failed(txs, err)
		return
	}
	for _, record := range records {
		w.logged(record)
	}
	w.succeeded(txs, Commit{Records: records, Took: time.Since(began)})
}

// gather groups the work of the next commit by tenant, in order of id.
func (w *writer) gather(tick bool) []*tenantTx {
	queue, signalled := w.inbox.take()
	byTenant := map[int64]*tenantTx{}
	include := func(tenantID int64) *tenantTx {
		tx := byTenant[tenantID]
		if tx == nil {
			tx = &tenantTx{tenantID: tenantID, ops: w.waiters[tenantID]}
			delete(w.waiters, tenantID)
			byTenant[tenantID] = tx
		}
		return tx
	}
	for _, o := range append(w.pendingRetries, queue...) {
		tx := include(o.tenantID)
		tx.ops = append(tx.ops, o)
	}
	w.pendingRetries = nil
	for tenantID := range w.open {
		if signalled[tenantID] || signalled[everyTenant] {
			include(tenantID).recheck = true
		}
	}
	for tenantID := range w.waiters {
		if tick || signalled[tenantID] || signalled[everyTenant] {
			include(tenantID)
		}
	}
	if tick {
		for tenantID := range w.inDoubt {
			include(tenantID)
		}
	}
	return slices.SortedFunc(maps.Values(byTenant), func(a, b *tenantTx) int { return cmp.Compare(a.tenantID, b.tenantID) })
}

func (w *writer) succeeded(txs []*tenantTx, written Commit) {
	wrote := len(written.Records) > 0
	if wrote && w.status.failing.Swap(false) {
		slog.Info("the ledger can be written again")
	}
	for _, tx := range txs {
		for _, o := range tx.ops {
			if errors.Is(o.answer, rules.ErrWait) {
				w.waiters[tx.tenantID] = append(w.waiters[tx.tenantID], o)
			}
		}
	}
	w.countWaiters()
	if w.config.Committed != nil && wrote {
		w.config.Committed(written)
	}
	for _, tx := range txs {
		w.announce(tx)
	}
	w.trimCaches()
}

// announce tells everyone concerned what a commit did for one tenant.
func (w *writer) announce(tx *tenantTx) {
	delete(w.inDoubt, tx.tenantID)
	w.trackAuthorizations(tx)
	for _, o := range tx.ops {
		switch {
		case errors.Is(o.answer, errLoadMore):
			w.pendingRetries = append(w.pendingRetries, o)
			store.Nudge(w.inbox.wake)
		case !errors.Is(o.answer, rules.ErrWait):
			o.reply(o.answer)
		}
	}
	if tx.wrote {
		w.store.Publish(store.Spent, tx.tenantID)
	}
	if tx.controlled {
		w.store.Publish(store.Controlled, tx.tenantID)
	}
}

// trackAuthorizations notes which calls are out, and cuts those that must stop.
func (w *writer) trackAuthorizations(tx *tenantTx) {
	open := w.open[tx.tenantID]
	if open == nil && len(tx.authorized) > 0 {
		open = map[int64]*Authorization{}
		w.open[tx.tenantID] = open
	}
	for _, authorization := range tx.authorized {
		open[authorization.Hold.ID] = authorization
	}
	for _, id := range tx.settled {
		delete(open, id)
	}
	if len(open) == 0 {
		delete(w.open, tx.tenantID)
	}
	if !tx.recheck && !tx.controlled {
		return
	}
	for _, authorization := range open {
		if w.status.shuttingDown.Load() {
			authorization.Cut(ErrShuttingDown)
		} else if why := tx.tenant.MustCut(authorization.Authorization); why != nil {
			authorization.Cut(why)
		}
	}
}

func (w *writer) countWaiters() {
	count := 0
	for _, waiters := range w.waiters {
		count += len(waiters)
	}
	w.status.waiting.Store(int64(count))
}

// failed forgets what the commit did in memory. The database may have kept it all the same, if only
// the answer to COMMIT was lost: so a retry must be harmless, and stray holds are looked for.
func (w *writer) failed(txs []*tenantTx, cause error) {
	if !w.status.failing.Swap(true) {
		slog.Error("the ledger can't be written; calls are refused until it can", "error", cause)
	}
	clear(w.alerted)
	w.countWaiters()
	for _, tx := range txs {
		delete(w.tenants, tx.tenantID)
		w.inDoubt[tx.tenantID] = true
		for _, o := range tx.ops {
			if o.retryUntilDurable {
				w.pendingRetries = append(w.pendingRetries, o)
			}
			if !o.retryUntilDurable || time.Since(o.queued) > settleTimeout {
				o.reply(unavailable(cause))
			}
		}
	}
}

// abandon answers whatever is left when the ledger closes.
func (w *writer) abandon() {
	if len(w.pendingRetries) > 0 {
		slog.Error("some calls could not be booked; their holds will end as interrupted", "calls", len(w.pendingRetries))
	}
	left := w.pendingRetries
	for _, waiters := range w.waiters {
		left = append(left, waiters...)
	}
	for _, o := range left {
		o.reply(unavailable(errClosed))
	}
}

func (w *writer) trimCaches() {
	for _, table := range w.keyed {
		table.trim(w.tenants)
	}
	if len(w.alerted) > maxKnownAlerts {
		clear(w.alerted)
	}
}

func (w *writer) nextID(at models.Time) int64 {
	w.lastID = models.NextID(w.lastID, w.node, at)
	return w.lastID
}
