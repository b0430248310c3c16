package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// CommitTimeout is the longest that a commit of the ledger takes on PostgreSQL.
const CommitTimeout = 10 * time.Second

// These are the keys of PostgreSQL's advisory locks, which unlike locks on rows write nothing.
const (
	ledgerLocks = 0x46617265
	foldLock    = -1
	// tenantLocks is how many locks the tenants share, as the server has room for only a few thousand.
	tenantLocks = 1024
)

// LogWriter makes the ledger's commits, one at a time.
type LogWriter struct {
	store        *Store
	conversation conversationTables
	encoder      encoder
}

// NewLogWriter returns a writer for one goroutine.
func (s *Store) NewLogWriter() *LogWriter {
	return &LogWriter{store: s, conversation: newConversationTables(s.Write)}
}

// Commit is one commit of the ledger. It normally appends its records to the log, and does nothing else. One that needs
// the tables themselves is written through: it folds the log, and then stores its records in the tables too.
type Commit struct {
	writer *LogWriter
	store  *Store
	ctx    context.Context
	// conn has the transaction on the tables, once there is one, and tx runs statements in it.
	conn *sql.Conn
	tx   *gorm.DB
	// through is set if the commit is written through.
	through *fold
	// err is set once writing through has failed, which fails the commit whatever its work returns.
	err error
	// written are the records that have been handed over so far.
	written []*models.Record
}

// Commit runs work, and then stores the records that it returns. If that fails, they may have been stored all the same.
func (w *LogWriter) Commit(work func(*Commit) ([]*models.Record, error)) error {
	ctx, cancel := w.store.withDeadline(context.Background(), CommitTimeout)
	defer cancel()
	c := &Commit{writer: w, store: w.store, ctx: ctx}
	records, err := work(c)
	if err == nil {
		err = c.finish(records)
	}
	c.end(err)
	return err
}

// Context ends when the commit has taken too long.
func (c *Commit) Context() context.Context { return c.ctx }

// Lookup is a connection to SQLite's tables that never waits. The tables lack what is in the log.
func (c *Commit) Lookup() *gorm.DB { return c.store.lookup }

// Lock begins a commit on PostgreSQL. In one round trip it locks the tenants, reads their records that are later
// than the versions that this node has seen, and then runs the reads that more adds. A fold can end between any two
// statements, and the log is read first, so a record may be both in the tables and among those that replay hands over,
// but never in neither.
func (c *Commit) Lock(tenantIDs, seen []int64, more func(*Pipeline)) (replay func(use func(*models.Record) error) error, err error) {
	if err = c.connect(); err != nil {
		return nil, err
	}
	locks := make([]int32, len(tenantIDs))
	for index, id := range tenantIDs {
		locks[index] = int32(id % tenantLocks)
	}
	slices.Sort(locks) // So that nodes can't deadlock.
	var later tail
	var p Pipeline
	p.Exec("BEGIN")
	p.Exec("SELECT COUNT(pg_advisory_xact_lock($1, key)) FROM unnest($2::INT[]) AS key", ledgerLocks, slices.Compact(locks))
	p.Query(later.scan, ForEachTenant("SELECT "+loggedColumns+" FROM ledger_log WHERE tenant_id = tenant AND version > seen"), tenantIDs, seen)
	more(&p)
	err = p.send(c.ctx, c.conn)
	return later.each, err
}

// ForEachTenant is a PostgreSQL query that runs another for each tenant of $1, with its version from $2. The other
// calls them tenant and seen. OFFSET keeps the planner from scanning a table that was small when the query was planned.
func ForEachTenant(query string) string {
	return "SELECT found.* FROM unnest($1::BIGINT[], $2::BIGINT[]) AS known (tenant, seen), LATERAL (" + query + " OFFSET 0) AS found"
}

func (c *Commit) connect() (err error) {
	c.conn, err = pool(c.store.Write).Conn(c.ctx)
	if err != nil {
		return err
	}
	c.tx = c.store.Write.Session(&gorm.Session{NewDB: true, Context: c.ctx})
	c.tx.Statement.ConnPool = struct{ gorm.ConnPool }{c.conn} // It hides BeginTx: a transaction inside would end this one.
	return nil
}

// Tx returns the commit's transaction, for rows that must be stored together with its records.
func (c *Commit) Tx() (*gorm.DB, error) {
	if c.store.Postgres {
		return c.tx, nil
	}
	return c.WriteThrough(nil)
}

// WriteThrough returns the commit's transaction, in which the tables have all earlier records and then these.
func (c *Commit) WriteThrough(records []*models.Record) (*gorm.DB, error) {
	if c.through == nil && c.err == nil {
		c.err = c.foldFirst()
	}
	if c.err != nil {
		return nil, c.err
	}
	c.written = append(c.written, records...)
	c.err = c.through.write(c.tx, func(use func(*models.Record) error) (err error) {
		for index := 0; index < len(records) && err == nil; index++ {
			err = use(records[index])
		}
		return err
	})
	return c.tx, c.err
}

func (c *Commit) foldFirst() error {
	if err := c.store.folds.awaitTurn(c.ctx); err != nil {
		return err
	}
	c.through = c.store.beginFold()
	if !c.store.Postgres {
		if err := c.connect(); err != nil {
			return err
		}
		if err := c.tx.Exec("BEGIN IMMEDIATE").Error; err != nil {
			return err
		}
	}
	return c.through.writeTail(c.tx)
}

func (c *Commit) finish(records []*models.Record) error {
	switch {
	case c.err != nil:
		return c.err
	case c.tx != nil && c.tx.Error != nil:
		return c.tx.Error
	case c.through != nil, len(records) > 0 && c.store.folds.areBehind():
		if _, err := c.WriteThrough(records); err != nil {
			return err
		}
		return c.commitWith(nil)
	case c.store.Postgres:
		if err := c.saveConversations(records); err != nil {
			return err
		}
	}
	logged, size, err := c.writer.encoder.records(records)
	if err != nil {
		return err
	}
	if err = c.commitWith(logged); err != nil {
		return err
	}
	c.written = records
	c.store.folds.logged(size, slices.ContainsFunc(records, (*models.Record).HasAlerts))
	return nil
}

// saveConversations moves the rows that other nodes must find at once out of the records, and into their tables.
func (c *Commit) saveConversations(records []*models.Record) error {
	var rows models.Conversation
	for _, record := range records {
		rows.Add(record.Conversation)
		record.Conversation = models.Conversation{}
	}
	return c.writer.conversation.save(c.tx, rows)
}

// commitWith appends records to the log, and ends the transaction if there is one.
func (c *Commit) commitWith(logged []loggedRecord) error {
	switch {
	case c.store.Postgres:
		return c.commitOnPostgres(logged)
	case c.conn != nil:
		return c.tx.Exec("COMMIT").Error
	case len(logged) > 0:
		return c.commitOnSQLite(logged)
	}
	return nil
}

func (c *Commit) commitOnSQLite(logged []loggedRecord) error {
	body, err := encode(&c.writer.encoder, &logged)
	if err != nil {
		return err
	}
	return c.store.log.append(body)
}

func (c *Commit) commitOnPostgres(logged []loggedRecord) error {
	var tenantIDs, versions []int64
	var accounts, bodies [][]byte
	for _, record := range logged {
		tenantIDs = append(tenantIDs, record.TenantID)
		versions = append(versions, record.Version)
		accounts = append(accounts, record.Account)
		bodies = append(bodies, record.Body)
	}
	// In a transaction that has failed, this insert fails too. COMMIT alone would roll back and report no error.
	const insert = "INSERT INTO ledger_log (" + loggedColumns + ") SELECT * FROM unnest($1::BIGINT[], $2::BIGINT[], $3::BYTEA[], $4::BYTEA[])"
	var p Pipeline
	p.Exec(insert, tenantIDs, versions, accounts, bodies)
	p.Exec("COMMIT")
	return p.send(c.ctx, c.conn)
}

func (c *Commit) end(err error) {
	if c.conn != nil {
		if err != nil {
			// If this fails, SQLite has rolled back by itself, and PostgreSQL's driver discards the connection.
			_, _ = c.conn.ExecContext(c.ctx, "ROLLBACK")
		}
		_ = c.conn.Close()
	}
	if c.through != nil {
		c.through.end(err)
		c.store.folds.endTurn()
	}
	if err == nil && !c.store.Postgres {
		for _, record := range c.written {
			c.store.conversations.put(record.Conversation)
		}
	}
}
