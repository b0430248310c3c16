package workflows

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/workflows/digest"
	"github.com/farecap/farecap/workflows/source"
)

// workflowBaseline is what a digest has reported of one source so far.
type workflowBaseline struct {
	WorkflowID int64         `gorm:"primaryKey;autoIncrement:false"`
	Source     string        `gorm:"primaryKey"`
	Lines      []source.Line `gorm:"serializer:json"`
}

func loadBaselines(db *gorm.DB, workflowID int64) (digest.Baselines, error) {
	var rows []workflowBaseline
	err := db.Where("workflow_id = ?", workflowID).Find(&rows).Error
	baselines := digest.Baselines{}
	for _, row := range rows {
		baselines[row.Source] = row.Lines
	}
	return baselines, err
}

func saveBaselines(tx *gorm.DB, workflowID int64, baselines digest.Baselines) error {
	for name, lines := range baselines {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&workflowBaseline{workflowID, name, lines}).Error; err != nil {
			return err
		}
	}
	return nil
}

func forgetDroppedSources(tx *gorm.DB, workflow *Workflow) error {
	kept := []string{""}
	for _, watched := range workflow.Work.Sources {
		kept = append(kept, watched.Name)
	}
	return tx.Where("workflow_id = ? AND source NOT IN ?", workflow.ID, kept).Delete(&workflowBaseline{}).Error
}
