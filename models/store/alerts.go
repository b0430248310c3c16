package store

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
)

// Raise stores alerts in the transaction that caused them, but for any that has fired before.
// Publish Alerted after the commit.
func Raise(tx *gorm.DB, alerts ...models.Alert) error {
	return tx.Clauses(clause.OnConflict{DoNothing: true}).CreateInBatches(alerts, BatchSize).Error
}

// RaiseOrCount is Raise, except that an alert that has fired before gains these repeats. No two of
// them may be the same alert.
func RaiseOrCount(tx *gorm.DB, alerts ...models.Alert) error {
	count := clause.OnConflict{
		Columns:   []clause.Column{{Name: "tenant_id"}, {Name: "type"}, {Name: "once"}},
		DoUpdates: clause.Set{{Column: clause.Column{Name: "repeats"}, Value: gorm.Expr("alerts.repeats + excluded.repeats + 1")}},
	}
	return tx.Clauses(count).CreateInBatches(alerts, BatchSize).Error
}

// Resolve marks the alerts of a type that a query selects as having lost their cause, which takes them
// off everyone's list of new ones. Publish Alerted after the commit.
func Resolve(query *gorm.DB, kind models.AlertType) error {
	return query.Model(&models.Alert{}).Where("type = ? AND NOT resolved", kind).
		Updates(models.Alert{Resolved: true, SeenByAdmin: true, SeenByTenant: true}).Error
}
