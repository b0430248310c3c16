package tenants

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// halts are kept so that their time is not counted against max_seconds_per_run.
const halts = store.Setting[models.Pauses]("halts")

func recordHalt(tx *gorm.DB, halt bool, now models.Time) error {
	earlier, err := halts.Get(tx)
	if err != nil {
		return err
	}
	return halts.Set(tx, earlier.Switched(halt, now))
}
