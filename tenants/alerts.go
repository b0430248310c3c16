package tenants

import (
	"crypto/rand"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// alertHalt tells the admins, and each open tenant, that a halt has begun or ended.
func (s *Service) alertHalt(tx *gorm.DB, halt bool) error {
	alert := models.Alert{Type: models.HaltSet, Critical: true, Message: "An admin has halted all calls. They are refused until the halt is lifted."}
	if !halt {
		alert = models.Alert{Type: models.HaltLifted, Message: "The halt is lifted, and calls go through again."}
		if err := store.Resolve(tx, models.HaltSet); err != nil {
			return err
		}
	}
	alert.Once = rand.Text()
	alert.At = s.store.Clock.Now()
	var tenantIDs []int64
	if err := tx.Model(&models.Tenant{}).Where("closed = 0 AND NOT suspended").Order("id").Pluck("id", &tenantIDs).Error; err != nil {
		return err
	}
	alerts := []models.Alert{alert}
	for _, id := range tenantIDs {
		alert.TenantID = id
		alert.SeenByAdmin = true
		alerts = append(alerts, alert)
	}
	return store.Raise(tx, alerts...)
}

// alertSuspension tells of an edit that suspends an open tenant, or lifts that.
func (s *Service) alertSuspension(tx *gorm.DB, before, after models.Tenant) error {
	if before.Closed == 0 && after.Closed != 0 { // It will never be lifted.
		return store.Resolve(tx.Where("tenant_id = ?", after.ID), models.SuspensionSet)
	}
	if before.ID == 0 || before.Suspended == after.Suspended || after.Closed != 0 {
		return nil
	}
	alert := models.Alert{Type: models.SuspensionSet, Message: "An admin has suspended this tenant. Its calls are refused."}
	if !after.Suspended {
		alert = models.Alert{Type: models.SuspensionLifted, Message: "The suspension is lifted."}
		if err := store.Resolve(tx.Where("tenant_id = ?", after.ID), models.SuspensionSet); err != nil {
			return err
		}
	}
	alert.TenantID = after.ID
	alert.Once = rand.Text()
	alert.At = s.store.Clock.Now()
	return store.Raise(tx, alert)
}
