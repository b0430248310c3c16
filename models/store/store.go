// Package store opens and migrates the database, and gives every edit one path: Change.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// DatabaseFile is the SQLite database's name in the data folder.
const DatabaseFile = "farecap.db"

// Config says where the data is.
type Config struct {
	// Dir is the data folder. URL, if set, names a PostgreSQL database to use in place of SQLite.
	Dir, URL string
	// Secret encrypts stored secrets. Without it, one is kept in Dir.
	Secret string
	// KeepFormat refuses a database that needs migrating, as an older server may be using it.
	KeepFormat bool
	// Clock is the system's if nil.
	Clock models.Clock
}

// Store is the database. Read is a pool that never waits for a writer. On SQLite, Write is one
// connection: inside a transaction, use the transaction or Read, never Write again. The ledger's tables lag
// behind its log, so read them through Snapshot or Current.
type Store struct {
	Read, Write *gorm.DB
	Postgres    bool
	Clock       models.Clock
	Vault       *Vault
	Workers     Workers

	// lookup and log are for SQLite only.
	lookup        *gorm.DB
	log           logFile
	folds         folds
	conversations unfoldedConversations

	// batch is set in a store that stands for one transaction.
	batch *batch

	config     Config
	edits      edits
	signals    signals
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open connects, migrates, and starts to watch for other processes' edits.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{Postgres: config.URL != "", Clock: config.Clock, config: config, stop: func() {}}
	if s.Clock == nil {
		s.Clock = time.Now
	}
	for _, step := range []func(context.Context) error{s.connect, s.migrate, s.openVault, s.openLog, s.refresh} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	s.watch(context.WithoutCancel(ctx))
	return s, nil
}

// Close stops the watchers and closes every connection.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	var errs []error
	for _, db := range []*gorm.DB{s.Read, s.Write, s.lookup, s.log.read, s.log.write} {
		if db != nil {
			errs = append(errs, pool(db).Close())
		}
	}
	return errors.Join(errs...)
}

// Current is Read for the ledger's tables and alerts, once they have every commit that ended before the call.
// If they can't be brought up to date, every query on it fails. Never call it inside a transaction on Write.
func (s *Store) Current(ctx context.Context) *gorm.DB {
	db := s.Read.WithContext(ctx)
	db.Error = s.Fold(ctx)
	return db
}

// Snapshot is Current for several reads against one moment of the database.
func (s *Store) Snapshot(ctx context.Context, read func(tx *gorm.DB) error) error {
	if err := s.Fold(ctx); err != nil {
		return err
	}
	return s.SnapshotWithoutLog(ctx, read)
}

// SnapshotWithoutLog is Snapshot for reads that don't involve the ledger.
func (s *Store) SnapshotWithoutLog(ctx context.Context, read func(tx *gorm.DB) error) error {
	options := &sql.TxOptions{}
	if s.Postgres {
		options = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	return s.Read.WithContext(ctx).Transaction(read, options)
}
