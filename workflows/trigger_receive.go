package workflows

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/farecap/farecap/internal/signing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MaxDeliveryBytes is the size of the largest request to a trigger. It leaves room for an input that is URL-encoded.
const MaxDeliveryBytes = 4 * maxTextLength

// noteRejectionsEvery limits the writes that a sender without the secret can cause.
const noteRejectionsEvery = 5 * time.Second

// Receive starts the run for a request to a trigger, or returns the run that its delivery id started before.
// The run has no name for a sender's test, which starts nothing. A body over MaxDeliveryBytes may be cut after one more byte.
func (s *Service) Receive(ctx context.Context, publicID string, header http.Header, body []byte) (Run, error) {
	db := s.store.Read.WithContext(ctx)
	trigger, err := store.Named[Trigger](db.Where("sealed_secret <> ''"), "public_id", publicID, "trigger")
	if err != nil {
		return Run{}, err
	}
	workflow, err := store.First[Workflow](db.Where("id = ?", trigger.WorkflowID), "trigger")
	if err != nil {
		return Run{}, err
	}
	message, err := s.verify(trigger, header, body)
	if err != nil {
		return Run{}, errors.Join(err, s.noteRejection(ctx, workflow.TenantID, trigger, err))
	}
	var run Run
	if !message.IsPing {
		run, err = s.startOnce(ctx, &workflow, message)
	}
	// If the log fails, the sender retries, and gets the same run.
	return run, errors.Join(err, s.logDelivery(context.WithoutCancel(ctx), &workflow, message.ID, run.Name, err))
}

func (s *Service) verify(trigger Trigger, header http.Header, body []byte) (signing.Message, error) {
	if len(body) > MaxDeliveryBytes {
		return signing.Message{}, models.Errorf(models.TooLarge, "The request body may be at most %d KiB.", MaxDeliveryBytes>>10)
	}
	secret, err := s.store.Vault.Open(trigger.SealedSecret)
	if err != nil {
		return signing.Message{}, err
	}
	message, err := signing.Verify(secret, header, body)
	if err != nil {
		return message, models.Errorf(models.Unauthorized, "%s", err)
	}
	return message, models.CheckName("webhook-id", message.ID)
}

func (s *Service) noteRejection(ctx context.Context, tenantID int64, trigger Trigger, rejection error) error {
	now := s.store.Clock.Now()
	if trigger.Rejected.Add(noteRejectionsEvery) > now {
		return nil
	}
	noted := Trigger{Rejected: now, Rejection: models.AsError(rejection).Message}
	defer s.store.Publish(store.Progressed, tenantID)
	return s.store.Write.WithContext(ctx).Model(&trigger).Updates(noted).Error
}

// startOnce names the run after the delivery, so the ledger makes only one, whichever nodes are asked and however
// much later. Nobody can work the name out, and so no key can make that run first.
func (s *Service) startOnce(ctx context.Context, workflow *Workflow, message signing.Message) (Run, error) {
	name := "run_" + s.store.Vault.Pseudonym(fmt.Sprintf("delivery %d %s", workflow.ID, message.ID))[:26]
	earlier, err := findRun(s.store.Read.WithContext(ctx), workflow.TenantID, name)
	if !models.Is(err, models.NotFound) {
		return earlier, err
	}
	var input string
	if workflow.Kind == Agent {
		input = string(message.Body)
	}
	if cleanText("input", &input) != nil {
		return Run{}, models.Errorf(models.TooLarge, "The body is an agent's input, which may have at most %d KiB.", maxTextLength>>10)
	}
	run, err := s.start(ctx, models.Farecap, workflow, name, input)
	if err == nil {
		return run, nil
	}
	// A concurrent copy may have started the run, and used up the limit that has now refused this one.
	if earlier, findErr := findRun(s.store.Read.WithContext(ctx), workflow.TenantID, name); findErr == nil {
		return earlier, nil
	}
	return Run{}, err
}
