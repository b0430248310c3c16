package models

import "github.com/farecap/farecap/budget"

// Enforced returns those of some limits that can stop a call. On an observe-only plan, none can.
func (t *Terms) Enforced(limits []budget.Limit) []budget.Limit {
	if t.Plan.ObserveOnly {
		return nil
	}
	return limits
}
