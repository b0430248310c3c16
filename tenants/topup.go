package tenants

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// TopUpRequest is an addition to a tenant's caps.
type TopUpRequest struct {
	ID    string       `json:"id,omitzero" doc:"An idempotency key: requests with the same id are counted once"`
	Day   budget.Money `json:"day_usd,omitzero" doc:"Added to the daily cap, on each remaining day of the period"`
	Month budget.Money `json:"month_usd,omitzero" doc:"Added to the monthly cap"`
}

// topUpRow remembers a top-up's id.
type topUpRow struct {
	TenantID   int64
	Ref        string
	Day, Month budget.Money
}

func (topUpRow) TableName() string { return "top_ups" }

// isRepeat reports whether the tenant has had this top-up already, and otherwise records its id.
func (r TopUpRequest) isRepeat(tx *gorm.DB, tenantID int64) (bool, error) {
	if r.ID == "" {
		return false, nil
	}
	if err := models.CheckName("id", r.ID); err != nil {
		return false, err
	}
	row := topUpRow{TenantID: tenantID, Ref: r.ID, Day: r.Day, Month: r.Month}
	var earlier []topUpRow
	if err := tx.Find(&earlier, "tenant_id = ? AND ref = ?", tenantID, r.ID).Error; err != nil {
		return false, err
	}
	switch {
	case len(earlier) == 0:
		return false, tx.Create(&row).Error
	case earlier[0] != row:
		return false, models.Errorf(models.Conflict, "That id was used for a top-up of another amount. Give each its own id.")
	}
	return true, nil
}
