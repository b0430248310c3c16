package budget

import "cmp"

// Route is a task's models in order of preference, its output limits and its cache time.
type Route struct {
	Models          []string `json:"models"`
	MaxOutputTokens *int64   `json:"max_output_tokens,omitempty"`
	MinOutputTokens *int64   `json:"min_output_tokens,omitempty"`
	CacheTTLSeconds int64    `json:"cache_ttl_seconds,omitzero"`
	// Locked, in a plan, keeps tenants from replacing the route.
	Locked bool `json:"locked,omitzero"`
}

// Route returns the route named by the task, else the one named by the model, else that model alone.
// The name is empty in the last case.
func (p *Policy) Route(task, model string) (name string, route Route) {
	for _, name := range [...]string{task, model} {
		if route, found := p.Routes[name]; found {
			return name, route
		}
	}
	return "", Route{Models: []string{model}}
}

// OutputRange returns an Option's MinOutput and MaxOutput for a model on a route.
// modelMax is the model's own maximum, or 0 if that is not known.
func (p *Policy) OutputRange(route Route, modelMax int64) (minimum, maximum int64) {
	maximum = valueOr(lower(route.MaxOutputTokens, p.MaxOutputTokens), modelMax)
	if modelMax > 0 {
		maximum = min(maximum, modelMax)
	}
	return valueOr(cmp.Or(route.MinOutputTokens, p.MinOutputTokens), DefaultMinOutputTokens), maximum
}
