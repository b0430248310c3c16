package testkit

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/farecap/farecap/models/store"
)

// MigratedDatabase is Database with the migrations applied. Those take longer than most tests, so it is a copy of a template.
func MigratedDatabase(t testing.TB) store.Config {
	t.Helper()
	source, err := migratedTemplate()
	Must(t, err)
	config := newDatabase(t, source.postgresName)
	if !OnPostgres() {
		Must(t, os.WriteFile(filepath.Join(config.Dir, store.DatabaseFile), source.sqliteFile, 0o600))
	}
	return config
}

type template struct {
	postgresName string
	sqliteFile   []byte
}

// migratedTemplate leaves its PostgreSQL database behind, on a server that is itself thrown away.
var migratedTemplate = sync.OnceValues(func() (made template, err error) {
	dir, err := os.MkdirTemp("", "farecap-template")
	if err != nil {
		return made, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	config := store.Config{Dir: dir}
	if OnPostgres() {
		made.postgresName = "template_" + strings.ToLower(rand.Text())
		if err = execute("CREATE DATABASE " + made.postgresName); err != nil {
			return made, err
		}
		config.URL = postgresURL(made.postgresName)
	}
	opened, err := store.Open(context.Background(), config)
	if err != nil {
		return made, err
	}
	forgetSecret := opened.Write.Exec("UPDATE installation SET secret_check = ''")
	if err = errors.Join(forgetSecret.Error, opened.Close()); err == nil && !OnPostgres() {
		made.sqliteFile, err = os.ReadFile(filepath.Join(dir, store.DatabaseFile))
	}
	return made, err
})
