package tenants

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Fee is a tenant's plan and monthly fee from an instant until its next Fee, in the order of ID.
// Revenue reads these, so that a change of plan or fee never rewrites history. Every tenant has one
// from when it was created, and one of 0 from when it was closed.
type Fee struct {
	ID         int64 `gorm:"primaryKey"`
	TenantID   int64
	Since      models.Time
	Plan       string
	MonthlyFee budget.Money
}

func recordFee(tx *gorm.DB, tenant models.Tenant, plan models.Plan, now models.Time) error {
	fee := Fee{TenantID: tenant.ID, Since: now, Plan: plan.Name, MonthlyFee: plan.MonthlyFee}
	if tenant.Closed != 0 {
		fee.MonthlyFee = 0
	}
	return tx.Create(&fee).Error
}

func recordPlanFee(tx *gorm.DB, plan models.Plan, now models.Time) error {
	return tx.Exec(`
		INSERT INTO fees (tenant_id, since, plan, monthly_fee)
		SELECT tenants.id, CAST(? AS BIGINT), plans.name, plans.monthly_fee FROM tenants JOIN plans ON plans.id = plan_id
		WHERE plans.id = ? AND closed = 0 AND own_monthly_fee IS NULL`, now, plan.ID).Error
}
