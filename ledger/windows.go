package ledger

import (
	"database/sql"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// mostSkew is how far a node's clock may lag another's without reopening a window that has closed.
const mostSkew = 5 * time.Minute

func steady(account *models.Account, now models.Time) models.Time {
	if opened := max(account.Day.Start, account.Month.Start); now < opened && opened.Sub(now) <= mostSkew {
		return opened
	}
	return now
}

// turnOver moves an account to the day and period around now. A window normally opens empty. After
// a change of time zone or billing date it overlaps what was spent, and is counted from the ledger.
func turnOver(db *gorm.DB, account *models.Account, calendar budget.Calendar, now models.Time) error {
	day, month := models.SpanOf(calendar.Day(now.Time())), models.SpanOf(calendar.Month(now.Time()))
	var err error
	if day != account.Day.Span {
		if account.Day, err = dayOf(db, account, day); err != nil {
			return err
		}
	}
	if month == account.Month.Span {
		return nil
	}
	current, err := PeriodOf(db, account, month)
	if err != nil {
		return err
	}
	prior, err := PeriodOf(db, account, models.SpanOf(calendar.Month((month.Start - 1).Time())))
	account.Month, account.Prior = current, prior
	return err
}

func dayOf(db *gorm.DB, account *models.Account, span models.Span) (models.Day, error) {
	if account.LastAt < span.Start {
		return models.Day{Span: span}, nil
	}
	return countDay(db, Between(db, account.TenantID, span), account.TenantID, span)
}

// PeriodOf gives what an account has used in a period. It counts only if the account has spend there and no total of it.
func PeriodOf(db *gorm.DB, account *models.Account, span models.Span) (models.Period, error) {
	switch {
	case span == account.Month.Span:
		return account.Month, nil
	case span == account.Prior.Span:
		return account.Prior, nil
	case account.LastAt < span.Start:
		return models.Period{Span: span}, nil
	}
	return countPeriod(Between(db, account.TenantID, span), span)
}

// offlineModels is an SQL list.
const offlineModels = "('" + models.DemoSmall + "', '" + models.DemoLarge + "')"

// countPeriod sums spend, which is a query over the span's entries or rollups.
func countPeriod(spend *gorm.DB, span models.Span) (models.Period, error) {
	var period models.Period
	err := spend.Select(store.Sum("charge + unconfirmed") + " AS used, " +
		store.Sum("CASE WHEN model IN "+offlineModels+" THEN 0 ELSE covered END") + " AS covered, " +
		store.Sum("CASE WHEN model IN "+offlineModels+" THEN covered ELSE 0 END") + " AS covered_offline").Scan(&period).Error
	period.Span = span
	return period, err
}

func countDay(db, spend *gorm.DB, tenantID int64, span models.Span) (models.Day, error) {
	period, err := countPeriod(spend, span)
	if err != nil {
		return models.Day{}, err
	}
	const since = "tenant_id = @tenant AND id >= @first"
	var day models.Day
	err = db.Raw(`SELECT COUNT(*) AS tool_calls, `+store.SumsOf("risk", "irreversible")+`,
		(SELECT COUNT(*) FROM runs WHERE `+since+` AND started >= @start AND started < @end AND NOT uncounted) AS runs
		FROM events WHERE `+since+` AND at >= @start AND at < @end AND kind = 'tool'`,
		sql.Named("tenant", tenantID), sql.Named("first", models.FirstID(span.Start)),
		sql.Named("start", span.Start), sql.Named("end", span.End)).Scan(&day).Error
	day.Span, day.Used = span, period.Used
	return day, err
}
