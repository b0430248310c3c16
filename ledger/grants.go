package ledger

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
)

// AddGrant adds prepaid credit to a tenant's balance. A repeat of its id returns the first entry, and repeated.
func (l *Ledger) AddGrant(ctx context.Context, actor models.Actor, tenantID int64, grant rules.NewGrant) (entry *models.Entry, repeated bool, err error) {
	if err = errors.Join(actor.Reach(tenantID), actor.RequireAdmin()); err != nil {
		return nil, false, models.AsError(err)
	}
	err = errors.Join(models.CheckID("id", grant.ID), checkAmount("amount_usd", grant.Amount), checkAmount("paid_usd", grant.Paid))
	switch {
	case err != nil:
		return nil, false, err
	case grant.Amount == 0:
		return nil, false, models.Invalid("amount_usd", "must be more than 0")
	case grant.ID == rules.WelcomeGrant:
		return nil, false, models.Invalid("id", "is reserved for a plan's welcome credit")
	}
	err = l.do(ctx, &op{tenantID: tenantID, apply: func(tx *tenantTx) (err error) {
		entry, repeated, err = tx.tenant.AddGrant(actor, grant)
		return err
	}})
	return entry, repeated, err
}

// Withdraw is rules.Tenant.Withdraw, for admins.
func (l *Ledger) Withdraw(ctx context.Context, actor models.Actor, tenantID int64, withdrawal models.Withdrawal, reason string) (change budget.Money, err error) {
	if err = errors.Join(actor.Reach(tenantID), actor.RequireAdmin()); err != nil {
		return 0, models.AsError(err)
	}
	err = l.do(ctx, &op{tenantID: tenantID, apply: func(tx *tenantTx) (err error) {
		change, err = tx.tenant.Withdraw(actor, withdrawal, reason)
		return err
	}})
	return change, err
}

// UpdateBalance books a tenant's welcome credit and expiries now. Any other operation would too.
func (l *Ledger) UpdateBalance(ctx context.Context, tenantID int64) error {
	return l.do(ctx, emptyOp(tenantID))
}

func emptyOp(tenantID int64) *op {
	return &op{tenantID: tenantID, apply: func(*tenantTx) error { return nil }}
}

// UpdateBalances is UpdateBalance for every tenant that needs it, so that an idle one's credit expires on time.
func (l *Ledger) UpdateBalances(ctx context.Context) error {
	var accounts []models.Account
	err := l.store.Snapshot(ctx, func(db *gorm.DB) error {
		return db.Raw(`SELECT t.id AS tenant_id, COALESCE(a.balance, '') AS balance FROM tenants t LEFT JOIN accounts a ON a.tenant_id = t.id
			WHERE ` + HasGrants + ` OR t.welcome_credit > 0 AND COALESCE(a.balance, '') NOT LIKE '%"welcomed":true%'`).Scan(&accounts).Error
	})
	if err != nil {
		return err
	}
	var due []int64
	for _, account := range accounts {
		terms, err := l.config.Terms(ctx, account.TenantID)
		if err != nil {
			return err
		}
		if rules.BalanceIsDue(&account.Balance, terms, l.store.Clock.Now()) {
			due = append(due, account.TenantID)
		}
	}
	return doAll(ctx, l, due, emptyOp)
}

// HasGrants is SQL for whether an account has credit left.
const HasGrants = `balance LIKE '{"grants":[{%'`

// GrantEntries selects a tenant's grant, expiry and withdrawal entries.
func GrantEntries(db *gorm.DB, tenantID int64) *gorm.DB {
	return AllGrantEntries(db).Where("tenant_id = ?", tenantID)
}

// AllGrantEntries is GrantEntries for every tenant.
func AllGrantEntries(db *gorm.DB) *gorm.DB {
	// The condition on kind is word for word that of the index entries_of_grants.
	return db.Model(&models.Entry{}).Where("kind IN ('grant', 'expiry', 'withdrawal')")
}

func (h history) GrantEntries() (entries []models.Entry, err error) {
	err = GrantEntries(h.db(), h.tenantID).Order("seq").Find(&entries).Error
	return entries, err
}

func (h history) BalanceEntries(runID int64) (entries []models.Entry, err error) {
	err = h.db().Where("run_id = ? AND (drawn <> 0 OR granted <> 0)", runID).Order("seq").Find(&entries).Error
	return entries, err
}

// BalanceStanding is what a tenant has left to spend without being billed.
type BalanceStanding struct {
	// Credit is what is left of its grants, and IncludedLeft of its period's included usage.
	Credit, IncludedLeft budget.Money
	// Held and Unconfirmed count against both together.
	Held, Unconfirmed budget.Money
}

// Balance returns the tenant's balance, whether or not its plan is prepaid.
func (s *Standing) Balance() BalanceStanding {
	credit, _ := s.Account.Balance.Total()
	return BalanceStanding{
		Credit: credit, IncludedLeft: s.tenant.IncludedLeft(), Held: s.tenant.HeldCharge(), Unconfirmed: budget.Money(s.tenant.BalanceLimit().Used),
	}
}
