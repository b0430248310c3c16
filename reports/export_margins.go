package reports

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Export returns the margins as CSV, with one row for each tenant.
func (m Margins) Export() Export {
	type row = TenantMargin
	columns := []column[row]{
		textColumn("tenant", func(r row) string { return r.Slug }),
		textColumn("name", func(r row) string { return r.Figures.Name }),
		textColumn("plan", func(r row) string { return r.Plan }),
		timeColumn("from", func(row) models.Time { return m.Span.Start }),
		timeColumn("to", func(row) models.Time { return m.Span.End }),
		moneyColumn("fee_usd", func(r row) budget.Money { return r.Figures.Fee }),
		moneyColumn("revenue_usd", func(r row) budget.Money { return r.Figures.Revenue }),
		moneyColumn("cost_usd", func(r row) budget.Money { return r.Figures.Cost }),
		moneyColumn("margin_usd", func(r row) budget.Money { return r.Figures.Margin() }),
		countColumn("runs", func(r row) int64 { return r.Figures.Runs }),
	}
	return export(columns, func() ([]row, bool, error) { return m.Tenants, false, nil })
}
