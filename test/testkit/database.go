// Package testkit has what tests in many packages need: a real database, a clock, and sample rows.
package testkit

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// PostgresVariable names a PostgreSQL server on loopback. When it is set, tests use that in place of SQLite.
const PostgresVariable = "FARECAP_TEST_POSTGRES"

// OnPostgres reports whether tests use PostgreSQL.
func OnPostgres() bool { return os.Getenv(PostgresVariable) != "" }

// Database makes an empty database that lasts as long as the test. Open it as often as you like.
func Database(t testing.TB) store.Config {
	t.Helper()
	return newDatabase(t, "template1")
}

func newDatabase(t testing.TB, postgresTemplate string) store.Config {
	t.Helper()
	config := store.Config{Dir: t.TempDir()}
	if !OnPostgres() {
		return config
	}
	name := "test_" + strings.ToLower(rand.Text())
	Must(t, execute("CREATE DATABASE "+name+" TEMPLATE "+postgresTemplate))
	t.Cleanup(func() { Must(t, execute("DROP DATABASE "+name+" WITH (FORCE)")) })
	config.URL = postgresURL(name)
	return config
}

func postgresURL(database string) string {
	address, _ := url.Parse(os.Getenv(PostgresVariable)) // It has been connected to.
	address.Path = database
	return address.String()
}

func execute(statement string) error {
	ctx := context.Background() // A test's own has ended by the time that it cleans up.
	conn, err := pgx.Connect(ctx, os.Getenv(PostgresVariable))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Store opens a new database. A nil clock is the system's.
func Store(t testing.TB, clock models.Clock) *store.Store {
	t.Helper()
	config := MigratedDatabase(t)
	config.Clock = clock
	return Open(t, config)
}

// Open opens a database until the test ends.
func Open(t testing.TB, config store.Config) *store.Store {
	t.Helper()
	opened, err := store.Open(t.Context(), config)
	Must(t, err)
	t.Cleanup(func() { Must(t, opened.Close()) })
	return opened
}
