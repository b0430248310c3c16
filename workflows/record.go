package workflows

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/digest"
	"github.com/farecap/farecap/workflows/steps"
)

func (r *Run) takeDigest(result digest.Result) {
	r.State, r.Output, r.Changes, r.ByRules = Ended, result.Markdown, result.Changes, result.ByRules
	r.Iterations += result.Drafts
	r.Note, r.NeedsReview = result.Doubt, result.Doubt != ""
}

func (r *Run) takeAnswer(result agent.Result) {
	r.State, r.Output, r.Note, r.Failed = Ended, result.Markdown, result.Note, result.Failed
	if result.Paused {
		r.State, r.Failed = Waiting, false
	}
}

// record stores a result together with the baselines that it moves on, so a change is either reported or still new.
func (s *Service) record(ctx context.Context, run *Run, baselines digest.Baselines) error {
	const longestNote = 2000
	run.Output, run.Note = models.Storable(run.Output, len(run.Output)), models.Storable(run.Note, longestNote)
	defer s.store.Publish(store.Alerted, run.TenantID)
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if saved := tx.Select("*").Omit("progress").Updates(run); saved.Error != nil || saved.RowsAffected == 0 || run.State != Ended {
			return saved.Error
		}
		if err := saveBaselines(tx, run.WorkflowID, baselines); err != nil {
			return err
		}
		if alert, due := run.alert(s.store.Clock.Now()); due {
			if err := store.Raise(tx, alert); err != nil {
				return err
			}
		}
		if run.NeedsReview {
			return steps.Forget(tx, run.ID, digest.BriefStep)
		}
		return steps.Forget(tx, run.ID, "")
	})
}

// alert tells of a digest that has something to read.
func (r *Run) alert(now models.Time) (alert models.Alert, due bool) {
	alert = models.Alert{
		TenantID: r.TenantID, Type: models.DigestReady, Once: fmt.Sprintf("%d/%d", r.ID, len(r.Comments)), Run: r.Name, At: now,
		Message: fmt.Sprintf("The digest %s is ready. Changes reported: %d.", r.Workflow, r.Changes),
	}
	if r.NeedsReview {
		alert.Type, alert.Message = models.DigestReview, fmt.Sprintf("The digest %s is waiting for review.", r.Workflow)
	}
	return alert, r.NeedsReview || r.Changes > 0
}
