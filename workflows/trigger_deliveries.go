package workflows

import (
	"context"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// KeepDeliveriesFor is how long a delivery stays in the log after its latest attempt.
const KeepDeliveriesFor = 30 * 24 * time.Hour

// TriggerDelivery is one signed message to a trigger, however often it was sent.
type TriggerDelivery struct {
	ID         int64 `gorm:"primaryKey"`
	WorkflowID int64
	DeliveryID string
	// Received is the time of its latest attempt.
	Received models.Time
	Attempts int64
	// Run names the run that it started. Otherwise Refusal says why there is none, unless it was only a test.
	Run, Refusal string
	// RunStatus is not stored.
	RunStatus models.RunStatus `gorm:"->"`
}

// DeliveryResult is what came of a delivery.
type DeliveryResult string

// The results.
const (
	DeliveryStarted DeliveryResult = "started"
	DeliveryRefused DeliveryResult = "refused"
	DeliveryIgnored DeliveryResult = "ignored"
)

// Result returns what came of the delivery.
func (d TriggerDelivery) Result() DeliveryResult {
	switch {
	case d.Run != "":
		return DeliveryStarted
	case d.Refusal != "":
		return DeliveryRefused
	}
	return DeliveryIgnored
}

// logDelivery records an attempt. Once a delivery has a run, no later attempt takes that away.
func (s *Service) logDelivery(ctx context.Context, workflow *Workflow, deliveryID, run string, failure error) error {
	var refusal string
	if failure != nil {
		refusal = models.AsError(failure).Message
	}
	const upsert = `INSERT INTO trigger_deliveries AS d (workflow_id, delivery_id, received, attempts, run, refusal) VALUES (?, ?, ?, 1, ?, ?)
		ON CONFLICT (workflow_id, delivery_id) DO UPDATE SET received = excluded.received, attempts = d.attempts + 1,
			run = CASE WHEN d.run = '' THEN excluded.run ELSE d.run END,
			refusal = CASE WHEN d.run = '' THEN excluded.refusal ELSE '' END`
	defer s.store.Publish(store.Progressed, workflow.TenantID)
	return s.store.Write.WithContext(ctx).Exec(upsert, workflow.ID, deliveryID, s.store.Clock.Now(), run, refusal).Error
}

// TriggerDeliveries returns a page of a workflow's deliveries, newest first.
func (s *Service) TriggerDeliveries(ctx context.Context, actor models.Actor, workflow *Workflow, paging store.Paging) (store.Page[TriggerDelivery], error) {
	if err := actor.Read(workflow.TenantID); err != nil {
		return store.Page[TriggerDelivery]{}, err
	}
	query := s.store.Current(ctx).Table("trigger_deliveries AS d").Select("d.*, COALESCE(runs.status, '') AS run_status").
		Joins("LEFT JOIN runs ON runs.tenant_id = ? AND runs.name = d.run", workflow.TenantID).Where("d.workflow_id = ?", workflow.ID)
	return store.ListNewest(query, "d.id", paging, func(delivery TriggerDelivery) int64 { return delivery.ID })
}

// PruneDeliveries deletes the deliveries that are older than KeepDeliveriesFor. A repeat of one still finds its run.
func (s *Service) PruneDeliveries(ctx context.Context) error {
	return store.DeleteInBatches(ctx, s.store, "trigger_deliveries", "received < ?", s.store.Clock.Now().Add(-KeepDeliveriesFor))
}
