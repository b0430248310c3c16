package alerts

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models/store"
)

// How many alerts are kept. The age is well over a billing period, so that none fires twice in its window.
const (
	KeepFor      = 90 * 24 * time.Hour
	MaxPerTenant = 10_000
)

// Prune deletes the alerts that are older than KeepFor, and each tenant's beyond its latest MaxPerTenant.
// One that has not been dispatched stays.
func (s *Service) Prune(ctx context.Context) error {
	if err := store.DeleteInBatches(ctx, s.store, "alerts", "dispatched AND at < ?", s.store.Clock.Now().Add(-KeepFor)); err != nil {
		return err
	}
	db := s.store.Read.WithContext(ctx).Table("alerts").Session(&gorm.Session{})
	var crowded []int64
	if err := db.Group("tenant_id").Having("COUNT(*) > ?", MaxPerTenant).Pluck("tenant_id", &crowded).Error; err != nil {
		return err
	}
	for _, tenantID := range crowded {
		var newestToGo int64
		if err := db.Select("id").Where("tenant_id = ?", tenantID).Order("id DESC").Offset(MaxPerTenant).Limit(1).Scan(&newestToGo).Error; err != nil {
			return err
		}
		if err := store.DeleteInBatches(ctx, s.store, "alerts", "tenant_id = ? AND id <= ? AND dispatched", tenantID, newestToGo); err != nil {
			return err
		}
	}
	return nil
}
