package budget

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The sizes that a policy may have.
const (
	MaxIterations   = 20
	MaxRoutes       = 200
	MaxRouteModels  = 10
	MaxToolCosts    = 1000
	maxNameBytes    = 200
	maxCacheSeconds = 366 * 24 * 60 * 60

	maxApprovalSeconds = 24 * 60 * 60
	maxToolPrice       = 10_000 * Dollar
)

// FieldError is a fault in one field of a policy, such as "max_usd_per_run" or "routes.condense".
type FieldError struct{ Field, Problem string }

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

func invalid(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// Validate checks that no limit is negative or absurdly large.
func (l *Limits) Validate() error {
	var errs []error
	for _, limit := range l.List() {
		if _, err := limit.Measure.Parse(limit.Measure.Format(limit.Max)); err != nil {
			errs = append(errs, invalid(limit.Name, "%v", err))
		} else if limit.Max == 0 && limit.Scope.IsRate() {
			errs = append(errs, invalid(limit.Name, "must be at least 1, as a refused caller is told to try again. To stop all calls, suspend the tenant"))
		}
	}
	return errors.Join(errs...)
}

// Validate checks that the policy makes sense by itself.
func (p *Policy) Validate() error {
	switch {
	case len(p.Routes) > MaxRoutes:
		return invalid("routes", "may have at most %d routes", MaxRoutes)
	case len(p.ToolCosts) > MaxToolCosts:
		return invalid("tool_costs", "may list at most %d tools", MaxToolCosts)
	case p.OnExceeded != "" && !slices.Contains(exceededOrder, p.OnExceeded):
		return invalid("on_exceeded", "must be pause, escalate or stop")
	case p.OnStuck != "" && !slices.Contains(stuckOrder, p.OnStuck):
		return invalid("on_stuck", "must be alert or enforce")
	}
	errs := []error{
		p.Limits.Validate(),
		inRange("max_iterations", p.MaxIterations, 1, MaxIterations),
		inRange("max_output_tokens", p.MaxOutputTokens, 1, MaxCount),
		inRange("min_output_tokens", p.MinOutputTokens, 0, MaxCount),
		inRange("approval_timeout_seconds", p.ApprovalTimeoutSeconds, 1, maxApprovalSeconds),
	}
	for _, task := range slices.Sorted(maps.Keys(p.Routes)) {
		errs = append(errs, p.Routes[task].validate(task))
	}
	for _, tool := range slices.Sorted(maps.Keys(p.ToolCosts)) {
		if tool == "" || len(tool) > maxNameBytes || strings.Contains(strings.TrimSuffix(tool, "*"), "*") {
			errs = append(errs, invalid("tool_costs."+tool, "must be a tool's name, or a prefix that ends in *"))
		}
		if price := p.ToolCosts[tool].Price; price < 0 || price > maxToolPrice {
			errs = append(errs, invalid("tool_costs."+tool+".price_usd", "must be from $0 to %s", maxToolPrice.Dollars()))
		}
	}
	return errors.Join(errs...)
}

func (r Route) validate(task string) error {
	field := "routes." + task
	switch {
	case task == "" || len(task) > maxNameBytes:
		return invalid("routes", "need task names of 1 to %d bytes", maxNameBytes)
	case len(r.Models) == 0 || len(r.Models) > MaxRouteModels || slices.Contains(r.Models, ""):
		return invalid(field+".models", "must name 1 to %d models", MaxRouteModels)
	}
	return errors.Join(
		inRange(field+".max_output_tokens", r.MaxOutputTokens, 1, MaxCount),
		inRange(field+".min_output_tokens", r.MinOutputTokens, 0, MaxCount),
		inRange(field+".cache_ttl_seconds", &r.CacheTTLSeconds, 0, maxCacheSeconds),
	)
}

func inRange(field string, value *int64, minimum, maximum int64) error {
	if value != nil && (*value < minimum || *value > maximum) {
		return invalid(field, "must be from %d to %s", minimum, Grouped(maximum))
	}
	return nil
}

// Within checks that no limit is looser than its ceiling, and names each that is.
func (l *Limits) Within(ceiling Limits) error {
	var errs []error
	for _, limit := range l.List() {
		if maximum, set := ceiling.Get(limit.Kind); set && limit.Max > maximum {
			errs = append(errs, overCeiling(limit.Name, limit.Measure.Words(maximum)))
		}
	}
	return errors.Join(errs...)
}

func overCeiling(field, ceiling string) error {
	return invalid(field, "is over the plan's maximum of %s", ceiling)
}

// Within checks that a tenant's own policy only tightens its plan's.
func (p *Policy) Within(plan Policy) error {
	errs := []error{
		p.Limits.Within(plan.Limits),
		atMost("max_iterations", p.MaxIterations, plan.MaxIterations),
		atMost("max_output_tokens", p.MaxOutputTokens, plan.MaxOutputTokens),
		asStrict("on_exceeded", exceededOrder, p.OnExceeded, plan.OnExceeded),
		asStrict("on_stuck", stuckOrder, p.OnStuck, plan.OnStuck),
		p.ToolCosts.within(plan.ToolCosts),
	}
	for _, task := range slices.Sorted(maps.Keys(p.Routes)) {
		if plan.Routes[task].Locked {
			errs = append(errs, invalid("routes."+task, "is locked by the plan"))
		}
	}
	return errors.Join(errs...)
}

func atMost(field string, value, ceiling *int64) error {
	if value != nil && ceiling != nil && *value > *ceiling {
		return overCeiling(field, Grouped(*ceiling))
	}
	return nil
}

func asStrict[T ~string](field string, order []T, own, plan T) error {
	if own != "" && stricter(order, own, plan) != own {
		return invalid(field, "is less strict than the plan's, which is %s", plan)
	}
	return nil
}
