package store

import (
	"cmp"
	"context"
	"errors"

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

// ErrUnchanged is for the function of a Change to return, before it writes, when there is nothing to change.
// The Change then succeeds and leaves no audit row.
var ErrUnchanged = errors.New("nothing has changed")

// Change is the one path for an edit. It runs do in a transaction, writes the audit row, and signals
// after the commit. The caller has checked that the actor may do it.
func (s *Store) Change(ctx context.Context, actor models.Actor, edit Edit, do func(tx *gorm.DB) error) (err error) {
	if err = actor.RefuseReadOnlyAdmin(); err != nil && !edit.OwnAccount {
		return err
	}
	if s.batch == nil {
		err = s.changeAlone(ctx, actor, edit, do)
	} else if err = do(s.Write.WithContext(ctx)); err == nil {
		s.batch.audits = append(s.batch.audits, *s.auditOf(actor, edit))
	}
	if errors.Is(err, ErrUnchanged) {
		return nil
	}
	return err
}

func (s *Store) changeAlone(ctx context.Context, actor models.Actor, edit Edit, do func(tx *gorm.DB) error) error {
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
		return tx.Create(s.auditOf(actor, edit)).Error
	})
	if err != nil {
		return err
	}
	if edit.Refresh {
		s.announce(ctx, generation)
	}
	if edit.Signal != "" {
		s.Publish(edit.Signal, edit.TenantID)
	}
	return nil
}

func (s *Store) auditOf(actor models.Actor, edit Edit) *Audit {
	return &Audit{
		At: s.Clock.Now(), Actor: actor.Name, ActorKind: actor.Kind, TenantID: edit.TenantID,
		Action: edit.Action, Subject: models.Storable(edit.Subject, 2*models.MaxNameLength),
		Changes: *cmp.Or(edit.changes, &Changes{}),
	}
}

// announce outdates the caches of every node, after the commit that raised the generation.
func (s *Store) announce(ctx context.Context, generation int64) {
	s.NoteGeneration(context.WithoutCancel(ctx), generation)
	s.signals.forward(signal{Refreshed, 0})
}
