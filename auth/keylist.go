package auth

import (
	"cmp"
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// KeyFilter narrows a list of keys.
type KeyFilter struct {
	TenantID int64
	Kind     KeyKind
	// WithoutRunKeys leaves out run keys, and the other keys that keys have made, of which there may be very many.
	WithoutRunKeys bool
}

// visibleKeys selects the keys that an actor may see: all for an admin, and for a member its
// tenant's spending and reader keys.
func (s *Service) visibleKeys(ctx context.Context, actor models.Actor) (*gorm.DB, error) {
	query := s.read(ctx).Select("api_keys.*, COALESCE((SELECT slug FROM tenants WHERE tenants.id = tenant_id), '') AS tenant")
	if actor.Kind == models.Member {
		query = query.Where("tenant_id = ? AND kind IN ?", actor.TenantID, tenantKinds)
	} else if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return query, s.SaveUse(ctx)
}

// Keys returns a page of keys, newest first.
func (s *Service) Keys(ctx context.Context, actor models.Actor, filter KeyFilter, paging store.Paging) (store.Page[Key], error) {
	query, err := s.visibleKeys(ctx, actor)
	if err != nil {
		return store.Page[Key]{}, err
	}
	query = query.Where(&Key{TenantID: filter.TenantID, Kind: KeyKind(models.Storable(string(filter.Kind), models.MaxNameLength))})
	if filter.WithoutRunKeys || filter.Kind != "" && filter.Kind != RunKey {
		query = query.Where("kind <> 'run'")
	}
	if filter.WithoutRunKeys {
		query = query.Where("+parent_id IS NULL") // The plus keeps the planner off the index of all keys by parent.
	}
	return store.ListNewest(query, "id", paging, func(key Key) int64 { return key.ID })
}

// Key returns one key.
func (s *Service) Key(ctx context.Context, actor models.Actor, id int64) (Key, error) {
	query, err := s.visibleKeys(ctx, actor)
	if err != nil {
		return Key{}, err
	}
	return store.First[Key](query.Where("id = ?", id), "key")
}

// RevokeKey ends a key at once, on every node, with the run keys, links and sessions that came of
// it. own is a member's terms; an admin needs none.
func (s *Service) RevokeKey(ctx context.Context, actor models.Actor, own *models.Terms, id int64) error {
	key, err := s.Key(ctx, actor, id)
	if err = cmp.Or(err, mayManage(actor, key.Kind, own)); err != nil {
		return err
	}
	edit := store.Edit{Action: "key.revoke", Subject: key.label(), TenantID: key.TenantID, Refresh: true}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error { return tx.Delete(&Key{}, id).Error })
}

// RevokeTenantKeys ends every key that is confined to a tenant.
func (s *Service) RevokeTenantKeys(ctx context.Context, actor models.Actor, tenant *models.Terms) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	edit := store.Edit{Action: "key.revoke_all", Subject: tenant.Tenant.Slug, TenantID: tenant.Tenant.ID, Refresh: true}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		return tx.Where("tenant_id = ?", tenant.Tenant.ID).Delete(&Key{}).Error
	})
}

// Erase deletes a tenant's keys and members, with their links and sessions, and takes the members'
// addresses out of the audit log. Call it in an Edit with Refresh.
func Erase(tx *gorm.DB, tenantID int64) error {
	const ofTenant = "tenant_id = ? AND tenant_id <> 0"
	audits := tx.Model(&store.Audit{}).Where(ofTenant, tenantID).Session(&gorm.Session{})
	if err := tx.Where(ofTenant, tenantID).Delete(&Key{}).Error; err != nil {
		return err
	}
	if err := tx.Where(ofTenant, tenantID).Delete(&Person{}).Error; err != nil {
		return err
	}
	if err := eraseSSO(tx, tenantID); err != nil {
		return err
	}
	if err := audits.Where("actor_kind = ?", models.Member).Update("actor", models.ErasedMember).Error; err != nil {
		return err
	}
	return audits.Where("action LIKE 'link.%' OR action LIKE 'person.%'").Update("subject", models.ErasedMember).Error
}
