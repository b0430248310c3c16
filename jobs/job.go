// Package jobs runs due work under a lease, so that one node at a time does each job and another
// takes it over after a crash. A job can run more than once: handlers must be safe to repeat.
package jobs

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Kind names a sort of work, and picks its Handler.
type Kind string

// Job is one piece of due work. Its kind and key identify it.
type Job struct {
	Kind Kind
	Key  string
	Due  models.Time
	// Failures counts the errors in a row that its handler has returned.
	Failures int64
	Version  int64
	Lease    string
}

// Handler does a job, and says when it is next due: the zero time removes it. After an error the job
// is tried again, later each time. ctx ends when the node shuts down or loses the lease.
type Handler func(ctx context.Context, job Job) (next time.Time, err error)

const insert = "INSERT INTO jobs (kind, key, due) VALUES (?, ?, ?) ON CONFLICT (kind, key) DO "

// Put makes a job due at that time, whether or not it exists. One that is running now runs again.
// Publish store.Queued after the commit, or it waits for the next poll.
func Put(tx *gorm.DB, kind Kind, key string, due time.Time) error {
	return tx.Exec(insert+"UPDATE SET due = excluded.due, version = jobs.version + 1, failures = 0", kind, key, models.At(due)).Error
}

// Ensure adds a job, and leaves alone one that exists.
func Ensure(tx *gorm.DB, kind Kind, key string, due time.Time) error {
	return tx.Exec(insert+"NOTHING", kind, key, models.At(due)).Error
}

// Remove drops a job, if there is one. A handler that is running it has its ctx ended soon after.
func Remove(tx *gorm.DB, kind Kind, key string) error {
	return tx.Exec("DELETE FROM jobs WHERE kind = ? AND key = ?", kind, key).Error
}

// Due says when a job is next due, or returns the zero time if there is none.
func Due(db *gorm.DB, kind Kind, key string) (time.Time, error) {
	var due models.Time
	err := db.Raw("SELECT due FROM jobs WHERE kind = ? AND key = ?", kind, key).Scan(&due).Error
	return due.Time(), err
}
