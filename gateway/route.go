package gateway

import (
	"context"
	"slices"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// routed is one model of a call's route, at one of its providers.
type routed struct {
	model *catalog.Model
	// refusal is why it can't serve the call, or nil.
	refusal error
	// lastProvider is who last answered the run on this model, if it has several providers. It is nil if it has one.
	lastProvider *models.ProviderObject
}

// routingOf tells an app's call from a workflow's, which names no protocol.
func routingOf(terms *models.Terms, task string, asked models.Asked) models.Routing {
	if asked.Protocol == "" {
		return terms.RouteForWorkflow(task)
	}
	return terms.RouteForApp(task, asked.Model)
}

// route returns the models that a call may go to, in order of preference. There is at least one.
func (g *Gateway) route(ctx context.Context, c *call) ([]routed, error) {
	if len(c.routing.Models) == 0 {
		return nil, models.Errorf(models.UnknownModel, "The route %s has no models. Add one to it.", c.task)
	}
	route := make([]routed, 0, len(c.routing.Models))
	for _, name := range c.routing.Models {
		model, refusal := g.findModel(ctx, c, name)
		switch {
		case refusal != nil && models.Is(refusal, models.Internal):
			return nil, refusal
		case refusal != nil:
			route = append(route, routed{refusal: refusal})
		case model.Providers == nil:
			route = append(route, routed{model: model, refusal: c.refusalOf(model)})
		default:
			last, err := g.lastProvider(ctx, c, model)
			if err != nil {
				return nil, err
			}
			for _, served := range g.providersInTurn(c, model, last.Provider) {
				route = append(route, routed{model: served, refusal: c.refusalOf(served), lastProvider: &last})
			}
		}
	}
	return route, nil
}

func (g *Gateway) findModel(ctx context.Context, c *call, name string) (*catalog.Model, error) {
	if name == "" && c.job != nil {
		return nil, models.Errorf(models.UnknownModel, "There is no route for the task %s. Add one to the policy.", c.task)
	}
	if name == "" {
		return nil, models.Errorf(models.InvalidRequest, "The request must name a model or a route.")
	}
	// An observed call first tries its model field as a model. If that only names a route, no price is missing.
	if c.terms.HasOwnRoute(name) && !slices.Contains(c.routing.Route.Models, name) {
		return g.config.Catalog.Model(ctx, name)
	}
	return g.config.Catalog.ModelForCall(ctx, name, c.terms.Tenant.ID)
}

// refusalOf returns nil if the plan allows a model, and it can be called in the caller's protocol.
func (c *call) refusalOf(model *catalog.Model) error {
	switch name := model.Name; {
	case c.caller != nil && !isDialogue(c.caller.protocol) && !speaks(model, c.caller.protocol):
		return models.Errorf(models.UnknownModel, "%s can't serve %s, which its provider doesn't have. Choose another model.", name, c.caller.request.URL.Path)
	case model.InputOnly && (c.caller == nil || c.caller.protocol != wire.Embeddings):
		return models.Errorf(models.UnknownModel, "%s has no price for output, so it can't hold a conversation. An admin can give it one.", name)
	}
	return checkAllowed(c.terms, c.run.Caller, model.Name)
}

// checkAllowed returns nil if both the plan and the caller's key allow a model.
func checkAllowed(terms *models.Terms, actor models.Actor, name string) error {
	switch {
	case !terms.Plan.Allows(name):
		return models.Note{Kind: models.NoteModelNotAllowed, Subject: name}.AsError(models.Forbidden, "")
	case !actor.Key.Allows(name):
		return models.Errorf(models.Forbidden, "This key may not call the model %s. GET /v1/models lists those that it may.", name)
	}
	return nil
}
