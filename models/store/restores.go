package store

import (
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// RestorePoint says where a restored ledger parts from the one that was backed up. Up to LastRangeID the two have
// the same entry ranges. Later ids, and the numbers of later entries, are given out again.
type RestorePoint struct {
	At          models.Time `json:"at"`
	LastRangeID int64       `json:"last_range_id"`
}

// RestorePoints lists the restores that led to this database, oldest first.
const RestorePoints Setting[[]RestorePoint] = "restore_points"

// addRestorePoint must come before the backup is migrated and its log is folded, as both add ranges.
func addRestorePoint(backup *gorm.DB) error {
	points, err := RestorePoints.Get(backup)
	if err != nil {
		return err
	}
	point := RestorePoint{At: models.At(time.Now())}
	if backup.Migrator().HasTable("entry_ranges") {
		if err = backup.Raw("SELECT COALESCE(MAX(id), 0) FROM entry_ranges").Scan(&point.LastRangeID).Error; err != nil {
			return err
		}
	}
	return RestorePoints.Set(backup, append(points, point))
}
