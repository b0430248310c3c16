package reports

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// FeaturesInUse says which optional features have something to show.
type FeaturesInUse struct{ Workflows, Approvals, Users bool }

// FeaturesInUse looks at a member's own tenant, and for an admin at every tenant. It leaves Users false for an admin.
func (s *Service) FeaturesInUse(ctx context.Context, actor models.Actor) (inUse FeaturesInUse, err error) {
	db := s.store.Current(ctx)
	rowsOf := func(table string) *gorm.DB {
		rows := db.Table(table).Select("1")
		if actor.IsAdmin() {
			return rows
		}
		return rows.Where("tenant_id = ?", actor.TenantID)
	}
	users := db.Table("user_accounts").Select("1").Where("tenant_id = ? AND name <> ?", actor.TenantID, budget.NoUser)
	const query = "SELECT EXISTS (?) AS workflows, EXISTS (?) AS approvals, EXISTS (?) AS users"
	err = db.Raw(query, rowsOf("workflows"), rowsOf("approvals"), users).Scan(&inUse).Error
	return inUse, err
}
