package billing

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// auditCredit writes who gave or reversed a credit to the audit log. A repeated request adds no second line.
func (s *Service) auditCredit(ctx context.Context, actor models.Actor, action string, credit *models.Entry) error {
	amount := credit.Credited + credit.Granted
	edit := store.Edit{Action: action, Subject: fmt.Sprintf("%s (entry %d)", amount.Dollars(), credit.Seq), TenantID: credit.TenantID}
	return s.store.Change(context.WithoutCancel(ctx), actor, edit, func(tx *gorm.DB) error {
		var lines int64
		err := tx.Model(&store.Audit{}).Where("tenant_id = ? AND action = ? AND subject = ?", edit.TenantID, edit.Action, edit.Subject).Count(&lines).Error
		if err == nil && lines > 0 {
			return store.ErrUnchanged
		}
		return err
	})
}
