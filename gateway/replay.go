package gateway

import (
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

// protocolNamed finds the protocol that a past call names, or nil for a workflow's.
func protocolNamed(name string) wire.Protocol {
	for _, protocol := range []wire.Protocol{wire.Chat, wire.Responses, wire.Messages, wire.Gemini, wire.Embeddings} {
		if protocol.Endpoint().Name == name {
			return protocol
		}
	}
	return nil
}

// protocolOf returns the protocol in which a model would be sent a past call.
func protocolOf(model *catalog.Model, name string) wire.Protocol {
	return protocolFor(model, protocolNamed(name))
}

// Serves reports whether a model could answer a past call.
func Serves(model *catalog.Model, protocolName string, now time.Time) bool {
	protocol := protocolOf(model, protocolName)
	isTranslated := protocolName != "" && protocol != protocolNamed(protocolName)
	if isTranslated && model.CheckTranslatable(now) != nil {
		return false
	}
	return speaks(model, protocol) && (!model.InputOnly || protocol == wire.Embeddings)
}

// Counts reports whether a model's provider could count a past call's input.
func Counts(model *catalog.Model, protocolName string) bool {
	if model.Provider.Cloud == catalog.Bedrock { // It counts only some models.
		return false
	}
	return model.Provider.Traits().SpeaksEveryDialogue || protocolOf(model, protocolName).Endpoint().CountPath != ""
}

// HeldPrice is the price that a past call would be held at, if it named no tier and no region.
func HeldPrice(model *catalog.Model, protocolName string, standard budget.Price) budget.Price {
	if pricesRegions(model) && protocolOf(model, protocolName) == wire.Messages {
		return regional(standard)
	}
	return standard
}

// RouteOf returns the route that a past call would take, were the plan enforcing.
func RouteOf(terms *models.Terms, task string, asked models.Asked) budget.Route {
	return routingOf(terms, task, asked).Route
}
