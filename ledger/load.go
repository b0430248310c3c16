package ledger

import (
	"context"
	"database/sql"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// load locks the commit's tenants, and reads whatever the writer doesn't have of them, in a few
// statements for all. It also learns of any edit that has not been signalled here yet.
func (w *writer) load(ctx context.Context, db *gorm.DB, txs []*tenantTx) error {
	var stale []int64
	for _, tx := range txs {
		if w.tenants[tx.tenantID] == nil {
			stale = append(stale, tx.tenantID)
		}
	}
	err := w.tables.createAccounts.Exec(db, stale)
	if err != nil {
		return err
	}
	var generation int64
	if w.store.Postgres {
		stale, generation, err = w.lock(db, txs)
	} else { // The transaction has the only write lock, and no other node can have changed an account.
		err = db.Statement.ConnPool.QueryRowContext(ctx, store.SelectGeneration).Scan(&generation)
	}
	if err != nil {
		return err
	}
	w.store.Saw(ctx, generation)
	if err = w.loadTenants(db, stale); err != nil {
		return err
	}
	for _, tx := range txs {
		tx.tenant = w.tenants[tx.tenantID]
		tx.db = db
	}
	return w.loadRuns(db, txs)
}

// lock takes the accounts in order of id, so that nodes can't deadlock, and lists those that another node has changed.
func (w *writer) lock(db *gorm.DB, txs []*tenantTx) (stale []int64, generation int64, err error) {
	ids := make([]int64, len(txs))
	for index, tx := range txs {
		ids[index] = tx.tenantID
	}
	err = w.tables.lockAccounts.Query(db, ids, func(rows *sql.Rows) error {
		var tenantID, version int64
		err := rows.Scan(&tenantID, &version, &generation)
		if known := w.tenants[tenantID]; err == nil && (known == nil || known.Account.Version != version) {
			stale = append(stale, tenantID)
		}
		return err
	})
	return stale, generation, err
}

func (w *writer) loadTenants(db *gorm.DB, tenantIDs []int64) error {
	if len(tenantIDs) == 0 {
		return nil
	}
	holds := map[int64][]*models.Hold{}
	err := w.tables.loadHolds.Query(db, tenantIDs, w.tables.hold.Each(func(hold *models.Hold) {
		holds[hold.TenantID] = append(holds[hold.TenantID], hold)
	}))
	if err != nil {
		return err
	}
	return w.tables.loadAccounts.Query(db, tenantIDs, w.tables.account.Each(func(account *models.Account) {
		env := rules.Env{History: history{account.TenantID, w.flushed}, NextID: w.nextID, Node: w.node, Alerted: w.alerted, Tasks: w.tasks}
		w.tenants[account.TenantID] = rules.New(env, *account, holds[account.TenantID])
	}))
}

// flushed returns the current transaction with all changes so far written, so that a query sees them.
func (w *writer) flushed() *gorm.DB {
	if err := w.flusher.flush(); err != nil {
		_ = w.flusher.db.AddError(err) // Every query on the transaction now fails with it.
	}
	return w.flusher.db
}

type runKey struct {
	tenantID int64
	name     string
}

func (w *writer) loadRuns(db *gorm.DB, txs []*tenantTx) error {
	var wanted []runKey
	for _, tx := range txs {
		want := func(name string) {
			if _, known := tx.tenant.Runs[name]; !known && name != "" {
				tx.tenant.Runs[name] = nil
				wanted = append(wanted, runKey{tx.tenantID, name})
			}
		}
		for _, o := range tx.ops {
			want(o.run)
		}
		if tx.recheck {
			for _, grant := range w.open[tx.tenantID] {
				want(grant.Run)
			}
		}
	}
	w.cachedRuns += len(wanted)
	return w.tables.loadRuns.Query(db, wanted, w.tables.run.Each(func(run *models.Run) {
		w.tenants[run.TenantID].Runs[run.Name] = run
	}))
}
