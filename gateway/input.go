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

// inputs are the forms of one call's request. An app's has one, and a workflow's one for each provider on its route.
type inputs []*input

// inputFor returns the request that a model would get, with its stored history. It reuses and adds to known.
func (g *Gateway) inputFor(ctx context.Context, c *call, model *catalog.Model, known *inputs) (in *input, err error) {
	in = &input{Request: c.request}
	if c.job != nil {
		in.provider = model.Provider.Name
		in.lowEffort = 0 < c.job.Prompt.MaxOutput && c.job.Prompt.MaxOutput <= smallOutput && model.TakesLowEffort()
	}
	for _, other := range *known {
		if other.provider == in.provider && other.lowEffort == in.lowEffort {
			return other, nil
		}
	}
	if c.job != nil {
		prompt := c.job.Prompt.For(in.provider)
		prompt.LowEffort = in.lowEffort
		protocol := dialogueFor(model)
		in.Request, err = wire.Scan(protocol, protocol.Encode(model.Upstream, prompt))
		if err != nil {
			return nil, err
		}
	}
	if err = g.recall(ctx, c, in); err != nil {
		return nil, err
	}
	// Earlier budget lines go back on any plan, as signed thinking depends on them.
	in.lines, err = g.lines.find(ctx, c.run.TenantID, in)
	if err != nil {
		return nil, err
	}
	*known = append(*known, in)
	return in, nil
}

// smallOutput is an output limit that a model's usual reasoning could use up before it had answered.
const smallOutput = 4096
