package reports

import (
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

var rollupSums = sumsOf("runs", "calls", "cache_hits", "input_tokens", "output_tokens",
	"cost", "charge", "unconfirmed", "covered", "owed", "credited", "saved", "saved_cost")

// billable sums a span's spend by tenant, task and model, for one tenant or, with 0, for all. Under a
// live Stripe key it leaves out the offline models, for which no money ever moves.
func (s *Service) billable(tx *gorm.DB, tenantID int64, span models.Span) ([]models.Rollup, error) {
	live, err := billing.Live(tx)
	if err != nil {
		return nil, err
	}
	rows, err := s.pastSpend.sum(tx, tenantID, span, s.store.Clock(), "", func(part models.Span) (rows []models.Rollup, err error) {
		err = ledger.Between(tx, tenantID, part).Select("tenant_id, task, model, " + rollupSums).
			Group("tenant_id, task, model").Order("task, model").Scan(&rows).Error
		return rows, err
	})
	return slices.DeleteFunc(rows, func(row models.Rollup) bool { return live && models.IsOffline(row.Model) }), err
}

func addRollup(total *models.Rollup, row models.Rollup) {
	total.Runs, total.Calls, total.CacheHits = total.Runs+row.Runs, total.Calls+row.Calls, total.CacheHits+row.CacheHits
	total.Add(row.Sums)
}
