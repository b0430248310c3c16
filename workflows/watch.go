package workflows

import (
	"cmp"
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models/store"
)

// Watch follows what others change, until ctx ends: runs that a person resumes or stops, and tenants' time zones.
func (s *Service) Watch(ctx context.Context) {
	jobs.Follow(ctx, s.store, "watching workflows", func(ctx context.Context) error {
		return errors.Join(s.wakeRuns(ctx), s.followZones(ctx))
	}, store.Controlled, store.Refreshed)
}

func (s *Service) wakeRuns(ctx context.Context) error {
	const unpaused = `SELECT w.id FROM workflow_runs w JOIN runs r ON r.id = w.id WHERE w.state <> 'ended' AND w.state = 'waiting' AND r.status <> 'paused'`
	var ids []int64
	if err := s.store.Read.WithContext(ctx).Raw(unpaused).Scan(&ids).Error; err != nil || len(ids) == 0 {
		return err
	}
	defer s.store.Publish(store.Queued, 0)
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		for _, id := range ids {
			woken := tx.Model(&Run{ID: id}).Where("state = ?", Waiting).Update("state", Working)
			if err := cmp.Or(woken.Error, jobs.Put(tx, runJob, jobs.Key(id), s.store.Clock())); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) followZones(ctx context.Context) error {
	var moved []Workflow
	err := s.store.Read.WithContext(ctx).Select("workflows.id, tenant_id, schedule, schedule_suspended").
		Joins("JOIN tenants ON tenants.id = tenant_id").Where("schedule <> '' AND schedule_zone <> time_zone").Find(&moved).Error
	for _, workflow := range moved {
		terms, err := s.config.Terms(ctx, workflow.TenantID)
		if err != nil {
			return err
		}
		if err = s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.reschedule(tx, &workflow, terms) }); err != nil {
			return err
		}
	}
	return err
}
