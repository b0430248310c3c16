package catalog

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/farecap/farecap/models"
)

func (v *view) resolve(name string) (*Model, error) {
	override, overridden := v.overrides[name]
	if !overridden && len(v.providers) == 0 {
		return nil, models.Errorf(models.UnknownModel,
			"No provider is set up for the model %q, so it has no price. An admin can set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, "+
				"or add a provider and the model's price with PUT /api/v1/providers/{name} and PUT /api/v1/models/{name}.", name)
	}
	// What an admin says of a catalogue model holds under its other names too, or a caller could pick the price.
	if !overridden {
		_, listed := v.serve(name, "")
		override = v.overrideOf(listed)
		override.Settings.Upstream = "" // The provider is sent the name that was asked for, with its date.
	}
	var served []*Model
	var firstRefusal error
	for _, choice := range override.Settings.Choices() {
		if model, refusal := v.modelAt(name, choice, override); refusal == nil {
			served = append(served, model)
		} else if firstRefusal == nil {
			firstRefusal = refusal
		}
	}
	if len(served) == 0 {
		return nil, firstRefusal
	}
	if len(served) > 1 {
		for _, model := range served {
			model.Providers = served
		}
	}
	return served[0], nil
}

// modelAt returns a model as one provider serves and prices it.
func (v *view) modelAt(name string, choice ProviderChoice, override Override) (*Model, error) {
	upstream := cmp.Or(choice.Upstream, override.Settings.Upstream, name)
	model := &Model{Name: name, Upstream: upstream, Choice: choice, own: override.Settings.OwnPrice}
	provider, listing := v.serve(upstream, choice.Provider)
	if listing == nil && provider != nil && provider.Protocol.IsCloud() { // A deployment's name tells nothing, so the model's does.
		_, listing = v.serve(name, provider.Name)
	}
	model.describe(listing, override)
	if _, priced := model.PriceAt(v.clock(), ""); !priced {
		return nil, unpricedError{models.Errorf(models.UnknownModel,
			"The model %q has no price, so it can't be called. An admin can add its provider, input_usd and output_usd "+
				"on the Models page, or with PUT /api/v1/models/{name}.", name)}
	}
	if provider == nil {
		return nil, models.Errorf(models.UnknownModel,
			"No provider serves the model %q. An admin can add one on the Models page, or with PUT /api/v1/providers/{name}.", name)
	}
	if why := provider.whyNotServed(upstream); why != "" {
		return nil, models.Errorf(models.UnknownModel, "The model %q can't be called: its provider %s.", name, why)
	}
	model.setProvider(provider)
	return model, nil
}

// openAIModelName matches the names of OpenAI's hosted models, also after a reseller's prefix.
var openAIModelName = regexp.MustCompile(`(^|[/:.])((chat)?gpt-\d|o\d)`)

// IsOpenAIs reports whether the model is one of OpenAI's hosted ones, whoever resells it. Its open-weight models are not.
func (m *Model) IsOpenAIs() bool {
	if m.listing != nil && m.listing.vendor.ID == vendorOpenAI {
		return !m.listing.isOpenWeight()
	}
	return openAIModelName.MatchString(m.Upstream)
}

// isOpenWeight reports whether a line of OpenAI's is for a model that only others host. Its price is then that of the cheapest.
func (l *listing) isOpenWeight() bool {
	return l.vendor.ID == vendorOpenAI && strings.HasPrefix(l.ID, "gpt-oss")
}

// ifItsPrice returns a line, or nil if that doesn't say what the provider's vendor charges.
func (p *Provider) ifItsPrice(listed *listing) *listing {
	if listed != nil && listed.isOpenWeight() && p.Vendor != "" && p.vendor != nil && p.vendor != listed.vendor {
		return nil
	}
	return listed
}

func (m *Model) setProvider(provider *Provider) {
	m.Provider = *provider
	if provider.Protocol.IsCloud() {
		m.fitCloud()
	}
	m.abilities = abilitiesOf(m.makersName())
	// OpenAI's own models reject max_tokens, also behind a server that passes requests on as they are.
	passesOn := provider.Vendor == "" || provider.Traits().hostsOpenAI
	if passesOn && !provider.LimitFieldNamed && m.Provider.Protocol == OpenAI && m.IsOpenAIs() {
		m.Provider.LimitField = MaxCompletionTokens
	}
}

// overrideOf returns the override under a catalogue model's own id, unless that stands for another model.
func (v *view) overrideOf(listed *listing) Override {
	if listed == nil {
		return Override{}
	}
	for _, id := range [...]string{listed.ID, makersNameIn(listed.ID)} {
		if override, found := v.overrides[id]; found && cmp.Or(override.Settings.Upstream, id) == id {
			return override
		}
	}
	return Override{}
}

// describe fills in what the catalogue and the admin say of a model. Either may say nothing.
func (m *Model) describe(listed *listing, override Override) {
	m.Source = Custom
	// A price for the whole request covers its output, unless the input has a rate and the output was forgotten.
	m.InputOnly = override.Settings.Output == nil && (override.Settings.Request == nil || override.Settings.Input != nil)
	if listed != nil {
		m.listing = listed
		m.Source = FromCatalogue
		m.ContextWindow = listed.ContextWindow
		m.MaxOutput = maxOutputOf(listed.ID, m.Upstream)
		m.InputOnly = m.InputOnly && !listed.pricesOutput()
		if override.ID != 0 {
			m.Source = Overridden
		}
	}
	m.ContextWindow = cmp.Or(override.Settings.ContextWindow, m.ContextWindow)
	m.MaxOutput = cmp.Or(override.Settings.MaxOutput, m.MaxOutput)
}

// serve finds who serves a model, and its line in the catalogue. Either may be nil.
func (v *view) serve(upstream, providerName string) (*Provider, *listing) {
	original := v.prices().original(upstream)
	var best *Provider
	bestListing := original
	bestClaim := noClaim
	for i := range v.providers {
		provider := &v.providers[i]
		listed, claim := provider.claim(v.prices(), upstream, original)
		if provider.Name == providerName {
			return provider, provider.ifItsPrice(cmp.Or(listed, original))
		}
		if providerName == "" && claim > bestClaim && provider.ifItsPrice(listed) != nil {
			best = provider
			bestListing = listed
			bestClaim = claim
		}
	}
	return best, bestListing
}

// claim is how good a reason a provider has to serve a catalogue model.
type claim int

const (
	noClaim claim = iota
	// A vendor sells another's model, in a protocol that is not that model's own.
	translates
	// A server of the model's protocol that is named after some other vendor, then one that is not.
	mayProxy
	proxies
	resells
	// The model's own vendor: in another protocol, by the provider's name, and by its address.
	makerTranslates
	makerByName
	makerByAddress
)

// claim returns the line that prices a model at this provider. original is its maker's, or nil.
func (p *Provider) claim(prices *priceList, upstream string, original *listing) (*listing, claim) {
	if p.Protocol.IsCloud() {
		if listed := p.cloudListing(prices, upstream); listed != nil {
			return listed, resells
		}
		return nil, noClaim
	}
	listed := p.vendor.find(upstream)
	native := original == nil || original.vendor.protocol() == p.Protocol
	isMaker := original != nil && original.vendor == p.vendor
	if p.Protocol == Gemini {
		native = original == nil || original.vendor.ID == vendorGoogle
	}
	switch {
	case p.Protocol == Gemini && (!native || strings.Contains(upstream, "claude")): // Google sells Claude only on Vertex.
		return nil, noClaim
	case isMaker && !native:
		return listed, makerTranslates
	case isMaker && p.Vendor != "":
		return listed, makerByAddress
	case isMaker:
		return listed, makerByName
	case listed != nil && native:
		return listed, resells
	case listed != nil:
		return listed, translates
	case original == nil || !native || p.Vendor != "":
		return nil, noClaim
	case p.vendor == nil:
		return original, proxies
	}
	return original, mayProxy
}
