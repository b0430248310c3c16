package ledger

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// flusher writes the changes that a commit's operations have made.
type flusher struct {
	tables   *tables
	postgres bool
	txs      []*tenantTx
	db       *gorm.DB
	// stored has the indexed columns of the operations' runs as the commit began, until they are written.
	stored map[*models.Run]indexedColumns

	// written and violated gather what has been flushed.
	written  Commit
	violated []int64
}

func newFlusher(t *tables, postgres bool, txs []*tenantTx) *flusher {
	return &flusher{tables: t, postgres: postgres, txs: txs, stored: map[*models.Run]indexedColumns{}}
}

// flush writes what has changed. However many calls changed a total, its row is written once.
func (f *flusher) flush() error {
	if f.db.Error != nil {
		return f.db.Error
	}
	all, accounts, touched := f.takeChanges()
	reindexed, inPlace := f.splitRuns(all.Runs)
	f.written.Entries = append(f.written.Entries, all.Entries...)
	f.written.Events = append(f.written.Events, all.Events...)
	f.written.alerted = f.written.alerted || len(all.Alerts)+len(all.CountedAlerts) > 0
	f.violated = append(f.violated, all.Violated...)
	t := f.tables
	db := f.db
	steps := [...]func() error{
		func() error { return t.saveAccounts.Exec(db, accounts) },
		func() error { return t.touchAccounts.Exec(db, touched) },
		func() error { return t.saveRuns.Exec(db, reindexed) },
		func() error { return t.saveRunTotals.Exec(db, inPlace) },
		func() error { return t.addHolds.Exec(db, all.Holds) },
		func() error { return t.endHolds.Exec(db, all.EndedHolds) },
		func() error { return t.addEntries.Exec(db, all.Entries) },
		func() error { return t.addEvents.Exec(db, all.Events) },
		func() error { return t.addToRollups.Exec(db, rollUp(all.Entries)) },
		func() error { return raiseAlerts(db, &all) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// takeChanges gathers and empties the tenants' changes. It also returns the accounts that changed, and
// those that only need a new version, which tells other nodes that their holds or runs did.
func (f *flusher) takeChanges() (all rules.Changes, accounts []*models.Account, touched []int64) {
	for _, tx := range f.txs {
		changes := &tx.tenant.Changes
		account := &tx.tenant.Account
		tx.controlled = tx.controlled || changes.Controlled
		changes.Controlled = false
		switch {
		case changes.Account:
			accounts = append(accounts, account)
			account.Version++
		case len(changes.Runs)+len(changes.Holds)+len(changes.EndedHolds)+len(changes.Alerts)+len(changes.CountedAlerts) == 0:
			continue
		case f.postgres:
			touched = append(touched, tx.tenantID)
			account.Version++
		}
		tx.wrote = true
		all.Runs = append(all.Runs, changes.Runs...)
		all.Holds = append(all.Holds, changes.Holds...)
		all.EndedHolds = append(all.EndedHolds, changes.EndedHolds...)
		all.Entries = append(all.Entries, changes.Entries...)
		all.Events = append(all.Events, changes.Events...)
		all.Alerts = append(all.Alerts, changes.Alerts...)
		all.CountedAlerts = append(all.CountedAlerts, changes.CountedAlerts...)
		all.Violated = append(all.Violated, changes.Violated...)
		*changes = rules.Changes{}
	}
	return all, accounts, touched
}

// indexedColumns are those of a run that are indexed and can change. SQLite rewrites an index whenever
// its column is set, even to the same value.
type indexedColumns struct {
	status models.RunStatus
	flags  models.Flags
}

func indexedColumnsOf(run *models.Run) indexedColumns { return indexedColumns{run.Status, run.Flags} }

func (f *flusher) noteStoredRuns(tx *tenantTx) {
	for _, o := range tx.ops {
		if run := tx.tenant.Runs[o.run]; run != nil {
			f.stored[run] = indexedColumnsOf(run)
		}
	}
}

// splitRuns tells the runs whose indexed columns may have changed from those in which only totals have.
func (f *flusher) splitRuns(runs []*models.Run) (reindexed, inPlace []*models.Run) {
	slices.SortFunc(runs, func(a, b *models.Run) int { return cmp.Compare(a.ID, b.ID) })
	for _, run := range slices.Compact(runs) {
		if f.stored[run] == indexedColumnsOf(run) {
			inPlace = append(inPlace, run)
		} else {
			reindexed = append(reindexed, run)
		}
		delete(f.stored, run)
	}
	return reindexed, inPlace
}

func raiseAlerts(db *gorm.DB, changes *rules.Changes) error {
	if len(changes.Alerts) > 0 {
		if err := store.Raise(db, changes.Alerts...); err != nil {
			return err
		}
	}
	if len(changes.CountedAlerts) > 0 {
		return store.RaiseOrCount(db, changes.CountedAlerts...)
	}
	return nil
}
