package reports

import (
	"cmp"
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// StatementStatus is how final a statement is.
type StatementStatus string

// The statuses.
const (
	StatementOpen    StatementStatus = "open"
	AwaitingInvoice  StatementStatus = "awaiting_invoice"
	StatementIsFinal StatementStatus = "closed"
)

// Statement is a tenant's billing period, as an actor may see it.
type Statement struct {
	Period models.Span
	// Open is true until the period ends or the tenant closes.
	Open   bool
	Status StatementStatus
	Plan   string
	Fee    budget.Money
	// Usage sums Lines. Of its charge, Included was paid for by the fee, Drawn by prepaid credit, and Owed is billed on top.
	Usage                           StatementLine
	Included, Drawn, Owed, Credited budget.Money
	Lines                           []StatementLine
	// Balance is nil if the tenant had no prepaid credit. Earned is the revenue from that, and 0 for all but admins.
	Balance *billing.BalanceSummary
	Earned  budget.Money
	// Total is fee + owed − credits + the adjustments.
	Adjustments []billing.Adjustment
	Total       budget.Money
	// ThroughStripe says that the total is what Stripe invoices. Items are its final lines, and
	// Invoiced is the total in the customer's currency.
	ThroughStripe, FeeFromStripe bool
	Items                        []billing.InvoiceItem
	Invoiced                     []billing.Amount
	// Batches are those stamped in the period, and so on its invoice. Usage from a period's last
	// minutes can be in the next period's first batch.
	Batches  []Batch
	Invoices []Invoice
}

// StatementLine is the usage of one task on one model.
type StatementLine struct {
	Task, Model               string
	Calls, CacheHits          int64
	InputTokens, OutputTokens int64
	Charge                    budget.Money
	// Cost is nil for all but admins.
	Cost *budget.Money
	budget.Quantities
}

func lineFor(actor models.Actor, row billing.UsageLine) StatementLine {
	return StatementLine{
		Task: row.Task, Model: row.Model, Calls: row.Calls, CacheHits: row.CacheHits, Quantities: row.Quantities,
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

// Statement returns the statement of the tenant's period around an instant. Zero is now, or when the tenant closed.
func (s *Service) Statement(ctx context.Context, actor models.Actor, terms *models.Terms, at models.Time) (statement Statement, err error) {
	if err = actor.Read(terms.Tenant.ID); err != nil {
		return statement, err
	}
	now := s.store.Clock.Now()
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		read, err := billing.ReadStatement(tx, terms.Tenant.ID, cmp.Or(at, terms.Tenant.Closed, now), now)
		if err != nil {
			return err
		}
		statement = statementFor(actor, &read, now)
		statement.Open = statement.Status == StatementOpen && terms.Tenant.Closed == 0
		return statement.readBatches(tx, &read)
	})
	return statement, err
}

// CurrentStatement is a tenant with its statement of now, or of when it closed.
type CurrentStatement struct {
	Terms *models.Terms
	Total budget.Money
}

// CurrentStatements adds their statements' totals to a page of tenants.
func (s *Service) CurrentStatements(ctx context.Context, actor models.Actor, tenants store.Page[*models.Terms]) (page store.Page[CurrentStatement], err error) {
	page.Next = tenants.Next
	now := s.store.Clock.Now()
	err = s.store.Snapshot(ctx, func(tx *gorm.DB) error {
		for _, terms := range tenants.Items {
			if err := actor.Read(terms.Tenant.ID); err != nil {
				return err
			}
			read, err := billing.ReadStatement(tx, terms.Tenant.ID, cmp.Or(terms.Tenant.Closed, now), now)
			if err != nil {
				return err
			}
			page.Items = append(page.Items, CurrentStatement{terms, read.Document.Total})
		}
		return nil
	})
	return page, err
}

// LastClosed returns an instant in the tenant's latest closed period, or 0 if none has closed.
func (s *Service) LastClosed(ctx context.Context, actor models.Actor, tenantID int64) (at models.Time, err error) {
	if err = actor.Read(tenantID); err != nil {
		return 0, err
	}
	return billing.LastClosed(s.store.Current(ctx), tenantID, s.store.Clock.Now())
}

func statementFor(actor models.Actor, read *billing.Statement, now models.Time) Statement {
	document := &read.Document
	statement := Statement{
		Period: read.Period, Status: StatementIsFinal, Plan: read.Plan, Fee: document.Fee, Owed: document.Owed, Credited: document.Credited,
		Adjustments: document.Adjustments, Total: document.Total, Drawn: document.Drawn, Balance: document.Balance,
		ThroughStripe: read.ThroughStripe, FeeFromStripe: document.FeeFromStripe, Items: document.Items, Invoiced: document.Invoiced,
	}
	switch {
	case read.Closed != 0:
	case now < read.Period.End:
		statement.Status = StatementOpen
	case read.ThroughStripe:
		statement.Status = AwaitingInvoice
	}
	var total billing.UsageLine
	for _, row := range limitUsage(document.Usage) {
		statement.Lines = append(statement.Lines, lineFor(actor, row))
		addUsage(&total, row)
	}
	statement.Usage = lineFor(actor, total)
	statement.Included = total.Charge - document.Owed - document.Drawn
	if actor.IsAdmin() {
		statement.Earned = document.Earned
	}
	return statement
}

func (s *Statement) readBatches(tx *gorm.DB, read *billing.Statement) error {
	batches, lines, err := billing.Billed(tx, read.TenantID, read.Live, s.Period)
	for _, batch := range batches {
		s.Batches = append(s.Batches, batchOf(&batch))
	}
	for _, line := range lines {
		s.Invoices = append(s.Invoices, Invoice{ID: line.Invoice, Number: line.Number, Period: line.Period, Billed: line.Billed, Verdict: line.Verdict})
	}
	return err
}

// Credit is a credit, or the reversal of one.
type Credit struct {
	Seq int64
	At  models.Time
	// Restored is the part of Amount that went back to the prepaid balance.
	Amount, Restored budget.Money
	Reason           string
	Run              string
	Reversed         bool
}

// creditEntries selects a tenant's credits and refunds in a span.
func creditEntries(db *gorm.DB, tenantID int64, span models.Span) *gorm.DB {
	// The condition on kind is word for word that of the index entries_of_credits.
	return db.Table("entries").Where("tenant_id = ? AND kind = 'credit' AND at >= ? AND at < ?", tenantID, span.Start, span.End)
}

// Credits returns the latest of a tenant's credits in a span, newest first.
func (s *Service) Credits(ctx context.Context, actor models.Actor, tenantID int64, span models.Span) (credits []Credit, err error) {
	const maxListed = 100
	if err = actor.Read(tenantID); err != nil {
		return nil, err
	}
	db := s.store.Current(ctx)
	var rows []struct {
		models.Entry
		Run string
	}
	err = creditEntries(db, tenantID, span).Select("*, (SELECT name FROM runs WHERE id = run_id) AS run").Order("seq + 0 DESC").Limit(maxListed).Scan(&rows).Error
	for _, row := range rows {
		var reversals int64
		reversal := db.Model(&models.Entry{}).Where("tenant_id = ? AND run_id = ? AND ref = ? AND ref <> ''", tenantID, row.RunID, rules.ReversalRef(row.Seq))
		if err == nil {
			err = reversal.Count(&reversals).Error
		}
		credits = append(credits, Credit{
			Seq: row.Seq, At: row.At, Amount: row.Credited + row.Granted, Restored: row.Granted, Reason: row.Detail.Note, Run: row.Run, Reversed: reversals > 0,
		})
	}
	return credits, err
}
