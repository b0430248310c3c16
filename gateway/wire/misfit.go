package wire

import (
	"slices"
	"strconv"
)

// Misfits reports whether a model of the request's own protocol would refuse one of its settings.
// It reads no messages, and so is cheap enough for every call.
func (r *Request) Misfits(dialect *Dialect) bool {
	switch r.Protocol {
	case Messages:
		return r.misfitsClaude(dialect)
	case Chat:
		return r.misfitsOpenAI(dialect, Effort(r.Text(EffortField))) || dialect.NoStop && len(textsOf(r.body.get("stop"))) > 0
	case Responses:
		return r.misfitsOpenAI(dialect, Effort(r.body.get("reasoning").get("effort").text()))
	case Gemini:
		hasLevel := r.body.field("generationConfig").field("thinkingConfig").field("thinkingLevel").exists()
		return hasLevel && (dialect.ThinksByBudget || len(dialect.Efforts) == 0)
	}
	return false
}

func (r *Request) misfitsClaude(dialect *Dialect) bool {
	thinking := r.body.get("thinking").get("type")
	effort := Effort(r.body.get("output_config").get("effort").text())
	setsBoth := r.body.get("temperature").exists() && r.body.get("top_p").exists()
	switch {
	case dialect.NoSampling && (r.samples() || r.body.get("top_k").exists()), dialect.OneSampler && setsBoth, dialect.NoForcedTool && r.ForcesTool:
		return true
	case dialect.ThinksByBudget:
		return thinking.is("adaptive")
	case thinking.is("enabled"): // The models that dropped sampling dropped budgets too.
		return dialect.NoSampling || len(dialect.Efforts) == 0
	case thinking.is("disabled") && len(dialect.Efforts) > 0 && !dialect.takes(NoEffort):
		return true
	}
	return !dialect.takes(effort) || thinking.is("adaptive") && len(dialect.Efforts) == 0
}

func (r *Request) misfitsOpenAI(dialect *Dialect, effort Effort) bool {
	// Which of the higher efforts a model takes changes from one variant to the next, so there OpenAI has the last word.
	isSure := len(dialect.Efforts) == 0 || effort == NoEffort || effort == MinimalEffort
	return isSure && !dialect.takes(effort) || dialect.NoSampling && effort != NoEffort && r.samples()
}

// takes reports whether the model accepts an effort. Every model accepts none being named.
func (d *Dialect) takes(effort Effort) bool {
	return effort == "" || slices.Contains(d.Efforts, effort)
}

// samples reports whether the request has a temperature or a top_p other than the default of 1.
func (r *Request) samples() bool {
	return slices.ContainsFunc([]string{"temperature", "top_p"}, func(field string) bool {
		number, err := strconv.ParseFloat(string(r.body.get(field).raw()), 64)
		return err == nil && number != 1
	})
}
