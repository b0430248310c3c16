package ledger

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Standing is where a tenant, and perhaps one of its runs, stands against its limits now.
type Standing struct {
	// Account has the current windows, even if nothing was spent in them yet.
	Account models.Account
	// Run is nil unless one was named.
	Run *models.Run
	// Limits are those in force, with what is used and held.
	Limits []budget.Limit
	// Inherited are the limits of the run's ancestors.
	Inherited []budget.Limit
	// Holds are the run's open holds, or all of the tenant's, oldest first.
	Holds []models.Hold

	tenant *rules.Tenant
}

// Count returns what is used and held of a kind of limit, whether or not it is set. Its Max is 0.
func (s *Standing) Count(kind *budget.Kind) budget.Limit {
	return s.tenant.Count(budget.Limit{Kind: kind}, s.Run)
}

// Line is the budget line.
func (s *Standing) Line() string { return budget.Line(slices.Concat(s.Limits, s.Inherited)) }

// UserStanding is where an end user stands against their limits now.
type UserStanding struct {
	// Spent has the tenant's current day and period.
	models.Spent
	Held   budget.Money
	Limits []budget.Limit
}

// OfUser returns the standing of one of the tenant's users.
func (s *Standing) OfUser(user *models.UserAccount) UserStanding {
	return UserStanding{Spent: s.tenant.Current(user.Spent), Held: s.tenant.HeldFor(user.Name), Limits: s.tenant.UserLimits(user)}
}

// RateLimits returns the tenant's rate limits and a user's, with what is used and held.
func (s *Standing) RateLimits(user *models.UserAccount) []budget.Limit {
	return s.tenant.RateLimits(user)
}

// KeyCaps returns a key's own caps in the tenant, with what is used and held. A nil key has none.
func (s *Standing) KeyCaps(tx *gorm.DB, key *models.KeyTerms) ([]budget.Limit, error) {
	if key == nil || key.Caps == (budget.Caps{}) {
		return nil, nil
	}
	var account models.KeyAccount
	err := tx.Where("tenant_id = ? AND name = ?", s.Account.TenantID, models.KeyAccountName(key.ID)).Find(&account).Error
	return s.tenant.KeyLimits(key, &account), err
}

// Unspent returns the least that any dollar cap has left, and whether there is such a cap.
func (s *Standing) Unspent() (budget.Money, bool) { return budget.Unspent(s.Limits) }

// ReadStanding reads a standing from one moment of the database. It needs no writer. run may be empty.
func ReadStanding(ctx context.Context, s *store.Store, terms *models.Terms, run string) (standing Standing, err error) {
	err = s.Snapshot(ctx, func(tx *gorm.DB) (err error) {
		standing, err = StandingIn(tx, s.Clock.Now(), terms, run)
		return err
	})
	return standing, err
}

// Standing is ReadStanding with the tenant's current terms.
func (l *Ledger) Standing(ctx context.Context, tenantID int64, run string) (Standing, error) {
	terms, err := l.config.Terms(ctx, tenantID)
	if err != nil {
		return Standing{}, err
	}
	return ReadStanding(ctx, l.store, terms, run)
}

// StandingIn is ReadStanding inside the caller's own snapshot.
func StandingIn(tx *gorm.DB, now models.Time, terms *models.Terms, name string) (Standing, error) {
	var standing Standing
	tenantID := terms.Tenant.ID
	if name != "" {
		run, err := FindRun(tx, tenantID, name)
		if err != nil {
			return standing, err
		}
		standing.Run = &run
	}
	account := models.Account{TenantID: tenantID}
	if err := tx.Where("tenant_id = ?", tenantID).Find(&account).Error; err != nil {
		return standing, err
	}
	var holds []*models.Hold
	if err := tx.Where("tenant_id = ?", tenantID).Order("id").Find(&holds).Error; err != nil {
		return standing, err
	}
	standing.tenant = rules.New(rules.Env{History: HistoryIn(tx, tenantID)}, account, holds)
	if err := standing.tenant.Advance(terms, now); err != nil {
		return standing, err
	}
	for _, hold := range holds {
		if standing.Run == nil || hold.RunID == standing.Run.ID {
			standing.Holds = append(standing.Holds, *hold)
		}
	}
	standing.Account = standing.tenant.Account
	standing.Limits = standing.tenant.Limits(standing.Run)
	return standing, standing.inherit(tx)
}

func (s *Standing) inherit(tx *gorm.DB) error {
	if s.Run == nil || s.Run.ParentID == 0 {
		return nil
	}
	var ancestors []*models.Run
	if err := tx.Where("tenant_id = ? AND name IN ?", s.Run.TenantID, s.Run.State.Tree.Ancestors).Find(&ancestors).Error; err != nil {
		return err
	}
	for _, ancestor := range ancestors {
		s.tenant.Runs[ancestor.Name] = ancestor
	}
	s.Inherited = s.tenant.InheritedLimits(s.Run)
	return nil
}

// FindRunFor is FindRun for a run that an actor must be able to use.
func FindRunFor(db *gorm.DB, actor models.Actor, tenantID int64, name string) (models.Run, error) {
	if err := actor.ReachRuns(tenantID); err != nil {
		return models.Run{}, err
	}
	run, err := FindRun(db, tenantID, name)
	if err == nil && !actor.MayUse(&run) {
		return models.Run{}, rules.ErrNoRun()
	}
	return run, err
}

// FindRun loads a run by its name.
func FindRun(db *gorm.DB, tenantID int64, name string) (models.Run, error) {
	if models.CheckID("run", name) != nil {
		return models.Run{}, rules.ErrNoRun()
	}
	return store.First[models.Run](db.Where("tenant_id = ? AND name = ?", tenantID, name), "run")
}
