package store

import (
	"github.com/go-json-experiment/json"
	"gorm.io/gorm"
)

// Setting is one named value of the whole installation, kept as JSON.
type Setting[T any] string

// Get returns the value, or the zero value if it was never set.
func (s Setting[T]) Get(db *gorm.DB) (T, error) {
	var value T
	var text string
	err := db.Raw("SELECT value FROM settings WHERE name = ?", string(s)).Scan(&text).Error
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

// Set stores the value.
func (s Setting[T]) Set(tx *gorm.DB, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	const upsert = "INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
	return tx.Exec(upsert, string(s), string(text)).Error
}
