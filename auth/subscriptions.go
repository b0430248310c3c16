package auth

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Topic is something that a person can choose to get by email.
type Topic string

// Subscriptions are what a person has chosen to get by email.
type Subscriptions struct {
	Version int64   `json:"version"`
	Topics  []Topic `json:"topics" doc:"Types of alert, and statement.closed"`
}

// Subscriptions returns what the person gets by email.
func (p Person) Subscriptions() Subscriptions {
	subscriptions := Subscriptions{Version: p.TopicsVersion + 1}
	for topic := range strings.FieldsSeq(p.Topics) {
		subscriptions.Topics = append(subscriptions.Topics, Topic(topic))
	}
	return subscriptions
}

// Subscribe replaces a person's topics, which the caller has checked. People may do it for themselves, and admins for anyone.
func (s *Service) Subscribe(ctx context.Context, actor models.Actor, personID int64, topics []Topic, version *int64) (Subscriptions, error) {
	person, err := s.Person(ctx, actor, personID)
	if err != nil {
		return Subscriptions{}, err
	}
	before := person.Subscriptions()
	if err = store.Expect(&models.Versioned{Version: before.Version}, version); err != nil {
		return before, err
	}
	var names []string
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		names = append(names, string(topic))
	}
	if strings.Join(names, " ") == person.Topics {
		return before, nil
	}
	person.Topics = strings.Join(names, " ")
	person.TopicsVersion++
	edit := store.Edit{Action: "person.subscribe", Subject: person.Email, TenantID: person.TenantID, OwnAccount: personID == actor.ID}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		if err := tx.Select("topics", "topics_version").Updates(&person).Error; err != nil {
			return err
		}
		return store.Compare(changes, before, person.Subscriptions())
	})
	return person.Subscriptions(), err
}

// Subscribers returns the admins, and the members of one tenant, who have chosen any of the topics.
func (s *Service) Subscribers(ctx context.Context, tenantID int64, topics ...Topic) ([]Person, error) {
	var people []Person
	err := s.read(ctx).Where("tenant_id IN (0, ?) AND topics <> ''", tenantID).Order("id").Find(&people).Error
	isWanted := func(topic Topic) bool { return slices.Contains(topics, topic) }
	return slices.DeleteFunc(people, func(person Person) bool { return !slices.ContainsFunc(person.Subscriptions().Topics, isWanted) }), err
}
