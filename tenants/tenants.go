// Package tenants keeps plans, tenants and their policies, and works out the terms in force.
package tenants

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Service is the installation's plans and tenants.
type Service struct {
	// Anchor, if set, finds the start of a Stripe customer's billing period, or gives 0.
	// Set it before the first call.
	Anchor func(ctx context.Context, customer string) models.Time
	// IsUnknownCustomer, if set, reports whether Stripe says that it has no such customer.
	IsUnknownCustomer func(ctx context.Context, customer string) bool
	// LinkEnded, if set, runs in the edit that ends a link, and may change that link.
	LinkEnded func(tx *gorm.DB, tenant *models.Tenant, link *models.Link) error
	// Welcome, if set, books the welcome credit of a tenant that has just been created. Without it, the ledger does so within a minute.
	Welcome func(ctx context.Context, tenantID int64) error

	store   *store.Store
	catalog *catalog.Catalog
	// An edit empties these. Each tenant then costs one query on its next call, and each plan two.
	terms  *store.Cache[int64, *models.Terms]
	bySlug *store.Cache[string, *models.Terms]
	bases  *store.Cache[int64, basis]
}

// basis is what a plan's tenants have in common.
type basis struct {
	plan   models.Plan
	routes map[string]budget.Route
	halted bool
	halts  models.Pauses
	live   bool
}

// stripeMode is the part of billing's last contact with Stripe that decides what a call owes.
const stripeMode = store.Setting[struct {
	Live bool `json:"live"`
}]("stripe_contact")

// New makes the service.
func New(st *store.Store, cat *catalog.Catalog) *Service {
	s := &Service{store: st, catalog: cat}
	s.bases = store.NewCache(st, s.loadBasis)
	s.terms = store.NewTenantCache(st, func(ctx context.Context, id int64) (*models.Terms, error) {
		tenant, err := store.First[models.Tenant](s.read(ctx).Where("id = ?", id), "tenant")
		if err != nil {
			return nil, err
		}
		return s.termsOf(ctx, tenant)
	}, tenantOf)
	s.bySlug = store.NewTenantCache(st, func(ctx context.Context, slug string) (*models.Terms, error) {
		tenant, err := tenantNamed(s.read(ctx), slug)
		if err != nil {
			return nil, err
		}
		return s.terms.Get(ctx, tenant.ID) // Both caches then share one value.
	}, tenantOf)
	return s
}

func tenantOf(terms *models.Terms) int64 { return terms.Tenant.ID }

func (s *Service) read(ctx context.Context) *gorm.DB { return s.store.Read.WithContext(ctx) }

func tenantNamed(db *gorm.DB, slug string) (models.Tenant, error) {
	return store.Named[models.Tenant](db, "slug", slug, "tenant")
}

// Terms returns a tenant's terms, for code that has already checked who is asking.
func (s *Service) Terms(ctx context.Context, tenantID int64) (*models.Terms, error) {
	return s.terms.Get(ctx, tenantID)
}

// Find returns the terms of a tenant that the actor can reach. Any other is NotFound. Reaching is
// not reading: the operation that follows checks that.
func (s *Service) Find(ctx context.Context, actor models.Actor, slug string) (*models.Terms, error) {
	terms, err := s.bySlug.Get(ctx, slug)
	if err == nil {
		err = actor.Reach(terms.Tenant.ID)
	}
	if err != nil {
		return nil, err
	}
	return terms, nil
}

// ForCall returns the terms that a key spends under: its own tenant's, or those of the tenant that
// it names. With create_tenants, a new name becomes a tenant on the default plan.
func (s *Service) ForCall(ctx context.Context, actor models.Actor, slug string) (*models.Terms, error) {
	switch {
	case slug == "" && actor.TenantID != 0:
		return s.Terms(ctx, actor.TenantID)
	case slug == "":
		return nil, models.Errorf(models.InvalidRequest, "A service key must name the tenant, in the Farecap-Tenant header.")
	}
	terms, err := s.Find(ctx, actor, slug)
	if actor.Kind != models.ServiceKey || !actor.CreateTenants || !models.Is(err, models.NotFound) {
		return terms, err
	}
	// A conflict means that another call has just created it.
	if err = s.put(ctx, actor, slug, TenantChange{Version: new(int64(0))}); err != nil && !models.Is(err, models.Conflict) {
		return nil, err
	}
	return s.Find(ctx, actor, slug)
}

func (s *Service) termsOf(ctx context.Context, tenant models.Tenant) (*models.Terms, error) {
	common, err := s.bases.Get(ctx, tenant.PlanID)
	if err != nil {
		return nil, err
	}
	terms, err := models.NewTerms(tenant, common.plan, common.routes, common.halted)
	if err != nil {
		return nil, err
	}
	terms.LiveBilling = common.live
	terms.Halts = common.halts
	return terms, nil
}

func (s *Service) loadBasis(ctx context.Context, planID int64) (common basis, err error) {
	common.plan, err = planByID(s.read(ctx), planID)
	if err != nil {
		return common, err
	}
	common.halted, err = halted.Get(s.read(ctx))
	if err != nil {
		return common, err
	}
	common.halts, err = halts.Get(s.read(ctx))
	if err != nil {
		return common, err
	}
	mode, err := stripeMode.Get(s.read(ctx))
	if err != nil {
		return common, err
	}
	common.live = mode.Live
	common.routes, err = s.catalog.DefaultRoutesFor(ctx, &common.plan)
	return common, err
}

// Filter narrows a list of tenants. Search is part of an id, a name or a Stripe customer, and Name
// the whole of an id or a name, in any case.
type Filter struct{ Search, Name, Plan string }

// List returns a page of the tenants that the actor may read, by id.
func (s *Service) List(ctx context.Context, actor models.Actor, filter Filter, paging store.Paging) (page store.Page[*models.Terms], err error) {
	if err = actor.Read(actor.TenantID); err != nil {
		return page, err
	}
	query := store.Matching(s.read(ctx), filter.Search, "slug", "name")
	if actor.IsAdmin() {
		query = store.Matching(s.read(ctx), filter.Search, "slug", "name", "stripe_customer")
	}
	query = store.MatchingWhole(query, filter.Name, "slug", "name")
	if actor.TenantID != 0 {
		query = query.Where("id = ?", actor.TenantID)
	}
	if filter.Plan != "" {
		query = query.Where("plan_id IN (SELECT id FROM plans WHERE name = ?)", models.Storable(filter.Plan, models.MaxNameLength))
	}
	rows, err := store.ListByName(query, "slug", paging, func(t models.Tenant) string { return t.Slug })
	page.Items = make([]*models.Terms, len(rows.Items))
	page.Next = rows.Next
	for i := 0; i < len(rows.Items) && err == nil; i++ {
		page.Items[i], err = s.termsOf(ctx, rows.Items[i])
	}
	return page, err
}
