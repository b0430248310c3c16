package budget

import "sort"

// Output limits that apply when neither the call nor the policy names one.
const (
	DefaultMinOutputTokens = 1024
	leastUnnamedOutput     = 8192
	unnamedShareOfCap      = 8
)

// Option is one model that could serve a call.
type Option struct {
	Model string
	Price Price
	Bound Bound
	// Output is the output limit that the call names. It is ignored if NoLimit is set.
	Output  int64
	NoLimit bool
	// MaxOutput is the most that the model, its route and the policy allow; 0 if none says.
	MaxOutput int64
	// MinOutput is the least that the limit may be lowered to so that it fits.
	MinOutput int64
	// Countable says that counting the input's tokens could tighten the bound.
	Countable bool
	// Rank is for Observe, whose first option is the model that was named. It is the option's place in the
	// order that enforcing would try, or negative if enforcing would not try it.
	Rank int
}

// Needs is what a call on this option must hold under an output limit.
func (o *Option) Needs(outputLimit int64, markup Percent) Amounts {
	return Amounts{
		Charge: max(o.Price.Worst(o.Bound, outputLimit).Hold(markup), o.Bound.Floor),
		Tokens: o.Bound.Input + o.Bound.output(outputLimit),
		Turns:  1,
	}
}

// wanted is the output limit that the call gets if money is no object.
func (o *Option) wanted(limits []Limit, markup Percent) int64 {
	if o.Bound.Choices == 0 {
		return 0
	}
	wanted := o.Output
	if o.NoLimit {
		wanted = o.unnamedOutput(limits, markup)
	}
	if o.MaxOutput > 0 {
		wanted = min(wanted, o.MaxOutput)
	}
	return min(wanted, MaxCount)
}

// unnamedOutput is what an eighth of the run's cap buys, so that several such calls can be out at
// once, but never so little that an ordinary answer is cut short.
func (o *Option) unnamedOutput(limits []Limit, markup Percent) int64 {
	least := max(leastUnnamedOutput, o.MinOutput)
	runCap, capped := Find(limits, USDPerRun)
	_, rate := o.Price.dearest(o.Bound)
	if !capped || rate == 0 {
		return max(least, o.MaxOutput)
	}
	share := Money(runCap.Max / unnamedShareOfCap)
	outputOnly := Bound{Choices: o.Bound.Choices}
	bought := highest(0, MaxCount, func(limit int64) bool {
		return rate.times(outputOnly.output(limit)).Hold(markup) <= share
	})
	return max(least, bought)
}

// highest finds the highest number in a range that fits, given that low does and that fits is monotone.
func highest(low, high int64, fits func(int64) bool) int64 {
	return low + int64(sort.Search(int(high-low), func(step int) bool { return !fits(low + int64(step) + 1) }))
}
