package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// Tokens that a provider adds to a request, or that we do.
const (
	// OpenAI's hidden prompt is known to be short. Others' describe the tools at length.
	shortHiddenPrompt = 256
	longHiddenPrompt  = 1024
	// wrapping is the message around a budget line, and withheldTokens the answer to a withheld call.
	wrapping       = 48
	withheldTokens = 256
)

// longContext is the window that Anthropic's context-1m beta opens.
const longContext = 1_000_000

// candidate is a model that could serve a call.
type candidate struct {
	model  *catalog.Model
	input  *input
	option budget.Option
	// price is for the tier that was asked for. tokens bounds the input, and counted is its size if known.
	price           budget.Price
	tokens, counted int64
	// wouldRefuse is why an enforcing plan would have refused the call, whatever its limits.
	wouldRefuse *models.Note
	// passedOver says which of the route's earlier models the request could not be carried to.
	passedOver []models.Note
	// lastProvider is as in routed.
	lastProvider *models.ProviderObject
}

// bound returns the route's models that could serve the call, each with the most that it could cost.
// If there is none, the error is the first model's refusal.
func (g *Gateway) bound(ctx context.Context, c *call, route []routed) ([]candidate, error) {
	var candidates []candidate
	var known inputs
	var firstRefusal error
	for _, step := range route {
		next, err := g.candidateFor(ctx, c, step, &known, len(candidates) == 0)
		if err != nil {
			c.passedOver = notePassedOver(c.passedOver, err)
		}
		switch {
		case err == nil:
			next.passedOver = c.passedOver
			candidates = append(candidates, next)
		case models.Is(err, models.Internal):
			return nil, err
		case firstRefusal == nil:
			firstRefusal = err
		}
	}
	if len(candidates) == 0 {
		return nil, firstRefusal
	}
	c.rankByRoute(candidates)
	return candidates, nil
}

func notePassedOver(notes []models.Note, refusal error) []models.Note {
	note := models.AsError(refusal).Note
	if note == nil || note.Kind != models.NotePassedOver || slices.Contains(notes, *note) {
		return notes
	}
	return append(slices.Clip(notes), *note)
}

func (g *Gateway) candidateFor(ctx context.Context, c *call, step routed, known *inputs, isFirst bool) (next candidate, err error) {
	next.model = step.model
	next.lastProvider = step.lastProvider
	if step.refusal != nil {
		next.wouldRefuse = c.overlook(step.refusal, isFirst)
		if next.wouldRefuse == nil {
			return next, step.refusal
		}
	}
	next.input, err = g.inputFor(ctx, c, step.model, known)
	if err != nil {
		return next, err
	}
	if isStoredElsewhere(next.input, step.model) {
		return next, models.Errorf(models.InvalidRequest, "This request refers to something that only another provider of %s has.", step.model.Name)
	}
	if refusal := c.setOption(&next); refusal != nil {
		next.wouldRefuse = c.overlook(refusal, isFirst)
		if next.wouldRefuse == nil {
			return next, refusal
		}
	}
	return next, nil
}

// setOption works out a candidate's option: its most expensive price, and the most that it can use.
func (c *call) setOption(next *candidate) error {
	model := next.model
	in := next.input
	price, priceUnknown := c.priceFor(next)
	tokens, sizeUnknown := c.inputBound(next)
	modelMax := model.MaxOutputToSend(!in.NoLimit)
	if !in.Stream {
		modelMax = model.MaxUnstreamedOutput(!in.NoLimit)
	}
	minOutput, maxOutput := c.terms.Policy.OutputRange(c.routing.Route, modelMax)
	next.tokens = tokens
	next.option = budget.Option{
		Model: model.Name, Price: price, Bound: in.Bound(tokens),
		Output: in.Output, NoLimit: in.NoLimit, MinOutput: max(minOutput, in.MinOutput), MaxOutput: maxOutput,
		Countable: in.Countable(), UnlimitedOutput: c.unlimitedOutput(next),
	}
	if price.Image > 0 && in.Protocol == wire.Gemini {
		next.option.Bound.Images = next.option.Bound.Choices
	}
	if maxOutput > 0 && maxOutput < in.MinOutput && (in.NoLimit || maxOutput < in.Output) && c.enforcement().EditsRequests {
		return models.Errorf(models.InvalidRequest, "This request needs an output limit of at least %d tokens, and max_output_tokens allows %d. "+
			"Raise that, or switch thinking off.", in.MinOutput, maxOutput)
	}
	return c.allowUnbounded(next, cmp.Or(in.Unbounded, unboundedModel(model, in), priceUnknown, sizeUnknown))
}

// allowUnbounded holds the plan's amount for a call whose cost has no bound, or refuses it. why is empty if it has one.
func (c *call) allowUnbounded(next *candidate, why string) error {
	if why == "" {
		return nil
	}
	next.option.Bound.Floor = c.terms.Plan.UnboundedCall
	if next.option.Bound.Floor > 0 {
		return nil
	}
	unbounded := models.Note{Kind: models.NoteUnbounded, Subject: why}
	return unbounded.AsError(models.UnboundedRequest, "Leave that out, or ask an admin to set the plan's unbounded_call_usd.")
}

// unlimitedOutput returns the most that the provider writes when it is sent no limit, or 0 if it must be sent one.
func (c *call) unlimitedOutput(next *candidate) int64 {
	if c.routing.Route.MaxOutputTokens != nil || c.terms.Policy.MaxOutputTokens != nil || next.input.Protocol == wire.Messages {
		return 0
	}
	return next.model.UnlimitedOutput()
}

func (c *call) inputBound(next *candidate) (tokens int64, unknown string) {
	model := next.model
	in := next.input
	hidden := int64(longHiddenPrompt)
	if model.Provider.Traits().ShortHiddenPrompt || in.Protocol == wire.Embeddings {
		hidden = shortHiddenPrompt
	}
	tokens = in.Input() + imageTokens(model, in, everyImage) + hidden + in.recalled + c.addedTokens(in, 0)
	if !in.Opaque && !in.unrecorded {
		return tokens, ""
	}
	if model.ContextWindow == 0 {
		return tokens, "only the context window bounds its files or stored history, and the context_window of " + model.Name + " is not known"
	}
	if c.caller != nil && strings.Contains(strings.Join(c.caller.request.Header["Anthropic-Beta"], ","), "context-1m") {
		tokens = max(tokens, longContext)
	}
	return max(tokens, model.ContextWindow), ""
}

// addedTokens bounds what the gateway adds to a request, beyond that many messages.
func (c *call) addedTokens(in *input, beyond int) int64 {
	var tokens int64
	for _, call := range in.withheld {
		tokens += withheldTokens + int64(len(call.Reason))
	}
	for _, line := range in.lines {
		if line.After > beyond {
			tokens += int64(len(line.Text)) + wrapping
		}
	}
	return tokens + c.freshLine(in)
}

func (c *call) freshLine(in *input) int64 {
	if in.OffersTools && c.terms.Policy.InjectsRemaining() {
		return budget.MaxLineLength + wrapping
	}
	return 0
}

// unboundedModel says why a model's cost has no bound even on a plain request, or nothing.
func unboundedModel(model *catalog.Model, in *input) string {
	switch {
	case model.SearchesUnasked():
		return model.Name + " searches the web by itself"
	case model.OutrunsLimit(in.OffersTools):
		return "the output limit of " + model.Name + " leaves out reasoning and tool calls"
	}
	return ""
}
