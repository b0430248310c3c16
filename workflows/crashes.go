package workflows

import (
	"context"
	"log/slog"

	"github.com/farecap/farecap/models"
)

// maxCrashes keeps a run that takes the server down from doing so again at every restart.
const maxCrashes = 2

// beginAttempt marks a run as at work in this process. It fails if too many other processes have died at work on it.
func (s *Service) beginAttempt(ctx context.Context, run *Run) error {
	const begin = `UPDATE workflow_runs SET crashes = crashes + CASE WHEN worker IN ('', ?) THEN 0 ELSE 1 END, worker = ?
		WHERE id = ? RETURNING crashes`
	var crashes int64
	if err := s.store.Write.WithContext(ctx).Raw(begin, s.worker, s.worker, run.ID).Scan(&crashes).Error; err != nil {
		return err
	}
	if crashes >= maxCrashes {
		return models.Errorf(models.Conflict, "The server crashed twice while this run was in progress, so it was not resumed again.")
	}
	return nil
}

// endAttempt takes the mark off, however the attempt ended: a shutdown is no crash.
func (s *Service) endAttempt(ctx context.Context, run *Run) {
	const end = "UPDATE workflow_runs SET worker = '' WHERE id = ? AND worker = ?"
	if err := s.store.Write.WithContext(context.WithoutCancel(ctx)).Exec(end, run.ID, s.worker).Error; err != nil {
		slog.Warn("ending a run's attempt", "error", err)
	}
}
