package billing

import (
	"context"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

// Unlink ends a tenant's link to a customer. Repeating it does nothing, and it never ends a link to another customer.
func (s *Service) Unlink(ctx context.Context, actor models.Actor, terms *models.Terms, customer string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	tenant := &terms.Tenant
	if tenant.StripeCustomer == "" {
		return nil
	}
	if tenant.StripeCustomer != customer {
		return models.Errorf(models.Conflict, "%s has since been linked to %s, and stays linked.", tenant.Name, tenant.StripeCustomer)
	}
	_, err := s.config.Tenants.Put(ctx, actor, tenant.Slug, tenants.TenantChange{StripeCustomer: models.Set(""), Version: &tenant.Version})
	return err
}
