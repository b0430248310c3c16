package billing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// These start the Once of the alerts that stand for no Issue.
const (
	stillSpending = "still spending "
	clockWentBack = "clock "
)

// isUnresolved repeats the condition of the index alerts_about_billing word for word.
const isUnresolved = "NOT resolved AND type IN ('billing.needs_attention', 'sync.failed')"

// raiseAlerts raises an alert for each issue once, and a failing sync once a day.
func (s *Service) raiseAlerts(ctx context.Context, r *round, standings []*Standing) error {
	var alerts []models.Alert
	now := s.now()
	failure := r.stopped
	for _, id := range slices.Sorted(maps.Keys(r.failures)) {
		failure = cmp.Or(failure, r.failures[id])
	}
	for _, standing := range standings {
		for _, issue := range standing.Issues {
			alerts = append(alerts, models.Alert{
				TenantID: standing.TenantID, Type: models.BillingNeeded, At: now, Message: issue.Problem + " " + issue.NextStep,
				Once: fmt.Sprint(issue.alertPrefix(), standing.Customer, " ", r.stripe.live, " ", now.Time().Format("2006-01")),
			})
		}
	}
	if failure != nil {
		alerts = append(alerts, models.Alert{
			Type: models.SyncFailed, At: now, Once: day(now), Critical: refusesKey(failure),
			Message: "A Stripe sync failed. No usage is lost. " + models.AsError(failure).Message,
		})
	}
	return s.raise(s.store.Write.WithContext(ctx), alerts...)
}

func (s *Service) raise(db *gorm.DB, alerts ...models.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	defer s.store.Publish(store.Alerted, 0)
	return store.Raise(db, alerts...)
}

// resolveAlerts resolves the alerts whose cause has gone, whether by a decision here, an edit of the tenant or a change in Stripe.
func (s *Service) resolveAlerts(ctx context.Context) error {
	connection, err := s.Connection(ctx, models.Farecap)
	if err != nil {
		return err
	}
	db := s.store.Read.WithContext(ctx) // Billing's alerts don't pass through the ledger's log.
	var alerts []models.Alert
	if err = db.Select("id, tenant_id, type, once").Where(isUnresolved).Find(&alerts).Error; err != nil || len(alerts) == 0 {
		return err
	}
	var failing int64
	if err = db.Model(&customer{}).Where("live = ? AND failure <> ''", connection.Live).Count(&failing).Error; err != nil {
		return err
	}
	standings, err := s.standings(ctx, connection.Live, where("id IN (SELECT tenant_id FROM alerts WHERE "+isUnresolved+")"))
	if err != nil {
		return err
	}
	standingOf := indexBy(standings, func(standing *Standing) int64 { return standing.TenantID })
	var gone []int64
	for _, alert := range alerts {
		recovered := alert.Type == models.SyncFailed && !strings.HasPrefix(alert.Once, clockWentBack) && failing == 0 && connection.Failure == ""
		if standing := standingOf[alert.TenantID]; recovered || standing != nil && !standing.hasCauseOf(alert) {
			gone = append(gone, alert.ID)
		}
	}
	for some := range slices.Chunk(gone, store.BatchSize) {
		if err = s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return resolveAll(tx, some) }); err != nil {
			return err
		}
		s.store.Publish(store.Alerted, 0)
	}
	return nil
}

// resolveAll also frees each tenant's alert's Once, so that a problem that comes back is raised again.
// A failing sync stays at one alert a day.
func resolveAll(tx *gorm.DB, ids []int64) error {
	err := tx.Exec("UPDATE alerts SET once = 'resolved ' || id WHERE id IN ? AND tenant_id <> 0", ids).Error
	if err == nil {
		err = store.Resolve(tx.Where("id IN ?", ids), models.BillingNeeded)
	}
	if err == nil {
		err = store.Resolve(tx.Where("id IN ?", ids), models.SyncFailed)
	}
	return err
}

func (s *Standing) hasCauseOf(alert models.Alert) bool {
	if strings.HasPrefix(alert.Once, stillSpending) {
		return s.customer.hasEnded() && !s.tenant.Suspended && s.tenant.Closed == 0 && !s.onlyBuysCredit
	}
	return slices.ContainsFunc(s.Issues, func(issue Issue) bool { return strings.HasPrefix(alert.Once, issue.alertPrefix()) })
}
