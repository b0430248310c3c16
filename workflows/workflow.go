package workflows

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/source"
)

// Kind is what a workflow does.
type Kind string

// The kinds of workflow.
const (
	Digest Kind = "digest"
	Agent  Kind = "agent"
)

// DefaultDigestCap is a digest's max_usd_per_run unless it names one.
const DefaultDigestCap = 5 * budget.Cent

const maxWorkflows = 200

// Workflow is a saved job that Farecap runs itself.
type Workflow struct {
	models.Versioned
	TenantID int64
	Name     string
	Kind     Kind
	// Schedule is a cron expression in the tenant's time zone, or empty. A violation suspends it.
	Schedule          string
	ScheduleSuspended bool
	ScheduleZone      string
	// Cap applies to each run, if it is lower than the policy's.
	Cap  *budget.Money
	Work Work `gorm:"serializer:json"`
}

// Work is a digest's sources, or an agent's brief. A run keeps the one that it started with.
type Work struct {
	Sources []source.Source `json:"sources,omitzero"`
	Agent   agent.Brief     `json:"agent,omitzero"`
}

// Get finds a workflow by name.
func (s *Service) Get(ctx context.Context, actor models.Actor, terms *models.Terms, name string) (Workflow, error) {
	if err := actor.Read(terms.Tenant.ID); err != nil {
		return Workflow{}, err
	}
	return named(s.store.Read.WithContext(ctx), terms, name)
}

func named(db *gorm.DB, terms *models.Terms, name string) (Workflow, error) {
	return store.Named[Workflow](db.Where("tenant_id = ?", terms.Tenant.ID), "name", name, "workflow")
}

// Save creates a workflow, or changes the fields that the change names.
func (s *Service) Save(ctx context.Context, actor models.Actor, terms *models.Terms, name string, change Change) (saved Workflow, err error) {
	if err = actor.May(models.MayWorkflows, terms); err != nil {
		return saved, err
	}
	edit := store.Edit{Action: "workflow.save", Subject: name, TenantID: terms.Tenant.ID, Signal: store.Queued}
	err = s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		if saved, err = named(tx, terms, name); models.Is(err, models.NotFound) {
			saved = Workflow{TenantID: terms.Tenant.ID, Name: name}
			err = store.CheckCount(tx.Model(&Workflow{}).Where("tenant_id = ?", saved.TenantID), maxWorkflows, "workflows")
		}
		if err != nil {
			return err
		}
		before := saved
		if err = change.apply(&saved, s.store.Vault); err != nil {
			return err
		}
		if err = store.Put(tx, &saved); err != nil {
			return err
		}
		if err = forgetDroppedSources(tx, &saved); err != nil || saved.Schedule == before.Schedule && saved.ScheduleSuspended == before.ScheduleSuspended {
			return err
		}
		return s.reschedule(tx, &saved, terms)
	})
	return saved, err
}

// Delete removes a workflow. Its runs keep their results and their bills, and those that are paused or halted are stopped.
func (s *Service) Delete(ctx context.Context, actor models.Actor, terms *models.Terms, name string) error {
	if err := actor.May(models.MayWorkflows, terms); err != nil {
		return err
	}
	var waiting []string
	err := s.store.Change(ctx, actor, store.Edit{Action: "workflow.delete", Subject: name, TenantID: terms.Tenant.ID}, func(tx *gorm.DB) error {
		workflow, err := named(tx, terms, name)
		if err != nil {
			return err
		}
		var count int64
		if err = working(tx).Where("workflow_id = ?", workflow.ID).Count(&count).Error; err != nil {
			return err
		} else if count > 0 {
			return models.Errorf(models.Conflict, "This workflow is running. Stop its run, or wait until it ends.")
		}
		if err = jobs.Remove(tx, scheduleJob, jobs.Key(workflow.ID)); err != nil {
			return err
		}
		if err = tx.Model(&Run{}).Where("workflow_id = ? AND state = ?", workflow.ID, Waiting).Pluck("name", &waiting).Error; err != nil {
			return err
		}
		return tx.Delete(&workflow).Error
	})
	for _, run := range waiting {
		if err == nil {
			err = s.config.Ledger.Stop(ctx, actor, terms.Tenant.ID, run)
		}
	}
	return err
}
