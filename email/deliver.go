package email

import (
	"context"
	"crypto/rand"
	"errors"
	"net/mail"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// sendJob is one job for all messages, so a server that is down takes up one worker.
const sendJob jobs.Kind = "email.send"

const messagesPerTurn = 50

// retryAfter is the wait after each failed attempt. The last one repeats.
var retryAfter = []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute}

func pending(db *gorm.DB) *gorm.DB { return db.Model(&Message{}).Where("status = 'pending'") }

// sendDue sends what is due, and stops at the first failure that every message would meet.
func (s *Service) sendDue(ctx context.Context, _ jobs.Job) (next time.Time, err error) {
	to, err := loadServer(s.store.Read.WithContext(ctx))
	if err != nil || !to.Enabled() {
		return next, err
	}
	var due []Message
	// Messages with a link go first, as someone is waiting for them.
	query := pending(s.store.Read.WithContext(ctx)).Where("due <= ?", s.store.Clock.Now()).Order("expires = 0, id")
	if err = query.Limit(messagesPerTurn).Find(&due).Error; err != nil {
		return next, err
	}
	for _, message := range due {
		serverFailed := s.attempt(ctx, to, &message)
		// A message that has gone must be recorded, even during a shutdown.
		write := s.store.Write.WithContext(context.WithoutCancel(ctx))
		if err = write.Select("status", "attempts", "due", "problem", "sealed_text", "sealed_html").Updates(&message).Error; err != nil {
			return next, err
		}
		if serverFailed {
			return message.Due.Time(), nil
		}
	}
	var first models.Time
	err = pending(s.store.Read.WithContext(ctx)).Select("COALESCE(MIN(due), 0)").Scan(&first).Error
	return first.Time(), err
}

// attempt sends a message once, and notes in it how that went and when to try again.
func (s *Service) attempt(ctx context.Context, to server, message *Message) (serverFailed bool) {
	if message.Expires != 0 && message.Expires <= s.store.Clock.Now() {
		message.Status = Failed
		message.Problem = "its link expired before it could be sent"
		return false
	}
	text, textErr := s.store.Vault.Open(message.SealedText)
	html, htmlErr := s.store.Vault.Open(message.SealedHTML)
	err := errors.Join(textErr, htmlErr)
	if err == nil {
		err = s.send(ctx, to, message, Content{Subject: message.Subject, Text: text, HTML: html})
	}
	message.Attempts++
	if err == nil {
		message.Status = Sent
		message.Problem = ""
		message.SealedText = ""
		message.SealedHTML = ""
		return false
	}
	message.Problem = explain(err)
	message.Due = s.store.Clock.Now().Add(retryAfter[min(message.Attempts, len(retryAfter))-1])
	if refusalOf(err) == permanentRefusal {
		message.Status = Failed
	}
	return refusalOf(err) == 0
}

// makeDue has the messages with any of those statuses tried now, unless their links have expired.
func (s *Service) makeDue(tx *gorm.DB, statuses ...Status) error {
	now := s.store.Clock.Now()
	usable := tx.Model(&Message{}).Where("status IN ? AND (expires = 0 OR expires > ?)", statuses, now)
	if err := usable.Updates(Message{Status: Pending, Due: now}).Error; err != nil {
		return err
	}
	return jobs.Put(tx, sendJob, "", now.Time())
}

// Retry has every message that is waiting, or was refused, tried now.
func (s *Service) Retry(ctx context.Context, actor models.Actor) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	edit := store.Edit{Action: "email.retry", Subject: "Email", Signal: store.Queued}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error { return s.makeDue(tx, Pending, Failed) })
}

// SendTest sends one message now, without retries. Its error says why the server did not take it.
func (s *Service) SendTest(ctx context.Context, actor models.Actor, recipient string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	address, err := mail.ParseAddress(strings.TrimSpace(recipient))
	if err != nil {
		return models.Invalid("to", "must be an address such as name@example.com")
	}
	var to server
	err = s.store.Change(ctx, actor, store.Edit{Action: "email.test", Subject: address.Address}, func(tx *gorm.DB) (err error) {
		to, err = loadServer(tx)
		if err == nil && !to.Enabled() {
			return models.Errorf(models.Conflict, "Email is not set up. Save a server first.")
		}
		return err
	})
	if err != nil {
		return err
	}
	message := Message{Recipient: address.String(), MessageID: rand.Text(), Created: s.store.Clock.Now()}
	content := Content{Subject: "A test from Farecap", Text: "Farecap can send email. Links in its messages start with " + s.Origin + "\n"}
	if err = s.send(ctx, to, &message, content); err != nil {
		return models.Errorf(models.InvalidValue, "The mail server did not take the test: %s.", explain(err))
	}
	return nil
}
