package store

import (
	"cmp"
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Edit describes a Change, for the audit log and for whoever must hear of it.
type Edit struct {
	// Action is such as "plan.save", and Subject names the thing.
	Action, Subject string
	TenantID        int64
	// Refresh says that the edit outdates what a Cache may hold: a key, a policy, a model. With a TenantID,
	// that is only what is cached of that tenant. Such edits also run one at a time, on all nodes together.
	Refresh bool
	// Signal, if set, is published after the commit.
	Signal Topic
	// OwnAccount says that the edit is to the actor's own account, which even a read-only admin may make.
	OwnAccount bool
	// changes is filled in during a Revise.
	changes *Changes
}

// Audit is one line of the audit log.
type Audit struct {
	ID              int64 `gorm:"primaryKey"`
	At              models.Time
	Actor           string
	ActorKind       models.ActorKind
	TenantID        int64
	Action, Subject string
	Changes         Changes `gorm:"serializer:json"`
}

// Change is the one path for an edit. It runs do in a transaction, writes the audit row, and signals
// after the commit. The caller has checked that the actor may do it.
func (s *Store) Change(ctx context.Context, actor models.Actor, edit Edit, do func(tx *gorm.DB) error) error {
	if err := actor.RefuseReadOnlyAdmin(); err != nil && !edit.OwnAccount {
		return err
	}
	if err := s.Fold(ctx); err != nil { // do may read the ledger.
		return err
	}
	var generation int64
	err := s.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		if edit.Refresh {
			if generation, err = raiseGeneration(tx, edit.TenantID); err != nil {
				return err
			}
		}
		if err := do(tx); err != nil {
			return err
		}
		if isDryRun(ctx) {
			return ErrDryRun
		}
		return tx.Create(&Audit{
			At: s.Clock.Now(), Actor: actor.Name, ActorKind: actor.Kind, TenantID: edit.TenantID,
			Action: edit.Action, Subject: models.Storable(edit.Subject, 2*models.MaxNameLength),
			Changes: *cmp.Or(edit.changes, &Changes{}),
		}).Error
	})
	if err != nil {
		return err
	}
	if edit.Refresh {
		s.Saw(context.WithoutCancel(ctx), generation)
		s.signals.forward(signal{Refreshed, 0})
	}
	if edit.Signal != "" {
		s.Publish(edit.Signal, edit.TenantID)
	}
	return nil
}
