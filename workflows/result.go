package workflows

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
)

// MaxListedCalls is how many of an agent's tool calls a Result has: the latest.
const MaxListedCalls = 200

// Result is a workflow's run.
type Result struct {
	Run
	// WorkflowDeleted says that the run has outlived its workflow.
	WorkflowDeleted bool
	// LastGood is set beside a digest by rules, if an earlier one was written by a model and passed or was approved.
	LastGood *Run
	// SendBackRefusal says why a flagged digest can't be sent back. It is empty if it can.
	SendBackRefusal string
	// ToolCalls are an agent's, oldest first.
	ToolCalls []agent.LoggedCall
}

// Result returns what a workflow adds to a run. It is NotFound for any other run.
func (s *Service) Result(ctx context.Context, actor models.Actor, terms *models.Terms, name string) (result Result, err error) {
	if err = actor.ReadRun(terms.Tenant.ID, name); err != nil {
		return result, err
	}
	db := s.store.Current(ctx)
	result.Run, err = findRun(db, terms.Tenant.ID, name)
	if err != nil {
		return result, err
	}
	result.WorkflowDeleted, err = isDeleted(db, result.WorkflowID)
	if err != nil {
		return result, err
	}
	if result.Kind == Agent {
		err = db.Where("run_id = ?", result.ID).Order("turn DESC, position DESC").Limit(MaxListedCalls).Find(&result.ToolCalls).Error
		slices.Reverse(result.ToolCalls)
		return result, err
	}
	if result.NeedsReview {
		if refusal := s.checkSendBack(ctx, terms, &result.Run); isTransient(refusal) {
			return result, refusal
		} else if refusal != nil {
			result.SendBackRefusal = models.AsError(refusal).Message
		}
	}
	if result.ByRules && actor.Read(terms.Tenant.ID) == nil {
		result.LastGood, err = lastGoodBefore(db, &result.Run)
	}
	return result, err
}

func lastGoodBefore(db *gorm.DB, run *Run) (*Run, error) {
	var good []Run
	err := db.Where("workflow_id = ? AND id < ? AND state = ? AND changes > 0 AND NOT by_rules AND NOT needs_review", run.WorkflowID, run.ID, Ended).
		Order("id DESC").Limit(1).Find(&good).Error
	if len(good) == 0 {
		return nil, err
	}
	return &good[0], err
}

func isDeleted(db *gorm.DB, workflowID int64) (bool, error) {
	var count int64
	err := db.Model(&Workflow{}).Where("id = ?", workflowID).Count(&count).Error
	return count == 0, err
}

func findRun(db *gorm.DB, tenantID int64, name string) (Run, error) {
	booked, err := ledger.FindRun(db, tenantID, name)
	if err != nil {
		return Run{}, err
	}
	return store.First[Run](db.Where("id = ?", booked.ID), "workflow run")
}
