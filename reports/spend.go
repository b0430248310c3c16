package reports

import (
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// spend sums a tenant's entries of one task and model.
type spend struct {
	TenantID               int64
	Task, Model            string
	Runs, Calls, CacheHits int64
	models.Sums
}

func (s *spend) add(row *spend) {
	s.Runs += row.Runs
	s.Calls += row.Calls
	s.CacheHits += row.CacheHits
	s.Add(row.Sums)
}

// billable sums a span's spend by tenant, task and model, for one tenant or, with 0, for all. Under a
// live Stripe key it leaves out the offline models, for which no money ever moves. The rows are shared: don't change them.
func (s *Service) billable(tx *gorm.DB, tenantID int64, span models.Span) ([]*spend, error) {
	live, err := billing.Live(tx)
	if err != nil {
		return nil, err
	}
	rows, err := s.spendMemo.sum(tx, tenantID, span, s.store.Clock.Now(), "", func(part models.Span) (rows []*spend, err error) {
		sums := ledger.Between(tx, tenantID, part).Select("tenant_id, task, model, " + ledger.SumRollups).Group("task, model, tenant_id")
		query := tx.Table("(?) AS sums", sums).Order("task, model")
		err = s.spendTable.Read(query, func(row *spend) { rows = append(rows, row) })
		return rows, err
	})
	return slices.DeleteFunc(rows, func(row *spend) bool { return live && models.IsOffline(row.Model) }), err
}

// earnedByUse is what was paid for the prepaid credit that the row drew on. Other rows earn by expiries and refunds.
func (s *spend) earnedByUse() budget.Money {
	if s.Drawn == 0 {
		return 0
	}
	return s.Earned
}
