package ledger

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// neverSeen stands for the version of what this node doesn't have in memory.
const neverSeen = -1

// foldedSinceSeen is SQL for whether the tables have a record of a tenant that this node has not seen.
const foldedSinceSeen = "(SELECT version FROM accounts WHERE tenant_id = tenant) > seen"

// tenantQueries read what a tenant always has in memory.
type tenantQueries struct {
	account store.Table[models.Account]
	hold    store.Table[models.Hold]

	accountsOnSQLite, holdsOnSQLite     *store.Statement[int64]
	accountsOnPostgres, holdsOnPostgres string
}

func newTenantQueries(db *gorm.DB) tenantQueries {
	q := tenantQueries{account: store.TableOf[models.Account](db), hold: store.TableOf[models.Hold](db)}
	accounts := "SELECT " + q.account.Columns() + " FROM accounts WHERE tenant_id"
	holds := "SELECT " + q.hold.Columns() + " FROM holds WHERE tenant_id"
	q.accountsOnSQLite = store.ByID(accounts+" IN (", ")")
	q.holdsOnSQLite = store.ByID(holds+" IN (", ")")
	q.accountsOnPostgres = store.ForEachTenant(accounts + " = tenant AND version > seen")
	q.holdsOnPostgres = store.ForEachTenant(holds + " = tenant AND " + foldedSinceSeen)
	return q
}

// stored is what a commit read from the tables, for the tenants whose state in memory is missing or out of date.
type stored struct {
	accounts   map[int64]*models.Account
	holds      map[int64][]*models.Hold
	generation int64
}

func (s *stored) addAccount(account *models.Account) { s.accounts[account.TenantID] = account }
func (s *stored) addHold(hold *models.Hold) {
	s.holds[hold.TenantID] = append(s.holds[hold.TenantID], hold)
}
func (s *stored) scanGeneration(row store.Row) error { return row.Scan(&s.generation) }

// load brings the commit's tenants up to date, in a few statements for all. It also learns of any edit
// that has not been signalled here yet.
func (w *writer) load(c *store.Commit, txs []*tenantTx) error {
	for _, tx := range txs {
		tx.tenant = w.tenants[tx.tenantID]
	}
	read := stored{accounts: map[int64]*models.Account{}, holds: map[int64][]*models.Hold{}}
	load := w.loadFromSQLite
	if w.store.Postgres {
		load = w.loadFromPostgres
	}
	if err := load(c, txs, &read); err != nil {
		return err
	}
	for _, table := range w.keyed {
		table.install(txs)
	}
	w.store.NoteGeneration(c.Context(), read.generation)
	return nil
}

// loadFromSQLite needs no lock: no other node can change a tenant, so one that is in memory is current.
func (w *writer) loadFromSQLite(c *store.Commit, txs []*tenantTx, read *stored) error {
	var missing []int64
	inDoubt := false
	for _, tx := range txs {
		if tx.tenant == nil {
			missing = append(missing, tx.tenantID)
			inDoubt = inDoubt || w.inDoubt[tx.tenantID]
		}
	}
	if inDoubt { // Any other tenant that is missing has not been used since the start, and so has nothing in the log.
		if err := w.store.Fold(c.Context()); err != nil {
			return err
		}
	}
	db := c.Lookup()
	if err := read.scanGeneration(db.ConnPool.QueryRowContext(c.Context(), store.SelectGeneration)); err != nil {
		return err
	}
	q := &w.queries
	if err := q.accountsOnSQLite.Query(db, missing, q.account.Each(read.addAccount)); err != nil {
		return err
	}
	if err := q.holdsOnSQLite.Query(db, missing, q.hold.Each(read.addHold)); err != nil {
		return err
	}
	w.installTenants(txs, read)
	for _, table := range w.keyed {
		if err := table.lookUp(db, txs); err != nil {
			return err
		}
	}
	return nil
}

// loadFromPostgres locks the tenants, and replays what other nodes have logged for them.
func (w *writer) loadFromPostgres(c *store.Commit, txs []*tenantTx, read *stored) error {
	tenantIDs := make([]int64, len(txs))
	seen := make([]int64, len(txs))
	for index, tx := range txs {
		tenantIDs[index] = tx.tenantID
		seen[index] = neverSeen
		if tx.tenant != nil {
			seen[index] = tx.tenant.Account.Version
		}
	}
	q := &w.queries
	replay, err := c.Lock(tenantIDs, seen, func(p *store.Pipeline) {
		p.Query(q.account.Each(read.addAccount), q.accountsOnPostgres, tenantIDs, seen)
		p.Query(q.hold.Each(read.addHold), q.holdsOnPostgres, tenantIDs, seen)
		for _, table := range w.keyed {
			table.queue(p, txs)
		}
		p.Query(read.scanGeneration, store.SelectGeneration)
	})
	if err != nil {
		return err
	}
	w.installTenants(txs, read)
	return replay(func(record *models.Record) error {
		if tenant := w.tenants[record.TenantID]; record.Version > tenant.Account.Version {
			tenant.Replay(record)
			w.logged(record)
		}
		return nil
	})
}

// installTenants starts afresh each tenant that is missing, or whose account was read.
func (w *writer) installTenants(txs []*tenantTx, read *stored) {
	for _, tx := range txs {
		account := read.accounts[tx.tenantID]
		if account == nil && tx.tenant != nil {
			continue
		}
		if account == nil {
			account = &models.Account{TenantID: tx.tenantID}
		}
		env := rules.Env{History: history{tx.tenantID, w.writtenThrough}, NextID: w.nextID, Node: w.node, Alerted: w.alerted, Tasks: w.tasks}
		tx.tenant = rules.New(env, *account, read.holds[tx.tenantID])
		w.tenants[tx.tenantID] = tx.tenant
	}
}

// logged takes note of a record that is in the log, and that its tenant has applied.
func (w *writer) logged(record *models.Record) {
	for _, table := range w.keyed {
		table.logged(w.tenants[record.TenantID], record)
	}
}
