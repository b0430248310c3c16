package models

import (
	"slices"

	"github.com/farecap/farecap/budget"
)

// Versioned is embedded in every row that people edit, so that two edits can't overwrite each other.
type Versioned struct {
	ID      int64 `gorm:"primaryKey"`
	Version int64
}

// Row returns the embedded id and version.
func (v *Versioned) Row() *Versioned { return v }

// DefaultPlan names the plan that every installation starts with.
const DefaultPlan = "default"

// Plan is a fee, a markup, included usage, and the policy that is its tenants' default and ceiling.
type Plan struct {
	Versioned
	Name       string
	MonthlyFee budget.Money
	Markup     budget.Percent
	Included   budget.Money
	BillUsage  bool
	// Prepaid limits calls to the included usage and the balance. Rollover keeps unused included usage for one more period.
	Prepaid, Rollover bool
	WelcomeCredit     budget.Money
	CreditPacks       []CreditPack `gorm:"serializer:json"`
	// AllowedModels is nil when all are allowed.
	AllowedModels []string `gorm:"serializer:json"`
	MembersMay    []Power  `gorm:"serializer:json"`
	ObserveOnly   bool
	// UnboundedCall is held for a request that has no bound. Zero refuses such requests.
	UnboundedCall budget.Money
	// FileStorageMiB is how much each tenant may keep in files at providers.
	FileStorageMiB int64         `gorm:"column:file_storage_mib"`
	Policy         budget.Policy `gorm:"serializer:json"`
}

// Allows reports whether the plan's tenants may use a model.
func (p *Plan) Allows(model string) bool {
	return p.AllowedModels == nil || slices.Contains(p.AllowedModels, model)
}

// Tenant is one customer of the company that runs Farecap.
type Tenant struct {
	Versioned
	// Slug is the tenant's id in URLs, headers and files.
	Slug     string
	Name     string
	PlanID   int64
	TimeZone string
	// PeriodStart is the start of any one billing period. StripeAnchor, from the linked
	// subscription, takes its place.
	PeriodStart    Time
	StripeAnchor   Time
	StripeCustomer string
	BillFrom       Time
	Suspended      bool
	Suspensions    Pauses        `gorm:"serializer:json"`
	Policy         budget.Policy `gorm:"serializer:json"`
	TopUp          TopUp         `gorm:"serializer:json"`
	Created        Time
	Closed         Time
	Negotiated     Negotiated `gorm:"embedded;embeddedPrefix:own_"`
	// WelcomeCredit is what its plan gave new tenants when it was created.
	WelcomeCredit budget.Money
	// Linked is when StripeCustomer last changed. PastLinks and Calendars keep what changes have replaced.
	Linked    Time
	PastLinks []Link         `gorm:"serializer:json"`
	Calendars []CalendarRule `gorm:"serializer:json"`
	// LegacySeq is the last entry that keeps format 11's rules for trials and credits. LegacyPeriods
	// says that the periods that ended under that format are not stored yet.
	LegacySeq     int64
	LegacyPeriods bool
}

// TopUp is what an admin has added to the plan's day and month caps for one tenant, until its period ends.
type TopUp struct {
	Day   budget.Money `json:"day,omitzero"`
	Month budget.Money `json:"month,omitzero"`
	Until Time         `json:"until,omitzero"`
}

// Terms are all that decides a tenant's calls. They are shared and cached: never change them.
type Terms struct {
	Tenant Tenant
	// Plan has the tenant's negotiated terms in it.
	Plan Plan
	// Policy is the policy in force.
	Policy   budget.Policy
	Calendar budget.Calendar
	// Halted is the switch that stops every tenant.
	Halted bool
	// Halts are the latest times when it was on.
	Halts Pauses
	// LiveBilling says that the Stripe key is a live one, under which the offline models owe nothing.
	LiveBilling bool
	// Rates are the policy's rate limits, and NeedsApprovals says that one of its tools needs approval.
	Rates          []budget.Limit
	NeedsApprovals bool
	// PricesTools says that one of its tools has a price.
	PricesTools bool
	limits      []budget.Limit
}

// NewTerms works out a tenant's terms.
func NewTerms(tenant Tenant, plan Plan, defaultRoutes map[string]budget.Route, halted bool) (*Terms, error) {
	calendar, err := tenant.Calendar()
	if err != nil {
		return nil, err
	}
	plan = tenant.Negotiated.Apply(plan)
	terms := &Terms{
		Tenant: tenant, Plan: plan, Halted: halted,
		Policy:   budget.InForce(defaultRoutes, plan.Policy, tenant.Policy),
		Calendar: calendar,
	}
	terms.limits = runAndTenantBudgets(terms.Policy.Limits)
	terms.Rates = slices.DeleteFunc(terms.Policy.List(), func(limit budget.Limit) bool { return !limit.Scope.IsRate() })
	terms.NeedsApprovals = terms.Policy.ToolCosts.AnyNeedsApproval()
	terms.PricesTools = len(terms.Policy.ToolCosts.Prices()) > 0
	return terms, nil
}

func runAndTenantBudgets(limits budget.Limits) []budget.Limit {
	return slices.DeleteFunc(limits.List(), func(limit budget.Limit) bool { return !limit.Scope.IsRunOrTenantBudget() })
}

// UserLimits returns the dollar caps of a user who has some of their own, or none.
func (t *Terms) UserLimits(own budget.Caps) []budget.Limit {
	return own.OfUser(&t.Policy.Limits, &t.Plan.Policy.Limits)
}

// Limits returns the run and tenant budgets in force at an instant: the policy's, with any top-up, and with the
// run's own if one is given.
func (t *Terms) Limits(at Time, run *Run) []budget.Limit {
	adjusted := at < t.Tenant.TopUp.Until || t.Calendar.Earlier != nil && t.Calendar.IsProrated(at.Time())
	if !adjusted && (run == nil || !run.State.hasLimits()) {
		return t.limits
	}
	limits := t.Policy.Limits
	if adjusted {
		limits = t.Ceiling(at).Tightened(t.Tenant.Policy.Limits)
	}
	if run != nil {
		limits = limits.Replaced(run.State.Raised).Tightened(run.State.Lowered)
	}
	return runAndTenantBudgets(limits)
}

// Ceiling returns the plan's limits at an instant: prorated in a short period, and with any top-up.
// The tenant's own lower ones still apply.
func (t *Terms) Ceiling(at Time) budget.Limits {
	limits := t.Plan.Policy.Limits
	if monthly := limits.MaxUSDPerMonth; monthly != nil {
		limits.MaxUSDPerMonth = new(t.Calendar.Share(*monthly, at.Time()))
	}
	if topUp := t.Tenant.TopUp; at < topUp.Until {
		limits.MaxUSDPerDay = raised(limits.MaxUSDPerDay, topUp.Day)
		limits.MaxUSDPerMonth = raised(limits.MaxUSDPerMonth, topUp.Month)
	}
	return limits
}

func raised(limit *budget.Money, by budget.Money) *budget.Money {
	if limit == nil {
		return nil
	}
	return new(*limit + by)
}

// Blocked returns the error for a tenant that may not spend at all, or nil.
func (t *Terms) Blocked() error {
	switch {
	case t.Halted:
		return Errorf(TenantSuspended, "An admin has halted all calls. They go through again once the halt is lifted.")
	case t.Tenant.Closed != 0:
		return Errorf(TenantSuspended, "This tenant is closed.")
	case t.Tenant.Suspended:
		return Errorf(TenantSuspended, "This tenant is suspended. Ask an admin to lift the suspension.")
	}
	return nil
}
