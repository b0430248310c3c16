package billing

import (
	"cmp"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

var utcMonths = budget.Calendar{Zone: time.UTC}

// Earnings is what a tenant's revenue in a span has beyond what its entries owe and credit. Its parts
// come from the same functions as the tenant's statements.
type Earnings struct {
	Plan string
	Fee  budget.Money
	// Adjustment takes off what is not billed, and adds what Stripe's prices make of the rest.
	Adjustment budget.Money
}

// ReadEarnings returns every tenant's earnings in a span, by id. Each calendar month has one fee, and part of a month
// its share. With wholeFees, a span that starts with a month has that month's whole fee, as the month so far always has.
func ReadEarnings(db *gorm.DB, span models.Span, now models.Time, wholeFees bool) (map[int64]Earnings, error) {
	around := models.Span{Start: span.Start.Add(-2 * maxMonthLength), End: models.Forever}
	histories, err := loadHistories(db, everyTenant, around, now)
	if err != nil {
		return nil, err
	}
	earnings := make(map[int64]Earnings, len(histories))
	for _, h := range histories {
		earned := h.feesIn(span, wholeFees)
		earned.Adjustment, err = h.adjustmentIn(db, span)
		if err != nil {
			return nil, err
		}
		earnings[h.tenant.ID] = earned
	}
	return earnings, nil
}

func (h *history) feesIn(span models.Span, wholeFees bool) (earned Earnings) {
	closed := cmp.Or(h.tenant.Closed, models.Forever)
	for at := max(span.Start, h.tenant.Created); at < span.End && at <= min(h.now, closed); {
		month := models.SpanOf(utcMonths.Month(at.Time()))
		start := max(month.Start, h.tenant.Created)
		// The period that has the middle of a month has most of it.
		fee := h.monthlyFeeAround(min(max(month.Start.Add(15*24*time.Hour), start), closed))
		covered := min(span.End, month.End) - at
		if at == start && (span.End >= h.now || wholeFees) && (span.Start == month.Start || start == h.tenant.Created) {
			covered = month.End - start
		}
		earned.Fee += budget.Prorate(fee.monthly, covered, month.End-start)
		earned.Plan = fee.plan
		at = month.End
	}
	return earned
}

func (h *history) monthlyFeeAround(at models.Time) periodFee {
	if closed := h.closedAround(at); closed != nil {
		return periodFee{plan: closed.Plan, monthly: closed.MonthlyFee}
	}
	return h.feeOf(h.periodAround(at))
}

func (h *history) adjustmentIn(db *gorm.DB, span models.Span) (total budget.Money, err error) {
	if len(h.tenant.Links()) == 0 {
		return 0, nil
	}
	if err = h.preview(db); err != nil {
		return 0, err
	}
	for at := max(span.Start, h.tenant.Created); at < span.End && at <= h.now; {
		period := h.periodAround(at)
		part := models.Span{Start: max(span.Start, period.Start), End: min(span.End, period.End)}
		at = period.End
		if !h.throughStripe(period) {
			continue
		}
		excluded, excludedErr := h.excludedIn(db, part)
		priced, pricedErr := h.priceDifferenceIn(db, period, part)
		if err = cmp.Or(excludedErr, pricedErr); err != nil {
			return 0, err
		}
		total += priced - excluded
	}
	return total, nil
}

func (h *history) excludedIn(db *gorm.DB, span models.Span) (budget.Money, error) {
	if !slices.ContainsFunc(h.exclusions, func(row *exclusion) bool { return row.FirstAt < span.End && row.LastAt >= span.Start }) {
		return 0, nil
	}
	start, startErr := h.excludedBefore(db, span.Start)
	end, endErr := h.excludedBefore(db, span.End)
	return end.total() - start.total(), cmp.Or(startErr, endErr)
}

// priceDifferenceIn shares a period's price difference out by what was owed. Rounding to the cent is left out.
func (h *history) priceDifferenceIn(db *gorm.DB, period, part models.Span) (budget.Money, error) {
	statement := h.closedAround(period.Start)
	if statement == nil {
		hasOtherItems := slices.ContainsFunc(h.itemsOf(period), func(item InvoiceItem) bool { return item.Kind == OtherItem })
		if h.customerIn(period).Pricing.billsAtCharge() && !hasOtherItems {
			return 0, nil
		}
		open, err := h.build(db, period, false)
		if err != nil {
			return 0, err
		}
		statement = &open
	}
	difference := statement.PriceDifference
	switch {
	case part == period:
		return difference, nil
	case max(difference, -difference) < budget.Cent:
		return 0, nil
	}
	inPart, partErr := h.sumEntries(db, h.allEntries(), part)
	whole, wholeErr := h.sumEntries(db, h.allEntries(), period)
	if whole.Owed == 0 {
		return budget.Prorate(difference, part.End-part.Start, period.End-period.Start), cmp.Or(partErr, wholeErr)
	}
	return budget.Prorate(difference, inPart.Owed, whole.Owed), cmp.Or(partErr, wholeErr)
}
