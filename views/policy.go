package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// The editor's rows for a route and a tool that don't exist yet.
const (
	NewRoute = "new_route"
	NewTool  = "new_tool"
)

// PolicyEditor is a policy as its form shows it.
type PolicyEditor struct {
	// Own is what is edited, and Inherited what applies where that says nothing.
	Own, Inherited budget.Policy
	// Ceiling is the plan's policy, and nil when that is what is edited.
	Ceiling *budget.Policy
	// Models are those that a route may name, and Tools those that have been seen.
	Models, Tools      []string
	MayCaps, MayRoutes bool
}

var limitWords = map[*budget.Kind]struct{ label, hint string }{
	budget.USDPerRun:          {"Cap per run", "Each run starts afresh."},
	budget.USDPerDay:          {"Cap per day", "By the tenant’s time zone."},
	budget.USDPerMonth:        {"Cap per month", "By the billing period."},
	budget.TurnsPerRun:        {"Turns per run", "Model calls, cached ones too."},
	budget.TokensPerRun:       {"Tokens per run", "Input and output together."},
	budget.SecondsPerRun:      {"Seconds per run", "Since the run began."},
	budget.RunsPerDay:         {"Runs per day", "A call that names no run is one."},
	budget.ToolCallsPerRun:    {"Tool calls per run", "Of any weight."},
	budget.RiskPerRun:         {"Risk units per run", "The sum of the tools’ weights."},
	budget.IrreversiblePerRun: {"Irreversible calls per run", "0 bans them."},
	budget.ToolCallsPerDay:    {"Tool calls per day", ""},
	budget.RiskPerDay:         {"Risk units per day", ""},
	budget.IrreversiblePerDay: {"Irreversible calls per day", ""},
}

// plainLimits gives the limits in a sentence of the API's the names that the panel's forms have for them.
var plainLimits = func() *strings.Replacer {
	pairs := []string{budget.StuckLimit + " is enforce", "the policy treats that as a limit passed", budget.StuckLimit, "the rule against stuck runs"}
	for kind, words := range limitWords {
		pairs = append(pairs, kind.Name, "“"+words.label+"”")
	}
	return strings.NewReplacer(pairs...)
}().Replace

var (
	dollarKinds = []*budget.Kind{budget.USDPerRun, budget.USDPerDay, budget.USDPerMonth}
	loopKinds   = []*budget.Kind{budget.TurnsPerRun, budget.TokensPerRun, budget.SecondsPerRun, budget.RunsPerDay}
	toolKinds   = []*budget.Kind{
		budget.ToolCallsPerRun, budget.RiskPerRun, budget.IrreversiblePerRun, budget.ToolCallsPerDay, budget.RiskPerDay, budget.IrreversiblePerDay,
	}
)

func limitField(kind *budget.Kind) Field {
	field := Field{Name: kind.Name, Label: limitWords[kind].label, Hint: limitWords[kind].hint, Number: true, Placeholder: "No limit"}
	if kind.Measure == budget.Charge {
		field.Prefix, field.Placeholder = "$", "No cap"
	}
	return field
}

func limitText(kind *budget.Kind, value int64) string {
	if kind.Measure == budget.Charge {
		return moneyText(budget.Money(value))
	}
	return kind.Measure.Format(value)
}

// limit leaves an inherited value out of the box, and shows it greyed in its place.
func (e *PolicyEditor) limit(kind *budget.Kind) Field {
	field := limitField(kind)
	if own, set := e.Own.Get(kind); set {
		field.Value = limitText(kind, own)
	}
	if inherited, set := e.Inherited.Get(kind); set {
		field.Placeholder = limitText(kind, inherited) + " (plan’s)"
	}
	return field
}

func countText(value *int64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatInt(*value, 10)
}

func (e *PolicyEditor) source() string {
	if e.Ceiling == nil {
		return " (default)"
	}
	return " (plan’s)"
}

func (e *PolicyEditor) count(name, label, hint string, own, inherited *int64) Field {
	field := Field{Name: name, Label: label, Hint: hint, Number: true, Value: countText(own), Placeholder: "No limit"}
	if inherited != nil {
		field.Placeholder = countText(inherited) + e.source()
	}
	return field
}

// rule offers the inherited choice, and those from there on in a list that runs from loose to strict.
func (e *PolicyEditor) rule(inherited, own string, choices ...Choice) []Choice {
	at := slices.IndexFunc(choices, func(choice Choice) bool { return choice.Value == inherited })
	from := slices.IndexFunc(choices, func(choice Choice) bool { return choice.Value == inherited || choice.Value == own })
	return append([]Choice{{"", choices[at].Label + e.source()}}, choices[from:]...)
}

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

// slots gives a field for each of the route's models, and one for another.
func (row routeRow) slots() (fields []Field) {
	for slot, model := range append(slices.Clone(row.Models), "")[:min(len(row.Models)+1, budget.MostRouteModels)] {
		fields = append(fields, Field{Name: ModelSlot(row.field, slot), Label: fmt.Sprintf("%s, model %d", row.name(), slot+1), Value: model})
	}
	return fields
}

func (row routeRow) name() string { return cmp.Or(row.task, "New route") }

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
		choices = append(choices, Choice{current, current})
	}
	for _, model := range e.Models {
		choices = append(choices, Choice{model, modelLabel(model)})
	}
	return choices
}

func modelLabel(model string) string {
	if models.IsOffline(model) {
		return model + " (offline)"
	}
	return model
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

// toolRow is one tool's weight. note says where an inherited one comes from.
type toolRow struct {
	name, note   string
	weight, flag Field
	irreversible bool
}

func (e *PolicyEditor) toolRows() (rows []toolRow) {
	names := slices.Concat(e.Tools, slices.Collect(maps.Keys(e.Own.ToolCosts)), slices.Collect(maps.Keys(e.Inherited.ToolCosts)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rows = append(rows, e.toolRow(name, "tool_costs."+name))
	}
	return rows
}

func (e *PolicyEditor) toolRow(name, field string) toolRow {
	floor, inherited := e.Inherited.ToolCosts.Of(name)
	own, listed := e.Own.ToolCosts[name]
	row := toolRow{
		name: name, irreversible: own.Irreversible || floor.Irreversible,
		weight: Field{Name: field, Label: cmp.Or(name, "New tool") + ", weight", Number: true, Placeholder: floor.Units().String()},
		flag:   Field{Name: "irreversible." + field, Label: cmp.Or(name, "New tool") + " is irreversible", Disabled: floor.Irreversible},
	}
	switch byPrefix, covered := e.Own.ToolCosts.Of(name); {
	case listed:
		row.weight.Value = own.Units().String()
	case covered && byPrefix.Irreversible:
		row.note, row.weight.Placeholder = "Weighed, and irreversible, by a prefix", byPrefix.Units().String()
	case covered:
		row.note, row.weight.Placeholder = "Weighed by a prefix", byPrefix.Units().String()
	case inherited:
		row.note = "From the plan"
	default:
		row.note = "Seen, and not weighed yet"
	}
	return row
}
