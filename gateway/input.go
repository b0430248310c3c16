package gateway

import (
	"context"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
)

// input is a request, with what the gateway knows of its past.
type input struct {
	*wire.Request
	// provider is the one that a workflow's prompt was encoded for, and lowEffort whether it asks for little reasoning.
	provider  string
	lowEffort bool
	loaded    bool
	turnList  []wire.Turn
	// lines are the budget lines to put back, and withheld the tool calls to answer.
	lines    []wire.BudgetLine
	withheld []wire.Withheld
	// recalled bounds the tokens that the provider adds from its own store, unless unrecorded.
	recalled   int64
	unrecorded bool
}

// turns hashes the conversation, which most calls never need.
func (in *input) turns() []wire.Turn {
	if in.turnList == nil {
		in.turnList = in.Turns()
	}
	return in.turnList
}

// inputFor returns the request that a model would get.
func (c *call) inputFor(ctx context.Context, model *catalog.Model) (in *input, err error) {
	if c.job == nil {
		in = c.inputs[0]
	} else if in, err = c.encodeFor(model); err != nil {
		return nil, err
	}
	if in.loaded {
		return in, nil
	}
	if err = c.recall(ctx, in); err == nil { // Old lines go back even on an observe-only plan: signed thinking depends on them.
		in.lines, err = c.lines.find(ctx, c.run.TenantID, in)
	}
	in.loaded = err == nil
	return in, err
}

// smallOutput is an output limit that a model's usual reasoning could use up before it had answered.
const smallOutput = 4096

func (c *call) encodeFor(model *catalog.Model) (*input, error) {
	protocol := dialogueFor(model)
	provider := model.Provider.Name
	lowEffort := 0 < c.job.Prompt.MaxOutput && c.job.Prompt.MaxOutput <= smallOutput && model.TakesLowEffort()
	for _, in := range c.inputs {
		if in.provider == provider && in.lowEffort == lowEffort {
			return in, nil
		}
	}
	prompt := c.job.Prompt.For(provider)
	prompt.LowEffort = lowEffort
	request, err := wire.Scan(protocol, protocol.Encode(model.Upstream, prompt))
	if err != nil {
		return nil, err
	}
	in := &input{Request: request, provider: provider, lowEffort: lowEffort}
	c.inputs = append(c.inputs, in)
	return in, nil
}
