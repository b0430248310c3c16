package workflows

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/digest"
	"github.com/farecap/farecap/workflows/steps"
)

func (r *Run) takeDigest(result digest.Result) {
	r.State = Ended
	r.Output = result.Markdown
	r.Changes = result.Changes
	r.ByRules = result.ByRules
	r.Iterations += result.Drafts
	r.Note = result.Doubt
	r.NeedsReview = result.Doubt != ""
	for _, source := range result.Sources {
		if source.Problem != "" {
			r.UnreadSources++
		}
	}
}

func (r *Run) takeAnswer(result agent.Result) {
	r.State = Ended
	r.Output = result.Markdown
	r.Note = result.Note
	r.Failed = result.Failed
	if result.Paused {
		r.State = Waiting
		r.Failed = false
	}
}

// record stores a result together with the baselines that it moves on, so a change is either reported or still new.
func (s *Service) record(ctx context.Context, run *Run, sources []digest.SourceOutcome) error {
	const maxNoteLength = 2000
	run.Output = models.Storable(run.Output, len(run.Output))
	run.Note = models.Storable(run.Note, maxNoteLength)
	defer s.store.Publish(store.Alerted, run.TenantID)
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if saved := tx.Select("*").Omit("progress").Updates(run); saved.Error != nil || saved.RowsAffected == 0 || run.State != Ended {
			return saved.Error
		}
		newlyUnreadable, err := saveBaselines(tx, run, sources)
		if err != nil {
			return err
		}
		if sources != nil && run.UnreadSources == 0 {
			if err = resolveSourceAlerts(tx, run); err != nil {
				return err
			}
		}
		if err = agent.AbandonCalls(tx, run.ID); err != nil {
			return err
		}
		if alerts := run.alerts(s.store.Clock.Now(), newlyUnreadable); alerts != nil {
			if err = store.Raise(tx, alerts...); err != nil {
				return err
			}
		}
		if run.NeedsReview {
			return steps.Forget(tx, run.ID, digest.BriefStep)
		}
		return steps.Forget(tx, run.ID, "")
	})
}
