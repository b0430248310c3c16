package tenants

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const defaultZone = "UTC"

// TenantChange names the fields of a tenant to change.
type TenantChange struct {
	Name           models.Field[string] `json:"name" doc:"The tenant's id by default"`
	Plan           models.Field[string] `json:"plan" doc:"default by default"`
	TimeZone       models.Field[string] `json:"time_zone" doc:"An IANA name. UTC by default"`
	PeriodStart    models.Field[string] `json:"period_start" doc:"The start of any one billing period: a date in the tenant's zone, or an RFC 3339 time"`
	StripeCustomer models.Field[string] `json:"stripe_customer"`
	BillFrom       models.Field[string] `json:"bill_from" doc:"A date or a time. By default, when the tenant is linked to Stripe"`
	Suspended      models.Field[bool]   `json:"suspended"`
	Version        *int64               `json:"version" doc:"Refuse the change unless this is still the version"`
}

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
	if err := cmp.Or(checkID("id", slug), checkCustomer(change.StripeCustomer.Value)); err != nil {
		return err
	}
	known, err := tenantNamed(s.read(ctx), slug)
	if err != nil && !models.Is(err, models.NotFound) {
		return err
	}
	var anchor models.Time
	// Stripe is asked before the transaction, which must not wait for the network.
	if customer := trimmed(change.StripeCustomer, known.StripeCustomer); customer != known.StripeCustomer && customer != "" && s.Anchor != nil {
		anchor = s.Anchor(ctx, customer)
	}
	edit := store.Edit{Action: "tenant.save", Subject: slug, TenantID: known.ID}
	return s.save(ctx, actor, edit, func(tx *gorm.DB, tenant *models.Tenant) error {
		if err := cmp.Or(store.Expect(&tenant.Versioned, change.Version), change.apply(tx, tenant)); err != nil {
			return err
		}
		return change.link(tx, tenant, anchor, s.store.Clock.Now())
	})
}

// save edits the tenant that is the edit's subject, or a new one if there is none.
func (s *Service) save(ctx context.Context, actor models.Actor, edit store.Edit, do func(*gorm.DB, *models.Tenant) error) error {
	edit.Refresh = true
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
		if err = store.Put(tx, &tenant); err != nil {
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
	if err == nil && (before.PlanID != after.PlanID || before.Closed != after.Closed) {
		err = recordFee(tx, after, plan, s.store.Clock.Now())
	}
	return cmp.Or(err, store.Compare(changes, auditedOf(before, oldPlan), auditedOf(after, plan)))
}

func (change TenantChange) apply(tx *gorm.DB, tenant *models.Tenant) error {
	change.Suspended.Apply(&tenant.Suspended, false)
	tenant.Name = cmp.Or(trimmed(change.Name, tenant.Name), tenant.Slug)
	tenant.TimeZone = cmp.Or(trimmed(change.TimeZone, tenant.TimeZone), defaultZone)
	zone, err := models.Zone(tenant.TimeZone)
	if err != nil {
		return models.Invalid("time_zone", "must be a name such as UTC, Europe/Berlin or America/New_York")
	}
	return cmp.Or(
		models.CheckName("name", tenant.Name),
		applyTime(change.PeriodStart, "period_start", zone, &tenant.PeriodStart),
		applyTime(change.BillFrom, "bill_from", zone, &tenant.BillFrom),
		applyPlan(tx, change.Plan, tenant),
	)
}

// trimmed gives a text field's value after a change. A reset is empty.
func trimmed(field models.Field[string], stored string) string {
	field.Apply(&stored, "")
	return strings.TrimSpace(stored)
}

func applyTime(field models.Field[string], name string, zone *time.Location, stored *models.Time) (err error) {
	if text := trimmed(field, ""); text != "" {
		*stored, err = models.ParseTime(name, text, zone)
	} else if field.Named {
		*stored = 0
	}
	return err
}

func applyPlan(tx *gorm.DB, field models.Field[string], tenant *models.Tenant) error {
	if !field.Named {
		return nil
	}
	name := cmp.Or(trimmed(field, ""), models.DefaultPlan)
	plan, err := planNamed(tx, name)
	if models.Is(err, models.NotFound) {
		return models.Invalid("plan", "must name a plan that exists, which %.200q does not", name)
	}
	tenant.PlanID = plan.ID
	return err
}

// link applies a change of Stripe customer. A linked tenant always has a time to bill from: now,
// unless one was given with the link or ahead of it.
func (change TenantChange) link(tx *gorm.DB, tenant *models.Tenant, anchor, now models.Time) error {
	was := tenant.StripeCustomer
	tenant.StripeCustomer = trimmed(change.StripeCustomer, was)
	if tenant.StripeCustomer != was {
		tenant.StripeAnchor = anchor
		// A customer that replaces a mistyped one is billed for the usage that was waiting.
		if tenant.StripeCustomer == "" && !change.BillFrom.Named {
			tenant.BillFrom = 0
		}
	}
	if tenant.StripeCustomer == "" {
		return nil
	}
	tenant.BillFrom = cmp.Or(tenant.BillFrom, now)
	return checkUnlinked(tx, tenant)
}

// checkUnlinked keeps two tenants off one customer, whose meter could not tell their usage apart.
func checkUnlinked(tx *gorm.DB, tenant *models.Tenant) error {
	var other models.Tenant
	err := tx.Where("stripe_customer = ? AND id <> ? AND closed = 0", tenant.StripeCustomer, tenant.ID).Limit(1).Find(&other).Error
	if other.ID != 0 {
		return models.Invalid("stripe_customer", "is already linked to the tenant %q", other.Slug)
	}
	return err
}

var customerID = regexp.MustCompile(`^[\w-]{0,255}$`)

func checkCustomer(id *string) error {
	if id != nil && !customerID.MatchString(strings.TrimSpace(*id)) {
		return models.Invalid("stripe_customer", "must be a Stripe customer's id, such as cus_NffrFeUfNV2Hib")
	}
	return nil
}

// checkID also refuses spaces at the ends, which a header would lose.
func checkID(field, id string) error {
	if err := models.CheckID(field, id); err != nil || id == strings.TrimSpace(id) {
		return err
	}
	return models.Invalid(field, "must not start or end with a space")
}
