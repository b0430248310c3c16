package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"gorm.io/gorm"
)

// LogFile is the name of the ledger's log beside a SQLite database.
const LogFile = DatabaseFile + "-log"

const (
	selectFolded = "SELECT folded_position FROM installation"
	// sqliteLog is for the log's writer. Its pages are never read again, so it needs almost no cache.
	sqliteLog = "&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_stmt_cache_size=4&_cache_size=-512"
	// logCheckpointPages keeps each checkpoint short, as calls wait for it.
	logCheckpointPages = 400
)

// logFile is the ledger's log on SQLite, with one row for each commit. It is a database of its own because SQLite
// has one writer for each file: so a fold, however long, keeps no call waiting.
//
// A row's position is one more than the last row's. A row with no body keeps the place of those that were deleted.
type logFile struct {
	path        string
	write, read *gorm.DB
	// trimmed is the position up to which this process has deleted rows.
	trimmed int64
}

func (l *logFile) open(path string) (err error) {
	l.path = path
	if err = createPrivate(path); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("create the ledger's log: %w", err)
	}
	l.write, err = openSQLite(path, sqliteLog, 1)
	if err != nil {
		return err
	}
	if err = l.write.Exec("CREATE TABLE IF NOT EXISTS commits (position INTEGER PRIMARY KEY, body BLOB)").Error; err != nil {
		return err
	}
	l.read, err = openSQLite(path, sqliteReader+"&_cache_size=-256", 1)
	return err
}

// append adds a commit, whose body is a list of loggedRecords.
func (l *logFile) append(body []byte) error {
	_, err := pool(l.write).Exec("INSERT INTO commits (body) VALUES (?)", body)
	return err
}

func (l *logFile) hasTail(ctx context.Context, tables *gorm.DB) (bool, error) {
	var last, folded int64
	if err := pool(l.read).QueryRowContext(ctx, "SELECT COALESCE(MAX(position), 0) FROM commits").Scan(&last); err != nil {
		return false, err
	}
	err := pool(tables).QueryRowContext(ctx, selectFolded).Scan(&folded)
	return last > folded, err
}

// take adds the commits that the tables lack to a tail, and marks them as folded in a transaction on the tables.
func (l *logFile) take(tx *gorm.DB, into *tail) error {
	var folded int64
	if err := tx.Raw(selectFolded).Scan(&folded).Error; err != nil {
		return err
	}
	rows, err := pool(l.read).Query("SELECT position, body FROM commits WHERE position > ? ORDER BY position", folded)
	if err != nil {
		return err
	}
	last := folded
	err = scanAll(rows, func(row Row) error {
		var position int64
		var body sql.RawBytes
		if err := row.Scan(&position, &body); err != nil {
			return err
		}
		if position != last+1 {
			return fmt.Errorf("%s has calls that don't follow on from this database, which is older or another one: "+
				"put its own %s back, or move the log away to do without those calls", l.path, DatabaseFile)
		}
		last = position
		var records []loggedRecord
		err := recordDecoder.Unmarshal(body, &records)
		*into = append(*into, records...)
		return err
	})
	if err != nil || last == folded {
		return err
	}
	return tx.Exec("UPDATE installation SET folded_position = ?", last).Error
}

// align makes an empty log go on from where the tables end, as after a restore. It needs the tables' write lock.
func (l *logFile) align(tx *gorm.DB) error {
	return l.deleteFolded(tx, "position <= ? OR body IS NULL")
}

// trim deletes the commits that have been folded.
func (l *logFile) trim(tables *gorm.DB) error { return l.deleteFolded(tables, "position <= ?") }

func (l *logFile) deleteFolded(tables *gorm.DB, condition string) error {
	var folded int64
	if err := tables.Raw(selectFolded).Scan(&folded).Error; err != nil || folded == l.trimmed {
		return err
	}
	err := l.write.Transaction(func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM commits WHERE "+condition, folded).Error; err != nil {
			return err
		}
		return tx.Exec("INSERT INTO commits (position) VALUES (?)", folded).Error
	})
	if err == nil {
		l.trimmed = folded
	}
	return err
}
