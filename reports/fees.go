package reports

import (
	"math/big"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

var utcMonths = budget.Calendar{Zone: time.UTC}

// feeHistory is one tenant's fees, oldest first.
type feeHistory []tenants.Fee

func loadFees(query *gorm.DB, before models.Time) (map[int64]feeHistory, error) {
	var fees []tenants.Fee
	err := query.Where("since < ?", before).Order("id").Find(&fees).Error
	histories := map[int64]feeHistory{}
	for _, fee := range fees {
		histories[fee.TenantID] = append(histories[fee.TenantID], fee)
	}
	return histories, err
}

// ofMonth gives the highest fee in force during a month, or the latest of equals. So an upgrade
// counts from its month, a downgrade from the next, and neither touches a month that is over.
func (h feeHistory) ofMonth(month models.Span) (highest tenants.Fee) {
	for at, fee := range h {
		ended := at+1 < len(h) && h[at+1].Since <= max(month.Start, fee.Since)
		if fee.Since < month.End && !ended && fee.MonthlyFee >= highest.MonthlyFee {
			highest = fee
		}
	}
	return highest
}

// earned gives the fees of a span, and the latest plan in it. Each calendar month has one fee, and
// part of a month its share. The month so far has the whole fee, which is paid in advance.
func (h feeHistory) earned(span models.Span, now models.Time) (total budget.Money, plan string) {
	if len(h) == 0 {
		return 0, ""
	}
	for at := max(span.Start, h[0].Since); at < span.End && at <= now; {
		month := models.SpanOf(utcMonths.Month(at.Time()))
		covered := min(span.End, month.End) - max(span.Start, month.Start)
		if span.Start == month.Start && span.End >= now {
			covered = month.End - month.Start
		}
		fee := h.ofMonth(month)
		total, plan, at = total+share(fee.MonthlyFee, covered, month.End-month.Start), fee.Plan, month.End
	}
	return total, plan
}

// share is amount × part ÷ whole, rounded toward zero, and at most budget.MaxMoney.
func share[T ~int64](amount budget.Money, part, whole T) budget.Money {
	if whole == 0 || amount == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(int64(amount)), big.NewInt(int64(part)))
	if product.Quo(product, big.NewInt(int64(whole))); !product.IsInt64() {
		return budget.MaxMoney
	}
	return min(budget.Money(product.Int64()), budget.MaxMoney)
}
