package budget

import "errors"

// Caps are the dollar caps that one end user or one key has of its own. Nil means not set.
type Caps struct {
	Day   *Money `json:"max_usd_per_day,omitempty"`
	Month *Money `json:"max_usd_per_month,omitempty"`
	// Total is for all time. Only a key has one.
	Total *Money `json:"max_usd_total,omitempty"`
}

// The kinds of those caps. They are no part of a policy, and so not among Kinds.
var (
	UserUSDPerDay   = &Kind{Name: "max_usd_per_day", Label: "Cap per day", Scope: Scope{OfUser, Day}}
	UserUSDPerMonth = &Kind{Name: "max_usd_per_month", Label: "Cap per month", Scope: Scope{OfUser, Month}}
	KeyUSDPerDay    = &Kind{Name: "max_usd_per_day", Label: "Cap per day", Scope: Scope{OfKey, Day}}
	KeyUSDPerMonth  = &Kind{Name: "max_usd_per_month", Label: "Cap per month", Scope: Scope{OfKey, Month}}
	KeyUSDTotal     = &Kind{Name: "max_usd_total", Label: "Total cap", Scope: Scope{Subject: OfKey}}

	capKinds = []*Kind{UserUSDPerDay, UserUSDPerMonth, KeyUSDPerDay, KeyUSDPerMonth, KeyUSDTotal}
)

func appendCap(limits []Limit, kind *Kind, amount *Money) []Limit {
	if amount == nil {
		return limits
	}
	return append(limits, Limit{Kind: kind, Max: int64(*amount)})
}

// OfKey returns the caps that are set, as a key's limits.
func (c Caps) OfKey() []Limit {
	limits := appendCap(nil, KeyUSDPerDay, c.Day)
	limits = appendCap(limits, KeyUSDPerMonth, c.Month)
	return appendCap(limits, KeyUSDTotal, c.Total)
}

// OfUser returns the limits of a user who has these caps. Each replaces the policy's cap for every user, unless
// it is above the plan's, as after a change of plan.
func (c Caps) OfUser(policy, plan *Limits) []Limit {
	limits := appendUserCap(nil, UserUSDPerDay, USDPerUserPerDay, c.Day, policy.MaxUSDPerUserPerDay, plan.MaxUSDPerUserPerDay)
	return appendUserCap(limits, UserUSDPerMonth, USDPerUserPerMonth, c.Month, policy.MaxUSDPerUserPerMonth, plan.MaxUSDPerUserPerMonth)
}

func appendUserCap(limits []Limit, ownKind, policyKind *Kind, own, policy, plan *Money) []Limit {
	switch {
	case own == nil:
		return appendCap(limits, policyKind, policy)
	case plan != nil && *plan < *own:
		return appendCap(limits, policyKind, plan)
	}
	return appendCap(limits, ownKind, own)
}

// Within checks that no cap is above its ceiling. whose names the ceiling's owner, as in "the plan's".
func (c Caps) Within(ceiling Caps, whose string) error {
	check := func(kind *Kind, amount, maximum *Money) error {
		if amount == nil || maximum == nil || *amount <= *maximum {
			return nil
		}
		return invalid(kind.Name, "is over %s maximum of %s", whose, maximum.Dollars())
	}
	return errors.Join(
		check(KeyUSDPerDay, c.Day, ceiling.Day), check(KeyUSDPerMonth, c.Month, ceiling.Month), check(KeyUSDTotal, c.Total, ceiling.Total),
	)
}
