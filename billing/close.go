package billing

import (
	"cmp"
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Close ends a tenant for good: it is suspended, its runs are stopped, its keys and people are revoked, its content is
// erased, and what it owes is sent. Its amounts stay. Whatever can't be sent now is retried like any
// other tenant's, and closing again does no harm.
func (s *Service) Close(ctx context.Context, actor models.Actor, slug string) (Outcome, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Outcome{}, err
	}
	terms, err := s.config.Tenants.Suspend(ctx, actor, slug, true)
	if err == nil {
		err = s.config.Ledger.StopAll(ctx, terms.Tenant.ID)
	}
	if err == nil {
		err = s.awaitCalls(ctx, terms.Tenant.ID)
	}
	if err != nil {
		return Outcome{}, err
	}
	erasing, cancel := store.AllowSlowQueries(ctx)
	defer cancel()
	terms, err = s.config.Tenants.Edit(erasing, actor, slug, "tenant.close", func(tx *gorm.DB, tenant *models.Tenant) error {
		tenant.Closed = cmp.Or(tenant.Closed, s.now())
		for _, erase := range s.config.Erasers {
			if err := erase(tx, tenant.ID); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return s.sendLast(ctx, &terms.Tenant)
}

// awaitCalls waits for the calls that the suspension stopped to be booked.
func (s *Service) awaitCalls(ctx context.Context, tenantID int64) error {
	const poll = 100 * time.Millisecond
	waiting, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	for {
		var holds int64
		if err := s.store.Current(ctx).Model(&models.Hold{}).Where("tenant_id = ?", tenantID).Count(&holds).Error; err != nil || holds == 0 {
			return err
		}
		if sleep(waiting, poll) != nil {
			return models.Errorf(models.Conflict,
				"The tenant is suspended, but it still has calls in progress. Close it again in a minute, or once its provider batches and holds have ended.")
		}
	}
}

func (s *Service) sendLast(ctx context.Context, tenant *models.Tenant) (Outcome, error) {
	var report Report
	stripe, err := s.client(ctx)
	if err == nil && tenant.StripeCustomer != "" {
		report, err = s.sync(ctx, &round{stripe: stripe, asked: true}, []string{tenant.StripeCustomer})
	} else {
		report, err = s.unsent(ctx, tenant.ID)
	}
	for _, outcome := range report.Tenants {
		if outcome.Tenant == tenant.Slug {
			return outcome, err
		}
	}
	return Outcome{}, err
}

// unsent reports on a tenant for which nothing can be sent from here.
func (s *Service) unsent(ctx context.Context, tenantID int64) (Report, error) {
	connection, err := s.Connection(ctx, models.Farecap)
	if err != nil {
		return Report{}, err
	}
	standings, err := s.standings(ctx, connection.Live, where("id = ?", tenantID))
	return new(round).report(standings), err
}
