package gateway

import (
	"slices"
	"strconv"

	"github.com/farecap/farecap/gateway/wire"
)

// editFor returns the changes that a request needs to stay within its hold, and to suit its provider.
func (g *Gateway) editFor(a *attempt) wire.Edit {
	in := a.candidate.input
	model := a.candidate.model
	edit := wire.Edit{
		Model: model.Upstream, Minimal: !a.call.enforcement().EditsRequests, Output: a.authorization.Output, LimitField: model.Provider.LimitField,
		Unlimited: a.authorization.Unlimited, Searches: a.authorization.Bound.Searches,
		PinTier: a.call.pinsTier(a.candidate), ToolsOff: a.authorization.ToolsOff, Lines: in.lines, Withheld: in.withheld,
		DropReasoning: in.HasReasoningText && model.IsOpenAIs(), // OpenAI writes none, so it is another model's.
	}
	g.fitVendor(a, &edit)
	fitCloud(&edit, &model.Provider, a.call.requestIn(in.Protocol))
	if line := a.budgetLine(); line != "" {
		turns := in.turns()
		edit.Lines = append(slices.Clip(in.lines), wire.BudgetLine{After: turns[len(turns)-1].Messages, Text: line})
	}
	return edit
}

// optionalInTranslations are refused by a model that doesn't reason, and by an account that may not see reasoning.
var optionalInTranslations = []string{wire.EffortField, wire.SummaryField}

// fitVendor adapts an edit to the provider's vendor.
func (g *Gateway) fitVendor(a *attempt, edit *wire.Edit) {
	in := a.candidate.input
	provider := &a.candidate.model.Provider
	traits := provider.Traits()
	edit.DeveloperLines = traits.DeveloperRole
	edit.NoStreamOptions = traits.RefusesStreamOptions
	if in.translated() {
		edit.Optional = optionalInTranslations
	}
	if traits.CacheKeyField == "" || in.Protocol.Endpoint().Family != wire.OpenAI || in.Protocol == wire.Embeddings {
		return
	}
	// Tenants share the admin's account, where a cache hit would tell one what another has sent.
	// The caller's own key still splits its cache, but can't name another tenant's.
	edit.CacheKeyField = traits.CacheKeyField
	edit.CacheKey = g.config.Store.Vault.Pseudonym("prompt cache " + strconv.FormatInt(a.call.run.TenantID, 10) + " " + in.Text(traits.CacheKeyField))
}
