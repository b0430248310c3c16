package reports

import (
	"slices"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
)

// InCents returns the statement as a page shows it: rounded so that each list adds up to its total.
func (s Statement) InCents() Statement {
	if max(s.Total, -s.Total) >= budget.Cent {
		s.Adjustments = slices.DeleteFunc(slices.Clone(s.Adjustments), func(a billing.Adjustment) bool { return a.Amount.ToCent() == 0 })
		for at := range s.Adjustments {
			if amount := &s.Adjustments[at].Amount; max(*amount, -*amount) < budget.Cent {
				*amount = amount.ToCent()
			}
		}
	} else {
		s.Adjustments = slices.Clone(s.Adjustments)
	}
	parts := []budget.Money{s.Owed, -s.Credited, s.Fee}
	for _, adjustment := range s.Adjustments {
		parts = append(parts, adjustment.Amount)
	}
	parts = budget.RoundParts(s.Total, parts...)
	s.Owed = parts[0]
	s.Credited = -parts[1]
	s.Fee = parts[2]
	for at := range s.Adjustments {
		s.Adjustments[at].Amount = parts[3+at]
	}
	s.Earned = (s.Total + s.Earned).Rounded() - s.Total.Rounded() // So that the revenue is that of the Margins page.
	s.Total = s.Total.Rounded()
	if s.Balance != nil {
		s.Balance = new(balanceInCents(*s.Balance))
	}
	s.Drawn = s.Drawn.Rounded()
	s.Included = s.Included.Rounded()
	s.Usage.Charge = s.Owed + s.Included + s.Drawn
	if s.Usage.Cost != nil {
		s.Usage.Cost = new(s.Usage.Cost.Rounded())
	}
	s.Lines = roundEach(s.Lines, s.Usage.Charge, func(line *StatementLine) *budget.Money { return &line.Charge })
	return s
}

// balanceInCents rounds each figure by itself, as the other pages that show it do.
func balanceInCents(b billing.BalanceSummary) billing.BalanceSummary {
	for _, figure := range []*budget.Money{&b.Opening, &b.Bought, &b.Granted, &b.Refunded, &b.Late, &b.Used, &b.Expired, &b.Withdrawn, &b.Closing} {
		*figure = figure.Rounded()
	}
	return b
}

// roundEach returns a copy of the rows in which one column is rounded to add up to a total.
func roundEach[Row any](rows []Row, total budget.Money, column func(*Row) *budget.Money) []Row {
	rows = slices.Clone(rows)
	parts := make([]budget.Money, len(rows))
	for at := range rows {
		parts[at] = *column(&rows[at])
	}
	for at, part := range budget.RoundParts(total, parts...) {
		*column(&rows[at]) = part
	}
	return rows
}

func (m Margin) inCents() Margin {
	m.Fee = m.Fee.Rounded()
	m.Revenue = m.Revenue.Rounded()
	m.Cost = m.Cost.Rounded()
	return m
}

// InCents returns the margins as a page shows them. Each tenant is rounded as its statement is, and the total is their sum.
func (m Margins) InCents() Margins {
	m.Tenants = slices.Clone(m.Tenants)
	m.Total = Margin{}
	plans := marginGroups{}
	for at := range m.Tenants {
		tenant := &m.Tenants[at]
		tenant.Figures = tenant.Figures.inCents()
		m.Total.add(tenant.Figures)
		plans.add(tenant.Plan, tenant.Figures)
	}
	m.Total = m.Total.inCents()
	m.Plans = plans.sorted()
	for _, list := range []*[]Margin{&m.Tasks, &m.Models} {
		*list = roundEach(*list, m.Total.Revenue, func(row *Margin) *budget.Money { return &row.Revenue })
		*list = roundEach(*list, m.Total.Cost, func(row *Margin) *budget.Money { return &row.Cost })
	}
	saved := budget.RoundParts(m.Savings.Total(), m.Savings.Routing, m.Savings.Cache)
	m.Savings = Savings{Routing: saved[0], Cache: saved[1]}
	return m
}
