package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
)

// routeRow is one task's route in force.
type routeRow struct {
	budget.Route
	task, field    string
	own, inherited bool
	fixed          bool
}

func (e *PolicyEditor) routeRows(admin bool) (rows []routeRow) {
	inForce := budget.InForce(nil, e.Inherited, e.Own).Routes
	for _, task := range slices.Sorted(maps.Keys(inForce)) {
		above, inherited := e.Inherited.Routes[task]
		_, own := e.Own.Routes[task]
		rows = append(rows, routeRow{
			Route: inForce[task], task: task, field: "routes." + task, own: own && !above.Locked, inherited: inherited,
			fixed: !e.MayRoutes || above.Locked || inForce[task].Locked && !admin,
		})
	}
	return rows
}

// ModelSlot names the field for one of a route's models.
func ModelSlot(row string, slot int) string {
	if slot == 0 {
		return row + ".models"
	}
	return fmt.Sprintf("%s.fallback_%d", row, slot)
}

// slots returns a field for each of the route's models, and one for another.
func (row routeRow) slots() (fields []Field) {
	for slot, model := range append(slices.Clone(row.Models), "")[:min(len(row.Models)+1, budget.MaxRouteModels)] {
		fields = append(fields, Field{Name: ModelSlot(row.field, slot), Label: fmt.Sprintf("%s, model %d", row.name(), slot+1), Value: model})
	}
	return fields
}

func (row routeRow) name() string { return cmp.Or(row.task, "New route") }

// typesModels reports whether models are typed, with one list of suggestions, because a list in
// each route's every slot would make the page too large.
func (e *PolicyEditor) typesModels() bool {
	const maxOptions = 10_000
	var slots int
	for _, routes := range []map[string]budget.Route{e.Inherited.Routes, e.Own.Routes} {
		for _, route := range routes {
			slots += len(route.Models) + 1
		}
	}
	return slots*len(e.Models) > maxOptions
}

func (e *PolicyEditor) modelChoices(row routeRow, slot int, current string) []Choice {
	none := "Remove"
	switch {
	case row.task == "" && slot == 0:
		none = "Choose a model"
	case current == "":
		none = "Add fallback"
	case slot == 0 && row.inherited:
		none = "Back to the inherited route"
	case slot == 0:
		none = "Remove this route"
	}
	choices := []Choice{{"", none}}
	if current != "" && !slices.Contains(e.Models, current) {
		choices = append(choices, Choice{current, current + " (not available)"})
	}
	for _, model := range e.Models {
		choices = append(choices, Choice{model, modelLabel(model) + " · " + e.Charges[model].String()})
	}
	return choices
}

func (e *PolicyEditor) modelSuggestions() (choices []Choice) {
	for _, model := range e.Models {
		choices = append(choices, Choice{model, e.Charges[model].String()})
	}
	return choices
}

// ModelCharge is what a tenant is charged for 1M tokens of a model's input, and of its output, at each of its providers.
type ModelCharge struct{ Input, Output []budget.Money }

// ChargeOf adds a markup to a model's rates.
func ChargeOf(providerRates []budget.Rates, markup budget.Percent) (charge ModelCharge) {
	const million = 1_000_000
	for _, rates := range providerRates {
		price := budget.Price{Rates: rates}
		charge.Input = append(charge.Input, price.Of(budget.Usage{Input: million}).Charge(markup))
		charge.Output = append(charge.Output, price.Of(budget.Usage{Output: million}).Charge(markup))
	}
	return charge
}

func (c ModelCharge) String() string { return dollarRange(c.Input) + " / " + dollarRange(c.Output) }

func dollarRange(amounts []budget.Money) string {
	lowest := slices.Min(amounts)
	highest := slices.Max(amounts)
	if lowest == highest {
		return lowest.Dollars()
	}
	return lowest.Dollars() + "–" + highest.Dollars()
}

const hour, day = 3600, 86400

func cacheChoices(current int64) []Choice {
	choices := []Choice{
		{"0", "Off"}, {"300", "5 minutes"}, {fmt.Sprint(hour), "1 hour"}, {fmt.Sprint(day), "1 day"}, {fmt.Sprint(7 * day), "7 days"}, {fmt.Sprint(30 * day), "30 days"},
	}
	if value := fmt.Sprint(current); !slices.ContainsFunc(choices, func(choice Choice) bool { return choice.Value == value }) {
		choices = append(choices, Choice{value, Count(current, "second")})
	}
	return choices
}
