package reports

import (
	"cmp"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// KeyShare is what the calls that were made with one key have of a Selection. ID is 0 for those made with none, such as a workflow's.
type KeyShare struct {
	ID int64
	// Name is empty for a revoked key, and for an admin's key unless an admin asks.
	Name         string
	Revoked      bool
	Charge, Owed budget.Money
}

// topKeys adds the entries that follow the summaries to those.
func (s *selected) topKeys(db *gorm.DB, actor models.Actor, summarized int64) ([]KeyShare, error) {
	parts := s.after(db, summarized).Where("e.run_id <> 0").Select(keyName("e.key_id") + ", e.charge, e.owed")
	if summarized > 0 {
		parts = db.Raw("? UNION ALL ?", parts, s.inSummary(db, "key_usage").Select("key_name, charge, owed"))
	}
	top := db.Table("(?) AS parts", parts).Select("CAST(COALESCE(NULLIF(key_name, ''), '0') AS BIGINT) AS key_id, " + store.SumsOf("charge", "owed")).
		Group("key_name").Having("SUM(charge) <> 0").Order("charge DESC, key_id").Limit(MaxShares)
	var rows []struct {
		KeyID, TenantID int64
		Name, Hint      string
		Charge, Owed    budget.Money
	}
	err := db.Table("(?) AS top", top).Joins("LEFT JOIN api_keys k ON k.id = top.key_id").
		Select("top.*, k.tenant_id, k.name, k.hint").Order("charge DESC, key_id").Scan(&rows).Error
	var shares []KeyShare
	for _, row := range rows {
		share := KeyShare{ID: row.KeyID, Revoked: row.KeyID != 0 && row.Hint == "", Charge: row.Charge, Owed: row.Owed}
		if actor.IsAdmin() || row.TenantID == s.TenantID {
			share.Name = cmp.Or(row.Name, row.Hint)
		}
		shares = append(shares, share)
	}
	return shares, err
}
