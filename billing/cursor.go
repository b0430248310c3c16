package billing

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const identifierPrefix = "farecap_"

// cursor is how far a tenant's entries have been put into batches, in one mode.
//
// Invariant: owed since billing began − credits = unclaimed + Carry + the batches that are not void.
type cursor struct {
	models.Versioned
	TenantID int64
	Live     bool
	// BillFrom is the tenant's, as last applied.
	BillFrom models.Time
	// Seq, Owed and Credited are the account's readings at the last batch.
	Seq            int64
	Owed, Credited budget.Money
	Carry          budget.Money
	// Identifier is the last batch's, from which the next one's follows.
	Identifier string
}

func (cursor) TableName() string { return "billing_cursors" }

// book is a tenant with its account and cursor, as read at one moment.
type book struct {
	tenant  models.Tenant
	account models.Account
	cursor  cursor
}

// loadBooks reads the books of the tenants that a query selects, by slug.
func loadBooks(db *gorm.DB, live bool, which func(*gorm.DB) *gorm.DB) ([]*book, error) {
	var (
		tenants  []models.Tenant
		accounts []models.Account
		cursors  []cursor
	)
	ids := which(db.Model(&models.Tenant{})).Select("id")
	// Cursors come before accounts, so that no cursor can be ahead of its account.
	err := cmp.Or(
		which(db).Omit("policy", "top_up").Order("slug").Find(&tenants).Error,
		db.Where("live = ? AND tenant_id IN (?)", live, ids).Find(&cursors).Error,
		db.Where("tenant_id IN (?)", ids).Find(&accounts).Error,
	)
	books, byID := make([]*book, len(tenants)), map[int64]*book{}
	for at, tenant := range tenants {
		books[at] = &book{tenant: tenant, cursor: cursor{TenantID: tenant.ID, Live: live}}
		byID[tenant.ID] = books[at]
	}
	for _, account := range accounts {
		if b := byID[account.TenantID]; b != nil {
			b.account = account
		}
	}
	for _, position := range cursors {
		if b := byID[position.TenantID]; b != nil {
			b.cursor = position
		}
	}
	return books, err
}

func where(condition string, values ...any) func(*gorm.DB) *gorm.DB {
	return func(db *gorm.DB) *gorm.DB { return db.Where(condition, values...) }
}

// owed is the account's reading. What the offline models ran up is no part of it under a live key.
func (b *book) owed() budget.Money {
	if b.cursor.Live {
		return b.account.Owed - b.account.OwedOffline
	}
	return b.account.Owed
}

// claim makes the batches for all that is unclaimed, and moves the cursor past them. It stores nothing.
func (b *book) claim(db *gorm.DB, now models.Time) ([]*Batch, error) {
	if b.tenant.BillFrom > now {
		return nil, nil
	}
	batches, err := b.followBillFrom(db)
	c := &b.cursor
	owed, credited := b.owed()-c.Owed, b.account.Credited-c.Credited
	if err != nil || owed-credited+c.Carry < Unit {
		return batches, err
	}
	batches = append(batches, b.cut(c.Seq, b.account.Seq, owed, credited))
	c.Seq, c.Owed, c.Credited = b.account.Seq, b.owed(), b.account.Credited
	return batches, nil
}

// unclaimed is what a claim would put into batches now.
func (b book) unclaimed(db *gorm.DB, now models.Time) (budget.Money, error) {
	batches, err := b.claim(db, now)
	return sum(batches, func(*Batch) bool { return true }), err
}

// cut makes the batch for the entries after one number, up to another.
func (b *book) cut(after, last int64, owed, credited budget.Money) *Batch {
	c := &b.cursor
	c.Identifier = following(cmp.Or(c.Identifier, fmt.Sprint(b.tenant.ID, b.tenant.Created, c.Live, b.tenant.StripeCustomer)))
	batch := &Batch{
		Identifier: c.Identifier, TenantID: c.TenantID, Live: c.Live, Customer: b.tenant.StripeCustomer, State: Ready,
		FirstSeq: after + 1, LastSeq: last, Owed: owed, Credited: credited, CarriedIn: c.Carry,
		Value: min(max(owed-credited+c.Carry, 0)/Unit*Unit, largestValue),
	}
	if c.Carry = batch.CarriedOut(); batch.Value == 0 {
		batch.State = Carried
	}
	return batch
}

// following derives an identifier from the one before. A database restored from a backup thus repeats
// the identifiers that it has forgotten, and Stripe refuses them even while its summaries lag.
func following(previous string) string {
	digest := sha256.Sum256([]byte(previous))
	return fmt.Sprintf("%s%x", identifierPrefix, digest[:16])
}
