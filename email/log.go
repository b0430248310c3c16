package email

import (
	"context"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Log returns to an admin a page of the messages, newest first and without their bodies.
func (s *Service) Log(ctx context.Context, actor models.Actor, paging store.Paging) (store.Page[Message], error) {
	if err := actor.RequireAdmin(); err != nil {
		return store.Page[Message]{}, err
	}
	query := s.store.Read.WithContext(ctx).Omit("sealed_text", "sealed_html")
	return store.ListNewest(query, "id", paging, func(message Message) int64 { return message.ID })
}

// Outage is the messages that are waiting after a failure. Its zero value says that there is none.
type Outage struct {
	Waiting int64
	// Problem is that of the latest failed attempt.
	Problem string
}

// Outage tells an admin whether messages are failing to go out.
func (s *Service) Outage(ctx context.Context, actor models.Actor) (outage Outage, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return outage, err
	}
	err = pending(s.store.Read.WithContext(ctx)).Select("problem").Where("attempts > 0").Order("due DESC").Limit(1).Scan(&outage.Problem).Error
	if err != nil || outage.Problem == "" {
		return outage, err
	}
	err = pending(s.store.Read.WithContext(ctx)).Count(&outage.Waiting).Error
	return outage, err
}
