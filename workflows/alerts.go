package workflows

import (
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/digest"
)

// alerts returns those that the end of a run raises. A source that stays unreadable raises no more.
func (r *Run) alerts(now models.Time, newlyUnreadable []digest.SourceOutcome) (alerts []models.Alert) {
	raise := func(kind models.AlertType, message string) {
		once := fmt.Sprintf("%d/%d", r.ID, len(r.Comments))
		alerts = append(alerts, models.Alert{TenantID: r.TenantID, Type: kind, Once: once, Run: r.Name, At: now, Message: message})
	}
	if len(newlyUnreadable) > 0 {
		first := newlyUnreadable[0]
		message := fmt.Sprintf("The digest “%s” could not read %s: %s.", r.Workflow, first.Name, first.Problem)
		if others := len(newlyUnreadable) - 1; others > 0 {
			message += fmt.Sprintf(" Other sources that it could not read: %d.", others)
		}
		raise(models.SourceUnreadable, message)
	}
	switch {
	case r.Failed && !r.endedByPerson:
		raise(models.WorkflowFailed, fmt.Sprintf("The %s %s failed. %s", r.Kind, r.Workflow, r.Note))
	case r.NeedsReview:
		raise(models.DigestReview, fmt.Sprintf("The digest “%s” is waiting for review.", r.Workflow))
	case r.Changes > 0:
		raise(models.DigestReady, fmt.Sprintf("The digest “%s” is ready. Changes reported: %d.", r.Workflow, r.Changes))
	}
	return alerts
}

// resolveSourceAlerts clears a digest's alerts about its sources, once a run has read them all.
func resolveSourceAlerts(tx *gorm.DB, run *Run) error {
	const ofWorkflow = `tenant_id = ? AND EXISTS (SELECT 1 FROM runs r
		WHERE r.tenant_id = alerts.tenant_id AND r.name = alerts.run AND r.workflow_id = ?)`
	return store.Resolve(tx.Where(ofWorkflow, run.TenantID, run.WorkflowID), models.SourceUnreadable)
}
