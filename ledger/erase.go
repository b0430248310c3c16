package ledger

import "gorm.io/gorm"

// Erase replaces a closed tenant's user labels, which may name people, with numbers. Amounts stay
// as they are, each user's too.
func Erase(tx *gorm.DB, tenantID int64) error {
	return tx.Exec(`
		UPDATE runs SET user_label = 'user ' || numbered.n FROM (
			SELECT user_label AS label, ROW_NUMBER() OVER (ORDER BY MIN(id)) AS n
			FROM runs WHERE tenant_id = ? AND user_label <> '' GROUP BY user_label
		) numbered WHERE tenant_id = ? AND user_label = numbered.label`, tenantID, tenantID).Error
}
