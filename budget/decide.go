package budget

import "slices"

// Ask is what something wants to use: a model call with its Options in order of preference, or
// fixed Amounts, as for a tool call, a cache hit or a new run.
type Ask struct {
	Options []Option
	Markup  Percent
	Amounts Amounts
}

// Verdict is the answer to an Ask.
type Verdict uint8

// The verdicts.
const (
	// Go means that what is needed fits now, and may be held.
	Go Verdict = iota
	// Wait means that it fits what is unspent, but not beside other calls' holds.
	Wait
	// Count means that a loose bound would change the choice: count that option's input and ask again.
	Count
	// Refuse means that nothing fits.
	Refuse
)

// Decision is a verdict, what it chose and why.
type Decision struct {
	Verdict Verdict
	// Option is the index of the chosen option, or of the one to count. Above 0 it is a downgrade.
	Option int
	// Output is the limit that the provider must get; Trimmed says that it was lowered to fit.
	Output  int64
	Trimmed bool
	Needs   Amounts
	// Reason says why the ask was refused, downgraded or trimmed.
	Reason *Reason
	// Short lists the limits that a waiting ask is short of.
	Short []*Kind
}

// Decide is the one check for every limit. It chooses against what is unspent, so the choice never
// depends on a race; other calls' holds only decide whether it must wait.
func Decide(limits []Limit, totals *Totals, ask Ask) Decision {
	decision := choose(limits, totals, ask)
	if decision.Verdict != Go {
		return decision
	}
	for _, limit := range limits {
		needed := decision.Needs.Of(limit.Measure)
		if needed > 0 && needed > limit.Unspent(totals)-totals[limit.Scope].Held.Of(limit.Measure) {
			decision.Verdict, decision.Short = Wait, append(decision.Short, limit.Kind)
		}
	}
	return decision
}

func choose(limits []Limit, totals *Totals, ask Ask) Decision {
	if len(ask.Options) == 0 {
		if reason := firstPassed(limits, totals, ask.Amounts); reason != nil {
			return Decision{Verdict: Refuse, Reason: reason}
		}
		return Decision{Needs: ask.Amounts}
	}
	var first, last *Reason
	for index := range ask.Options {
		decision := fit(limits, totals, &ask.Options[index], ask.Markup)
		decision.Option, last = index, decision.Reason
		if first == nil {
			first = decision.Reason
		}
		if decision.Verdict != Refuse {
			decision.Reason = first
			return decision
		}
	}
	return Decision{Verdict: Refuse, Reason: last}
}

// fit finds the highest output limit at which one option fits what is unspent.
func fit(limits []Limit, totals *Totals, option *Option, markup Percent) Decision {
	wanted := option.wanted(limits, markup)
	needs := option.Needs(wanted, markup)
	reason := firstPassed(limits, totals, needs)
	if reason == nil {
		return Decision{Output: wanted, Needs: needs}
	}
	reason.Model = option.Model
	least := min(wanted, max(option.MinOutput, 1))
	if option.Countable {
		noInput := *option
		noInput.Bound.Input = 0
		if firstPassed(limits, totals, noInput.Needs(least, markup)) == nil {
			return Decision{Verdict: Count}
		}
	}
	if passed := firstPassed(limits, totals, option.Needs(least, markup)); passed != nil {
		passed.Model = option.Model
		return Decision{Verdict: Refuse, Reason: passed}
	}
	output := highest(least, wanted, func(limit int64) bool {
		return firstPassed(limits, totals, option.Needs(limit, markup)) == nil
	})
	return Decision{Output: output, Trimmed: true, Needs: option.Needs(output, markup), Reason: reason}
}

// firstPassed finds the first limit that the needs would pass. Landing exactly on one is allowed.
// A limit has no say in an ask that uses none of its measure; time alone runs out for everything.
func firstPassed(limits []Limit, totals *Totals, needs Amounts) *Reason {
	for _, limit := range limits {
		needed := needs.Of(limit.Measure)
		if (needed > 0 || limit.Measure == Seconds) && needed > limit.Unspent(totals) {
			return &Reason{Limit: limit.Name, Max: limit.Max, Used: limit.Max - limit.Unspent(totals), Needed: needed}
		}
	}
	return nil
}

// Observe decides for an observe-only plan: the ask goes as it is, on its first option, unless
// a count is needed. It also gives what Decide would have answered.
func Observe(limits []Limit, totals *Totals, ask Ask) (decision, would Decision) {
	would = chooseByRank(limits, totals, ask)
	if would.Verdict == Count {
		return would, would
	}
	if len(ask.Options) == 0 {
		return Decision{Needs: ask.Amounts}, would
	}
	first := ask.Options[0]
	if !first.NoLimit {
		first.MaxOutput = 0
	}
	output := first.wanted(limits, ask.Markup)
	return Decision{Output: output, Needs: first.Needs(output, ask.Markup)}, would
}

func chooseByRank(limits []Limit, totals *Totals, ask Ask) Decision {
	listed := ask.Options
	if !slices.ContainsFunc(listed, func(option Option) bool { return option.Rank != 0 }) {
		return choose(limits, totals, ask)
	}
	ask.Options = slices.DeleteFunc(slices.Clone(listed), func(option Option) bool { return option.Rank < 0 })
	slices.SortStableFunc(ask.Options, func(a, b Option) int { return a.Rank - b.Rank })
	would := choose(limits, totals, ask)
	if len(ask.Options) > 0 {
		would.Option = slices.IndexFunc(listed, func(option Option) bool { return option.Model == ask.Options[would.Option].Model })
	}
	if would.Verdict == Go && would.Option == 0 && !would.Trimmed {
		would.Reason = nil // Stepping down to the model that was named changes nothing.
	}
	return would
}
