package billing

import (
	"cmp"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Earnings is what a tenant's revenue in a span has beyond what its entries owe and credit. Its parts
// come from the same functions as the tenant's statements.
type Earnings struct {
	Plan string
	Fee  budget.Money
	// Adjustment takes off what is not billed, and adds what Stripe's prices make of the rest.
	Adjustment budget.Money
}

// Books has every tenant's billing history, read once for any number of spans. It must not outlive its snapshot.
type Books struct {
	db        *gorm.DB
	histories []*history
}

// ReadBooks reads what is needed for the earnings of spans that start no earlier than an instant.
func ReadBooks(db *gorm.DB, since, now models.Time) (*Books, error) {
	histories, err := loadHistories(db, everyTenant, models.Span{Start: since.Add(-2 * maxMonthLength), End: models.Forever}, now)
	return &Books{db, histories}, err
}

// Tenants returns every tenant, without its policy.
func (b *Books) Tenants() []*models.Tenant {
	tenants := make([]*models.Tenant, len(b.histories))
	for at, h := range b.histories {
		tenants[at] = &h.tenant
	}
	return tenants
}

// Earnings returns every tenant's earnings in a span, by id. Each calendar month has one fee, and part of a month
// its share. With wholeFees, a span that starts with a month has that month's whole fee, as the month so far always has.
func (b *Books) Earnings(span models.Span, wholeFees bool) (map[int64]Earnings, error) {
	earnings := make(map[int64]Earnings, len(b.histories))
	for _, h := range b.histories {
		adjustment, err := h.adjustmentIn(b.db, span)
		if err != nil {
			return nil, err
		}
		earned := h.feesIn(span, wholeFees)
		earned.Adjustment = adjustment
		earnings[h.tenant.ID] = earned
	}
	return earnings, nil
}

// BilledShares returns, by tenant id, how much of its usage in a span to come would be invoiced: none of that in a trial,
// and the rest less a coupon's percentage.
func (b *Books) BilledShares(span models.Span) map[int64]budget.Percent {
	const whole, basisPoints = 100 * budget.OnePercent, 10_000
	shares := make(map[int64]budget.Percent, len(b.histories))
	for _, h := range b.histories {
		customer := h.customers[h.tenant.StripeCustomer]
		afterTrial := max(span.End-max(span.Start, customer.Trial.End), 0)
		share := budget.Prorate(budget.Money(whole), afterTrial, span.End-span.Start)
		shares[h.tenant.ID] = budget.Percent(budget.Prorate(share, basisPoints-customer.Pricing.Discount.BasisPoints, basisPoints))
	}
	return shares
}

func (h *history) feesIn(span models.Span, wholeFees bool) (earned Earnings) {
	closed := cmp.Or(h.tenant.Closed, models.Forever)
	for at := max(span.Start, h.tenant.Created); at < span.End && at <= h.now; {
		month := models.SpanOf(budget.UTC.Month(at.Time()))
		start := max(month.Start, h.tenant.Created)
		// The period that has the middle of a month has most of it.
		middle := max(month.Start.Add(15*24*time.Hour), start)
		var fee periodFee
		switch {
		case at <= closed:
			fee = h.monthlyFeeAround(min(middle, closed))
		case h.periodAround(middle).Start > closed: // Its subscription may still renew.
			fee = h.monthlyFeeAround(middle)
		}
		covered := min(span.End, month.End) - at
		if at == start && (span.End >= h.now || wholeFees) && (span.Start == month.Start || start == h.tenant.Created) {
			covered = month.End - start
		}
		earned.Fee += budget.Prorate(fee.monthly, covered, month.End-start)
		earned.Plan = cmp.Or(fee.plan, earned.Plan)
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

// priceDifference returns a period's PriceDifference. It builds an open statement only if that can have one of its own.
func (h *history) priceDifference(db *gorm.DB, period models.Span) (budget.Money, error) {
	if closed := h.closedAround(period.Start); closed != nil {
		return closed.PriceDifference, nil
	}
	hasCredit := h.unappliedCredit() != 0 || len(h.openCredits) > 0
	hasItems := slices.ContainsFunc(h.itemsOf(period), func(item InvoiceItem) bool { return item.Kind != FeeItem })
	if h.customerIn(period).Pricing.billsAtCharge() && !hasCredit && !hasItems {
		return h.broughtFraction(period), nil
	}
	if known, found := h.priceDifferences[period.Start]; found {
		return known, nil
	}
	open, err := h.build(db, period, false)
	if h.priceDifferences == nil {
		h.priceDifferences = map[models.Time]budget.Money{}
	}
	h.priceDifferences[period.Start] = open.PriceDifference
	return open.PriceDifference, err
}

// maxRounding bounds what rounding the usage and carrying a credit's fraction can make of a period's revenue.
const maxRounding = 2 * budget.Cent

// priceDifferenceIn shares a period's price difference out by what was owed. Mere rounding counts at the period's latest instant.
func (h *history) priceDifferenceIn(db *gorm.DB, period, part models.Span) (budget.Money, error) {
	difference, err := h.priceDifference(db, period)
	if err != nil || part == period {
		return difference, err
	}
	if max(difference, -difference) < maxRounding {
		if !part.Contains(min(period.End-1, h.now)) {
			return 0, nil
		}
		return difference, nil
	}
	inPart, partErr := h.sumEntries(db, h.allEntries(), part)
	whole, wholeErr := h.sumEntries(db, h.allEntries(), period)
	if whole.Owed == 0 {
		return budget.Prorate(difference, part.End-part.Start, period.End-period.Start), cmp.Or(partErr, wholeErr)
	}
	return budget.Prorate(difference, inPart.Owed, whole.Owed), cmp.Or(partErr, wholeErr)
}
