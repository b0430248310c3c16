package workflows

import (
	"context"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

func parseSchedule(text string) (cron.Schedule, error) {
	schedule, err := cron.ParseStandard(text)
	if err != nil || strings.Contains(text, "TZ=") || len(text) > models.MaxNameLength {
		return nil, models.Invalid("schedule", "must be a cron expression of five fields, such as 0 8 * * mon for Mondays at 08:00 in the tenant's time zone")
	}
	first := schedule.Next(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC))
	switch second := schedule.Next(first); {
	case first.IsZero():
		return nil, models.Invalid("schedule", "names a date that never comes")
	case second.Sub(first) < time.Minute:
		return nil, models.Invalid("schedule", "may start a run once a minute at most")
	}
	return schedule, nil
}

// nextStart returns the zero time if there is none. A time of day that comes twice, as the clocks go back, counts once.
func (w *Workflow) nextStart(after time.Time, zone *time.Location) (time.Time, error) {
	if w.Schedule == "" || w.ScheduleSuspended {
		return time.Time{}, nil
	}
	schedule, err := parseSchedule(w.Schedule)
	if err != nil {
		return time.Time{}, err
	}
	const wallClock = "2006-01-02 15:04"
	next := schedule.Next(after.In(zone))
	for !next.IsZero() && next.Add(-time.Hour).Format(wallClock) == next.Format(wallClock) && !next.Add(-time.Hour).After(after) {
		next = schedule.Next(next)
	}
	return next, nil
}

func (s *Service) reschedule(tx *gorm.DB, workflow *Workflow, terms *models.Terms) error {
	next, err := workflow.nextStart(s.store.Clock(), terms.Calendar.Zone)
	if err != nil {
		return err
	}
	if err = tx.Model(workflow).Update("schedule_zone", terms.Tenant.TimeZone).Error; err != nil {
		return err
	}
	if next.IsZero() {
		return jobs.Remove(tx, scheduleJob, jobs.Key(workflow.ID))
	}
	return jobs.Put(tx, scheduleJob, jobs.Key(workflow.ID), next)
}

// RecoverSchedules brings back each start that was planned while the clock had jumped ahead.
func (s *Service) RecoverSchedules(ctx context.Context) error {
	var planned []struct {
		ID, TenantID int64
		Schedule     string
		Due          models.Time
	}
	const query = `SELECT w.id, w.tenant_id, w.schedule, j.due FROM workflows w JOIN jobs j ON j.kind = ? AND j.key = CAST(w.id AS TEXT)`
	err := s.store.Read.WithContext(ctx).Raw(query, scheduleJob).Scan(&planned).Error
	for _, row := range planned {
		terms, err := s.config.Terms(ctx, row.TenantID)
		if err != nil {
			return err
		}
		next, err := (&Workflow{Schedule: row.Schedule}).nextStart(s.store.Clock(), terms.Calendar.Zone)
		if err != nil || next.IsZero() || row.Due <= models.At(next) {
			continue
		}
		// Matching the due time leaves alone a schedule that has been saved since.
		const bringBack = "UPDATE jobs SET due = ? WHERE kind = ? AND key = ? AND due = ?"
		if err = s.store.Write.WithContext(ctx).Exec(bringBack, models.At(next), scheduleJob, jobs.Key(row.ID), row.Due).Error; err != nil {
			return err
		}
	}
	return err
}

// SuspendSchedule is for the ledger's Violated: only a person lets the schedule go on.
func SuspendSchedule(tx *gorm.DB, workflowID int64) error {
	const suspend = "UPDATE workflows SET schedule_suspended = TRUE, version = version + 1 WHERE id = ? AND schedule <> '' AND NOT schedule_suspended"
	if err := tx.Exec(suspend, workflowID).Error; err != nil {
		return err
	}
	return jobs.Remove(tx, scheduleJob, jobs.Key(workflowID))
}

// startOnSchedule starts one run, however many starts were missed while the server was down.
func (s *Service) startOnSchedule(ctx context.Context, job jobs.Job) (next time.Time, err error) {
	workflow, err := jobs.Row[Workflow](s.store.Read.WithContext(ctx), job)
	if workflow == nil {
		return next, err
	}
	terms, err := s.config.Terms(ctx, workflow.TenantID)
	if err != nil {
		return next, err
	}
	if next, err = workflow.nextStart(s.store.Clock(), terms.Calendar.Zone); err != nil || next.IsZero() {
		return next, err
	}
	// The name comes from the due time, so a job that is repeated after a crash starts no second run.
	name := fmt.Sprintf("scheduled_%d_%s", workflow.ID, job.Due.Time().Format("20060102T150405Z"))
	if _, err = ledger.FindRun(s.store.Current(ctx), workflow.TenantID, name); !models.Is(err, models.NotFound) {
		return next, err
	}
	var busy int64
	if err = working(s.store.Current(ctx)).Where("workflow_id = ?", workflow.ID).Count(&busy).Error; err != nil || busy > 0 {
		return next, err
	}
	if _, err = s.start(ctx, models.Farecap, workflow, name, ""); !isTransient(err) {
		err = nil // A limit or a suspension refused it, and the ledger has recorded that.
	}
	return next, err
}
