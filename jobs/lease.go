package jobs

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

const (
	leaseLength = 30 * time.Second
	renewEvery  = leaseLength / 6
	// A failed job waits firstRetry, then twice as long each time, up to 2^maxDoublings times that.
	firstRetry   = 2 * time.Second
	maxDoublings = 9

	// A due time or a lease that is maxSkew further off than it can be was set by a clock that had jumped ahead.
	maxSkew = time.Hour

	leased = "kind = ? AND key = ? AND lease = ?"
)

// claim leases a lane's due jobs, up to a maximum. It reads first, so that an idle server never takes the write lock.
func (q *Queue) claim(ctx context.Context, lane *lane, maximum int) (claimed []Job, err error) {
	const free = "kind = ? AND (due <= ? OR due > ?) AND (leased_until <= ? OR leased_until > ?)"
	now := q.store.Clock.Now()
	implausible := models.Forever
	if lane.maxGap != 0 {
		implausible = now.Add(lane.maxGap + maxSkew)
	}
	leaseLimit := now.Add(leaseLength + maxSkew)
	var keys []string
	err = q.store.Read.WithContext(ctx).Table("jobs").Where(free, lane.kind, now, implausible, now, leaseLimit).Order("due").Limit(maximum).Pluck("key", &keys).Error
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	const take = "UPDATE jobs SET lease = ?, leased_until = ? WHERE " + free + " AND key IN ? RETURNING kind, key, due, failures, version, lease"
	// A claim that was cancelled halfway would leave jobs leased to nobody.
	db := q.store.Write.WithContext(context.WithoutCancel(ctx))
	err = db.Raw(take, rand.Text(), now.Add(leaseLength), lane.kind, now, implausible, now, leaseLimit, keys).Scan(&claimed).Error
	return claimed, err
}

// keep renews a lease until ctx ends, and returns early once the lease is lost or may have run out.
func (q *Queue) keep(ctx context.Context, job Job) {
	for renewed := time.Now(); time.Since(renewed) < leaseLength-2*renewEvery; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(renewEvery):
		}
		attempt, cancel := context.WithTimeout(ctx, renewEvery)
		result := q.store.Write.WithContext(attempt).Exec("UPDATE jobs SET leased_until = ? WHERE "+leased,
			q.store.Clock.Now().Add(leaseLength), job.Kind, job.Key, job.Lease)
		cancel()
		switch {
		case result.Error != nil:
			slog.Debug("renewing a job's lease", "kind", job.Kind, "error", result.Error)
		case result.RowsAffected == 0:
			return
		default:
			renewed = time.Now()
		}
	}
}

// release ends a lease and sets when the job is next due, unless a Put has set that meanwhile.
func (q *Queue) release(ctx context.Context, job Job, next time.Time) error {
	return q.store.Write.WithContext(context.WithoutCancel(ctx)).Transaction(func(tx *gorm.DB) error {
		unchanged := tx.Table("jobs").Where(leased+" AND version = ?", job.Kind, job.Key, job.Lease, job.Version)
		if next.IsZero() {
			unchanged = unchanged.Delete(&Job{})
		} else {
			unchanged = unchanged.Select("due", "failures").Updates(Job{Due: models.At(next), Failures: job.Failures})
		}
		if unchanged.Error != nil {
			return unchanged.Error
		}
		return tx.Exec("UPDATE jobs SET lease = '', leased_until = 0 WHERE "+leased, job.Kind, job.Key, job.Lease).Error
	})
}

// endOldLeases is for SQLite, where the only server that can have held a lease is this one's last life.
func (q *Queue) endOldLeases(ctx context.Context) error {
	if q.store.Postgres {
		return nil
	}
	return q.store.Write.WithContext(ctx).Exec("UPDATE jobs SET lease = '', leased_until = 0 WHERE lease <> ''").Error
}
