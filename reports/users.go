package reports

import (
	"context"
	"strconv"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// User is an end user's spend and limits. Amounts spent include what is unconfirmed, as the limits count it.
type User struct {
	// Name is empty for the calls that name no user.
	Name      string
	Own       budget.Caps
	Suspended bool
	// Refused says that a limit refused their latest call, which was today. Only a list of users sets it.
	Refused bool
	ledger.UserStanding
}

func userFor(standing *ledger.Standing, account *models.UserAccount) User {
	user := User{Name: account.Name, Own: account.Caps(), Suspended: account.Suspended, UserStanding: standing.OfUser(account)}
	if user.Name == budget.NoUser {
		user.Name = ""
	}
	return user
}

// Limit returns the user's cap in force for an interval, and whether there is one.
func (u *User) Limit(interval budget.Interval) (budget.Limit, bool) {
	for _, limit := range u.Limits {
		if limit.Scope.Interval == interval {
			return limit, true
		}
	}
	return budget.Limit{}, false
}

// Cap returns the amount of that cap, or nil.
func (u *User) Cap(interval budget.Interval) *budget.Money {
	if limit, set := u.Limit(interval); set {
		return new(budget.Money(limit.Max))
	}
	return nil
}

// Left returns what is neither spent nor held of the user's cap for an interval, or nil if there is no cap.
func (u *User) Left(interval budget.Interval) *budget.Money {
	if limit, set := u.Limit(interval); set {
		return new(budget.Money(max(limit.Free(), 0)))
	}
	return nil
}

// User returns one end user. One who has never called has spent nothing. A key that is bound to a user may read that user.
func (s *Service) User(ctx context.Context, actor models.Actor, terms *models.Terms, name string) (user User, err error) {
	if _, err = userToRead(actor, terms.Tenant.ID, name); err != nil {
		return user, err
	}
	if err = models.CheckID("user", name); err != nil {
		return user, err
	}
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		standing, err := ledger.StandingIn(tx, s.store.Clock.Now(), terms, "")
		if err != nil {
			return err
		}
		account, err := userAccount(tx, terms.Tenant.ID, name)
		user = userFor(&standing, account)
		return err
	})
	return user, err
}

// userToRead returns the user whose spend an actor gets when it asks for a user's or, with none, for the tenant's.
// A key that is bound to a user gets that user's, and is refused any other's.
func userToRead(actor models.Actor, tenantID int64, asked string) (string, error) {
	if own := actor.User(); own != "" && (asked == own || asked == "") {
		return own, actor.Reach(tenantID)
	}
	if err := actor.Read(tenantID); err != nil || asked == "" {
		return "", err
	}
	return asked, models.CheckName("user", asked)
}

// userAccount returns an empty account for a user who has never called.
func userAccount(tx *gorm.DB, tenantID int64, name string) (*models.UserAccount, error) {
	account := models.NewUserAccount(tenantID, name)
	err := tx.Where("tenant_id = ? AND name = ?", tenantID, name).Find(account).Error
	return account, err
}

// Users returns a page of a tenant's end users.
func (s *Service) Users(ctx context.Context, actor models.Actor, terms *models.Terms, filter UserFilter, paging store.Paging) (page store.Page[User], err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return page, err
	}
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		standing, err := ledger.StandingIn(tx, s.store.Clock.Now(), terms, "")
		if err != nil {
			return err
		}
		accounts, err := filter.rank(tx, terms, standing.Account.Counters, paging)
		if err != nil {
			return err
		}
		page = store.MapPage(accounts, func(account models.UserAccount) User { return userFor(&standing, &account) })
		return markRefused(tx, terms.Tenant.ID, page.Items)
	})
	return page, err
}

// ExportUsers returns all of a tenant's end users as CSV, by name.
func (s *Service) ExportUsers(ctx context.Context, actor models.Actor, terms *models.Terms) (Export, error) {
	if err := actor.Read(terms.Tenant.ID); err != nil {
		return nil, err
	}
	columns := []column[User]{
		textColumn("user", func(u User) string { return u.Name }),
		moneyColumn("spent_today_usd", func(u User) budget.Money { return u.Day.Used }),
		moneyColumn("spent_this_month_usd", func(u User) budget.Money { return u.Month.Used }),
		moneyColumn("spent_total_usd", func(u User) budget.Money { return u.Total }),
		capColumn("max_usd_per_day", budget.Day),
		capColumn("max_usd_per_month", budget.Month),
		textColumn("suspended", func(u User) string { return strconv.FormatBool(u.Suspended) }),
	}
	paging := store.Paging{Limit: store.MaxPageSize}
	return export(columns, func() ([]User, bool, error) {
		page, err := s.Users(ctx, actor, terms, UserFilter{Order: ByName}, paging)
		paging.Cursor = page.Next
		return page.Items, page.Next != "", err
	}), nil
}

func capColumn(name string, interval budget.Interval) column[User] {
	return column[User]{name, func(user User) string {
		if amount := user.Cap(interval); amount != nil {
			return amount.String()
		}
		return ""
	}}
}
