package reports

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// creditOwedAt returns the credit that was left at an instant: what is left now, with every later change undone.
func creditOwedAt(tx *gorm.DB, at models.Time) (CreditOwed, error) {
	owed, err := creditOwed(tx)
	if err != nil {
		return owed, err
	}
	var later models.Sums
	err = ledger.Between(tx, 0, models.Span{Start: at, End: models.Forever}).
		Where("tenant_id IN (?)", ledger.AllGrantEntries(tx).Select("tenant_id")).
		Select(store.SumsOf("drawn", "granted", "earned")).Scan(&later).Error
	if err != nil {
		return owed, err
	}
	owed.Balance -= later.BalanceChange()
	owed.Paid += later.Earned

	// Grants and withdrawals change what was paid without earning anything, so the sums lack them.
	var entries []models.Entry
	err = ledger.AllGrantEntries(tx).Where("at >= ? AND kind <> ?", at, models.ExpiryEntry).Find(&entries).Error
	for _, entry := range entries {
		_, paid := models.SumParts(entry.SignedParts())
		owed.Paid -= paid
	}
	return owed, err
}
