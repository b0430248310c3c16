package tenants

import (
	"cmp"
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const defaultZone = "UTC"

// Put creates a tenant, or changes the fields that are named.
func (s *Service) Put(ctx context.Context, actor models.Actor, slug string, change TenantChange) (*models.Terms, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	if err := s.put(ctx, actor, slug, change); err != nil {
		return nil, err
	}
	return s.Find(ctx, actor, slug)
}

// Suspend stops a tenant's calls at once, or lets them through again.
func (s *Service) Suspend(ctx context.Context, actor models.Actor, slug string, suspended bool) (*models.Terms, error) {
	return s.Edit(ctx, actor, slug, "tenant.suspend", func(_ *gorm.DB, tenant *models.Tenant) error {
		tenant.Suspended = suspended
		return nil
	})
}

// Edit lets an admin, or a package above this one, change a tenant's row. It does the rest: the
// version, the fee history, the audit log under that action, and every node's cache.
func (s *Service) Edit(ctx context.Context, actor models.Actor, slug, action string, do func(*gorm.DB, *models.Tenant) error) (*models.Terms, error) {
	terms, err := s.Find(ctx, actor, slug)
	if err = cmp.Or(err, actor.RequireAdmin()); err == nil {
		err = s.save(ctx, actor, store.Edit{Action: action, Subject: slug, TenantID: terms.Tenant.ID}, do)
	}
	if err != nil {
		return nil, err
	}
	return s.Terms(ctx, terms.Tenant.ID)
}

func (s *Service) put(ctx context.Context, actor models.Actor, slug string, change TenantChange) error {
	if err := checkID("id", slug); err != nil {
		return err
	}
	if err := checkCustomer(change.StripeCustomer.Value); err != nil {
		return err
	}
	known, err := tenantNamed(s.read(ctx), slug)
	if err != nil && !models.Is(err, models.NotFound) {
		return err
	}
	var anchor models.Time
	// Stripe is asked before the transaction, which must not wait for the network.
	if customer := trimmed(change.StripeCustomer, known.StripeCustomer); customer != known.StripeCustomer && customer != "" {
		if anchor, err = s.askStripe(ctx, customer); err != nil {
			return err
		}
	}
	edit := store.Edit{Action: "tenant.save", Subject: slug, TenantID: known.ID}
	var saved *models.Tenant
	err = s.save(ctx, actor, edit, func(tx *gorm.DB, tenant *models.Tenant) error {
		saved = tenant
		if err := store.Expect(&tenant.Versioned, change.Version); err != nil {
			return err
		}
		if err := change.apply(tx, tenant); err != nil {
			return err
		}
		if err := offerWelcomeCredit(tx, tenant); err != nil {
			return err
		}
		return change.link(tx, tenant, anchor, s.store.Clock.Now())
	})
	if err != nil || known.ID != 0 || saved.WelcomeCredit == 0 || s.Welcome == nil {
		return err
	}
	return s.Welcome(ctx, saved.ID)
}

// askStripe returns the anchor of a customer that is about to be linked, or 0. It fails only if Stripe has no such customer.
func (s *Service) askStripe(ctx context.Context, customer string) (anchor models.Time, err error) {
	if s.IsUnknownCustomer != nil && s.IsUnknownCustomer(ctx, customer) {
		return 0, models.Invalid("stripe_customer", "is %s, and Stripe has no such customer. Check the id, and that it is from the same mode as the key, test or live", customer)
	}
	if s.Anchor != nil {
		anchor = s.Anchor(ctx, customer)
	}
	return anchor, nil
}

// offerWelcomeCredit gives a tenant that is being created its plan's welcome credit. The ledger books it, once.
func offerWelcomeCredit(tx *gorm.DB, tenant *models.Tenant) error {
	if tenant.ID != 0 {
		return nil
	}
	plan, err := planByID(tx, tenant.PlanID)
	tenant.WelcomeCredit = plan.WelcomeCredit
	return err
}

// save edits the tenant that is the edit's subject, or a new one if there is none.
func (s *Service) save(ctx context.Context, actor models.Actor, edit store.Edit, do func(*gorm.DB, *models.Tenant) error) error {
	edit.Refresh = true
	edit.Signal = store.Alerted
	return s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := tenantNamed(tx, edit.Subject)
		tenant := before
		if models.Is(err, models.NotFound) {
			tenant, err = s.newTenant(tx, edit.Subject)
		}
		if err != nil {
			return err
		}
		if err = do(tx, &tenant); err != nil {
			return err
		}
		now := s.store.Clock.Now()
		tenant.Suspensions = tenant.Suspensions.Switched(tenant.Suspended, now)
		if err = s.recordLink(tx, before, &tenant, now); err != nil {
			return err
		}
		if err = scheduleCalendar(tx, before, &tenant, now); err != nil {
			return err
		}
		if err = store.Put(tx, &tenant); err != nil {
			return err
		}
		if err = s.alertSuspension(tx, before, tenant); err != nil {
			return err
		}
		return s.record(tx, changes, before, tenant)
	})
}

func (s *Service) newTenant(tx *gorm.DB, slug string) (models.Tenant, error) {
	plan, err := planNamed(tx, models.DefaultPlan)
	return models.Tenant{Slug: slug, Name: slug, PlanID: plan.ID, TimeZone: defaultZone, Created: s.store.Clock.Now()}, err
}

// record writes what an edit leaves behind: its before and after, and any change of fee.
func (s *Service) record(tx *gorm.DB, changes *store.Changes, before, after models.Tenant) error {
	plan, err := planByID(tx, after.PlanID)
	oldPlan := plan
	if err == nil && before.PlanID != after.PlanID {
		oldPlan = models.Plan{}
		err = tx.Where("id = ?", before.PlanID).Find(&oldPlan).Error
	}
	feeChanged := before.Negotiated.Apply(plan).MonthlyFee != after.Negotiated.Apply(plan).MonthlyFee
	if err == nil && (before.PlanID != after.PlanID || before.Closed != after.Closed || feeChanged) {
		err = recordFee(tx, after, after.Negotiated.Apply(plan), s.store.Clock.Now())
	}
	if err != nil {
		return err
	}
	return store.Compare(changes, auditedOf(before, oldPlan), auditedOf(after, plan))
}
