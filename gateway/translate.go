package gateway

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// fallbackOutput is the limit for a model that must be sent one, where nothing else gives one.
const fallbackOutput = 8192

// translate writes an app's request in a model's own protocol, with the reasoning that this model has issued put back.
func (g *Gateway) translate(ctx context.Context, c *call, model *catalog.Model, known *inputs) (*input, error) {
	// The conversation and each translation are a copy, and as much again until the collector runs.
	known.translations++
	copyMemory := 2*int64(len(c.request.Body())) + c.request.ScanMemory()
	if err := c.ticket.SetExtra((known.translations + 1) * copyMemory); err != nil {
		return nil, err
	}
	if known.decoded == nil {
		known.decoded = new(c.request.DecodeToTranslate())
	}
	conversation := *known.decoded
	if conversation.Unsupported != nil {
		return nil, explainUnsupported(model, conversation.Unsupported)
	}
	if err := model.CheckTranslatable(c.now); err != nil {
		return nil, err
	}
	if !c.enforcement().EditsRequests && conversation.MaxOutput == 0 && model.Provider.Protocol == catalog.Anthropic {
		conversation.MaxOutput = cmp.Or(model.MaxOutputToSend(false), fallbackOutput)
	}
	var err error
	conversation.Messages, err = g.restoreReasoning(ctx, c.run.TenantID, issuerOf(model), conversation.Messages)
	if err != nil {
		return nil, err
	}
	request, err := encodeFor(model, &conversation, c.buffer())
	if err != nil {
		return nil, explainUnsupported(model, err)
	}
	c.scanned = append(c.scanned, request)
	return &input{Request: request, translatedFrom: known.decoded}, nil
}

// mustFitTo reports whether a route has chosen a model that would refuse the request as it is, although in its own protocol.
// The caller wrote it for another model, so it is translated like any other, or the model is passed over.
func (c *call) mustFitTo(model *catalog.Model) bool {
	isOurChoice := model.Name != c.request.Model && c.enforcement().EditsRequests
	return isOurChoice && model.HasSureAbilities() && c.request.Misfits(dialectOf(model))
}

// needsResponses reports whether a Chat request has tools that the model takes only through Responses.
func needsResponses(request *wire.Request, model *catalog.Model) bool {
	return request.Protocol == wire.Chat && request.OffersTools && model.NeedsResponsesForTools(request.Text(wire.EffortField))
}

// translateIfPossible returns nil for a request that Responses can't carry. That goes as it came, and the provider has the last word.
func (g *Gateway) translateIfPossible(ctx context.Context, c *call, model *catalog.Model, known *inputs) (*input, error) {
	in, err := g.translate(ctx, c, model, known)
	if models.Is(err, models.InvalidRequest) || err == nil && in.Protocol != wire.Responses {
		return nil, nil
	}
	return in, err
}

// explainUnsupported turns a request's misfit with a model into a refusal, whose note is for the bill of the model that serves it instead.
func explainUnsupported(model *catalog.Model, err error) error {
	unsupported, is := errors.AsType[*wire.Unsupported](err)
	if !is {
		return err
	}
	refusal := models.Errorf(models.InvalidRequest, "%s can't serve this request, which must be translated for it: %s. Leave that out, or choose another model.",
		model.Name, unsupported)
	refusal.Note = &models.Note{Kind: models.NotePassedOver, Subject: model.Name + passedOverBecause + unsupported.Error()}
	return refusal
}

// passedOverBecause comes between the model and the reason in a note's subject.
const passedOverBecause = ", as "

// WasPassedOver reports whether a past call's notes say that its request could not be carried to a model.
func WasPassedOver(notes []models.Note, model string) bool {
	for _, note := range notes {
		if note.Kind == models.NotePassedOver && strings.HasPrefix(note.Subject, model+passedOverBecause) {
			return true
		}
	}
	return false
}

// translation returns how the attempt's reply is written for its caller, or nil if it is passed on.
func (a *attempt) translation() *wire.Translation {
	conversation := a.candidate.input.translatedFrom
	if conversation == nil {
		return nil
	}
	return &wire.Translation{
		For: a.call.request, Tools: conversation.Tools, WantsJSON: conversation.Format != nil,
		// A client of Gemini that asked for no thoughts would take them for the answer.
		HideReasoning: a.call.request.Protocol == wire.Gemini && !conversation.ShowReasoning,
		Identity:      wire.Identity{ID: wire.NewReplyID(), Model: a.candidate.model.Name, Created: a.call.now.Unix()},
	}
}
