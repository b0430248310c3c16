package reports

import (
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// Savings is provider cost that was avoided.
type Savings struct {
	// Routing compares each tenant's calls with the same tokens on the most expensive model that it used,
	// both at plain input and output rates.
	Routing budget.Money
	Cache   budget.Money
}

// Total is both savings together.
func (s Savings) Total() budget.Money { return s.Routing + s.Cache }

func savingsOf(tx *gorm.DB, allTotals []*tenantTotals, span models.Span) (savings Savings, err error) {
	prices := map[string]budget.Price{}
	for _, t := range allTotals {
		savings.Cache += t.total.SavedCost
		var calls []budget.Planned
		for model, usage := range t.usageByModel() {
			if _, known := prices[model]; !known {
				prices[model], err = lastPrice(tx, model, span)
				if err != nil {
					return savings, err
				}
			}
			if prices[model].Output > 0 {
				calls = append(calls, budget.Planned{Price: prices[model], Usage: usage, Count: 1})
			}
		}
		estimate := budget.EstimateOf(calls, 0)
		savings.Routing += estimate.Unrouted - estimate.Routed
	}
	return savings, nil
}

// usageByModel leaves out embeddings, which no other model could have answered.
func (t *tenantTotals) usageByModel() map[string]budget.Usage {
	byModel := map[string]budget.Usage{}
	for _, row := range t.spend {
		if sum := byModel[row.Model]; row.OutputTokens > 0 {
			byModel[row.Model] = budget.Usage{Input: sum.Input + row.InputTokens, Output: sum.Output + row.OutputTokens}
		}
	}
	return byModel
}

// lastPrice takes a model's rates from one of its latest entries, so that a later change of price rewrites nothing.
func lastPrice(tx *gorm.DB, model string, span models.Span) (budget.Price, error) {
	var rollup models.Rollup
	var entry models.Entry
	err := ledger.RollupsNear(tx, span).Where("model = ? AND cost > 0", model).Order("slot DESC").Limit(1).Find(&rollup).Error
	if err == nil {
		err = tx.Where("tenant_id = ? AND seq BETWEEN ? AND ? AND model = ? AND cost > 0", rollup.TenantID, rollup.FirstSeq, rollup.LastSeq, model).
			Order("seq DESC").Limit(1).Find(&entry).Error
	}
	if len(entry.Detail.Passes) == 0 {
		return budget.Price{}, err
	}
	rates := entry.Detail.Passes[0].Price.Rates
	return budget.Price{Rates: budget.PlainRates(rates.Input, rates.Output)}, err
}
