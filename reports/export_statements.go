package reports

import (
	"context"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// statementRow is one row of a statement as CSV. A statement's amounts add up to its total.
type statementRow struct {
	StatementLine
	tenant, item string
	statement    *Statement
}

func (s *Statement) rows(tenant string) (rows []statementRow) {
	add := func(item string, line StatementLine) { rows = append(rows, statementRow{line, tenant, item, s}) }
	add("fee", StatementLine{Charge: s.Fee})
	for _, line := range s.Lines {
		add("usage", line)
	}
	add("included", StatementLine{Charge: -s.Included})
	if s.Drawn != 0 {
		add("prepaid", StatementLine{Charge: -s.Drawn})
	}
	add("credits", StatementLine{Charge: -s.Credited})
	for _, adjustment := range s.Adjustments {
		add(string(adjustment.Reason), StatementLine{Charge: adjustment.Amount})
	}
	return rows
}

// invoiced returns the statement's total in the customer's own currency, on its first row alone.
func (r statementRow) invoiced() billing.Amount {
	if r.item != "fee" || len(r.statement.Invoiced) != 1 {
		return billing.Amount{}
	}
	return r.statement.Invoiced[0]
}

// balanceColumns have a statement's prepaid balance, on its first row alone.
func balanceColumns() []column[statementRow] {
	type summary = *billing.BalanceSummary
	of := func(name string, amount func(summary) budget.Money) column[statementRow] {
		return column[statementRow]{"balance_" + name + "_usd", func(r statementRow) string {
			if r.item != "fee" || r.statement.Balance == nil {
				return ""
			}
			return amount(r.statement.Balance).String()
		}}
	}
	return []column[statementRow]{
		of("opening", func(b summary) budget.Money { return b.Opening }),
		of("bought", func(b summary) budget.Money { return b.Bought }),
		of("granted", func(b summary) budget.Money { return b.Granted }),
		of("refunded", func(b summary) budget.Money { return b.Refunded }),
		of("used", func(b summary) budget.Money { return b.Used }),
		of("expired", func(b summary) budget.Money { return b.Expired }),
		of("withdrawn", func(b summary) budget.Money { return b.Withdrawn }),
		of("late", func(b summary) budget.Money { return b.Late }),
		of("closing", func(b summary) budget.Money { return b.Closing }),
	}
}

// LastClosedPeriod stands for each tenant's latest closed period, in place of an instant.
const LastClosedPeriod models.Time = -1

// StatementsAt returns the instant to give ExportStatements, for a request's at and closed.
func StatementsAt(at models.Time, closed bool) (models.Time, error) {
	switch {
	case !closed:
		return at, nil
	case at != 0:
		return 0, models.Invalid("at", "can't be used together with closed, which picks each tenant's latest closed period")
	}
	return LastClosedPeriod, nil
}

// ExportStatements returns, as CSV, each tenant's statement of its period around an instant. more returns
// the tenants a page at a time.
func (s *Service) ExportStatements(ctx context.Context, actor models.Actor, at models.Time, more func(store.Paging) (store.Page[*models.Terms], error)) (Export, error) {
	if err := actor.Read(actor.TenantID); err != nil {
		return nil, err
	}
	type row = statementRow
	columns := withCost(actor, []column[row]{
		textColumn("tenant", func(r row) string { return r.tenant }),
		timeColumn("period_start", func(r row) models.Time { return r.statement.Period.Start }),
		timeColumn("period_end", func(r row) models.Time { return r.statement.Period.End }),
		textColumn("item", func(r row) string { return r.item }),
		textColumn("task", func(r row) string { return r.Task }),
		textColumn("model", func(r row) string { return r.Model }),
		countColumn("calls", func(r row) int64 { return r.Calls }),
		countColumn("input_tokens", func(r row) int64 { return r.InputTokens }),
		countColumn("output_tokens", func(r row) int64 { return r.OutputTokens }),
		moneyColumn("amount_usd", func(r row) budget.Money { return r.Charge }),
	}, func(r row) *budget.Money { return r.Cost })
	columns = append(columns,
		textColumn("status", func(r row) string { return string(r.statement.Status) }),
		textColumn("invoice_currency", func(r row) string { return r.invoiced().Currency }),
		column[row]{"invoice_total", func(r row) string {
			if r.invoiced().Currency == "" {
				return ""
			}
			return r.invoiced().Decimal()
		}},
	)
	columns = append(columns, balanceColumns()...)
	columns = append(columns, quantityColumns(func(r row) budget.Quantities { return r.Quantities })...)
	var paging store.Paging
	return export(columns, func() (rows []row, _ bool, err error) {
		page, err := more(paging)
		paging.Cursor = page.Next
		for _, terms := range page.Items {
			in := at
			if at == LastClosedPeriod {
				if in, err = s.LastClosed(ctx, actor, terms.Tenant.ID); err != nil {
					return nil, false, err
				}
				if in == 0 {
					continue
				}
			}
			statement, err := s.Statement(ctx, actor, terms, in)
			if err != nil {
				return nil, false, err
			}
			rows = append(rows, statement.rows(terms.Tenant.Slug)...)
		}
		return rows, page.Next != "", err
	}), nil
}
