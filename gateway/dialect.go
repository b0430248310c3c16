package gateway

import (
	"cmp"
	"slices"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/wire"
)

// speaks reports whether a model takes a protocol as it is, with no translation.
func speaks(model *catalog.Model, protocol wire.Protocol) bool {
	provider := &model.Provider
	switch {
	case provider.Traits().SpeaksEveryDialogue:
		return isDialogue(protocol)
	case protocol == wire.Chat:
		return model.SpeaksChat()
	case protocol == wire.Responses, protocol == wire.Compaction:
		return model.SpeaksResponses()
	case protocol == wire.Embeddings && provider.EmbeddingsPath() != "":
		return true
	}
	return wire.Family(provider.Protocol) == protocol.Endpoint().Family
}

func isDialogue(protocol wire.Protocol) bool {
	_, is := protocol.(wire.Dialogue)
	return is
}

// dialoguesFor returns the protocols in which Farecap can write a request to a model, the best first. OpenAI's newer
// models take tools only through Responses, while most other servers have only Chat.
func dialoguesFor(model *catalog.Model) []wire.Dialogue {
	switch provider := &model.Provider; {
	case provider.Protocol == catalog.Anthropic:
		return []wire.Dialogue{wire.Messages}
	case provider.Protocol == catalog.Gemini:
		return []wire.Dialogue{wire.Gemini}
	case provider.Protocol == catalog.OpenAI && !model.SpeaksChat():
		return []wire.Dialogue{wire.Responses}
	case provider.PrefersResponses() && model.SpeaksResponses():
		return []wire.Dialogue{wire.Responses, wire.Chat}
	}
	return []wire.Dialogue{wire.Chat}
}

// protocolFor returns the protocol in which a model is first offered a call. A workflow's call has none of its own.
func protocolFor(model *catalog.Model, clients wire.Protocol) wire.Protocol {
	if clients != nil && (speaks(model, clients) || !isDialogue(clients)) {
		return clients
	}
	return dialoguesFor(model)[0]
}

// issuerOf names who may be sent a model's reasoning.
func issuerOf(model *catalog.Model) string { return model.Provider.Name + " " + model.Upstream }

func dialectOf(model *catalog.Model) *wire.Dialect {
	traits := model.Provider.Traits()
	abilities := model.Abilities()
	dialect := &wire.Dialect{
		Model: model.Upstream, Issuer: issuerOf(model), LimitField: model.Provider.LimitField, CacheKeyField: traits.CacheKeyField,

		ThinksByBudget: abilities.ThinksByBudget, EncryptsReasoning: abilities.EncryptsReasoning, TakesVerbosity: abilities.TakesVerbosity,
		NoSampling: abilities.NoSampling, OneSampler: abilities.OneSampler, NoTopK: abilities.NoTopK,
		NoForcedTool: abilities.NoForcedTool, NoStop: abilities.NoStop, HasOpenAILimits: model.IsOpenAIs(),

		DeveloperRole: traits.DeveloperRole, AlternatingRoles: traits.AlternatingRoles, ShortCallIDs: traits.ShortCallIDs,
		NeedsReasoningText: traits.NeedsReasoningText, NeedsCallSignature: traits.NeedsCallSignature,
		CacheMarkers: traits.PassesCacheMarkers && model.IsClaude(),
	}
	dialect.Efforts = slices.Grow(dialect.Efforts, len(abilities.Efforts))
	for _, effort := range abilities.Efforts {
		dialect.Efforts = append(dialect.Efforts, wire.Effort(effort))
	}
	return dialect
}

// encodeFor writes a conversation in the first of a model's protocols that can carry it.
func encodeFor(model *catalog.Model, conversation *wire.Conversation, body *buffer) (*wire.Request, error) {
	var firstRefusal error
	dialect := dialectOf(model)
	for _, dialogue := range dialoguesFor(model) {
		request, err := wire.EncodeRequest(body.bytes, dialogue, conversation, dialect)
		if err == nil {
			body.bytes = request.Body()
			return request, nil
		}
		firstRefusal = cmp.Or(firstRefusal, err)
	}
	return nil, firstRefusal
}
