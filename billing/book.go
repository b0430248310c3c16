package billing

import (
	"cmp"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// book is a tenant with all that decides what it is billed, as read at one moment.
type book struct {
	tenant     models.Tenant
	plan       models.Plan
	account    models.Account
	cursor     cursor
	exclusions []*exclusion
	// customer is the linked one. customers has every one that a sync has visited for the tenant.
	customer  customer
	customers map[string]customer
}

// loadBooks reads the books of the tenants that a query selects, by slug.
func loadBooks(db *gorm.DB, live bool, which func(*gorm.DB) *gorm.DB) ([]*book, error) {
	var (
		tenants    []models.Tenant
		plans      []models.Plan
		accounts   []models.Account
		cursors    []cursor
		exclusions []*exclusion
		customers  []customer
	)
	column := func(name string) *gorm.DB { return which(db.Model(&models.Tenant{})).Select(name) }
	// Cursors come before accounts, so that no cursor can be ahead of its account.
	err := which(db).Omit("policy", "top_up", "suspensions").Order("slug").Find(&tenants).Error
	if err == nil {
		err = db.Select("id, name, bill_usage, prepaid, monthly_fee").Where("id IN (?)", column("plan_id")).Find(&plans).Error
	}
	if err == nil {
		err = db.Where("live = ? AND tenant_id IN (?)", live, column("id")).Find(&cursors).Error
	}
	if err == nil {
		err = db.Where("live = ? AND tenant_id IN (?)", live, column("id")).Order("first_seq").Find(&exclusions).Error
	}
	if err == nil {
		err = db.Select("tenant_id, seq, last_at, owed, owed_offline, credited, balance").Where("tenant_id IN (?)", column("id")).Find(&accounts).Error
	}
	ofTenants := db.Where("live = ?", live)
	if len(tenants) == 1 {
		ofTenants = ofTenants.Where("id IN ?", customerIDs(&tenants[0]))
	}
	if err == nil {
		err = ofTenants.Find(&customers).Error
	}

	planOf := indexBy(plans, func(p models.Plan) int64 { return p.ID })
	accountOf := indexBy(accounts, func(a models.Account) int64 { return a.TenantID })
	cursorOf := indexBy(cursors, func(c cursor) int64 { return c.TenantID })
	exclusionsOf := groupBy(exclusions, func(e *exclusion) int64 { return e.TenantID })
	customerOf := indexBy(customers, func(c customer) string { return c.ID })
	books := make([]*book, len(tenants))
	for at, tenant := range tenants {
		books[at] = &book{
			tenant: tenant, plan: planOf[tenant.PlanID], account: accountOf[tenant.ID], exclusions: exclusionsOf[tenant.ID],
			cursor: cmp.Or(cursorOf[tenant.ID], cursor{TenantID: tenant.ID, Live: live}), customer: customerOf[tenant.StripeCustomer],
			customers: customerOf,
		}
	}
	return books, err
}

func loadBook(db *gorm.DB, live bool, tenantID int64) (*book, error) {
	books, err := loadBooks(db, live, where("id = ?", tenantID))
	if err == nil && len(books) == 0 {
		err = models.Errorf(models.NotFound, "There is no such tenant.")
	}
	if err != nil {
		return nil, err
	}
	return books[0], nil
}

// customerIDs returns every customer that the tenant is or was linked to.
func customerIDs(tenant *models.Tenant) (ids []string) {
	for _, link := range tenant.Links() {
		ids = append(ids, link.Customer)
	}
	return ids
}

func where(condition string, values ...any) func(*gorm.DB) *gorm.DB {
	return func(db *gorm.DB) *gorm.DB { return db.Where(condition, values...) }
}

func indexBy[K comparable, T any](items []T, keyOf func(T) K) map[K]T {
	index := make(map[K]T, len(items))
	for _, item := range items {
		index[keyOf(item)] = item
	}
	return index
}

// owed is the account's reading. What the offline models ran up is no part of it under a live key.
func (b *book) owed() budget.Money {
	if b.cursor.Live {
		return b.account.Owed - b.account.OwedOffline
	}
	return b.account.Owed
}

// creditsGoWhole reports whether credits skip the meter. Under tiers less usage can cost more, and a plan
// that bills no usage has none to take them off.
func (b *book) creditsGoWhole() bool { return b.customer.Pricing.Usage.Tiered || !b.billsUsage() }

// billsUsage reports whether the plan sends usage to Stripe. A prepaid one owes nothing.
func (b *book) billsUsage() bool { return b.plan.BillUsage && !b.plan.Prepaid }

// needsSubscription is false for a tenant that pays only by buying credit.
func (b *book) needsSubscription() bool {
	return !b.plan.IsPrepaid() || b.tenant.Negotiated.Apply(b.plan).MonthlyFee > 0
}

// unappliedCredit returns, after a claim, the credit that no usage has taken. It is negative after a reversal.
func (b *book) unappliedCredit() budget.Money {
	return b.account.Credited - b.cursor.Credited + max(-b.cursor.Carry, 0)
}

// takeCredit notes that some credit has gone to Stripe.
func (b *book) takeCredit(value budget.Money) {
	fromCarry := min(max(value, 0), max(-b.cursor.Carry, 0))
	b.cursor.Carry += fromCarry
	b.cursor.Credited += value - fromCarry
}
