package jobs

import (
	"strconv"

	"gorm.io/gorm"
)

// Key is the key of a job that is for one row.
func Key(id int64) string { return strconv.FormatInt(id, 10) }

// Row loads the row that a job is for. It is nil after an error, or if the row has been deleted.
func Row[T any](db *gorm.DB, job Job) (*T, error) {
	id, err := strconv.ParseInt(job.Key, 10, 64)
	if err != nil {
		return nil, err
	}
	var rows []T
	if err = db.Where("id = ?", id).Find(&rows).Error; err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}
