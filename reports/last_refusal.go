package reports

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Refusal is a call that a limit refused.
type Refusal struct {
	At models.Time
	// Reason names the end user, if the limit is theirs.
	Reason budget.Reason
}

// LastRefusal returns the refusal of a run's latest call, or nil if that call was not refused.
func (s *Service) LastRefusal(ctx context.Context, bill *Bill) (*Refusal, error) {
	if bill.Flags&models.Refused == 0 {
		return nil, nil
	}
	var event models.Event
	err := s.store.Current(ctx).Where("run_id = ? AND kind = ?", bill.ID, models.RefusalEvent).Order("id DESC").Limit(1).Find(&event).Error
	if err != nil || event.Detail.Reason == nil {
		return nil, err
	}
	for _, hold := range bill.Holds {
		if hold.ID > event.ID {
			return nil, nil
		}
	}
	var entry models.Entry
	err = s.store.Current(ctx).Where("run_id = ?", bill.ID).Order("seq DESC").Limit(1).Find(&entry).Error
	if err != nil || !comesFirst(&entry, &event) {
		return nil, err
	}
	return &Refusal{At: event.At, Reason: *reasonWithUser(event.Detail.Reason, event.UserLabel)}, nil
}

// markRefused looks for the users' refusals among the tenant's latest events. A user who keeps calling stays among those.
func markRefused(tx *gorm.DB, tenantID int64, users []User) error {
	const eventsRead = 1000
	latest := tx.Table("events").Select("kind, user_label, at").Where("tenant_id = ?", tenantID).Order("id DESC").Limit(eventsRead)
	var refusals []models.Event
	err := tx.Table("(?) AS latest", latest).Select("user_label, MAX(at) AS at").Where("kind = ?", models.RefusalEvent).Group("user_label").Scan(&refusals).Error
	refusedAt := map[string]models.Time{}
	for _, refusal := range refusals {
		refusedAt[refusal.UserLabel] = refusal.At
	}
	for index := range users {
		user := &users[index]
		user.Refused = refusedAt[user.Name] > max(user.LastAt, user.Day.Start)
	}
	return err
}
