package store

import (
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// First loads the one row that a query finds. If there is none, the error is NotFound and calls
// it what: "run", "plan".
func First[T any](query *gorm.DB, what string) (T, error) {
	var row T
	err := query.Take(&row).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		err = models.Errorf(models.NotFound, "There is no such %s.", what)
	}
	return row, err
}

// Named loads the row whose unique text column holds a name. If there is none, the error is
// NotFound and calls it what.
func Named[T any](query *gorm.DB, column, name, what string) (T, error) {
	if models.CheckName(what, name) != nil {
		name = "" // No row has such a name, and PostgreSQL would refuse to look.
	}
	return First[T](query.Where(column+" = ?", name), what)
}

// Expect refuses a row that has changed since a form read it. A nil version expects
// nothing, and 0 expects that the row doesn't exist yet.
func Expect(row *models.Versioned, version *int64) error {
	switch {
	case version == nil || *version == row.Version:
		return nil
	case *version == 0:
		return nameTaken()
	}
	return stale()
}

// CheckCount refuses to add to the rows that a query counts if there are that many already.
func CheckCount(query *gorm.DB, maximum int64, what string) error {
	var count int64
	if err := query.Count(&count).Error; err != nil || count < maximum {
		return err
	}
	return models.Errorf(models.Conflict, "There can be %d %s at most. Delete one first.", maximum, what)
}

// Put inserts a row that has no id yet. Otherwise it saves the row if its version is still the
// stored one, and bumps it. To catch a stale form, set the row's version to the form's first.
func Put(tx *gorm.DB, row interface{ Row() *models.Versioned }) error {
	versioned := row.Row()
	read := versioned.Version
	versioned.Version++
	var result *gorm.DB
	if versioned.ID == 0 {
		result = tx.Create(row)
	} else {
		result = tx.Model(row).Where("version = ?", read).Select("*").Updates(row)
	}
	switch {
	case errors.Is(result.Error, gorm.ErrDuplicatedKey):
		return nameTaken()
	case result.Error == nil && result.RowsAffected == 0:
		return stale()
	}
	return result.Error
}

func nameTaken() error { return models.Errorf(models.Conflict, "That name is taken. Choose another.") }

func stale() error {
	return models.Errorf(models.Conflict, "Someone else changed this since you opened it. Reload to see their change, then make yours again.")
}
