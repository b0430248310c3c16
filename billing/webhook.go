package billing

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/stripe/stripe-go/v76/webhook"
	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MaxWebhookBytes is the maximum number of bytes that an event from Stripe may have.
const MaxWebhookBytes = 1 << 20

// event is the little that is read of a webhook. stripe-go's own type can't parse meter errors.
type event struct {
	Type string `json:"type"`
	Data struct {
		Object struct {
			ID            string `json:"id"`
			Customer      string `json:"customer"`
			PaymentIntent string `json:"payment_intent"`
		} `json:"object"`
	} `json:"data"`
}

// HandleWebhook takes a webhook from Stripe. An event only brings a visit forward, which then asks Stripe
// itself, so events that come twice, late or out of order do no harm.
func (s *Service) HandleWebhook(ctx context.Context, payload []byte, signature string) error {
	secrets, err := s.secret(ctx, s.config.WebhookSecrets, savedWebhookSecrets)
	if err != nil {
		return err
	}
	signed := func(secret string) bool { return webhook.ValidatePayload(payload, signature, secret) == nil }
	if !slices.ContainsFunc(splitSecrets(secrets), signed) {
		return models.Errorf(models.InvalidRequest, "The signature is too old, or matches no signing secret that Farecap has.")
	}
	var received event
	if json.Unmarshal(payload, &received) != nil {
		return models.Errorf(models.InvalidRequest, "The body is not a Stripe event.")
	}
	db := s.store.Write.WithContext(ctx)
	switch received.Type {
	case "invoice.finalized", "customer.subscription.created", "customer.subscription.updated", "customer.subscription.deleted":
		return s.visitSoon(db, where("id = ?", models.Storable(received.Data.Object.Customer, models.MaxNameLength)))
	case "checkout.session.completed", "checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed", "checkout.session.expired",
		"payment_intent.succeeded", "payment_intent.payment_failed", "charge.refunded", "charge.refund.updated",
		"charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed":
		return s.followSoon(db, received.Data.Object.ID, received.Data.Object.PaymentIntent)
	case "v1.billing.meter.error_report_triggered", "v1.billing.meter.no_meter_found":
		err = s.raise(db, models.Alert{
			Type: models.BillingNeeded, At: s.now(), Once: "meter error " + day(s.now()),
			Message: "Stripe reports meter events that it could not count. Its Workbench has the causes. Any batch that is missing will be held on the Billing page.",
		})
		if err == nil {
			err = s.visitSoon(db, where("id IN (SELECT customer FROM batches WHERE "+isOpen+")"))
		}
	}
	return err
}

func (s *Service) visitSoon(db *gorm.DB, which func(*gorm.DB) *gorm.DB) error {
	moved := which(db.Model(&customer{})).Update("due", s.now())
	if moved.Error != nil || moved.RowsAffected == 0 {
		return moved.Error
	}
	defer s.store.Publish(store.Queued, 0)
	return jobs.Put(db, passJob, "", s.store.Clock())
}
