package ledger

import (
	"cmp"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Erase takes people's names out of a closed tenant's runs and events. Amounts stay as they are, each user's too.
func Erase(tx *gorm.DB, tenantID int64) error {
	return cmp.Or(numberUsers(tx, tenantID), eraseMembers(tx, tenantID))
}

// eraseMembers replaces each address that an event names as its cause, unless it is an admin's.
func eraseMembers(tx *gorm.DB, tenantID int64) error {
	var admins []string
	var events []models.Event
	err := cmp.Or(
		tx.Table("people").Where("tenant_id = 0").Pluck("email", &admins).Error,
		tx.Select("id, detail").Where("tenant_id = ? AND detail LIKE '%@%'", tenantID).Find(&events).Error,
	)
	for _, event := range events {
		if by := &event.Detail.By; err == nil && strings.Contains(*by, "@") && !slices.Contains(admins, *by) {
			*by = models.ErasedMember
			err = tx.Table("events").Where("id = ?", event.ID).Update("detail", event.Detail).Error
		}
	}
	return err
}

func numberUsers(tx *gorm.DB, tenantID int64) error {
	return tx.Exec(`
		UPDATE runs SET user_label = 'user ' || numbered.n FROM (
			SELECT user_label AS label, ROW_NUMBER() OVER (ORDER BY MIN(id)) AS n
			FROM runs WHERE tenant_id = ? AND user_label <> '' GROUP BY user_label
		) numbered WHERE tenant_id = ? AND user_label = numbered.label`, tenantID, tenantID).Error
}
