package budget

import (
	"reflect"
	"slices"
	"strings"
)

// Kind is one of the limits that can be set: a row of Limits.
type Kind struct {
	// Name is what users type in JSON, and Label and Hint what they read in a form.
	Name, Label, Hint string
	Measure           Measure
	Scope             Scope
	field             int
}

// Kinds lists every kind of limit, in the order that they are checked.
var Kinds = readKinds()

// The kinds that other rules refer to.
var (
	ToolCallsPerRun    = KindNamed("max_tool_calls_per_run")
	TurnsPerRun        = KindNamed("max_llm_turns_per_run")
	RiskPerRun         = KindNamed("max_cost_per_run")
	IrreversiblePerRun = KindNamed("max_irreversible_per_run")
	ToolCallsPerDay    = KindNamed("max_tool_calls_per_day")
	RiskPerDay         = KindNamed("max_cost_per_day")
	RunsPerDay         = KindNamed("max_runs_per_day")
	SecondsPerRun      = KindNamed("max_seconds_per_run")
	TokensPerRun       = KindNamed("max_tokens_per_run")
	USDPerRun          = KindNamed("max_usd_per_run")
	USDPerDay          = KindNamed("max_usd_per_day")
	USDPerMonth        = KindNamed("max_usd_per_month")

	USDPerUserPerDay      = KindNamed("max_usd_per_user_per_day")
	USDPerUserPerMonth    = KindNamed("max_usd_per_user_per_month")
	CallsPerMinute        = KindNamed("max_calls_per_minute")
	TokensPerMinute       = KindNamed("max_tokens_per_minute")
	OpenCalls             = KindNamed("max_open_calls")
	CallsPerUserPerMinute = KindNamed("max_calls_per_user_per_minute")
)

var measuresByName = map[string]Measure{
	"charge": Charge, "turns": Turns, "tokens": Tokens, "tool_calls": ToolCalls,
	"risk": Risk, "irreversible": Irreversible, "runs": Runs, "seconds": Seconds, "calls": Calls,
}

// readKinds reads the rows of Limits. It panics on a row that the ledger could not count.
func readKinds() (kinds []*Kind) {
	for field := range reflect.TypeFor[Limits]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		measureName, scopeText, _ := strings.Cut(field.Tag.Get("limit"), " ")
		subject, interval, _ := strings.Cut(scopeText, " ")
		measure, known := measuresByName[measureName]
		scope := Scope{Subject(subject), Interval(interval)}
		onlyPerRun := measure == Turns || measure == Seconds
		if !known || scope != PerRun && !scope.IsRate() && (onlyPerRun || !slices.Contains(Intervals, scope.Interval)) {
			panic("budget: the limit tag of " + field.Name + " is not valid")
		}
		kinds = append(kinds, &Kind{
			Name: name, Label: field.Tag.Get("label"), Hint: field.Tag.Get("hint"),
			Measure: measure, Scope: scope, field: field.Index[0],
		})
	}
	return kinds
}

// KindNamed finds a kind by the name that users type, or returns nil.
func KindNamed(name string) *Kind {
	for _, kind := range Kinds {
		if kind.Name == name {
			return kind
		}
	}
	if name == Balance.Name {
		return Balance
	}
	return nil
}

// KindsOf lists the kinds of run and tenant budget that count any of some measures, in the order of those measures.
func KindsOf(measures ...Measure) (kinds []*Kind) {
	for _, measure := range measures {
		for _, kind := range Kinds {
			if kind.Measure == measure && kind.Scope.IsRunOrTenantBudget() {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func (l *Limits) field(kind *Kind) reflect.Value { return reflect.ValueOf(l).Elem().Field(kind.field) }

// Get returns a limit's value, in its measure's fixed-point unit, and whether it is set.
func (l *Limits) Get(kind *Kind) (int64, bool) {
	field := l.field(kind)
	if field.IsNil() {
		return 0, false
	}
	return field.Elem().Int(), true
}

// Set sets a limit.
func (l *Limits) Set(kind *Kind, value int64) {
	field := l.field(kind)
	field.Set(reflect.New(field.Type().Elem()))
	field.Elem().SetInt(value)
}

// Clear unsets a limit.
func (l *Limits) Clear(kind *Kind) { l.field(kind).SetZero() }
