package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Limits on a model's list of providers.
const (
	MaxProviderChoices = 8
	maxWeight          = 1_000_000
)

// ProviderChoice is one of the providers that serve a model.
type ProviderChoice struct {
	Provider string `json:"provider" required:"true"`
	Upstream string `json:"upstream_model,omitzero" doc:"This provider's name for the model. The model's upstream_model by default"`
	Weight   int64  `json:"weight,omitzero" doc:"Its share of new runs. Providers with no weight follow those with one, in order"`
}

// Choices lists the providers that the settings name. The one choice of settings that name none has no Provider.
func (s Settings) Choices() []ProviderChoice {
	if len(s.Providers) > 0 {
		return s.Providers
	}
	return []ProviderChoice{{Provider: s.Provider}}
}

func (s Settings) namesProvider(name string) bool {
	return slices.ContainsFunc(s.Choices(), func(choice ProviderChoice) bool { return choice.Provider == name })
}

// applyProviders lets either of provider and providers take the other's place.
func (change ModelChange) applyProviders(s *Settings) {
	var listed []ProviderChoice
	change.Providers.Apply(&listed, nil)
	change.Provider.Apply(&s.Provider, "")
	switch {
	case len(listed) > 0 && (!change.Provider.Named || s.Provider == listed[0].Provider): // A description has both.
		s.Provider = ""
		s.Providers = slices.Clone(listed)
	case len(listed) > 0:
		s.Providers = slices.Clone(listed)
	case change.Providers.Named, change.Provider.Named && s.Provider != "":
		s.Providers = nil
	}
}

// ChoiceField names a field of one of a model's providers.
func ChoiceField(index int, field string) string {
	return fmt.Sprintf("providers[%d].%s", index, field)
}

func (s Settings) checkProviders() error {
	switch {
	case len(s.Providers) > MaxProviderChoices:
		return models.Invalid("providers", "may list at most %d providers", MaxProviderChoices)
	case len(s.Providers) > 0 && s.Provider != "":
		return models.Invalid("providers", "can't be given together with provider")
	}
	for at, choice := range s.Providers {
		switch {
		case choice.Provider == "":
			return models.Invalid(ChoiceField(at, "provider"), "must name a provider when there are several")
		case (Settings{Providers: s.Providers[:at]}).namesProvider(choice.Provider):
			return models.Invalid(ChoiceField(at, "provider"), "is listed twice")
		case choice.Weight < 0 || choice.Weight > maxWeight:
			return models.Invalid(ChoiceField(at, "weight"), "must be a whole number from 0 to %d", maxWeight)
		case choice.Upstream != "":
			if err := models.CheckName(ChoiceField(at, "upstream_model"), choice.Upstream); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkEachPriced refuses a list with a provider that would never be tried, as the model has a price only at others.
func (v *view) checkEachPriced(row Override) error {
	var unpriced []int
	for at, choice := range row.Settings.Providers {
		if _, refusal := v.modelAt(row.Name, choice, row); refusal != nil {
			unpriced = append(unpriced, at)
		}
	}
	if len(unpriced) == 0 || len(unpriced) == len(row.Settings.Providers) {
		return nil
	}
	return models.Invalid(ChoiceField(unpriced[0], "provider"),
		"has no price for this model, so it would never be called. Give the model's name at that provider, or your own input and output prices")
}

// RatesAtEachProvider returns the model's standard rates, one for each provider that serves it.
func (m *Model) RatesAtEachProvider(now time.Time) (rates []budget.Rates) {
	served := m.Providers
	if served == nil {
		served = []*Model{m}
	}
	for _, model := range served {
		price, _ := model.PriceAt(now, standardTier)
		rates = append(rates, price.Rates)
	}
	return rates
}

// Serving is one provider of a model that has several, as it is in force.
type Serving struct {
	ProviderChoice
	SentAs string      `json:"sent_as" doc:"The name that this provider is sent"`
	Input  budget.Rate `json:"input_usd"`
	Output budget.Rate `json:"output_usd"`
}

func (v *view) servings(model *Model) (servings []Serving) {
	for _, served := range model.Providers {
		price, _ := served.PriceAt(v.clock(), standardTier)
		servings = append(servings, Serving{served.Choice, served.Upstream, price.Input, price.Output})
	}
	return servings
}
