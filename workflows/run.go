package workflows

import (
	"context"
	"crypto/sha256"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/internal/traceparent"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/steps"
)

// State says whether a run has work to do. Its status, which users see, is the ledger's.
type State string

// The states.
const (
	Working State = "working"
	// Waiting is for a person to resume the run, to decide on a tool call, or to lift a halt or a suspension.
	Waiting State = "waiting"
	Ended   State = "ended"
)

const (
	// maxWorking keeps one tenant from taking all of a node's workers.
	maxWorking = 50
	workStep   = "work"
)

// Run is what a workflow adds to one of the ledger's runs, whose id and name it shares.
type Run struct {
	ID         int64 `gorm:"primaryKey;autoIncrement:false"`
	TenantID   int64
	Name       string
	WorkflowID int64
	Workflow   string
	Kind       Kind
	State      State
	Progress   steps.Progress `gorm:"serializer:json"`
	Input      string
	// Output is Markdown that a model or someone else's page may have written.
	Output string
	// Changes counts what a digest reports. Iterations counts its drafts, or an agent's turns.
	Changes, Iterations int64
	// UnreadSources counts those that a digest could not read.
	UnreadSources int64
	ByRules       bool
	NeedsReview   bool
	// Note says why it needs review, ended early or failed.
	Note       string
	Failed     bool
	ApprovedBy string
	// Comments has one for each time that it was sent back.
	Comments []Comment `gorm:"serializer:json"`
	// TraceParent is that of the request that started it, if tracing was on. Its model calls are spans under it.
	TraceParent string

	// endedByPerson tells a run that was stopped from one that failed by itself. It is not stored.
	endedByPerson bool
}

// TableName implements gorm's Tabler.
func (Run) TableName() string { return "workflow_runs" }

// working repeats the condition of a partial index, so that SQLite uses it.
func working(db *gorm.DB) *gorm.DB {
	return db.Model(&Run{}).Where("state <> 'ended' AND state = 'working'")
}

// MayStart refuses an actor that may not start the tenant's workflows.
func MayStart(actor models.Actor, terms *models.Terms) error {
	if actor.Key.IsLimited() {
		return models.Errorf(models.Forbidden, "A key with a cap, a user or a list of models may not start workflows, as its limits would not bind them.")
	}
	if actor.Spends() {
		return actor.Read(terms.Tenant.ID)
	}
	return actor.May(models.MayWorkflows, terms)
}

// StartRequest describes a run to start.
type StartRequest struct {
	// Input is added to an agent's task.
	Input string
	// IdempotencyKey is optional. Requests with the same key and input start one run between them.
	IdempotencyKey string
}

// runName returns the same name for a repeated request, and otherwise a new one.
func (r StartRequest) runName(workflowID int64) string {
	if r.IdempotencyKey == "" {
		return ledger.NewRunName()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", workflowID, r.IdempotencyKey, r.Input))
	return fmt.Sprintf("run_%x", sum[:13])
}

// Start queues a run of a workflow. For a repeated request it returns the run that was started before.
func (s *Service) Start(ctx context.Context, actor models.Actor, terms *models.Terms, name string, request StartRequest) (Run, error) {
	if err := MayStart(actor, terms); err != nil {
		return Run{}, err
	}
	workflow, err := s.Get(ctx, actor, terms, name)
	if err != nil {
		return Run{}, err
	}
	if err = cleanText("input", &request.Input); err != nil {
		return Run{}, err
	} else if request.Input != "" && workflow.Kind != Agent {
		return Run{}, models.Invalid("input", "is for an agent, and this is a digest")
	}
	runName := request.runName(workflow.ID)
	earlier, err := findRun(s.store.Read.WithContext(ctx), workflow.TenantID, runName)
	if !models.Is(err, models.NotFound) {
		return earlier, err
	}
	return s.start(ctx, actor, &workflow, runName, request.Input)
}

func (s *Service) start(ctx context.Context, actor models.Actor, workflow *Workflow, name, input string) (Run, error) {
	var busy int64
	if err := working(s.store.Current(ctx)).Where("tenant_id = ?", workflow.TenantID).Count(&busy).Error; err != nil {
		return Run{}, err
	} else if busy >= maxWorking {
		return Run{}, models.Errorf(models.RateLimited, "A tenant's workflows can have at most %d runs in progress. Try again when one ends.", maxWorking)
	}
	run := Run{TenantID: workflow.TenantID, Name: name, WorkflowID: workflow.ID, Workflow: workflow.Name, Kind: workflow.Kind, State: Working, Input: input}
	run.TraceParent = traceparent.Of(ctx)
	ref := ledger.RunRef{TenantID: workflow.TenantID, Name: name, Cap: workflow.Cap, WorkflowID: workflow.ID}
	if actor.Kind == models.Member || actor.Kind == models.Admin {
		ref.User = models.Storable(actor.Name, models.MaxNameLength)
	}
	opened, err := s.config.Ledger.Open(ctx, ref, func(tx *gorm.DB, opened models.Run) error {
		// A concurrent copy of the request may have started the run since the caller looked for it.
		if _, err := store.First[Run](tx.Where("id = ?", opened.ID), "workflow run"); !models.Is(err, models.NotFound) {
			return err
		}
		row := run
		row.ID = opened.ID
		if err := tx.Create(&row).Error; err != nil {
			return err
		}
		if err := steps.Save(tx, row.ID, workStep, workflow.Work); err != nil {
			return err
		}
		return jobs.Put(tx, runJob, jobs.Key(row.ID), s.store.Clock())
	})
	run.ID = opened.ID
	s.store.Publish(store.Queued, run.TenantID)
	s.store.Publish(store.Progressed, run.TenantID)
	return run, err
}
