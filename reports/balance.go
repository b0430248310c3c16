package reports

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// GrantStatus is where a grant stands.
type GrantStatus string

// The statuses. A grant is active for as long as new calls can draw on it.
const (
	GrantActive    GrantStatus = "active"
	GrantUsed      GrantStatus = "used"
	GrantExpired   GrantStatus = "expired"
	GrantWithdrawn GrantStatus = "withdrawn"
)

// Grant is a grant of prepaid credit, with what is left of it.
type Grant struct {
	models.GrantHistory
	Left   budget.Money
	Status GrantStatus
}

// Balance is a tenant's prepaid credit.
type Balance struct {
	ledger.BalanceStanding
	// Grants has the active ones in the order that they are drawn on, and then the latest of the others.
	Grants []Grant
	// PerDay is the average charge of the last week, less refunds. RunsOut is when that pace exhausts the credit, or 0 if it doesn't within a year.
	PerDay  budget.Money
	RunsOut models.Time
	// RanOut is when the credit was used up, or too low for a call. It is 0 if a grant has been added since.
	RanOut models.Time
}

// Available is what a new call can still hold without being billed.
func (b *Balance) Available() budget.Money {
	return max(b.Credit+b.IncludedLeft-b.Held-b.Unconfirmed, 0)
}

// NextToExpire returns the active grant that expires soonest, or nil if none does.
func (b *Balance) NextToExpire() *Grant {
	if len(b.Grants) == 0 || b.Grants[0].Status != GrantActive || b.Grants[0].Expires == 0 {
		return nil
	}
	return &b.Grants[0]
}

const (
	// maxGrantEntries bounds the history that is read of grants that have ended.
	maxGrantEntries = 200
	paceWindow      = 7 * 24 * time.Hour
	maxRunwayDays   = 366
)

// Balance reads a tenant's prepaid credit.
func (s *Service) Balance(ctx context.Context, actor models.Actor, terms *models.Terms) (balance Balance, err error) {
	tenant := &terms.Tenant
	if err = actor.Read(tenant.ID); err != nil {
		return balance, err
	}
	now := s.store.Clock.Now()
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		standing, err := ledger.StandingIn(tx, now, terms, "")
		if err != nil {
			return err
		}
		balance.BalanceStanding = standing.Balance()
		if standing.Account.Balance.FilledBy == 0 {
			return nil
		}
		balance.Grants, err = readGrants(tx, &standing.Account, now)
		if err != nil {
			return err
		}
		emptied := tx.Model(&models.Alert{}).Where("tenant_id = ? AND type = ? AND NOT resolved", tenant.ID, models.BalanceEmpty)
		if err = emptied.Select("COALESCE(MAX(at), 0)").Scan(&balance.RanOut).Error; err != nil {
			return err
		}
		balance.PerDay, err = dailyPace(tx, tenant, now)
		balance.RunsOut = balance.runsOut(terms, now)
		return err
	})
	return balance, err
}

// dailyPace averages the last week's billable charges. A refund takes off at most what its run was charged in that week.
func dailyPace(tx *gorm.DB, tenant *models.Tenant, now models.Time) (budget.Money, error) {
	week := models.Span{Start: max(now.Add(-paceWindow), tenant.Created), End: models.Forever}
	sums, err := ledger.HistoryIn(tx, tenant.ID).Sums(week)
	if err != nil {
		return 0, err
	}
	var runs []struct{ Refunded, Charged budget.Money }
	refunds := creditEntries(tx, tenant.ID, week).Select("run_id, " + store.Sum("credited + granted") + " AS refunded").Where("run_id <> 0").Group("run_id")
	charged := tx.Table("entries e").Select(store.Sum("e.drawn + e.owed")).Where("e.run_id = refunds.run_id AND e.at >= ?", week.Start)
	err = tx.Raw("SELECT refunded, (?) AS charged FROM (?) refunds", charged, refunds).Scan(&runs).Error
	spent := sums.Covered + sums.Drawn + sums.Owed
	for _, run := range runs {
		spent -= max(min(run.Refunded, run.Charged), 0)
	}
	return budget.Prorate(spent, 24*time.Hour, max(now.Sub(week.Start), 24*time.Hour)), err
}

// Grant reads one grant, however old.
func (s *Service) Grant(ctx context.Context, actor models.Actor, terms *models.Terms, id string) (grant Grant, err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return grant, err
	}
	now := s.store.Clock.Now()
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		standing, err := ledger.StandingIn(tx, now, terms, "")
		if err != nil {
			return err
		}
		entries, err := ledger.HistoryIn(tx, terms.Tenant.ID).GrantEntries()
		if err != nil {
			return err
		}
		for _, history := range models.GrantHistories(entries) {
			if history.ID == id {
				grant = grantOf(history, &standing.Account.Balance, now)
				return nil
			}
		}
		return models.Errorf(models.NotFound, "There is no such grant.")
	})
	return grant, err
}

func readGrants(tx *gorm.DB, account *models.Account, now models.Time) (grants []Grant, err error) {
	var latest, older []models.Entry
	if err = ledger.GrantEntries(tx, account.TenantID).Order("seq DESC").Limit(maxGrantEntries).Find(&latest).Error; err != nil {
		return nil, err
	}
	slices.Reverse(latest)
	if len(latest) == maxGrantEntries {
		var refs []string
		for _, grant := range account.Balance.Grants {
			refs = append(refs, string(models.GrantEntry)+" "+grant.ID)
		}
		err = tx.Order("seq").Find(&older, "tenant_id = ? AND run_id = 0 AND ref IN ? AND ref <> '' AND seq < ?", account.TenantID, refs, latest[0].Seq).Error
	}
	for _, history := range slices.Backward(models.GrantHistories(append(older, latest...))) {
		grants = append(grants, grantOf(history, &account.Balance, now))
	}
	drawnAs := func(grant Grant) int {
		if grant.Status != GrantActive {
			return len(account.Balance.Grants)
		}
		return slices.IndexFunc(account.Balance.Grants, func(left models.GrantBalance) bool { return left.ID == grant.ID && left.Ending == "" })
	}
	slices.SortStableFunc(grants, func(a, b Grant) int { return drawnAs(a) - drawnAs(b) })
	return grants, err
}

func grantOf(history *models.GrantHistory, balance *models.Balance, now models.Time) Grant {
	grant := Grant{GrantHistory: *history, Status: GrantUsed}
	for _, left := range balance.Grants {
		if left.ID == grant.ID {
			grant.Left += left.Left
		}
	}
	switch {
	case balance.Active(grant.ID) != nil:
		grant.Status = GrantActive
	case grant.Expired > 0 || grant.Left > 0 && grant.HasExpired(now):
		grant.Status = GrantExpired
	case grant.Withdrawn > 0 || grant.Left > 0:
		grant.Status = GrantWithdrawn
	}
	return grant
}

// runsOut plays the coming days at the recent pace, with each period's included usage and each grant's expiry.
func (b *Balance) runsOut(terms *models.Terms, now models.Time) models.Time {
	if b.PerDay <= 0 {
		return 0
	}
	grants := slices.DeleteFunc(slices.Clone(b.Grants), func(grant Grant) bool { return grant.Status != GrantActive })
	included := b.IncludedLeft
	renewal := models.At(terms.Calendar.Month(now.Time()).End)
	for days := range time.Duration(maxRunwayDays) {
		at := now.Add(days * 24 * time.Hour)
		if at >= renewal {
			included = terms.Plan.Included
			renewal = models.At(terms.Calendar.Month(at.Time()).End)
		}
		covered, needed := budget.Owed(b.PerDay, included, 0)
		included -= covered
		for needed > 0 && len(grants) > 0 {
			if grants[0].HasExpired(at) || grants[0].Left == 0 {
				grants = grants[1:]
				continue
			}
			drawn := min(needed, grants[0].Left)
			grants[0].Left -= drawn
			needed -= drawn
		}
		if needed > 0 {
			paidFor := budget.Prorate(budget.Money(24*time.Hour), b.PerDay-needed, b.PerDay)
			return at.Add(time.Duration(paidFor))
		}
	}
	return 0
}

// CreditOwed is the prepaid credit that customers have not used yet.
type CreditOwed struct {
	// Paid is what they paid for Balance. It is not revenue yet.
	Balance, Paid budget.Money
}

func creditOwed(tx *gorm.DB) (owed CreditOwed, err error) {
	var accounts []models.Account
	err = tx.Select("balance").Find(&accounts, ledger.HasGrants).Error
	for _, account := range accounts {
		left, paid := account.Balance.Total()
		owed.Balance += left
		owed.Paid += paid
	}
	return owed, err
}
