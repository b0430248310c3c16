package handlers

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

// policyForm reads the policy editor, which plans and tenants share. A part that the form didn't
// offer stays as it is stored.
type policyForm struct {
	*views.Form
	// inherited is what applies where the policy says nothing.
	inherited budget.Policy
}

func (f policyForm) read(stored budget.Policy) budget.Policy {
	policy := stored
	if f.Values.Has(budget.USDPerRun.Name) {
		policy = f.limits()
		policy.ToolCosts = f.toolCosts()
	}
	policy.Routes = f.routes(stored.Routes)
	return policy
}

func (f policyForm) count(name string) *int64 { return views.Optional(f.Form, name, budget.ParseCount) }

func (f policyForm) limits() budget.Policy {
	policy := budget.Policy{
		MaxIterations: f.count("max_iterations"), MaxOutputTokens: f.count("max_output_tokens"), MinOutputTokens: f.count("min_output_tokens"),
		OnExceeded: budget.OnExceeded(f.Text("on_exceeded")), OnStuck: budget.OnStuck(f.Text("on_stuck")),
	}
	for _, kind := range budget.Kinds {
		if value := views.Optional(f.Form, kind.Name, kind.Measure.Parse); value != nil {
			policy.Set(kind, *value)
		}
	}
	if inject := f.Text("inject_remaining"); inject != "" {
		policy.InjectRemaining = new(inject == "true")
	}
	return policy
}

func (f policyForm) routes(stored map[string]budget.Route) map[string]budget.Route {
	routes := map[string]budget.Route{}
	maps.Copy(routes, stored)
	for _, task := range f.Values["route"] {
		route := f.route("routes." + task)
		if routes[task] = route; f.Text("routes."+task+".models") == "" || reflect.DeepEqual(route, f.inherited.Routes[task]) {
			delete(routes, task)
		}
	}
	if task, route := f.Text(views.NewRoute), f.route(views.NewRoute); task != "" {
		routes[task] = route
	} else if len(route.Models) > 0 {
		f.Fault(views.NewRoute, "must name the task that the route is for")
	}
	return routes
}

func (f policyForm) route(row string) budget.Route {
	route := budget.Route{
		MaxOutputTokens: f.count(row + ".max_output_tokens"), MinOutputTokens: f.count(row + ".min_output_tokens"),
		CacheTTLSeconds: views.OrZero(f.Form, row+".cache_ttl_seconds", budget.ParseCount), Locked: f.Checked(row + ".locked"),
	}
	for slot := range budget.MostRouteModels {
		if model := f.Values.Get(views.ModelSlot(row, slot)); model != "" {
			route.Models = append(route.Models, model)
		}
	}
	return route
}

func (f policyForm) toolCosts() budget.ToolCosts {
	costs := budget.ToolCosts{}
	for _, tool := range f.Values["tool"] {
		if cost := f.toolCost(tool, "tool_costs."+tool); cost != (budget.ToolCost{}) {
			costs[tool] = cost
		}
	}
	tool := f.Text(views.NewTool)
	if cost := f.toolCost(tool, views.NewTool+".weight"); tool != "" {
		costs[tool] = cost
	} else if f.Text(views.NewTool+".weight") != "" {
		f.Fault(views.NewTool, "must name the tool that the weight is for")
	}
	return costs
}

// toolCost fills in from the inherited cost, which a tenant's own may not be lighter than.
func (f policyForm) toolCost(tool, field string) budget.ToolCost {
	cost := budget.ToolCost{Weight: views.Optional(f.Form, field, budget.ParseUnits), Irreversible: f.Checked("irreversible." + field)}
	floor, _ := f.inherited.ToolCosts.Of(tool)
	if cost.Weight != nil {
		cost.Irreversible = cost.Irreversible || floor.Irreversible
	} else if cost.Irreversible {
		cost.Weight = floor.Weight
	}
	return cost
}

// placed renames the field of an operation's error to the one that the editor has for it.
func (f policyForm) placed(err error) error {
	if !models.Is(err, models.InvalidValue) {
		return err
	}
	fault := *models.AsError(err)
	field, added := strings.TrimPrefix(fault.Field, "policy."), fmt.Sprint("routes.", f.Text(views.NewRoute))
	switch part, isAdded := strings.CutPrefix(field, added); {
	case isAdded && f.Text(views.NewRoute) != "" && f.Values.Has(views.NewRoute+part):
		field = views.NewRoute + part
	case field == "tool_costs."+f.Text(views.NewTool):
		field = views.NewTool
	case f.Values.Has(field + ".models"):
		field += ".models"
	}
	fault.Field = field
	return &fault
}
