package models

import (
	"cmp"
	"math"

	"github.com/farecap/farecap/budget"
)

// Forever is the end of a span that has none.
const Forever Time = math.MaxInt64

// Overlaps reports whether two spans have an instant in common.
func (s Span) Overlaps(other Span) bool { return max(s.Start, other.Start) < min(s.End, other.End) }

// Link is a time during which a tenant was linked to a Stripe customer.
type Link struct {
	Customer string `json:"customer"`
	Since    Time   `json:"since"`
	Until    Time   `json:"until"`
	// BillFrom is when the usage that this link bills began, which can be before or after Since.
	BillFrom Time `json:"bill_from"`
	// Mistaken says that it was taken back at once. The customer's fees are then not the tenant's.
	Mistaken bool `json:"mistaken,omitzero"`
}

// Span returns the time during which the link stood.
func (l Link) Span() Span { return Span{l.Since, l.Until} }

// Links returns the tenant's links, oldest first. The current one lasts Forever.
func (t *Tenant) Links() []Link {
	if t.StripeCustomer == "" {
		return t.PastLinks
	}
	current := Link{Customer: t.StripeCustomer, Since: max(t.Linked, t.Created), Until: Forever, BillFrom: t.BillFrom}
	return append(t.PastLinks[:len(t.PastLinks):len(t.PastLinks)], current)
}

// Negotiated are the terms that one tenant has in place of its plan's. Nil follows the plan.
type Negotiated struct {
	MonthlyFee     *budget.Money   `json:"monthly_fee_usd,omitzero"`
	Markup         *budget.Percent `json:"markup_percent,omitzero"`
	Included       *budget.Money   `json:"included_usd,omitzero"`
	MaxUSDPerRun   *budget.Money   `json:"max_usd_per_run,omitzero" doc:"Replaces the plan's cap, as both the default and the maximum"`
	MaxUSDPerDay   *budget.Money   `json:"max_usd_per_day,omitzero"`
	MaxUSDPerMonth *budget.Money   `json:"max_usd_per_month,omitzero"`
}

// Apply returns the plan as it is for the tenant.
func (n Negotiated) Apply(plan Plan) Plan {
	plan.MonthlyFee = *cmp.Or(n.MonthlyFee, &plan.MonthlyFee)
	plan.Markup = *cmp.Or(n.Markup, &plan.Markup)
	plan.Included = *cmp.Or(n.Included, &plan.Included)
	caps := budget.Limits{MaxUSDPerRun: n.MaxUSDPerRun, MaxUSDPerDay: n.MaxUSDPerDay, MaxUSDPerMonth: n.MaxUSDPerMonth}
	plan.Policy.Limits = plan.Policy.Replaced(caps)
	return plan
}

// CalendarRule is a time zone and a billing date, as they applied from the start of one period on.
type CalendarRule struct {
	TimeZone     string `json:"time_zone"`
	PeriodStart  Time   `json:"period_start,omitzero"`
	StripeAnchor Time   `json:"stripe_anchor,omitzero"`
	// Since and FirstEnd bound its first period, which leads from the earlier dates to its own.
	Since    Time `json:"since,omitzero"`
	FirstEnd Time `json:"first_end,omitzero"`
	Prorated bool `json:"prorated,omitzero"`
}

// Calendar returns the rule's regular days and periods.
func (r CalendarRule) Calendar() (budget.Calendar, error) {
	zone, err := Zone(r.TimeZone)
	if err != nil {
		return budget.Calendar{}, err
	}
	calendar := budget.Calendar{Zone: zone}
	switch {
	case r.StripeAnchor != 0:
		calendar.Anchor = r.StripeAnchor.Time()
	case r.PeriodStart != 0:
		calendar.Anchor = r.PeriodStart.Time().In(zone)
	}
	return calendar, nil
}

// CalendarRule returns the rule that the tenant's settings ask for, which may not be in force yet.
func (t *Tenant) CalendarRule() CalendarRule {
	return CalendarRule{TimeZone: t.TimeZone, PeriodStart: t.PeriodStart, StripeAnchor: t.StripeAnchor}
}

// CalendarRules returns every rule that the tenant has had or is about to have, oldest first.
func (t *Tenant) CalendarRules() []CalendarRule {
	if len(t.Calendars) == 0 {
		return []CalendarRule{t.CalendarRule()}
	}
	return t.Calendars
}

// Calendar returns the tenant's days and periods, past and future.
func (t *Tenant) Calendar() (budget.Calendar, error) {
	var earlier *budget.Calendar
	for _, rule := range t.CalendarRules() {
		calendar, err := rule.Calendar()
		if err != nil {
			return calendar, err
		}
		calendar.Earlier = earlier
		calendar.First = budget.Window{Start: rule.Since.Time(), End: rule.FirstEnd.Time()}
		calendar.Prorated = rule.Prorated
		earlier = &calendar
	}
	return *earlier, nil
}
