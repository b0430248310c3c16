package ledger

import (
	"database/sql"
	"errors"

	"github.com/farecap/farecap/models"
)

// load locks the commit's tenants and reads whatever the books don't have, in a few statements for all.
func (c *commit) load() error {
	if err := c.createAccounts(); err != nil {
		return err
	}
	stale, err := c.lock()
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		if err = c.reload(stale); err != nil {
			return err
		}
	}
	return c.loadRuns()
}

func (c *commit) createAccounts() error {
	var unseen []int64
	for _, b := range c.books {
		if b.Version == notLoaded {
			unseen = append(unseen, b.TenantID)
		}
	}
	return c.tables.createAccounts.exec(c.tx, unseen)
}

// lock takes the accounts in order of id, so that nodes can't deadlock, and lists those that the
// books have wrong. It also learns of any edit that has not been signalled here yet.
func (c *commit) lock() (stale []int64, err error) {
	ids := make([]int64, len(c.books))
	for index, b := range c.books {
		ids[index] = b.TenantID
	}
	var generation int64
	err = c.tables.lockAccounts.query(c.tx, ids, func(rows *sql.Rows) error {
		var tenantID, version int64
		err := rows.Scan(&tenantID, &version, &generation)
		if err == nil && c.writer.books[tenantID].Version != version {
			stale = append(stale, tenantID)
		}
		return err
	})
	c.store.Saw(generation)
	return stale, err
}

func (c *commit) reload(tenantIDs []int64) error {
	books := c.writer.books
	err := c.tables.loadAccounts.query(c.tx, tenantIDs, c.tables.account.each(func(account *models.Account) {
		b := books[account.TenantID]
		*b = book{Account: *account, holds: map[int64]*models.Hold{}, round: b.round}
	}))
	return errors.Join(err, c.tables.loadHolds.query(c.tx, tenantIDs, c.tables.hold.each(func(hold *models.Hold) {
		books[hold.TenantID].holds[hold.ID] = hold
	})))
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
	return c.tables.loadRuns.query(c.tx, wanted, c.tables.run.each(func(run *models.Run) {
		c.writer.books[run.TenantID].runs[run.Name] = run
	}))
}
