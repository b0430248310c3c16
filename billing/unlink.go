package billing

import (
	"context"
	"time"

	"gorm.io/gorm"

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

// mistakeWindow is how soon a link must end to count as a mistake.
const mistakeWindow = 24 * time.Hour

// ForgetIfMistaken takes a customer's fees off a tenant's open statement if their link ends soon after it began, and
// either sent no usage or is replaced. Otherwise the tenant would be charged, and could read, another's invoice.
func ForgetIfMistaken(tx *gorm.DB, tenant *models.Tenant, link *models.Link) error {
	if link.Until.Sub(link.Since) > mistakeWindow {
		return nil
	}
	for _, earlier := range tenant.PastLinks {
		if earlier != *link && earlier.Customer == link.Customer && !earlier.Mistaken {
			return nil
		}
	}
	own := func() *gorm.DB { return tx.Where("tenant_id = ? AND customer = ?", tenant.ID, link.Customer) }
	var batches int64
	if err := own().Model(&Batch{}).Count(&batches).Error; err != nil || batches > 0 && tenant.StripeCustomer == "" {
		return err
	}
	link.Mistaken = true
	return own().Where("statement_id = 0 AND value = 0").Delete(&InvoiceItem{}).Error
}
