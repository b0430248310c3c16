package ledger

import (
	"database/sql"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// load reads whatever the books don't have, in a few statements for all. It also learns of any edit
// that has not been signalled here yet.
func (c *commit) load() error {
	var stale []int64
	for _, b := range c.books {
		if b.Version == notLoaded {
			stale = append(stale, b.TenantID)
		}
	}
	err := c.tables.createAccounts.Exec(c.tx, stale)
	if err != nil {
		return err
	}
	var generation int64
	if c.store.Postgres {
		stale, generation, err = c.lock()
	} else { // The transaction has the only write lock, and no other node can have changed an account.
		err = c.tx.Statement.ConnPool.QueryRowContext(c.ctx, store.SelectGeneration).Scan(&generation)
	}
	if err == nil {
		c.store.Saw(c.ctx, generation)
		err = c.reload(stale)
	}
	if err != nil {
		return err
	}
	return c.loadRuns()
}

// lock takes the accounts in order of id, so that nodes can't deadlock, and lists those that the books have wrong.
func (c *commit) lock() (stale []int64, generation int64, err error) {
	ids := make([]int64, len(c.books))
	for index, b := range c.books {
		ids[index] = b.TenantID
	}
	err = c.tables.lockAccounts.Query(c.tx, ids, func(rows *sql.Rows) error {
		var tenantID, version int64
		err := rows.Scan(&tenantID, &version, &generation)
		if err == nil && c.writer.books[tenantID].Version != version {
			stale = append(stale, tenantID)
		}
		return err
	})
	return stale, generation, err
}

func (c *commit) reload(tenantIDs []int64) error {
	if len(tenantIDs) == 0 {
		return nil
	}
	books := c.writer.books
	err := c.tables.loadAccounts.Query(c.tx, tenantIDs, c.tables.account.Each(func(account *models.Account) {
		b := books[account.TenantID]
		*b = book{Account: *account, holds: map[int64]*models.Hold{}, round: b.round}
	}))
	if err != nil {
		return err
	}
	return c.tables.loadHolds.Query(c.tx, tenantIDs, c.tables.hold.Each(func(hold *models.Hold) {
		books[hold.TenantID].holds[hold.ID] = hold
	}))
}

type runKey struct {
	tenantID int64
	name     string
}

func (c *commit) loadRuns() error {
	var wanted []runKey
	for _, b := range c.books {
		want := func(name string) {
			if _, known := b.runs[name]; !known && name != "" {
				b.remember(name, nil)
				wanted = append(wanted, runKey{b.TenantID, name})
			}
		}
		for _, o := range b.ops {
			want(o.run)
		}
		if b.recheck {
			for _, grant := range c.open[b.TenantID] {
				want(grant.Run)
			}
		}
	}
	return c.tables.loadRuns.Query(c.tx, wanted, c.tables.run.Each(func(run *models.Run) {
		c.writer.books[run.TenantID].runs[run.Name] = run
	}))
}
