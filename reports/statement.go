package reports

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Statement is a tenant's billing period.
type Statement struct {
	Period models.Span
	// Open is true until the period ends.
	Open bool
	Plan string
	Fee  budget.Money
	// Usage sums Lines. Of its charge, Included was paid for by the fee and Owed is billed on top.
	Usage                    Line
	Included, Owed, Credited budget.Money
	Lines                    []Line
	// Batches are those stamped in the period, and so on its invoice. Usage from a period's last
	// minutes can be in the next period's first batch.
	Batches  []Batch
	Invoices []Invoice
}

// Total is fee + owed − credits. Below zero, it is credit that carries on.
func (s *Statement) Total() budget.Money { return s.Fee + s.Owed - s.Credited }

// Line is the usage of one task on one model.
type Line struct {
	Task, Model               string
	Calls, CacheHits          int64
	InputTokens, OutputTokens int64
	Charge                    budget.Money
	// Cost is nil for all but admins.
	Cost *budget.Money
}

func lineFor(actor models.Actor, row *spend) Line {
	return Line{
		Task: row.Task, Model: row.Model, Calls: row.Calls, CacheHits: row.CacheHits,
		InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, Charge: row.Charge, Cost: costFor(actor, row.Cost),
	}
}

// Batch is a batch as a statement shows it. Value is Owed − Credited + Carried.
type Batch struct {
	ID                             int64
	Identifier                     string
	State                          billing.BatchState
	FirstSeq, LastSeq              int64
	FirstAt, LastAt, Stamp         models.Time
	Owed, Credited, Carried, Value budget.Money
}

func batchOf(row *billing.Batch) Batch {
	return Batch{
		ID: row.ID, Identifier: row.Identifier, State: row.State, FirstSeq: row.FirstSeq, LastSeq: row.LastSeq,
		FirstAt: row.FirstAt, LastAt: row.LastAt, Stamp: row.Stamp,
		Owed: row.Owed, Credited: row.Credited, Carried: row.Value - row.Owed + row.Credited, Value: row.Value,
	}
}

// Invoice is the usage line of one of Stripe's final invoices.
type Invoice struct {
	ID, Number string
	Period     models.Span
	Billed     budget.Money
	Verdict    billing.Verdict
}

// Statement gives the statement of the tenant's period around an instant. Zero is now, or when the tenant closed.
func (s *Service) Statement(ctx context.Context, actor models.Actor, terms *models.Terms, at models.Time) (statement Statement, err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return statement, err
	}
	now := s.store.Clock.Now()
	statement.Period = models.SpanOf(terms.Calendar.Month(cmp.Or(at, terms.Tenant.Closed, now).Time()))
	statement.Open = now < statement.Period.End && terms.Tenant.Closed == 0
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		rows, err := s.billable(tx, terms.Tenant.ID, statement.Period)
		statement.addUsage(actor, rows)
		return cmp.Or(err, statement.readFee(tx, terms), statement.readStripe(tx, &terms.Tenant))
	})
	return statement, err
}

func (s *Statement) readFee(tx *gorm.DB, terms *models.Terms) error {
	fees, err := loadFees(tx.Where("tenant_id = ?", terms.Tenant.ID), s.Period.End)
	fee := fees[terms.Tenant.ID].ofMonth(s.Period)
	s.Fee, s.Plan = fee.MonthlyFee, cmp.Or(fee.Plan, terms.Plan.Name)
	return err
}

func (s *Statement) addUsage(actor models.Actor, rows []*spend) {
	total := &spend{}
	for _, row := range rows {
		if total.add(row); row.Calls > 0 || row.Charge != 0 {
			s.Lines = append(s.Lines, lineFor(actor, row))
		}
	}
	slices.SortStableFunc(s.Lines, func(a, b Line) int { return cmp.Compare(b.Charge, a.Charge) })
	s.Usage, s.Included, s.Owed, s.Credited = lineFor(actor, total), total.Charge-total.Owed, total.Owed, total.Credited
}

func (s *Statement) readStripe(tx *gorm.DB, tenant *models.Tenant) error {
	batches, lines, err := billing.Billed(tx, tenant, s.Period)
	for _, batch := range batches {
		s.Batches = append(s.Batches, batchOf(&batch))
	}
	for _, line := range lines {
		s.Invoices = append(s.Invoices, Invoice{ID: line.Invoice, Number: line.Number, Period: line.Period, Billed: line.Billed, Verdict: line.Verdict})
	}
	return err
}
