package tenants

import (
	"context"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// AuditFilter narrows the audit log. Search is part of an actor's name, an action, a subject or a tenant's name.
type AuditFilter struct{ Tenant, Search string }

// AuditLine is a line of the audit log, with the id of its tenant as users know it, if it has one.
type AuditLine struct {
	store.Audit
	Tenant string
}

// Audit gives an admin a page of the audit log, newest first.
func (s *Service) Audit(ctx context.Context, actor models.Actor, filter AuditFilter, paging store.Paging) (page store.Page[AuditLine], err error) {
	if err = actor.RequireAdmin(); err != nil {
		return page, err
	}
	query := s.read(ctx).Table("audits").Select("audits.*, COALESCE(tenants.slug, '') AS tenant").
		Joins("LEFT JOIN tenants ON tenants.id = audits.tenant_id")
	if filter.Tenant != "" {
		terms, err := s.Find(ctx, actor, filter.Tenant)
		if err != nil {
			return page, err
		}
		// The line that created a tenant was written before it had an id.
		query = query.Where("audits.tenant_id = ? OR audits.tenant_id = 0 AND action = 'tenant.save' AND subject = ?", terms.Tenant.ID, filter.Tenant)
	}
	query = store.Matching(query, filter.Search, "actor", "action", "subject", "tenants.name")
	return store.ListNewest(query, "audits.id", paging, func(line AuditLine) int64 { return line.ID })
}
