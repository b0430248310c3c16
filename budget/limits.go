package budget

// Limits are the limits of a policy or a run, under the names that users type. Nil means not set.
type Limits struct {
	MaxToolCallsPerRun    *int64 `json:"max_tool_calls_per_run,omitempty"`
	MaxLLMTurnsPerRun     *int64 `json:"max_llm_turns_per_run,omitempty"`
	MaxCostPerRun         *Units `json:"max_cost_per_run,omitempty"`
	MaxIrreversiblePerRun *int64 `json:"max_irreversible_per_run,omitempty"`
	MaxToolCallsPerDay    *int64 `json:"max_tool_calls_per_day,omitempty"`
	MaxCostPerDay         *Units `json:"max_cost_per_day,omitempty"`
	MaxIrreversiblePerDay *int64 `json:"max_irreversible_per_day,omitempty"`
	MaxRunsPerDay         *int64 `json:"max_runs_per_day,omitempty"`
	MaxSecondsPerRun      *int64 `json:"max_seconds_per_run,omitempty"`
	MaxTokensPerRun       *int64 `json:"max_tokens_per_run,omitempty"`
	MaxUSDPerRun          *Money `json:"max_usd_per_run,omitempty"`
	MaxUSDPerDay          *Money `json:"max_usd_per_day,omitempty"`
	MaxUSDPerMonth        *Money `json:"max_usd_per_month,omitempty"`
}

// Kind is one of the limits that can be set.
type Kind struct {
	Name    string
	Measure Measure
	Scope   Scope
	get     func(*Limits) (int64, bool)
	set     func(*Limits, *int64)
}

func kind[T ~int64](name string, measure Measure, scope Scope, field func(*Limits) **T) *Kind {
	get := func(limits *Limits) (int64, bool) {
		if value := *field(limits); value != nil {
			return int64(*value), true
		}
		return 0, false
	}
	set := func(limits *Limits, value *int64) {
		*field(limits) = nil
		if value != nil {
			*field(limits) = new(T(*value))
		}
	}
	return &Kind{Name: name, Measure: measure, Scope: scope, get: get, set: set}
}

// The kinds of limit.
var (
	ToolCallsPerRun    = kind("max_tool_calls_per_run", ToolCalls, PerRun, func(l *Limits) **int64 { return &l.MaxToolCallsPerRun })
	TurnsPerRun        = kind("max_llm_turns_per_run", Turns, PerRun, func(l *Limits) **int64 { return &l.MaxLLMTurnsPerRun })
	RiskPerRun         = kind("max_cost_per_run", Risk, PerRun, func(l *Limits) **Units { return &l.MaxCostPerRun })
	IrreversiblePerRun = kind("max_irreversible_per_run", Irreversible, PerRun, func(l *Limits) **int64 { return &l.MaxIrreversiblePerRun })
	ToolCallsPerDay    = kind("max_tool_calls_per_day", ToolCalls, PerDay, func(l *Limits) **int64 { return &l.MaxToolCallsPerDay })
	RiskPerDay         = kind("max_cost_per_day", Risk, PerDay, func(l *Limits) **Units { return &l.MaxCostPerDay })
	IrreversiblePerDay = kind("max_irreversible_per_day", Irreversible, PerDay, func(l *Limits) **int64 { return &l.MaxIrreversiblePerDay })
	RunsPerDay         = kind("max_runs_per_day", Runs, PerDay, func(l *Limits) **int64 { return &l.MaxRunsPerDay })
	SecondsPerRun      = kind("max_seconds_per_run", Seconds, PerRun, func(l *Limits) **int64 { return &l.MaxSecondsPerRun })
	TokensPerRun       = kind("max_tokens_per_run", Tokens, PerRun, func(l *Limits) **int64 { return &l.MaxTokensPerRun })
	USDPerRun          = kind("max_usd_per_run", Charge, PerRun, func(l *Limits) **Money { return &l.MaxUSDPerRun })
	USDPerDay          = kind("max_usd_per_day", Charge, PerDay, func(l *Limits) **Money { return &l.MaxUSDPerDay })
	USDPerMonth        = kind("max_usd_per_month", Charge, PerMonth, func(l *Limits) **Money { return &l.MaxUSDPerMonth })
)

// Kinds lists every kind of limit, in the order that they are checked.
var Kinds = []*Kind{
	ToolCallsPerRun, TurnsPerRun, RiskPerRun, IrreversiblePerRun,
	ToolCallsPerDay, RiskPerDay, IrreversiblePerDay, RunsPerDay,
	SecondsPerRun, TokensPerRun, USDPerRun, USDPerDay, USDPerMonth,
}

// KindNamed finds a kind by the name that users type, or gives nil.
func KindNamed(name string) *Kind {
	for _, kind := range Kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// Get gives a limit's value, in its measure's fixed-point unit, and whether it is set.
func (l *Limits) Get(kind *Kind) (int64, bool) { return kind.get(l) }

// Set sets a limit.
func (l *Limits) Set(kind *Kind, value int64) { kind.set(l, &value) }

// Clear unsets a limit.
func (l *Limits) Clear(kind *Kind) { kind.set(l, nil) }

// Tightened gives, for each limit, the lower of l's and other's.
func (l Limits) Tightened(other Limits) Limits {
	for _, limit := range other.List() {
		if current, set := l.Get(limit.Kind); !set || limit.Max < current {
			l.Set(limit.Kind, limit.Max)
		}
	}
	return l
}

// Replaced gives l with every limit that other sets taken from other.
func (l Limits) Replaced(other Limits) Limits {
	for _, limit := range other.List() {
		l.Set(limit.Kind, limit.Max)
	}
	return l
}

// Limit is a measure, a scope and a maximum.
type Limit struct {
	*Kind
	Max int64
}

// List gives the limits that are set, in the order that they are checked.
func (l *Limits) List() []Limit {
	var list []Limit
	for _, kind := range Kinds {
		if value, set := l.Get(kind); set {
			list = append(list, Limit{kind, value})
		}
	}
	return list
}

// Unspent is the limit less what is used. Holds are not taken off.
func (l Limit) Unspent(totals *Totals) int64 {
	return l.Max - totals[l.Scope].Used.Of(l.Measure)
}

// Free is what is unspent and not held.
func (l Limit) Free(totals *Totals) int64 {
	return l.Unspent(totals) - totals[l.Scope].Held.Of(l.Measure)
}

// Unspent gives the least that any dollar cap has left, and whether there is such a cap.
func Unspent(limits []Limit, totals *Totals) (left Money, capped bool) {
	for _, limit := range limits {
		if unspent := Money(max(limit.Unspent(totals), 0)); limit.Measure == Charge && (!capped || unspent < left) {
			left, capped = unspent, true
		}
	}
	return left, capped
}

// Find gives the limit of a kind from a list, and whether it is there.
func Find(limits []Limit, kind *Kind) (Limit, bool) {
	for _, limit := range limits {
		if limit.Kind == kind {
			return limit, true
		}
	}
	return Limit{}, false
}
