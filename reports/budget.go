package reports

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Budget is every limit in force for a tenant, or for one of its end users.
type Budget struct {
	User string
	// Enforced is false on an observe-only plan. Suspended says that no call goes through, whatever is left.
	Enforced, Suspended bool
	Limits              []BudgetLimit
}

// BudgetLimit is one limit of a Budget.
type BudgetLimit struct {
	budget.Limit
	// Counted is false for a limit that each run or each user has separately, and so has no one figure for its use.
	Counted bool
	// Resets is 0 unless the limit is for a day or a period.
	Resets models.Time
}

// Budget returns a tenant's limits, with those of a user if one is named, and the caps of the actor's own key.
// A key that is bound to a user gets none of the limits that count other users' spend.
func (s *Service) Budget(ctx context.Context, actor models.Actor, terms *models.Terms, user string) (found Budget, err error) {
	found.User, err = userToRead(actor, terms.Tenant.ID, user)
	if err != nil {
		return found, err
	}
	found.Enforced = terms.Plan.Enforcement().Refuses
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		standing, err := ledger.StandingIn(tx, s.store.Clock.Now(), terms, "")
		if err != nil {
			return err
		}
		account, err := userAccount(tx, terms.Tenant.ID, found.User)
		if err != nil {
			return err
		}
		keyCaps, err := standing.KeyCaps(tx, actor.Key)
		found.Suspended = terms.Blocked() != nil || account.Suspended
		for _, limit := range slices.Concat(standing.Limits, standing.OfUser(account).Limits, keyCaps, standing.RateLimits(account)) {
			subject := limit.Scope.Subject
			if actor.User() != "" && (subject == budget.OfTenant || subject == budget.OfBalance) {
				continue
			}
			listed := BudgetLimit{Limit: limit, Counted: subject != budget.OfRun && (subject != budget.OfUser || found.User != "")}
			if counter := standing.Account.Counters.Of(limit.Scope.Interval); counter != nil {
				listed.Resets = counter.End
			}
			found.Limits = append(found.Limits, listed)
		}
		return err
	})
	return found, err
}
