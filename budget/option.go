package budget

const (
	// DefaultMinOutputTokens applies when the policy and the route name no minimum.
	DefaultMinOutputTokens = 1024
	// ShareFloorTokens is the lowest output limit that sharing a cap with other calls can lead to.
	ShareFloorTokens = 8192
	// assumedMaxOutput stands in for a model's maximum where that is not known.
	assumedMaxOutput = 128_000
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
	// UnlimitedOutput is the most that the provider writes when it is sent no limit. It is 0 if a limit must be sent.
	UnlimitedOutput int64
	// Countable says that counting the input's tokens could tighten the bound. CountedInput is the part
	// of the bound that is a count already, so that no count could lower it.
	Countable    bool
	CountedInput int64
	// CachedPrefix is how many of the input's first tokens the provider should still have in its prompt cache.
	CachedPrefix int64
	// Rank is for Observe, whose first option is the model that was named. It is the option's place in the
	// order that enforcing would try, or negative if enforcing would not try it.
	Rank int
}

// Needs is what a call on this option must hold under an output limit.
func (o *Option) Needs(outputLimit int64, markup Percent) Amounts {
	return Amounts{
		Charge: max(o.Price.Worst(o.Bound, outputLimit).Hold(markup), o.Bound.Floor),
		Tokens: o.Bound.input(outputLimit) + o.Bound.output(outputLimit),
		Turns:  1,
	}
}

// wanted is the output limit that the call is sent with if money is no object.
func (o *Option) wanted() int64 {
	switch {
	case o.Bound.Choices == 0:
		return 0
	case o.NoLimit && o.MaxOutput > 0:
		return o.MaxOutput
	case o.NoLimit:
		return max(assumedMaxOutput, o.MinOutput)
	case o.MaxOutput > 0:
		return min(o.Output, o.MaxOutput)
	}
	return min(o.Output, MaxCount)
}

// floor is the output limit below which a call waits for other calls, instead of sharing with them.
func (o *Option) floor() int64 { return max(ShareFloorTokens, o.MinOutput) }

// counted returns the option as the best possible count would leave it.
func (o *Option) counted() *Option {
	best := *o
	best.Bound.Input = min(o.CountedInput, o.Bound.Input)
	return &best
}

func (o *Option) worthCountingForOthers() bool {
	return o.Countable && o.Bound.Input-o.CountedInput >= minLooseTokens
}
