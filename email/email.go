// Package email queues messages in the database, and sends them through the installation's SMTP server.
package email

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Kind is what a message is about.
type Kind string

// The kinds of message.
const (
	Invitation    Kind = "invitation"
	PasswordReset Kind = "password_reset"
	Alert         Kind = "alert"
	BalanceAlert  Kind = "balance_alert"
	Digest        Kind = "digest"
	Statement     Kind = "statement"
)

// Status is where a message stands.
type Status string

// The statuses of a message.
const (
	Pending Status = "pending"
	Sent    Status = "sent"
	Failed  Status = "failed"
)

// Content is what a message says. HTML is optional, and an alternative to Text.
type Content struct {
	Subject, Text, HTML string
}

// Message is one email to one person, and its line in the log. It is deleted with the person.
type Message struct {
	ID       int64 `gorm:"primaryKey"`
	PersonID int64
	// TenantID is that of the tenant that it is about, or 0.
	TenantID  int64
	Recipient string
	Kind      Kind
	Subject   string
	// The bodies are encrypted, as they may have a link that signs someone in. They are erased once sent.
	SealedText string
	SealedHTML string `gorm:"column:sealed_html"`
	// MessageID is the same in every attempt, so that a mailbox can drop a repeat.
	MessageID string
	Created   models.Time
	// Expires is when its link stops working, or 0.
	Expires  models.Time
	Status   Status
	Attempts int
	Due      models.Time
	// Problem says why the latest attempt failed.
	Problem string
}

// TableName implements gorm's Tabler.
func (Message) TableName() string { return "emails" }

// Config is what the service is started with.
type Config struct {
	// Origin is the scheme and host that the links in messages start with.
	Origin string
	// RootCAs verify the server's certificate. If nil, the system's do.
	RootCAs *x509.CertPool
}

// Service is the installation's SMTP settings and its outgoing messages.
type Service struct {
	Config
	store *store.Store
}

// New makes the service, and gives the queue its deliveries.
func New(st *store.Store, queue *jobs.Queue, config Config) *Service {
	s := &Service{Config: config, store: st}
	queue.Handle(sendJob, 1, s.sendDue)
	return s
}

// Queue stores a message in the caller's transaction. The message says who it is for, its Kind and when it Expires.
// Publish store.Queued after the commit.
func (s *Service) Queue(tx *gorm.DB, message Message, content Content) error {
	message.Subject = models.Storable(strings.Join(strings.Fields(content.Subject), " "), models.MaxNameLength)
	message.SealedText = s.store.Vault.Seal(content.Text)
	message.SealedHTML = s.store.Vault.Seal(content.HTML)
	message.MessageID = rand.Text()
	message.Status = Pending
	message.Created = s.store.Clock.Now()
	message.Due = message.Created
	if err := tx.Create(&message).Error; err != nil {
		return err
	}
	return jobs.Put(tx, sendJob, "", message.Due.Time())
}

// Withdraw deletes a person's unsent messages of those kinds.
func Withdraw(tx *gorm.DB, personID int64, kinds ...Kind) error {
	return tx.Where("person_id = ? AND kind IN ? AND status <> ?", personID, kinds, Sent).Delete(&Message{}).Error
}

// CountSince counts the messages of one kind that were queued for a person after a time.
func CountSince(tx *gorm.DB, personID int64, kind Kind, since models.Time) (count int64, err error) {
	err = tx.Model(&Message{}).Where("person_id = ? AND kind = ? AND created > ?", personID, kind, since).Count(&count).Error
	return count, err
}

// keepFor is how long a message stays in the log, and so the longest outage that it can wait out.
const keepFor = 30 * 24 * time.Hour

// Prune deletes old messages.
func (s *Service) Prune(ctx context.Context) error {
	return store.DeleteInBatches(ctx, s.store, "emails", "created < ?", s.store.Clock.Now().Add(-keepFor))
}

// Erase deletes the messages about a closed tenant.
func Erase(tx *gorm.DB, tenantID int64) error {
	return tx.Where("tenant_id = ? AND tenant_id <> 0", tenantID).Delete(&Message{}).Error
}
