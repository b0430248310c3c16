package ledger

import (
	"slices"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

func newKeyedTables(w *writer) []keyedTable {
	return []keyedTable{
		newKeyed(w.store, "runs", keyedRows[models.Run]{
			keyOf:    func(run *models.Run) rowKey { return rowKey{run.TenantID, run.Name} },
			inTenant: func(tenant *rules.Tenant) *map[string]*models.Run { return &tenant.Runs },
			inRecord: func(record *models.Record) []*models.Run { return record.Runs },
			wanted:   w.wantedRuns,
		}),
		newKeyed(w.store, "user_accounts", keyedRows[models.UserAccount]{
			keyOf:    func(user *models.UserAccount) rowKey { return rowKey{user.TenantID, user.Name} },
			inTenant: func(tenant *rules.Tenant) *map[string]*models.UserAccount { return &tenant.Users },
			inRecord: func(record *models.Record) []*models.UserAccount { return record.Users },
			wanted:   w.wantedUsers,
		}),
		newKeyed(w.store, "key_accounts", keyedRows[models.KeyAccount]{
			keyOf:    func(key *models.KeyAccount) rowKey { return rowKey{key.TenantID, key.Name} },
			inTenant: func(tenant *rules.Tenant) *map[string]*models.KeyAccount { return &tenant.Keys },
			inRecord: func(record *models.Record) []*models.KeyAccount { return record.Keys },
			wanted:   wantedKeys,
		}),
	}
}

func wantAll(names []string, want func(name string)) {
	for _, name := range names {
		want(name)
	}
}

func (w *writer) wantedRuns(tx *tenantTx, want func(name string)) {
	for _, o := range tx.ops {
		want(o.run)
		wantAll(o.missing.Runs, want)
		if o.ref != nil {
			want(o.ref.Parent)
		}
	}
	if tx.recheck {
		for _, authorization := range w.open[tx.tenantID] {
			want(authorization.Run)
		}
	}
}

func (w *writer) wantedUsers(tx *tenantTx, want func(name string)) {
	for _, o := range tx.ops {
		wantAll(o.missing.Users, want)
		if o.ref != nil {
			want(models.UserAccountName(o.ref.User))
		}
	}
	if tx.recheck {
		for _, authorization := range w.open[tx.tenantID] {
			want(models.UserAccountName(authorization.Hold.UserLabel))
		}
	}
}

func wantedKeys(tx *tenantTx, want func(name string)) {
	for _, o := range tx.ops {
		wantAll(o.missing.Keys, want)
		if o.ref != nil {
			for id := range rules.KeysOf(models.Spender{KeyID: o.ref.KeyID}, o.ref.Caller.Key.MakerIDs()) {
				want(models.KeyAccountName(id))
			}
		}
	}
}

// opInRun returns an operation in a run, which loads the rows that the reference names.
func opInRun(ref *RunRef) *op { return &op{tenantID: ref.TenantID, run: ref.Name, ref: ref} }

// opOnAuthorization is opInRun for a call that has its hold.
func opOnAuthorization(authorization *Authorization) *op {
	o := opInRun(authorization.Ref())
	o.missing.Runs = slices.Clip(authorization.Ancestors())
	return o
}
