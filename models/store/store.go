// Package store opens and migrates the database, and gives every edit one path: Change.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/driver/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/farecap/farecap/models"
)

// DatabaseFile is the SQLite database's name in the data folder.
const DatabaseFile = "farecap.db"

const (
	readConnections          = 8
	postgresWriteConnections = 8
)

// Config says where the data is.
type Config struct {
	// Dir is the data folder. URL, if set, names a PostgreSQL database to use in place of SQLite.
	Dir, URL string
	// Secret encrypts stored secrets. Without it, one is kept in Dir.
	Secret string
	// Clock is the system's if nil.
	Clock models.Clock
}

// Store is the database. Read is a pool that never waits for a writer. On SQLite, Write is one
// connection: inside a transaction, use the transaction or Read, never Write again.
type Store struct {
	Read, Write *gorm.DB
	Postgres    bool
	Clock       models.Clock
	Vault       *Vault

	config     Config
	generation atomic.Int64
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
	for _, step := range []func(context.Context) error{s.connect, s.migrate, s.openVault, s.refresh} {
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
	for _, db := range []*gorm.DB{s.Read, s.Write} {
		if db != nil {
			errs = append(errs, pool(db).Close())
		}
	}
	return errors.Join(errs...)
}

func (s *Store) connect(context.Context) (err error) {
	if err = os.MkdirAll(s.config.Dir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	if s.Postgres {
		if s.Write, err = open(postgres.Open(s.config.URL), postgresWriteConnections); err == nil {
			s.Read, err = open(postgres.Open(s.config.URL), readConnections)
		}
		return err
	}
	path, err := filepath.Abs(filepath.Join(s.config.Dir, DatabaseFile))
	if err != nil {
		return err
	}
	// SQLite gives its journal the mode of the database, which it would create readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create the database: %w", err)
	}
	dsn := (&url.URL{Scheme: "file", Path: path}).String() + "?_busy_timeout=5000&_foreign_keys=on&_mutex=no"
	const writer = "&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_stmt_cache_size=128&_cache_size=-8192"
	if s.Write, err = open(sqlite.Open(dsn+writer), 1); err == nil {
		s.Read, err = open(sqlite.Open(dsn+"&_query_only=on&_stmt_cache_size=32"), readConnections)
	}
	return err
}

func open(dialector gorm.Dialector, connections int) (*gorm.DB, error) {
	db, err := gorm.Open(dialector, &gorm.Config{
		Logger:                 logger.Discard, // It would print queries with their values.
		SkipDefaultTransaction: true,
		TranslateError:         true,
	})
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	pool(db).SetMaxOpenConns(connections)
	pool(db).SetMaxIdleConns(connections)
	return db, nil
}

func pool(db *gorm.DB) *sql.DB { return db.ConnPool.(*sql.DB) }

// Snapshot runs several reads against one moment of the database.
func (s *Store) Snapshot(ctx context.Context, read func(tx *gorm.DB) error) error {
	options := &sql.TxOptions{}
	if s.Postgres {
		options = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	return s.Read.WithContext(ctx).Transaction(read, options)
}

// First loads the one row that a query finds. If there is none, the error is NotFound and calls
// it what: "run", "plan".
func First[T any](query *gorm.DB, what string) (T, error) {
	var row T
	err := query.Take(&row).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		err = models.Errorf(models.NotFound, "There is no such %s.", what)
	}
	return row, err
}
