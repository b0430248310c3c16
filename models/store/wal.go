package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"gorm.io/gorm"
)

const (
	// keptWAL is the size that SQLite cuts its write-ahead log back to, whenever it starts it afresh.
	keptWAL = 16 << 20
	// checkpointPages nearly fill keptWAL. A page that many commits changed is copied once for each checkpoint.
	checkpointPages = 3500
	// swollenWAL is a size that the log only reaches while readers keep it from being started afresh.
	swollenWAL = 2 * keptWAL
	// waitForReaders is shorter than a writer's own busy timeout, as writers wait for that long too.
	waitForReaders = "PRAGMA busy_timeout = 2000"
	// restAfterFailure keeps writers from being paused most of the time.
	restAfterFailure = 10 * time.Second
)

// walKeeper ends the growth that SQLite allows its log when one read always overlaps the next. It
// pauses writers until the reads under way have ended. A read that outlasts the pause, such as a
// backup's, costs no second one.
type walKeeper struct {
	database string
	failedAt time.Time
	// stuckAt is how many pages of the log had been copied at that failure.
	stuckAt int
}

func (s *Store) keepWAL() func(context.Context) error {
	return (&walKeeper{database: filepath.Join(s.config.Dir, DatabaseFile), stuckAt: -1}).look
}

func (k *walKeeper) look(ctx context.Context) error {
	log, err := os.Stat(k.database + "-wal")
	if err != nil || log.Size() < swollenWAL || time.Since(k.failedAt) < restAfterFailure {
		return err
	}
	db, err := openSQLite(k.database, "&mode=rw&_synchronous=FULL", 1)
	if err != nil {
		return err
	}
	return errors.Join(k.empty(db.WithContext(ctx)), pool(db).Close())
}

func (k *walKeeper) empty(db *gorm.DB) error {
	busy, copied, err := checkpoint(db, "PASSIVE")
	if err != nil || busy || copied == k.stuckAt {
		return err
	}
	if err = db.Exec(waitForReaders).Error; err != nil {
		return err
	}
	k.stuckAt = -1
	if busy, copied, err = checkpoint(db, "TRUNCATE"); busy {
		k.failedAt = time.Now()
		k.stuckAt = copied
	}
	return err
}

func checkpoint(db *gorm.DB, mode string) (busy bool, copied int, err error) {
	var pages int
	err = db.Raw("PRAGMA wal_checkpoint("+mode+")").Row().Scan(&busy, &pages, &copied)
	return busy, copied, err
}
