package alerts

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Status is where a delivery stands.
type Status string

// The statuses of a delivery.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Failed    Status = "failed"
)

// Delivery is one message on its way to one webhook, and its line in the log.
type Delivery struct {
	ID        int64 `gorm:"primaryKey"`
	WebhookID int64
	// MessageID is the same in every attempt, so that a receiver can drop a repeat.
	MessageID string
	Type      models.AlertType
	Body      string
	Created   models.Time
	Status    Status
	Attempts  int
	Due       models.Time
	// Outcome says how the latest attempt ended.
	Outcome string
}

var retryAfter = []time.Duration{2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 8 * time.Hour, 24 * time.Hour}

func (s *Service) newDelivery(hook *Webhook, notice *Notice, now models.Time) Delivery {
	return Delivery{
		WebhookID: hook.ID, MessageID: "msg_" + ulid.Make().String(), Type: notice.Type,
		Body: bodyOf(hook.Format, notice, s.Origin), Created: now, Status: Pending, Due: now,
	}
}

// attempt sends a delivery once, and notes in it how that went and when to try again.
func (s *Service) attempt(ctx context.Context, hook *Webhook, delivery *Delivery) {
	code, err := s.post(ctx, hook, delivery)
	delivery.Outcome = fmt.Sprintf("it answered %d %s", code, http.StatusText(code))
	if err != nil {
		delivery.Outcome = models.Storable(publicnet.Explain(err), models.MaxNameLength)
	}
	switch {
	case code/100 == 2:
		delivery.Status = Delivered
	case code == http.StatusGone || delivery.Attempts >= len(retryAfter) || delivery.Type == TestType:
		delivery.Status = Failed
	default:
		delivery.Due = s.store.Clock.Now().Add(retryAfter[delivery.Attempts])
	}
	delivery.Attempts++
}

func (s *Service) post(ctx context.Context, hook *Webhook, delivery *Delivery) (code int, err error) {
	signer, err := webhooks.NewWebhook(hook.Secret)
	if err != nil {
		return 0, err
	}
	now := time.Now() // The receiver checks it against the real time.
	signature, err := signer.Sign(delivery.MessageID, now, []byte(delivery.Body))
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, strings.NewReader(delivery.Body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Farecap (webhook)")
	request.Header.Set(webhooks.HeaderWebhookID, delivery.MessageID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	client := s.guarded
	if hook.TenantID == 0 {
		client = s.open
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	_ = response.Body.Close()
	return response.StatusCode, nil
}

// SendTest sends one message now, without retries, and logs it like any other.
func (s *Service) SendTest(ctx context.Context, actor models.Actor, owner *models.Terms, name string) (Delivery, error) {
	hook, err := s.Webhook(ctx, actor, owner, name)
	if err != nil {
		return Delivery{}, err
	}
	now := s.store.Clock.Now()
	notice := Notice{Alert: models.Alert{Type: TestType, At: now, Message: "This is a test. Farecap's alerts will arrive here."}}
	if owner != nil {
		notice.TenantSlug = owner.Tenant.Slug
		notice.TenantName = owner.Tenant.Name
	}
	delivery := s.newDelivery(&hook, &notice, now)
	s.attempt(ctx, &hook, &delivery)
	err = s.store.Write.WithContext(ctx).Create(&delivery).Error
	return delivery, err
}

// Deliveries returns a page of a webhook's log, newest first.
func (s *Service) Deliveries(ctx context.Context, actor models.Actor, owner *models.Terms, name string, paging store.Paging) (store.Page[Delivery], error) {
	hook, err := s.Webhook(ctx, actor, owner, name)
	if err != nil {
		return store.Page[Delivery]{}, err
	}
	log := s.store.Read.WithContext(ctx).Where("webhook_id = ?", hook.ID)
	return store.ListNewest(log, "id", paging, func(delivery Delivery) int64 { return delivery.ID })
}
