package reports

import (
	"math"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// feedCursor is a position in the feed: after entry seq of a range.
type feedCursor struct {
	// restored is the time of the database's latest restore when the cursor was made, or 0.
	restored     models.Time
	rangeID, seq int64
	// at is the entry's time, which tells it from an entry of the same number in another copy of the database.
	// It is 0 at the start of the feed, and where a restore set the cursor back.
	at models.Time
}

func (c feedCursor) String() string {
	return cursorOf(int64(c.restored), c.rangeID, c.seq, int64(c.at))
}

// resumeFeed reads a cursor. One that is ahead of a backup that has since been restored goes back to where the
// backup ends, as it would otherwise skip the entries that were booked after the restore.
func resumeFeed(tx *gorm.DB, text string) (feedCursor, error) {
	numbers, err := cursorNumbers(text, 4)
	if err != nil {
		return feedCursor{}, err
	}
	cursor := feedCursor{restored: models.Time(numbers[0]), rangeID: numbers[1], seq: numbers[2], at: models.Time(numbers[3])}
	points, err := store.RestorePoints.Get(tx)
	if err != nil {
		return cursor, err
	}
	known := slices.IndexFunc(points, func(point store.RestorePoint) bool { return point.At == cursor.restored })
	if known < 0 && cursor.restored != 0 {
		return cursor, errForeignCursor()
	}
	for _, point := range points[known+1:] {
		if cursor.rangeID > point.LastRangeID {
			cursor = feedCursor{rangeID: point.LastRangeID, seq: math.MaxInt64}
		}
		cursor.restored = point.At
	}
	return cursor, cursor.check(tx)
}

// check refuses a cursor whose entry this database doesn't have.
func (c feedCursor) check(tx *gorm.DB) error {
	if c.rangeID == 0 {
		return nil
	}
	query := tx.Table("entry_ranges g").Where("g.id = ?", c.rangeID)
	if c.seq != math.MaxInt64 {
		query = query.Joins("JOIN entries e ON e.tenant_id = g.tenant_id").Where("e.seq = ? AND e.at = ? AND ? BETWEEN g.first_seq AND g.last_seq", c.seq, c.at, c.seq)
	}
	var found int64
	err := query.Count(&found).Error
	if err == nil && found == 0 {
		return errForeignCursor()
	}
	return err
}

func errForeignCursor() error {
	return models.Errorf(models.Conflict, "This cursor is from another installation, or from a later copy of this database. Read the feed again without a cursor.")
}
