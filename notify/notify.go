// Package notify emails people the alerts, digests and statements that they have chosen.
package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
)

// maxPerHour is how many messages of one kind a person gets in an hour, so that a runaway agent can't flood a mailbox.
const maxPerHour = 30

const rowsPerRead = 100

// Service turns new alerts and closed statements into messages.
type Service struct {
	Store     *store.Store
	Auth      *auth.Service
	Email     *email.Service
	Tenants   *tenants.Service
	Reports   *reports.Service
	Workflows *workflows.Service
}

// TopicsFor lists what a tenant's members can choose or, with no tenant, what admins can.
func TopicsFor(tenantID int64) []auth.Topic {
	topics := []auth.Topic{views.StatementTopic}
	for _, kind := range alerts.TypesFor(tenantID) {
		topics = append(topics, auth.Topic(kind))
	}
	return topics
}

// Subscribe replaces what a person gets by email.
func (s *Service) Subscribe(ctx context.Context, actor models.Actor, personID int64, topics []auth.Topic, version *int64) (auth.Subscriptions, error) {
	person, err := s.Auth.Person(ctx, actor, personID)
	if err != nil {
		return auth.Subscriptions{}, err
	}
	known := TopicsFor(person.TenantID)
	if slices.ContainsFunc(topics, func(topic auth.Topic) bool { return !slices.Contains(known, topic) }) {
		return auth.Subscriptions{}, models.Invalid("topics", "may list only %v", known)
	}
	return s.Auth.Subscribe(ctx, actor, personID, topics, version)
}

// Run queues messages until ctx ends.
func (s *Service) Run(ctx context.Context) {
	jobs.Follow(ctx, s.Store, "queueing email", s.Dispatch, store.Alerted)
}

// Dispatch queues the messages of every alert and statement that has had none queued, and withdraws those that are out of date.
func (s *Service) Dispatch(ctx context.Context) error {
	return errors.Join(s.dispatchAlerts(ctx), s.withdrawBalanceAlerts(ctx), s.dispatchStatements(ctx))
}

// mailing is one message for several people. It is the same for admins and members, so it must show no cost.
type mailing struct {
	kind       email.Kind
	tenantID   int64
	content    views.Email
	recipients []auth.Person
}

// subscribers returns nobody while email is off.
func (s *Service) subscribers(ctx context.Context, tenantID int64, topics ...auth.Topic) ([]auth.Person, error) {
	people, err := s.Auth.Subscribers(ctx, tenantID, topics...)
	if err != nil || len(people) == 0 {
		return nil, err
	}
	if enabled, err := email.Enabled(s.Store.Read.WithContext(ctx)); !enabled {
		return nil, err
	}
	return people, nil
}

// queue marks a table's rows as emailed, and stores their mailings, which are by the rows' ids.
func (s *Service) queue(ctx context.Context, table string, mailings map[int64]mailing) error {
	var hasRecipients bool
	err := s.Store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		// Another node may have read the same rows. Each goes to whoever marks it.
		var claimed []int64
		mark := "UPDATE " + table + " SET emailed = TRUE WHERE id IN ? AND NOT emailed RETURNING id"
		if err := tx.Raw(mark, slices.Collect(maps.Keys(mailings))).Scan(&claimed).Error; err != nil {
			return err
		}
		slices.Sort(claimed)
		for _, id := range claimed {
			for _, person := range mailings[id].recipients {
				hasRecipients = true
				if err := s.queueFor(tx, person, mailings[id]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if hasRecipients {
		s.Store.Publish(store.Queued, 0)
	}
	return err
}

func (s *Service) queueFor(tx *gorm.DB, person auth.Person, mailing mailing) error {
	recent, err := email.CountSince(tx, person.ID, mailing.kind, s.Store.Clock.Now().Add(-time.Hour))
	if err != nil || recent >= maxPerHour {
		return err
	}
	mailing.content.IsLastForNow = recent == maxPerHour-1
	content, err := mailing.content.Render(tx.Statement.Context, s.Email.Origin)
	if err != nil {
		return err
	}
	return s.Email.Queue(tx, email.Message{PersonID: person.ID, TenantID: mailing.tenantID, Recipient: person.Email, Kind: mailing.kind}, content)
}
