package notify

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
)

// balanceAlerts are the alerts that ask a customer to add credit.
var balanceAlerts = []models.AlertType{models.BalanceLow, models.BalanceEmpty}

// withdrawBalanceAlerts deletes the waiting messages about balances that have been refilled, as during an outage of the mail server.
func (s *Service) withdrawBalanceAlerts(ctx context.Context) error {
	const isRefilled = "NOT EXISTS (SELECT 1 FROM alerts WHERE alerts.tenant_id = emails.tenant_id AND type IN ? AND NOT resolved)"
	outdated := func(db *gorm.DB) *gorm.DB {
		return db.WithContext(ctx).Model(&email.Message{}).Where("status = 'pending' AND kind = ?", email.BalanceAlert).Where(isRefilled, balanceAlerts)
	}
	var count int64
	if err := outdated(s.Store.Read).Count(&count).Error; err != nil || count == 0 {
		return err
	}
	return outdated(s.Store.Write).Delete(&email.Message{}).Error
}
