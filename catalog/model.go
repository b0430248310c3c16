package catalog

import (
	"cmp"
	"regexp"
	"time"

	"github.com/farecap/farecap/budget"
)

// Source says where a model's price comes from.
type Source string

// The sources.
const (
	FromCatalogue Source = "catalogue"
	// Overridden is a catalogue model with some of an admin's settings, and Custom has only those.
	Overridden Source = "overridden"
	Custom     Source = "custom"
	// Demo is an offline model.
	Demo Source = "offline"
)

// Model is a model that can be called.
type Model struct {
	// Name is what callers say, and Upstream what the provider is told.
	Name, Upstream string
	Provider       Provider
	Source         Source
	// ContextWindow and MaxOutput are in tokens, and 0 if not known.
	ContextWindow, MaxOutput int64
	// InputOnly marks a model with no price for output. It can hold no conversation.
	InputOnly bool
	// Providers has the model at each of its providers, this one among them. It is nil if there is only one.
	Providers []*Model
	// Choice is its row in the admin's list of providers.
	Choice ProviderChoice

	listing   *listing
	own       OwnPrice
	abilities *Abilities
	// surcharged says that its cloud adds a tenth to the listing, for the region.
	surcharged bool
}

// modestOutput is an output limit that nearly every current model accepts.
const modestOutput = 8192

// MaxOutputToSend is the highest output limit to send, or 0 for any. A provider refuses a limit that is too
// high, or that leaves the input no room in the context window. So a caller's own is trusted as far as
// the model's known maximum, but one of our making stays modest.
func (m *Model) MaxOutputToSend(limitNamed bool) int64 {
	maximum := m.MaxOutput
	if limitNamed {
		return maximum
	}
	if m.listing != nil {
		maximum = cmp.Or(maximum, modestOutput)
	}
	if half := m.ContextWindow / 2; half > 0 {
		maximum = min(cmp.Or(maximum, half), half)
	}
	return maximum
}

// MaxUnstreamedOutput is MaxOutputToSend for a call that is not streamed.
func (m *Model) MaxUnstreamedOutput(limitNamed bool) int64 {
	maximum := m.MaxOutputToSend(limitNamed)
	if limit := m.Provider.Traits().maxUnstreamedOutput; limit > 0 && !limitNamed {
		return min(cmp.Or(maximum, limit), limit)
	}
	return maximum
}

// PriceAt returns the price at an instant on a service tier: OpenAI's service_tier, or "fast" for
// Anthropic's speed. It reports false if there is no known price for that tier.
func (m *Model) PriceAt(now time.Time, serviceTier string) (budget.Price, bool) {
	listed, isListed := m.listedPriceAt(now, standardTier)
	switch serviceTier {
	case "", "auto", "default", "standard", "standard_only":
		return m.own.over(listed, isListed)
	}
	special, known := m.listedPriceAt(now, serviceTier)
	if !known || !m.own.isSet() {
		return special, known
	}
	// An admin's price is for the standard tier. Another costs as much more as it does in the catalogue.
	const thousandths = 1000
	price, known := m.own.over(listed, isListed)
	if !known || listed.Input == 0 {
		return budget.Price{}, false
	}
	return price.Scaled(int64((special.Input*thousandths+listed.Input-1)/listed.Input), thousandths), true
}

// upliftedModels are those that OpenAI has released since 2026-03-05. They cost a tenth more at its regional addresses.
var upliftedModels = regexp.MustCompile(`^gpt-(5\.[4-9]|[6-9]|chat-latest)`)

// listedPriceAt is the catalogue's price at the model's provider.
func (m *Model) listedPriceAt(now time.Time, serviceTier string) (budget.Price, bool) {
	price, known := m.listing.priceAt(now, serviceTier)
	return m.atProvider(price), known
}

func (m *Model) atProvider(listed budget.Price) budget.Price {
	if m.listing != nil && (m.surcharged || m.Provider.regional && upliftedModels.MatchString(m.listing.ID)) {
		return listed.Scaled(11, 10)
	}
	return listed
}
