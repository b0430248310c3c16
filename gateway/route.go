package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// candidate is a model that could serve a call.
type candidate struct {
	model  *catalog.Model
	input  *input
	option budget.Option
	// price is for the tier that was asked for. tokens bounds the input, and counted is its size if known.
	price           budget.Price
	tokens, counted int64
}

// prepare finds the models that could serve the call, and the most that each could cost.
func (c *call) prepare(ctx context.Context) error {
	err := c.eachModel(ctx, func(model *catalog.Model) error {
		in, err := c.inputFor(ctx, model)
		if err != nil {
			return err
		}
		next := candidate{model: model, input: in}
		if err = c.bound(&next); err == nil {
			c.candidates = append(c.candidates, next)
		}
		return err
	})
	if err == nil && c.terms.Plan.ObserveOnly && len(c.route.Models) > 0 {
		c.rank()
	}
	return err
}

// rank notes the order that enforcing would try. It would pass over a first model that it can't use.
func (c *call) rank() {
	for at := range c.candidates {
		option := &c.candidates[at].option
		option.Rank = slices.Index(c.route.Models, option.Model)
	}
	first := &c.candidates[0].option
	alone := len(c.candidates) == 1
	switch {
	case c.wouldRefuse != nil && !alone:
		first.Rank = -1
		c.wouldRefuse = nil
	case first.Rank < 0 && alone:
		c.wouldRefuse = cmp.Or(c.wouldRefuse, &models.Note{Kind: models.NoteNoUsableModel, Subject: c.task})
	}
}

// eachModel offers the route's usable models in turn. If use takes none, it gives the first objection.
func (c *call) eachModel(ctx context.Context, use func(*catalog.Model) error) error {
	c.now = c.config.Store.Clock()
	var objection error
	used := false
	for _, name := range c.modelNames() {
		model, err := c.usable(ctx, name, used)
		if err == nil {
			err = use(model)
		}
		if err != nil && models.Is(err, models.Internal) {
			return err
		}
		used = used || err == nil
		objection = cmp.Or(objection, err)
	}
	switch {
	case used:
		return nil
	case objection == nil:
		return models.Errorf(models.UnknownModel, "The route %s has no models. Add one to it.", c.task)
	}
	return objection
}

// modelNames picks the call's route, and returns the models to try.
func (c *call) modelNames() []string {
	routing := routingOf(c.terms, c.task, c.asked)
	c.route = routing.Route
	c.task = cmp.Or(c.task, routing.Name)
	return routing.Models
}

// routingOf tells an app's call from a workflow's, which names no protocol.
func routingOf(terms *models.Terms, task string, asked models.Asked) models.Routing {
	if asked.Protocol == "" {
		return terms.RouteForWorkflow(task)
	}
	return terms.RouteForApp(task, asked.Model)
}

// usable finds a model, if the plan allows it and it speaks the caller's protocol.
func (c *call) usable(ctx context.Context, name string, isFallback bool) (*catalog.Model, error) {
	if name == "" && c.job != nil {
		return nil, models.Errorf(models.UnknownModel, "There is no route for the task %s. Add one to the policy.", c.task)
	}
	if name == "" {
		return nil, models.Errorf(models.InvalidRequest, "The request must name a model or a route.")
	}
	model, err := c.config.Catalog.ModelForCall(ctx, name, c.terms.Tenant.ID)
	switch {
	case err != nil:
		return nil, err
	case c.caller != nil && !speaks(model, c.caller.protocol):
		return nil, models.Errorf(models.UnknownModel, "%s can't serve %s: Farecap doesn't translate between protocols. "+
			"Call it through its own provider's API, or choose another model.", name, c.caller.request.URL.Path)
	case model.InputOnly && (c.caller == nil || c.caller.protocol != wire.Embeddings):
		return nil, models.Errorf(models.UnknownModel, "%s has no price for output, so it serves only embeddings. An admin can give it one.", name)
	case !c.terms.Plan.Allows(name):
		return model, c.refuseUnlessObserving(isFallback, models.Note{Kind: models.NoteModelNotAllowed, Subject: name}.AsError(models.Forbidden, ""))
	}
	return model, nil
}

// refuseUnlessObserving lets an app's first model through on an observe-only plan, and notes why
// an enforcing one would not.
func (c *call) refuseUnlessObserving(isFallback bool, refusal *models.Error) error {
	if !c.terms.Plan.ObserveOnly || isFallback || c.caller == nil {
		return refusal
	}
	c.wouldRefuse = refusal.Note
	return nil
}

func speaks(model *catalog.Model, protocol wire.Protocol) bool {
	if model.Provider.Protocol == catalog.Offline {
		return protocol != wire.Embeddings && protocol != wire.Compaction
	}
	return wire.Family(model.Provider.Protocol) == protocol.Endpoint().Family
}

// dialogueFor is the protocol in which a workflow calls a model. OpenAI's newer models take tools only through
// Responses, and some nothing else at all, while most other servers have only Chat.
func dialogueFor(model *catalog.Model) wire.Dialogue {
	switch provider := model.Provider; {
	case provider.Protocol == catalog.Anthropic:
		return wire.Messages
	case provider.PrefersResponses():
		return wire.Responses
	}
	return wire.Chat
}
