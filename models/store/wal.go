package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

const (
	// keptWAL is the size that SQLite cuts its write-ahead log back to, whenever it starts it afresh.
	keptWAL = 16 << 20
	// swollenWAL is a size that the log only reaches while readers keep it from being started afresh.
	swollenWAL = 2 * keptWAL
	// waitForReaders is shorter than a writer's own patience, as writers wait for that long too.
	waitForReaders = "PRAGMA busy_timeout = 2000"
)

// walKeeper ends the growth that SQLite allows its log when one read always overlaps the next. It
// pauses writers until the reads under way have ended. A read that outlasts the pause, such as a
// backup's, costs another pause only when the log has doubled.
type walKeeper struct {
	database string
	failedAt int64
}

func (s *Store) keepWAL() func(context.Context) error {
	return (&walKeeper{database: filepath.Join(s.config.Dir, DatabaseFile)}).look
}

func (k *walKeeper) look(ctx context.Context) error {
	log, err := os.Stat(k.database + "-wal")
	switch {
	case err != nil:
		return err
	case log.Size() < swollenWAL:
		k.failedAt = 0
		return nil
	case log.Size() < 2*k.failedAt:
		return nil
	}
	k.failedAt = log.Size()
	db, err := openSQLite(k.database, "&mode=rw&_synchronous=FULL", 1)
	if err != nil {
		return err
	}
	var busy, pages, copied int
	if err = db.Exec(waitForReaders).Error; err == nil {
		err = pool(db).QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &copied)
	}
	if err == nil && busy == 0 {
		k.failedAt = 0
	}
	return errors.Join(err, pool(db).Close())
}
