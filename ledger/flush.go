package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// flush writes what is pending. However many calls changed a total, its row is written once.
func (c *commit) flush() error {
	if c.tx.Error != nil {
		return c.tx.Error
	}
	var changed []*models.Account
	var touched []int64
	for _, b := range c.books {
		switch {
		case b.changed:
			changed = append(changed, &b.Account)
			b.Version++
		case !b.touched:
			continue
		case c.store.Postgres: // Only another node needs telling that holds or runs have changed.
			touched = append(touched, b.TenantID)
			b.Version++
		}
		b.changed, b.touched, b.wrote, c.wrote = false, false, true, true
	}
	t, tx := &c.tables, c.tx
	refiled, inPlace := c.changedRuns()
	steps := [...]func() error{
		func() error { return t.saveAccounts.Exec(tx, changed) },
		func() error { return t.touchAccounts.Exec(tx, touched) },
		func() error { return t.saveRuns.Exec(tx, refiled) },
		func() error { return t.saveRunTotals.Exec(tx, inPlace) },
		func() error { return t.addHolds.Exec(tx, c.holds.take()) },
		func() error { return t.endHolds.Exec(tx, c.endedHolds) },
		func() error { return t.addEntries.Exec(tx, c.entries.take()) },
		func() error { return t.addEvents.Exec(tx, c.events.take()) },
		func() error { return t.addToRollups.Exec(tx, slices.Collect(maps.Values(c.rollups))) },
		c.raiseAlerts,
		c.raiseCounted,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	c.endedHolds = nil
	clear(c.runs)
	clear(c.rollups)
	return nil
}

// filing is what indexes a run and can change. SQLite rewrites an index whenever its column is set,
// even to the same value.
type filing struct {
	status models.RunStatus
	flags  models.Flags
}

func filingOf(run *models.Run) filing { return filing{run.Status, run.Flags} }

// changedRuns tells the runs whose filing may have changed from those in which only totals have.
func (c *commit) changedRuns() (refiled, inPlace []*models.Run) {
	for _, run := range slices.SortedFunc(maps.Keys(c.runs), func(a, b *models.Run) int { return cmp.Compare(a.ID, b.ID) }) {
		if c.stored[run] == filingOf(run) {
			inPlace = append(inPlace, run)
		} else {
			refiled = append(refiled, run)
		}
		delete(c.stored, run)
	}
	return refiled, inPlace
}

func (c *commit) raiseAlerts() error {
	if len(c.alerts) == c.alertsRaised {
		return nil
	}
	fresh := c.alerts[c.alertsRaised:]
	c.alertsRaised = len(c.alerts)
	return store.Raise(c.tx, fresh...)
}

func (c *commit) raiseCounted() error {
	if len(c.counted) == 0 {
		return nil
	}
	counted := c.counted
	c.counted = nil
	c.alerts = append(c.alerts, counted...) // For the report of the commit.
	c.alertsRaised = len(c.alerts)
	return store.RaiseOrCount(c.tx, counted...)
}
