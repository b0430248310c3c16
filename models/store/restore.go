package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gorm.io/gorm"
)

// Restore brings a backup back, into a data folder that has no database or into an empty PostgreSQL
// database. It works in a folder of its own, so a failure leaves the target as it was.
func Restore(ctx context.Context, backup string, target Config) error {
	claim, err := Claim(target.Dir)
	if err != nil {
		return err
	}
	defer claim.Close()
	if left := leftovers(target); left != "" {
		return fmt.Errorf("%s has a database already (%s): restore into an empty folder", target.Dir, left)
	}
	staging := Config{}
	staging.Dir, err = os.MkdirTemp(target.Dir, "restoring")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging.Dir)
	carried, err := unpack(ctx, backup, filepath.Join(staging.Dir, DatabaseFile))
	if err != nil {
		return fmt.Errorf("unpack the backup: %w", err)
	}
	staging.Secret = cmp.Or(target.Secret, carried)
	if staging.Secret == "" {
		return errors.New("this backup was made with FARECAP_SECRET, which it doesn't contain: set that to the same value and restore again")
	}
	if target.Secret != "" {
		return install(ctx, staging, target)
	}
	return withSecretFile(target, carried, func() error { return install(ctx, staging, target) })
}

// leftovers also looks for the log of a deleted database, which SQLite would replay over the new one.
func leftovers(target Config) string {
	for _, name := range []string{DatabaseFile, DatabaseFile + "-wal"} {
		if _, err := os.Stat(filepath.Join(target.Dir, name)); err == nil && target.URL == "" {
			return name
		}
	}
	return ""
}

// withSecretFile puts a secret in the data folder before the database that needs it. It never
// replaces another, which may be all that can decrypt some other database.
func withSecretFile(target Config, secret string, install func() error) error {
	path := filepath.Join(target.Dir, SecretFile)
	_, missing := os.Stat(path)
	if err := keepSecret(path, secret); err != nil {
		return err
	}
	switch kept, err := target.secret(); {
	case err != nil:
		return err
	case kept != secret:
		return fmt.Errorf("%s belongs to another installation: restore with an empty folder as --data", path)
	}
	err := install()
	if err != nil && missing != nil {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func unpack(ctx context.Context, backup, path string) (secret string, err error) {
	if err = checkSeal(backup); err != nil {
		return "", fmt.Errorf("%s is not a complete Farecap backup: %w", backup, err)
	}
	if err = createPrivate(path); err == nil {
		err = vacuumInto(ctx, backup, path)
	}
	if err != nil {
		return "", err
	}
	err = withSQLite(path, func(db *gorm.DB) (err error) {
		if secret, err = backupSecret.Get(db); err != nil {
			return err
		}
		if err = addRestorePoint(db); err != nil {
			return err
		}
		return db.Exec("DELETE FROM settings WHERE name = ?", string(backupSecret)).Error
	})
	return secret, err
}

// install opens the staged database, which migrates it and checks its secret, and puts it in place.
func install(ctx context.Context, staging, target Config) error {
	staged, err := Open(ctx, staging)
	if err != nil {
		return err
	}
	if target.URL != "" {
		return errors.Join(staged.CopyTo(ctx, target.URL), staged.Close())
	}
	if err = staged.Close(); err != nil {
		return err
	}
	return putInPlace(filepath.Join(staging.Dir, DatabaseFile), filepath.Join(target.Dir, DatabaseFile))
}

// CopyTo copies a SQLite installation into a PostgreSQL database that holds none, all or nothing.
func (s *Store) CopyTo(ctx context.Context, address string) error {
	ctx, cancel := AllowSlowQueries(ctx)
	defer cancel()
	target := &Store{Postgres: true, config: Config{Dir: s.config.Dir, URL: address}, stop: func() {}}
	defer target.Close()
	for _, step := range []func(context.Context) error{target.connect, target.migrate} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return target.Write.WithContext(ctx).Transaction(func(to *gorm.DB) error {
		var rows int64
		if err := to.Raw("SELECT (SELECT COUNT(*) FROM tenants) + (SELECT COUNT(*) FROM audits) + (SELECT COUNT(*) FROM nodes)").Scan(&rows).Error; err != nil {
			return err
		}
		if rows > 0 {
			return errors.New("that PostgreSQL database holds a Farecap installation already: name an empty one")
		}
		return s.Snapshot(ctx, func(from *gorm.DB) error { return copyAll(from, to) })
	})
}
