package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Erase takes people's names out of a closed tenant's runs and events. Amounts stay as they are, each user's too.
func Erase(tx *gorm.DB, tenantID int64) error {
	var admins []string
	if err := tx.Table("people").Where("tenant_id = 0").Pluck("email", &admins).Error; err != nil {
		return err
	}
	return cmp.Or(
		numberUsers(tx, tenantID),
		eraseMembers(tx, tenantID, admins, "events", "detail", "by"),
		eraseMembers(tx, tenantID, admins, "runs", "state", "stopped_by"),
	)
}

// eraseMembers replaces each address under a key of a JSON column, unless it is an admin's.
func eraseMembers(tx *gorm.DB, tenantID int64, admins []string, table, column, key string) error {
	var rows []struct {
		ID   int64
		Text string
	}
	err := tx.Table(table).Select("id, "+column+" AS text").Where("tenant_id = ? AND "+column+" LIKE '%@%'", tenantID).Scan(&rows).Error
	if err != nil {
		return err
	}
	for _, row := range rows {
		if name := gjson.Get(row.Text, key).Str; !strings.Contains(name, "@") || slices.Contains(admins, name) {
			continue
		}
		text, err := sjson.Set(row.Text, key, models.ErasedMember)
		if err == nil {
			err = tx.Table(table).Where("id = ?", row.ID).Update(column, text).Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func numberUsers(tx *gorm.DB, tenantID int64) error {
	return tx.Exec(`
		UPDATE runs SET user_label = 'user ' || numbered.n FROM (
			SELECT user_label AS label, ROW_NUMBER() OVER (ORDER BY MIN(id)) AS n
			FROM runs WHERE tenant_id = ? AND user_label <> '' GROUP BY user_label
		) numbered WHERE tenant_id = ? AND user_label = numbered.label`, tenantID, tenantID).Error
}
