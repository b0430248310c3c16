package gateway

import (
	"context"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
)

// input is the request that a model would really be sent, with what the gateway knows of its past.
type input struct {
	*wire.Request
	// translatedFrom is the app's conversation, if its request is in another protocol.
	translatedFrom *wire.Conversation
	turnList       []wire.Turn
	// lines are the budget lines to put back, and withheld the tool calls to answer.
	lines    []wire.BudgetLine
	withheld []wire.Withheld
	// recalled bounds the tokens that the provider adds from its own store, unless unrecorded.
	recalled   int64
	unrecorded bool
	// storedAt is the provider that has the objects which it refers to, if that is known.
	storedAt string
}

// turns hashes the conversation, which most calls never need.
func (in *input) turns() []wire.Turn {
	if in.turnList == nil {
		in.turnList = in.Turns()
	}
	return in.turnList
}

func (in *input) translated() bool { return in.translatedFrom != nil }

// inputs has what the models of one call's route share.
type inputs struct {
	// native is the app's own request, and decoded the same as a conversation. Each is nil until a model needs it.
	native  *input
	decoded *wire.Conversation
	// translations counts the copies that have been made of it.
	translations int64
}

// inputFor returns the request that a model would get, with its stored history. It reuses and adds to known.
func (g *Gateway) inputFor(ctx context.Context, c *call, model *catalog.Model, known *inputs) (in *input, err error) {
	in, err = g.rewrittenInput(ctx, c, model, known)
	if err != nil {
		return nil, err
	}
	isNative := in == nil
	if isNative && known.native != nil {
		return known.native, nil
	}
	if isNative {
		in = &input{Request: c.request}
	}
	if err = g.recall(ctx, c, in); err != nil {
		return nil, err
	}
	// Earlier budget lines go back on any plan, as signed thinking depends on them.
	in.lines, err = g.lines.find(ctx, c.run.TenantID, in)
	if err != nil {
		return nil, err
	}
	if isNative {
		known.native = in
	}
	return in, nil
}

// rewrittenInput returns the request that Farecap writes for a model, or nil if the model gets the app's own.
func (g *Gateway) rewrittenInput(ctx context.Context, c *call, model *catalog.Model, known *inputs) (*input, error) {
	switch {
	case c.job != nil:
		return jobInput(c, model)
	case c.isBatchLine:
		return nil, nil
	case !speaks(model, c.request.Protocol), c.mustFitTo(model):
		return g.translate(ctx, c, model, known)
	case needsResponses(c.request, model):
		return g.translateIfPossible(ctx, c, model, known)
	}
	return nil, nil
}

// smallOutput is an output limit that a model's usual reasoning could use up before it had answered.
const smallOutput = 4096

func jobInput(c *call, model *catalog.Model) (*input, error) {
	conversation := c.job.Prompt
	if 0 < conversation.MaxOutput && conversation.MaxOutput <= smallOutput && model.TakesLowEffort() {
		conversation.Effort = wire.LowEffort
	}
	request, err := encodeFor(model, &conversation, c.buffer())
	return &input{Request: request}, explainUnsupported(model, err)
}
