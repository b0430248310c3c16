package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// Each migration is written once for both databases, with a few words that stand for their differences.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

var (
	sqliteWords = strings.NewReplacer(
		"{{serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{id}}", "INTEGER PRIMARY KEY",
		"{{bytes}}", "BLOB", "{{clustered}}", "WITHOUT ROWID", "{{postgres}}", "--",
	)
	postgresWords = strings.NewReplacer(
		"{{serial}}", "BIGSERIAL PRIMARY KEY", "{{id}}", "BIGINT PRIMARY KEY",
		"{{bytes}}", "BYTEA", "{{clustered}}", "", "{{postgres}}", "",
	)
)

func (s *Store) migrate(ctx context.Context) error {
	provider, err := s.migrator()
	if err != nil {
		return err
	}
	if _, err = provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("the database has format %d, and this Farecap knows formats up to %d: run a newer version", current, known)
	}
	return err
}

func (s *Store) migrator() (*goose.Provider, error) {
	dialect, words := goose.DialectSQLite3, sqliteWords
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	if s.Postgres {
		const retrySeconds, retries = 1, 300
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(retrySeconds, retries))
		if err != nil {
			return nil, err
		}
		dialect, words, options = goose.DialectPostgres, postgresWords, append(options, goose.WithSessionLocker(locker))
	}
	migrations, err := loadMigrations(words)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, pool(s.Write), nil, append(options, goose.WithGoMigrations(migrations...))...)
}

func loadMigrations(words *strings.Replacer) ([]*goose.Migration, error) {
	names, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var migrations []*goose.Migration
	for _, name := range names {
		version, err := goose.NumericComponent(name)
		if err != nil {
			return nil, err
		}
		text, err := migrationFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		up := func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, words.Replace(string(text)))
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: up}, nil))
	}
	return migrations, nil
}
