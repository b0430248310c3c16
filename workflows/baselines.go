package workflows

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/workflows/digest"
	"github.com/farecap/farecap/workflows/source"
)

// workflowBaseline is what a digest has reported of one source so far.
type workflowBaseline struct {
	WorkflowID int64                `gorm:"primaryKey;autoIncrement:false"`
	Source     string               `gorm:"primaryKey"`
	Lines      []source.OutlineLine `gorm:"serializer:json"`
}

func (s *Service) baselinesOf(workflowID int64) digest.LoadBaseline {
	return func(ctx context.Context, name string) ([]source.OutlineLine, error) {
		var row workflowBaseline
		err := s.store.Read.WithContext(ctx).Where("workflow_id = ? AND source = ?", workflowID, name).Find(&row).Error
		return row.Lines, err
	}
}

// saveBaselines moves each source that was read on to its new baseline, and returns those that have stopped being
// readable with this run. It selects from workflows so as to save nothing for one that was deleted meanwhile.
func saveBaselines(tx *gorm.DB, run *Run, sources []digest.SourceOutcome) (newlyUnreadable []digest.SourceOutcome, _ error) {
	const (
		advance = `INSERT INTO workflow_baselines (workflow_id, source, lines)
			SELECT w.id, ?, s.result FROM workflows w, workflow_steps s WHERE w.id = ? AND s.run_id = ? AND s.name = ?
			ON CONFLICT (workflow_id, source) DO UPDATE SET lines = excluded.lines, unreadable = FALSE`
		markUnreadable = `INSERT INTO workflow_baselines (workflow_id, source, unreadable) SELECT id, ?, TRUE FROM workflows WHERE id = ?
			ON CONFLICT (workflow_id, source) DO UPDATE SET unreadable = TRUE WHERE NOT workflow_baselines.unreadable`
	)
	for _, outcome := range sources {
		if outcome.Problem == "" {
			if err := tx.Exec(advance, outcome.Name, run.WorkflowID, run.ID, outcome.BaselineStep).Error; err != nil {
				return nil, err
			}
			continue
		}
		marked := tx.Exec(markUnreadable, outcome.Name, run.WorkflowID)
		if marked.Error != nil {
			return nil, marked.Error
		}
		if marked.RowsAffected > 0 {
			newlyUnreadable = append(newlyUnreadable, outcome)
		}
	}
	return newlyUnreadable, nil
}

func forgetDroppedSources(tx *gorm.DB, workflow *Workflow) error {
	kept := []string{""}
	for _, watched := range workflow.Work.Sources {
		kept = append(kept, watched.Name)
	}
	return tx.Where("workflow_id = ? AND source NOT IN ?", workflow.ID, kept).Delete(&workflowBaseline{}).Error
}
