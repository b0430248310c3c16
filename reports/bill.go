package reports

import (
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Bill is a run, what it spent on what, and where it stands against its limits.
type Bill struct {
	Run
	Summary budget.Bill
	// Limits are those in force now, with what is used and held.
	Limits []budget.Limit
	// Inherited are those of its ancestors, which its calls must fit too.
	Inherited []budget.Limit
	// Own are the limits that were set on this run alone.
	Own   budget.Limits
	Line  string
	Holds []models.Hold
	Tools []ToolUse
	// Refundable is what the run owed, less its refunds. It is read for admins.
	Refundable budget.Money
}

// ToolUse is how often a run called one tool. Refused counts the calls that a limit refused or a person denied.
type ToolUse struct {
	Name                         string
	Calls, Refused, Irreversible int64
	Risk                         budget.Units
}

// Bill reads one run's bill.
func (s *Service) Bill(ctx context.Context, actor models.Actor, terms *models.Terms, name string) (bill Bill, err error) {
	if err = actor.ReachRuns(terms.Tenant.ID); err != nil {
		return bill, err
	}
	if name == "" {
		return bill, models.Errorf(models.NotFound, "There is no such run.")
	}
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		now := s.store.Clock.Now()
		standing, err := ledger.StandingIn(tx, now, terms, name)
		if err != nil {
			return err
		}
		if !actor.MayUse(standing.Run) {
			return rules.ErrNoRun()
		}
		updateCap(standing.Run, terms, now)
		bill = billFor(actor, terms, &standing)
		if err = bill.inheritCap(tx, standing.Run, terms, now); err != nil {
			return err
		}
		var items []budget.Item
		err = errors.Join(ledger.RunItems(tx, bill.ID).Scan(&items).Error, toolsOf(tx, bill.ID).Scan(&bill.Tools).Error)
		bill.Summary = limitBill(budget.Summarize(items))
		if err == nil && actor.IsAdmin() {
			bill.Refundable, err = ledger.HistoryIn(tx, terms.Tenant.ID).Refundable(bill.ID)
		}
		return err
	})
	return bill, err
}

func billFor(actor models.Actor, terms *models.Terms, standing *ledger.Standing) Bill {
	row := standing.Run
	bill := Bill{
		Run: runFor(actor, row, &terms.Tenant), Limits: standing.Limits, Inherited: standing.Inherited,
		Own: row.State.Raised.Replaced(row.State.Lowered), Line: standing.Line(), Holds: standing.Holds,
	}
	bill.Held = budget.Money(standing.Count(budget.USDPerRun).Held)
	return bill
}

// inheritCap takes an open run's ancestors as they stand now, and a closed run's as a list shows them.
func (b *Bill) inheritCap(tx *gorm.DB, row *models.Run, terms *models.Terms, now models.Time) error {
	if !b.Open() {
		ancestors, err := readAncestors(tx, []models.Run{*row})
		for index := range ancestors {
			updateCap(&ancestors[index], terms, now)
		}
		b.inherit(capsOf(ancestors).above(row, nil))
		return err
	}
	b.inherit(b.Inherited)
	return nil
}

func toolsOf(tx *gorm.DB, runID int64) *gorm.DB {
	const maxListed = 100
	return tx.Table("events").Select(`name, SUM(CASE WHEN kind = 'tool' THEN 1 ELSE 0 END) AS calls,
		SUM(CASE WHEN kind = 'tool' THEN 0 ELSE 1 END) AS refused, `+store.SumsOf("irreversible", "risk")).
		Where("run_id = ? AND kind IN ('tool', 'tool_refusal', 'denied')", runID).Group("name").Order("COUNT(*) DESC, name").Limit(maxListed)
}
