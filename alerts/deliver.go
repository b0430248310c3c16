package alerts

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
)

// deliverJob has one job per webhook, so a dead receiver takes up one worker however much waits for it.
const deliverJob jobs.Kind = "webhook"

const (
	deliveriesPerTurn = 50
	// logLength is how many deliveries a webhook keeps, pending ones included.
	logLength = 10_000
)

func (s *Service) deliver(ctx context.Context, job jobs.Job) (next time.Time, err error) {
	hook, err := jobs.Row[Webhook](s.store.Read.WithContext(ctx), job)
	if hook == nil {
		return next, err
	}
	if err = hook.unseal(s.store.Vault); err != nil {
		return next, err
	}
	notBefore, err := s.sendDue(ctx, hook)
	if err != nil {
		return next, err
	}
	const trim = "DELETE FROM deliveries WHERE webhook_id = ? AND id <= (SELECT id FROM deliveries WHERE webhook_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?)"
	if err = s.store.Write.WithContext(ctx).Exec(trim, hook.ID, hook.ID, logLength).Error; err != nil {
		return next, err
	}
	var first []Delivery
	if err = s.pending(ctx, hook.ID).Limit(1).Find(&first).Error; len(first) == 1 {
		next = max(first[0].Due, notBefore).Time()
	}
	return next, err
}

func (s *Service) pending(ctx context.Context, webhookID int64) *gorm.DB {
	return s.store.Read.WithContext(ctx).Where("webhook_id = ? AND status = 'pending'", webhookID).Order("due, id")
}

// sendDue stops at the first failure, and says how long to leave the receiver alone.
func (s *Service) sendDue(ctx context.Context, hook *Webhook) (notBefore models.Time, err error) {
	var due []Delivery
	if err = s.pending(ctx, hook.ID).Where("due <= ?", s.store.Clock.Now()).Limit(deliveriesPerTurn).Find(&due).Error; err != nil {
		return 0, err
	}
	for _, delivery := range due {
		s.attempt(ctx, hook, &delivery)
		if err = s.store.Write.WithContext(ctx).Select("status", "attempts", "due", "outcome").Updates(&delivery).Error; err != nil {
			return 0, err
		}
		if delivery.Status != Delivered {
			return s.store.Clock.Now().Add(retryAfter[0]), nil
		}
	}
	return 0, nil
}
