package budget

// Bound is the most that a request can use, apart from its output limit.
type Bound struct {
	Input int64 `json:"input"`
	// Choices is how many answers the output limit applies to. An embedding has none.
	Choices int64 `json:"choices,omitzero"`
	// ExtraOutput is billed as output outside the limit, as a rejected prediction is.
	ExtraOutput int64 `json:"extra_output,omitzero"`
	// CacheWrite, CacheWrite1h and Audio say which dearer rates the request can meet.
	CacheWrite   bool `json:"cache_write,omitzero"`
	CacheWrite1h bool `json:"cache_write_1h,omitzero"`
	Audio        bool `json:"audio,omitzero"`
	// Fees are per-use costs, before markup.
	Fees Money `json:"fees,omitzero"`
	// Floor is the least that is held, after markup. It stands in for a bound that can't be known.
	Floor Money `json:"floor,omitzero"`
}

// Worst is the most that a request within the bound can cost under an output limit.
func (p Price) Worst(b Bound, outputLimit int64) Exact {
	input, output := p.dearest(b)
	return input.times(b.Input).Plus(output.times(b.output(outputLimit))).Plus(Exactly(b.Fees))
}

func (b Bound) output(limit int64) int64 {
	const mostChoices = 1 << 20 // Keeps the product inside an int64.
	return min(min(limit, MaxCount)*min(b.Choices, mostChoices)+b.ExtraOutput, MaxCount)
}

// dearest gives the highest input and output rates over every tier that the bound can reach.
func (p Price) dearest(b Bound) (input, output Rate) {
	input, output = p.dearestOf(b)
	for _, tier := range p.Tiers {
		if b.Input > tier.AboveInputTokens {
			tierInput, tierOutput := tier.dearestOf(b)
			input, output = max(input, tierInput), max(output, tierOutput)
		}
	}
	return input, output
}

func (r Rates) dearestOf(b Bound) (input, output Rate) {
	input, output = max(r.Input, r.CacheRead), r.Output
	if b.CacheWrite || b.CacheWrite1h {
		input = max(input, r.CacheWrite)
	}
	if b.CacheWrite1h {
		input = max(input, r.CacheWrite1h)
	}
	if b.Audio {
		input, output = max(input, r.AudioInput), max(output, r.AudioOutput)
	}
	return input, output
}
