package models

import (
	"slices"

	"github.com/farecap/farecap/budget"
)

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

// TenantID returns the tenant's id, or 0 for nil terms, which stand for all tenants or for the installation.
func (t *Terms) TenantID() int64 {
	if t == nil {
		return 0
	}
	return t.Tenant.ID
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
