package workflows

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/internal/signing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// TriggerPrefix starts the path of every trigger.
const TriggerPrefix = "/triggers/"

// Trigger lets a signed incoming webhook start a workflow. It is on while it has a secret.
type Trigger struct {
	WorkflowID   int64 `gorm:"primaryKey;autoIncrement:false"`
	PublicID     string
	SealedSecret string
	SecretSet    models.Time
	// Rejection says why the latest request since then was turned away without being logged, at the time Rejected.
	Rejected  models.Time
	Rejection string
}

// TableName implements gorm's Tabler.
func (Trigger) TableName() string { return "workflow_triggers" }

// IsOn reports whether the trigger takes deliveries.
func (t Trigger) IsOn() bool { return t.SealedSecret != "" }

// Path is where senders post. It is no secret.
func (t Trigger) Path() string { return TriggerPrefix + t.PublicID }

// Trigger returns a workflow's trigger, which is off if it has never had a secret.
func (s *Service) Trigger(ctx context.Context, actor models.Actor, workflow *Workflow) (trigger Trigger, err error) {
	if err = actor.Read(workflow.TenantID); err != nil {
		return trigger, err
	}
	err = s.store.Read.WithContext(ctx).Find(&trigger, "workflow_id = ?", workflow.ID).Error
	return trigger, err
}

// SetTriggerSecret turns a workflow's trigger on, or replaces its secret at once. It returns the secret, which
// is a new one unless the sender's own is given.
func (s *Service) SetTriggerSecret(ctx context.Context, actor models.Actor, terms *models.Terms, name, given string) (string, error) {
	if err := actor.May(models.MayWorkflows, terms); err != nil {
		return "", err
	}
	secret := cmp.Or(strings.TrimSpace(given), signing.NewSecret())
	if !signing.IsSecret(secret) {
		return "", models.Invalid("secret", signing.SecretRule)
	}
	edit := store.Edit{Action: "workflow.trigger_secret", Subject: name, TenantID: terms.Tenant.ID}
	return secret, s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		workflow, err := named(tx, terms, name)
		if err != nil {
			return err
		}
		changes.NoteSecret("secret", true, true)
		trigger := Trigger{
			WorkflowID: workflow.ID, PublicID: "trg_" + strings.ToLower(rand.Text()),
			SealedSecret: s.store.Vault.Seal(secret), SecretSet: s.store.Clock.Now(),
		}
		keepAddress := clause.OnConflict{
			Columns:   []clause.Column{{Name: "workflow_id"}},
			DoUpdates: clause.AssignmentColumns([]string{"sealed_secret", "secret_set", "rejected", "rejection"}),
		}
		return tx.Clauses(keepAddress).Create(&trigger).Error
	})
}

// RemoveTriggerSecret turns a workflow's trigger off. Its address and its deliveries are kept.
func (s *Service) RemoveTriggerSecret(ctx context.Context, actor models.Actor, terms *models.Terms, name string) error {
	if err := actor.May(models.MayWorkflows, terms); err != nil {
		return err
	}
	edit := store.Edit{Action: "workflow.trigger_remove", Subject: name, TenantID: terms.Tenant.ID}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		workflow, err := named(tx, terms, name)
		if err != nil {
			return err
		}
		removed := tx.Model(&Trigger{}).Where("workflow_id = ? AND sealed_secret <> ''", workflow.ID).Update("sealed_secret", "")
		if removed.Error == nil && removed.RowsAffected == 0 {
			return store.ErrUnchanged
		}
		return removed.Error
	})
}
