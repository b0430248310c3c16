package tenants

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const halted = store.Setting[bool]("halted")

// Halted reports whether an admin has halted every tenant's calls.
func (s *Service) Halted(ctx context.Context) (bool, error) { return halted.Get(s.read(ctx)) }

// Halt stops every tenant's calls at once, or lifts that.
func (s *Service) Halt(ctx context.Context, actor models.Actor, halt bool) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	edit := store.Edit{Action: "halt.lift", Subject: "all tenants", Refresh: true, Signal: store.Alerted}
	if halt {
		edit.Action = "halt.set"
	}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		was, err := halted.Get(tx)
		if err != nil || was == halt {
			return err
		}
		return errors.Join(halted.Set(tx, halt), recordHalt(tx, halt, s.store.Clock.Now()), s.alertHalt(tx, halt))
	})
}

// maxTopUp keeps a cap and its top-up together far from overflow.
const maxTopUp = 1_000_000_000 * budget.Dollar

// TopUp raises the plan's day and month caps for one tenant, until its current period ends. A lower cap
// of the tenant's own still applies.
func (s *Service) TopUp(ctx context.Context, actor models.Actor, slug string, request TopUpRequest) (*models.Terms, error) {
	day := request.Day
	month := request.Month
	return s.Edit(ctx, actor, slug, "tenant.top_up", func(tx *gorm.DB, tenant *models.Tenant) error {
		if repeat, err := request.isRepeat(tx, tenant.ID); repeat || err != nil {
			return err
		}
		terms, err := s.termsOf(ctx, *tenant)
		if err != nil {
			return err
		}
		now := s.store.Clock()
		topUp := &tenant.TopUp
		if topUp.Until <= models.At(now) {
			*topUp = models.TopUp{}
		}
		if min(day, month) < 0 || max(day, month) == 0 || day > maxTopUp-topUp.Day || month > maxTopUp-topUp.Month {
			return models.Invalid("month_usd", "must be above 0, unless day_usd is, and at most %s in all", maxTopUp.Dollars())
		}
		*topUp = models.TopUp{Day: topUp.Day + day, Month: topUp.Month + month, Until: models.At(terms.Calendar.Month(now).End)}
		return nil
	})
}

// ClearTopUp takes a tenant's caps back to its policy's.
func (s *Service) ClearTopUp(ctx context.Context, actor models.Actor, slug string) (*models.Terms, error) {
	return s.Edit(ctx, actor, slug, "tenant.top_up", func(_ *gorm.DB, tenant *models.Tenant) error {
		tenant.TopUp = models.TopUp{}
		return nil
	})
}
