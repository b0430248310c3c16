package ledger

import (
	"context"
	"errors"
	"log/slog"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// tenantTx is one tenant's part in a commit.
type tenantTx struct {
	tenantID int64
	// ops has the waiting operations ahead of the new ones.
	ops []*op
	// recheck says that a signal may concern the tenant's open calls.
	recheck bool

	// tenant and db are set once the commit has begun.
	tenant *rules.Tenant
	db     *gorm.DB

	// These are what the operations did.
	granted           []*Grant
	settled           []int64
	callerWrites      []callerWrite
	wrote, controlled bool
}

// commit applies some tenants' operations in one transaction, and writes the rows that they made.
func (w *writer) commit(txs []*tenantTx) (Commit, error) {
	ctx := context.Background()
	// SQLite has its own busy timeout, and its driver starts a goroutine for each statement that could be cancelled.
	if w.store.Postgres {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commitTimeout)
		defer cancel()
	}
	w.flusher = newFlusher(&w.tables, w.store.Postgres, txs)
	err := w.store.Write.WithContext(ctx).Transaction(func(db *gorm.DB) error {
		w.flusher.db = db
		if err := w.load(ctx, db, txs); err != nil {
			return err
		}
		var callerWrites []callerWrite
		for _, tx := range txs {
			if err := w.applyAll(ctx, tx); err != nil {
				return err
			}
			callerWrites = append(callerWrites, tx.callerWrites...)
		}
		if err := w.flusher.flush(); err != nil {
			return err
		}
		w.reportViolations(db)
		return writeCallersRows(db, callerWrites)
	})
	return w.flusher.written, err
}

// applyAll lets holds end before anything asks for money.
func (w *writer) applyAll(ctx context.Context, tx *tenantTx) error {
	terms, err := w.config.Terms(ctx, tx.tenantID)
	if err != nil {
		return err
	}
	w.flusher.noteStoredRuns(tx)
	if err = tx.tenant.Advance(terms, w.store.Clock.Now()); err != nil {
		return err
	}
	if w.inDoubt[tx.tenantID] {
		w.dropStrayHolds(tx.tenant)
	}
	for _, mayWait := range [...]bool{false, true} {
		for _, o := range tx.ops {
			if o.mayWait != mayWait {
				continue
			}
			if err = o.applyIn(tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// applyIn keeps the operation's answer, and returns only an error that must fail the commit.
func (o *op) applyIn(tx *tenantTx) error {
	o.answer = o.ctx.Err()
	if o.answer != nil && !o.retryUntilDurable {
		return nil
	}
	o.answer = o.apply(tx)
	if _, isAnswer := errors.AsType[*models.Error](o.answer); isAnswer || errors.Is(o.answer, rules.ErrWait) {
		return nil
	}
	return o.answer
}

// dropStrayHolds ends holds that were stored by a commit that seemed to fail. Their calls were
// refused and never went out, so they leave no entry.
func (w *writer) dropStrayHolds(tenant *rules.Tenant) {
	for id, hold := range tenant.Holds {
		if hold.NodeID == w.node && w.open[hold.TenantID][id] == nil {
			tenant.DropHold(hold)
		}
	}
	tenant.Changes.Account = true // A real write, so that success shows that the ledger works again.
}

func (w *writer) reportViolations(db *gorm.DB) {
	if w.config.Violated == nil {
		return
	}
	for _, workflowID := range w.flusher.violated {
		if err := underSavepoint(db, func(tx *gorm.DB) error { return w.config.Violated(tx, workflowID) }); err != nil {
			slog.Error("a violation did not suspend its workflow's schedule", "workflow", workflowID, "cause", err)
		}
	}
}
