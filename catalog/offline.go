package catalog

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// perMillion is a rate of one dollar per million tokens.
const perMillion budget.Rate = 1_000_000

var offlineModels = map[string]*Model{
	models.DemoSmall: offlineModel(models.DemoSmall, perMillion*8/10, 4*perMillion),
	models.DemoLarge: offlineModel(models.DemoLarge, 3*perMillion, 15*perMillion),
}

func offlineModel(name string, input, output budget.Rate) *Model {
	return &Model{
		Name: name, Upstream: name, Source: Demo, ContextWindow: 200_000, MaxOutput: 8192,
		Provider: Provider{Name: string(Offline), Protocol: Offline, BaseURL: string(Offline) + "://in-process", LimitField: MaxCompletionTokens},
		own:      OwnPrice{OwnRates: OwnRates{Input: &input, Output: &output}},
	}
}

// offlineTraits are all that the gateway knows of the offline models: to it, they are one more vendor's.
var offlineTraits = &Traits{DeveloperRole: true, ShortHiddenPrompt: true, SpeaksEveryDialogue: true, NoRegionalPrice: true, ReadsTask: true}
