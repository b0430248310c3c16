package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/media"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/internal/upload"
	"github.com/farecap/farecap/models"
)

// mediaRoute finds the endpoint of a request for images, audio, a moderation or Gemini's embeddings, and any model in its path.
func mediaRoute(r *http.Request) (endpoint *media.Endpoint, model string) {
	if r.Method != http.MethodPost {
		return nil, ""
	}
	if endpoint = media.Route(r.URL.Path); endpoint != nil {
		return endpoint, ""
	}
	return media.RouteGemini(r.URL.Path)
}

func familyOf(endpoint *media.Endpoint) wire.Family {
	if endpoint.IsGemini {
		return wire.Google
	}
	return wire.OpenAI
}

// serveMedia is serveCall for a media endpoint. From its hold on, the call takes the same stages as any other.
func (g *Gateway) serveMedia(to *caller, endpoint *media.Endpoint, modelInPath string) {
	to.protocol = dialogueOf(familyOf(endpoint))
	var span *callSpan
	finish := func(answered *result, err error) {
		span.end(to.request.Context(), answered, err)
		g.report(endpoint.Name, answered, err)
		to.finishMedia(answered, err)
	}
	size := to.request.ContentLength
	if upload.IsForm(to.request.Header.Get("Content-Type")) {
		size = spooledBodyBytes
	}
	actor, ticket, err := g.enter(to.request, size)
	if err != nil {
		finish(nil, err)
		return
	}
	defer ticket.Leave()
	span = g.startSpan(endpoint.Name)
	headers, err := g.readHeaders(to.request, actor)
	if err != nil {
		finish(nil, err)
		return
	}
	request, release, err := g.readMedia(to, actor, ticket, endpoint)
	defer release()
	if err != nil {
		finish(nil, err)
		return
	}
	request.Model = cmp.Or(modelInPath, request.Model)
	headers.run.User = cmp.Or(headers.run.User, userIn(request.Text))
	c := g.appCall(to, headers, ticket, models.Asked{Protocol: endpoint.Name, Model: models.Storable(request.Model, models.MaxNameLength)})
	c.media = request
	defer c.release()
	span.follow(c)
	to.w.Header()["Farecap-Run"] = []string{c.run.Name}
	candidates, err := g.boundMedia(to.request.Context(), c)
	if err != nil {
		finish(nil, err)
		return
	}
	finish(g.tryInTurn(to.request.Context(), c, candidates, ""))
}

// readMedia keeps a form in a temporary file, and JSON in memory. release is never nil.
func (g *Gateway) readMedia(to *caller, actor models.Actor, ticket *admission.Ticket, endpoint *media.Endpoint) (request *media.Request, release func(), err error) {
	if !upload.IsForm(to.request.Header.Get("Content-Type")) {
		var body buffer
		if err = g.readBody(to, ticket, &body); err == nil {
			request, err = endpoint.ReadJSON(body.bytes)
		}
		return request, func() {}, err
	}
	form, release, err := g.readForm(to, actor, g.config.MaxBody)
	if err != nil {
		return nil, func() {}, err
	}
	request, err = endpoint.ReadForm(form)
	return request, release, err
}

func mediaModel(model *catalog.Model, price budget.Price) media.Model {
	return media.Model{Upstream: model.Upstream, Price: price, MinSeconds: model.Provider.Traits().MinAudioSeconds}
}

// boundMedia returns the models that could serve a media call, or else the first one's refusal.
func (g *Gateway) boundMedia(ctx context.Context, c *call) (candidates []candidate, firstRefusal error) {
	in := &input{Request: &wire.Request{}}
	for _, id := range c.media.Refers {
		in.Refers = append(in.Refers, wire.Reference{ID: id})
	}
	if err := g.recall(ctx, c, in); err != nil {
		return nil, err
	}
	for _, name := range g.mediaModels(ctx, c) {
		next := candidate{input: in}
		refusal := g.setMediaOption(ctx, c, name, &next)
		if refusal != nil && next.model != nil {
			next.wouldRefuse = c.overlook(refusal, len(candidates) == 0)
		}
		if refusal == nil || next.wouldRefuse != nil {
			candidates = append(candidates, next)
		}
		firstRefusal = cmp.Or(firstRefusal, refusal)
	}
	if len(candidates) == 0 {
		return nil, firstRefusal
	}
	return candidates, nil
}

// mediaModels names the models of the call's route that are made for its endpoint. A client that sends one task with
// every request also sends it with an image, so a route that has none leaves the call on the model that it names.
func (g *Gateway) mediaModels(ctx context.Context, c *call) []string {
	if c.routing.Name == "" || c.routing.Name == c.media.Model {
		return c.routing.Models
	}
	names := slices.DeleteFunc(slices.Clone(c.routing.Models), func(name string) bool {
		model, err := g.config.Catalog.Model(ctx, name)
		if err != nil {
			return true
		}
		price, _ := model.PriceAt(c.now, "")
		return !c.media.Endpoint.IsMadeFor(mediaModel(model, price))
	})
	if len(names) == 0 {
		return c.terms.RouteForApp("", c.media.Model).Models
	}
	return names
}

// setMediaOption leaves the candidate without a model if not even an observe-only plan could call it.
func (g *Gateway) setMediaOption(ctx context.Context, c *call, name string, next *candidate) error {
	if name == "" {
		return models.Errorf(models.InvalidRequest, "The request must name a model or a route.")
	}
	model, err := g.config.Catalog.ModelForCall(ctx, name, c.terms.Tenant.ID)
	if err != nil {
		return err
	}
	endpoint := c.media.Endpoint
	next.price, _ = model.PriceAt(c.now, "")
	served := mediaModel(model, next.price)
	switch {
	case wire.Family(model.Provider.Protocol) != familyOf(endpoint) || model.Provider.Cloud != "":
		return models.Errorf(models.UnknownModel, "%s can't serve %s, which its provider doesn't have. Choose another model.", name, c.caller.request.URL.Path)
	case !endpoint.Prices(served) && !model.IsFreeByChoice():
		return models.Errorf(models.UnknownModel, "%s has no price for %s. An admin can give it %s.", name, c.caller.request.URL.Path, endpoint.Wants)
	}
	if isStoredElsewhere(next.input, model) {
		return models.Errorf(models.InvalidRequest, "This request refers to a file that the provider of %s doesn't have.", name)
	}
	next.model = model
	next.option = budget.Option{Model: model.Name, Price: next.price, Bound: c.media.Bound(served)}
	if err = checkAllowed(c.terms, c.run.Caller, name); err != nil {
		return err
	}
	return c.allowUnbounded(next, c.media.Unbounded)
}
