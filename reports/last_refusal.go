package reports

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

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
func (s *Service) LastRefusal(ctx context.Context, run *Run) (*Refusal, error) {
	if !run.Flags.Has(models.Refused) {
		return nil, nil
	}
	db := s.store.Current(ctx)
	var event models.Event
	err := db.Where("run_id = ? AND kind = ?", run.ID, models.RefusalEvent).Order("id DESC").Limit(1).Find(&event).Error
	if err != nil || event.Detail.Reason == nil {
		return nil, err
	}
	return unlessCalledSince(db, &event, gorm.Expr("run_id = ?", run.ID))
}

// unlessCalledSince returns an event's refusal, or nil if a later hold or entry meets a condition.
func unlessCalledSince(db *gorm.DB, event *models.Event, condition clause.Expr) (*Refusal, error) {
	var laterHolds int64
	err := db.Model(&models.Hold{}).Where("tenant_id = ? AND id > ?", event.TenantID, event.ID).Where(condition).Count(&laterHolds).Error
	if err != nil || laterHolds > 0 {
		return nil, err
	}
	var entry models.Entry
	err = db.Where(condition).Order("seq DESC").Limit(1).Find(&entry).Error
	if err != nil || !comesFirst(&entry, event) {
		return nil, err
	}
	return &Refusal{At: event.At, Reason: *reasonWithUser(event.Detail.Reason, event.UserLabel)}, nil
}

// TenantRefusals returns, by tenant id, the refusals of those tenants whose latest call was refused by a limit of the
// whole tenant, or by its balance. One is left out once its limit has been raised or has started anew.
func (s *Service) TenantRefusals(ctx context.Context, actor models.Actor, tenants ...*models.Terms) (map[int64]*Refusal, error) {
	byID := map[int64]*models.Terms{}
	for _, terms := range tenants {
		if err := actor.Read(terms.Tenant.ID); err != nil {
			return nil, err
		}
		byID[terms.Tenant.ID] = terms
	}
	// A tenant that keeps calling has a refusal among its latest events.
	const latestRefusals = `SELECT (
			SELECT MAX(id) FROM (SELECT id, kind FROM events WHERE tenant_id = tenants.id ORDER BY id DESC LIMIT 100) AS latest WHERE kind = 'refusal'
		) FROM tenants WHERE id IN ?`
	db := s.store.Current(ctx)
	var events []*models.Event
	if err := db.Where("id IN ("+latestRefusals+")", slices.Collect(maps.Keys(byID))).Find(&events).Error; err != nil {
		return nil, err
	}
	refusals := map[int64]*Refusal{}
	for _, event := range events {
		if !stillRefusesTenant(event, byID[event.TenantID], s.store.Clock.Now()) {
			continue
		}
		refusal, err := unlessCalledSince(db, event, gorm.Expr("tenant_id = ?", event.TenantID))
		if err != nil {
			return nil, err
		}
		refusals[event.TenantID] = refusal
	}
	return refusals, nil
}

func stillRefusesTenant(event *models.Event, terms *models.Terms, now models.Time) bool {
	reason := event.Detail.Reason
	switch {
	case reason == nil || reason.Kind() == nil || !terms.Plan.Enforcement().Refuses:
		return false
	case reason.Kind() == budget.Balance:
		return terms.Plan.IsPrepaid()
	case reason.Kind().Scope.Subject != budget.OfTenant:
		return false
	}
	limit, set := budget.Find(terms.Limits(now, nil), reason.Kind())
	return set && limit.Max <= reason.Max && models.SpanOf(terms.Calendar.Window(limit.Scope.Interval, now.Time())).Contains(event.At)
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
