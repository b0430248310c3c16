package alerts

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const alertsPerCommit = 100

// Run queues each new alert's deliveries until ctx ends.
func (s *Service) Run(ctx context.Context) {
	jobs.Worker(ctx, s.store, "queueing alerts", s.Dispatch, store.Alerted)
}

// Dispatch queues the deliveries of every alert that has had none queued.
func (s *Service) Dispatch(ctx context.Context) error {
	for {
		var notices []Notice
		waiting := withTenants(s.store.Read.WithContext(ctx).Table("alerts")).Where("NOT dispatched").Order("alerts.id")
		if err := waiting.Limit(alertsPerCommit).Scan(&notices).Error; err != nil || len(notices) == 0 {
			return err
		}
		if err := s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return s.fanOut(tx, notices) }); err != nil {
			return err
		}
		s.store.Publish(store.Queued, 0)
	}
}

func (s *Service) fanOut(tx *gorm.DB, notices []Notice) error {
	var ids, claimed []int64
	byID := map[int64]*Notice{}
	owners := []int64{0}
	for at, notice := range notices {
		ids = append(ids, notice.ID)
		owners = append(owners, notice.TenantID)
		byID[notice.ID] = &notices[at]
	}
	// Another node may have read the same alerts. Each goes to whoever marks it.
	if err := tx.Raw("UPDATE alerts SET dispatched = TRUE WHERE id IN ? AND NOT dispatched RETURNING id", ids).Scan(&claimed).Error; err != nil {
		return err
	}
	var hooks []Webhook
	if err := tx.Where("tenant_id IN ?", owners).Order("id").Find(&hooks).Error; err != nil {
		return err
	}
	for _, hook := range hooks {
		var deliveries []Delivery
		for _, id := range claimed {
			if notice := byID[id]; hook.wants(&notice.Alert) {
				deliveries = append(deliveries, s.newDelivery(&hook, notice, s.store.Clock.Now()))
			}
		}
		if err := queue(tx, hook.ID, deliveries, s.store.Clock.Now()); err != nil {
			return err
		}
	}
	return nil
}

func queue(tx *gorm.DB, webhookID int64, deliveries []Delivery, now models.Time) error {
	if deliveries == nil {
		return nil
	}
	if err := tx.Create(deliveries).Error; err != nil {
		return err
	}
	return jobs.Put(tx, deliverJob, jobs.Key(webhookID), now.Time())
}
