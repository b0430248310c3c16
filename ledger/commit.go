package ledger

import (
	"context"
	"errors"
	"log/slog"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// tenantTx is one tenant's part in a commit.
type tenantTx struct {
	tenantID int64
	// ops has the waiting operations ahead of the new ones.
	ops []*op
	// recheck says that a signal may concern the tenant's open calls.
	recheck bool

	// tenant and commit are set once the commit has begun.
	tenant *rules.Tenant
	commit *store.Commit

	// These are what the operations did.
	authorized        []*Authorization
	settled           []int64
	callerWrites      []callerWrite
	wrote, controlled bool
}

// round is the commit that the writer is making.
type round struct {
	commit *store.Commit
	txs    []*tenantTx
	// records are those that have been taken from its tenants so far.
	records []*models.Record
}

// commit applies some tenants' operations, and stores the records that they made.
func (w *writer) commit(txs []*tenantTx) ([]*models.Record, error) {
	err := w.log.Commit(func(c *store.Commit) ([]*models.Record, error) {
		w.current = round{commit: c, txs: txs}
		if err := w.load(c, txs); err != nil {
			return nil, err
		}
		for _, tx := range txs {
			tx.commit = c
			if err := w.applyAll(c.Context(), tx); err != nil {
				return nil, err
			}
		}
		return w.current.takeRecords(), writeCallersRows(c, txs)
	})
	records := w.current.records
	w.current = round{}
	return records, err
}

// takeRecords returns what the tenants have changed since it was last called.
func (r *round) takeRecords() []*models.Record {
	taken := len(r.records)
	for _, tx := range r.txs {
		if record := tx.tenant.TakeRecord(); record != nil {
			tx.wrote = true
			r.records = append(r.records, record)
		}
	}
	return r.records[taken:]
}

// writtenThrough returns a transaction in which the tables have all changes so far, for the rules' history.
func (w *writer) writtenThrough() *gorm.DB {
	r := &w.current
	tx, err := r.commit.WriteThrough(r.takeRecords())
	if err != nil {
		tx = w.store.Read.WithContext(r.commit.Context())
		tx.Error = err // Every query on it fails with that.
	}
	return tx
}

// applyAll lets holds end before anything asks for money.
func (w *writer) applyAll(ctx context.Context, tx *tenantTx) error {
	terms, err := w.config.Terms(ctx, tx.tenantID)
	if err != nil {
		return err
	}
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
	w.noteControl(tx)
	return nil
}

// errLoadMore is the answer of an operation that is applied again in the next commit, with the rows that it missed.
var errLoadMore = errors.New("more rows must be loaded")

// applyIn keeps the operation's answer, and returns only an error that must fail the commit.
func (o *op) applyIn(tx *tenantTx) error {
	o.answer = o.ctx.Err()
	if o.answer != nil && !o.retryUntilDurable {
		return nil
	}
	o.answer = o.apply(tx)
	if o.answer == nil {
		return nil
	}
	if missing, isMissing := errors.AsType[*rules.Missing](o.answer); isMissing {
		o.missing.Add(missing)
		o.answer = errLoadMore
		return nil
	}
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

// noteControl takes the changes that are not rows, and has the schedules of violated workflows suspended.
func (w *writer) noteControl(tx *tenantTx) {
	changes := &tx.tenant.Changes
	tx.controlled = changes.Controlled
	for _, workflowID := range changes.Violated {
		tx.writeLater(func(db *gorm.DB) error { return w.reportViolation(db, workflowID) }, new(error))
	}
	changes.Controlled = false
	changes.Violated = nil
}

func (w *writer) reportViolation(db *gorm.DB, workflowID int64) (err error) {
	if w.config.Violated != nil {
		err = w.config.Violated(db, workflowID)
	}
	if err != nil {
		slog.Error("a violation did not suspend its workflow's schedule", "workflow", workflowID, "cause", err)
	}
	return err
}
