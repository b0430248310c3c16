package tenants

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Link is a tenant's Stripe customer, from a caller that has already asked Stripe for its anchor.
type Link struct {
	Customer string
	// BillFrom is a date or a time, or empty for the default.
	BillFrom string
	Anchor   models.Time
}

func (l Link) applyTo(db *gorm.DB, tenant *models.Tenant, now models.Time) error {
	if tenant.Closed != 0 {
		return models.Errorf(models.Conflict, "This tenant is closed.")
	}
	change := TenantChange{StripeCustomer: models.Set(l.Customer)}
	if l.BillFrom != "" {
		change.BillFrom = models.Set(l.BillFrom)
	}
	if err := checkCustomer(&l.Customer); err != nil {
		return err
	}
	if err := change.apply(db, tenant); err != nil {
		return err
	}
	return change.link(db, tenant, l.Anchor, now)
}

// TryLink returns a tenant as Link would leave it, and changes nothing.
func (s *Service) TryLink(ctx context.Context, actor models.Actor, slug string, link Link) (models.Tenant, error) {
	if err := actor.RequireAdmin(); err != nil {
		return models.Tenant{}, err
	}
	tenant, err := tenantNamed(s.read(ctx), slug)
	if err == nil {
		err = link.applyTo(s.read(ctx), &tenant, s.store.Clock.Now())
	}
	return tenant, err
}

// Link links a tenant that exists.
func (s *Service) Link(ctx context.Context, actor models.Actor, slug string, link Link) error {
	_, err := s.Edit(ctx, actor, slug, "tenant.link", func(tx *gorm.DB, tenant *models.Tenant) error {
		return link.applyTo(tx, tenant, s.store.Clock.Now())
	})
	return err
}

// recordLink keeps the link that an edit ends, so that what was waiting under it is still billed.
func (s *Service) recordLink(tx *gorm.DB, before models.Tenant, tenant *models.Tenant, now models.Time) error {
	if before.StripeCustomer == tenant.StripeCustomer {
		return nil
	}
	tenant.Linked = now
	if before.StripeCustomer == "" {
		return nil
	}
	links := before.Links()
	ended := &links[len(links)-1]
	ended.Until = now
	if tenant.StripeCustomer != "" {
		ended.BillFrom = now // The new link takes over what was waiting.
	}
	tenant.PastLinks = links
	if s.LinkEnded == nil {
		return nil
	}
	return s.LinkEnded(tx, tenant, ended)
}
