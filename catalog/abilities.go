package catalog

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/farecap/farecap/models"
)

// Abilities are what a model accepts, whoever serves it. They matter only for requests that Farecap writes itself.
type Abilities struct {
	// Efforts are the reasoning efforts that it takes, lowest first. A model that doesn't reason has none.
	Efforts []string
	// ThinksByBudget says that it takes a number of tokens in place of an effort.
	ThinksByBudget bool
	// EncryptsReasoning and TakesVerbosity are for OpenAI's reasoning models.
	EncryptsReasoning, TakesVerbosity bool
	// These are settings that it refuses. OneSampler refuses temperature together with top_p.
	NoSampling, OneSampler, NoTopK, NoForcedTool, NoStop bool
	// responsesOnly says that OpenAI doesn't serve it through Chat.
	responsesOnly bool
	// reasonsHard says that it reasons at more than low effort unless it is asked not to, and that it can be asked.
	reasonsHard bool
	chatTools   chatToolsRule
}

// chatToolsRule says when OpenAI accepts tools for a model on Chat. The zero rule is always.
type chatToolsRule int

const (
	notWithNamedEffort chatToolsRule = iota + 1
	onlyWithReasoningOff
)

func (a Abilities) withChatTools(rule chatToolsRule) Abilities {
	a.chatTools = rule
	return a
}

type abilitiesRow struct {
	names *regexp.Regexp
	Abilities
}

func modelsNamed(pattern, efforts string, abilities Abilities) abilitiesRow {
	abilities.Efforts = strings.Fields(efforts)
	return abilitiesRow{regexp.MustCompile(`(?:^|[/:.])(?:` + pattern + `)`), abilities}
}

var (
	gptReasoning     = Abilities{EncryptsReasoning: true, TakesVerbosity: true, NoSampling: true, NoStop: true, reasonsHard: true}
	gptOnRequest     = Abilities{EncryptsReasoning: true, TakesVerbosity: true, NoTopK: true, NoStop: true}
	gptResponsesOnly = Abilities{EncryptsReasoning: true, NoSampling: true, NoStop: true, responsesOnly: true, reasonsHard: true}
)

// abilitiesByName is searched in order. Its last row is for a model that is not known, whose server has the last word.
var abilitiesByName = []abilitiesRow{
	modelsNamed(`claude-(?:(?:opus|sonnet)-5[.-][5-9]|(?:fable|mythos)-5[.-][1-9]|[a-z]+-[6-9])(?:$|\D)`, "low medium high xhigh max", Abilities{NoSampling: true, NoForcedTool: true, reasonsHard: true}),
	modelsNamed(`claude-(?:fable|mythos)`, "low medium high xhigh max", Abilities{NoSampling: true, reasonsHard: true}),
	modelsNamed(`claude-(?:opus-4[.-][7-9]|[a-z]+-5)(?:$|\D)`, "none low medium high xhigh max", Abilities{NoSampling: true, reasonsHard: true}),
	modelsNamed(`claude-(?:opus|sonnet)-4[.-]6`, "none low medium high max", Abilities{OneSampler: true, reasonsHard: true}),
	modelsNamed(`claude-(?:3[.-]7|4|[a-z]+-4)`, "none minimal low medium high xhigh", Abilities{ThinksByBudget: true, OneSampler: true}),
	modelsNamed(`claude-`, "", Abilities{}),

	modelsNamed(`gpt-oss`, "low medium high", Abilities{reasonsHard: true}),
	modelsNamed(`chatgpt|gpt-(?:[34]|audio|.*chat)`, "", Abilities{NoTopK: true}),
	modelsNamed(`(?:gpt-[5-9]|o\d).*-pro`, "high", gptResponsesOnly),
	modelsNamed(`gpt-[5-9].*-codex|codex-`, "low medium high", gptResponsesOnly),
	modelsNamed(`o\d(?:$|-)`, "low medium high", Abilities{EncryptsReasoning: true, NoSampling: true, NoStop: true, reasonsHard: true}),
	modelsNamed(`gpt-5(?:$|-)`, "minimal low medium high", gptReasoning),
	modelsNamed(`gpt-5\.1`, "none low medium high", gptOnRequest),
	modelsNamed(`gpt-5\.[23]`, "none low medium high xhigh", gptOnRequest),
	modelsNamed(`gpt-5\.4`, "none low medium high xhigh", gptOnRequest.withChatTools(notWithNamedEffort)),
	modelsNamed(`gpt-5\.5`, "none low medium high xhigh", gptReasoning.withChatTools(notWithNamedEffort)),
	modelsNamed(`gpt-5\.|gpt-6-(?:sol|luna)`, "none low medium high xhigh", gptReasoning.withChatTools(onlyWithReasoningOff)),
	modelsNamed(`gpt-[6-9]`, "low medium high xhigh", gptReasoning.withChatTools(onlyWithReasoningOff)),

	modelsNamed(`gemma|gemini-(?:1|2\.0|.*-image|.*-tts)`, "", Abilities{}),
	modelsNamed(`gemini-2\.5-pro`, "minimal low medium high xhigh", Abilities{ThinksByBudget: true, reasonsHard: true}),
	modelsNamed(`gemini-2\.5`, "none minimal low medium high xhigh", Abilities{ThinksByBudget: true, reasonsHard: true}),
	modelsNamed(`gemini-3-pro`, "low high", Abilities{reasonsHard: true}),
	modelsNamed(`gemini-3(?:\.[1-6])?-flash`, "minimal low medium high", Abilities{reasonsHard: true}),
	modelsNamed(`gemini-`, "low medium high", Abilities{reasonsHard: true}),

	modelsNamed(``, "none low medium high", Abilities{}),
}

// Abilities returns what the model accepts. The result is shared: never change it.
func (m *Model) Abilities() *Abilities {
	if m.abilities == nil {
		return &abilitiesByName[len(abilitiesByName)-1].Abilities
	}
	return m.abilities
}

func abilitiesOf(name string) *Abilities {
	for at := range abilitiesByName {
		if abilitiesByName[at].names.MatchString(name) {
			return &abilitiesByName[at].Abilities
		}
	}
	return nil
}

// ownEffort matches the variants that have no choice of effort, or that reason less than their family unless they are asked.
var ownEffort = regexp.MustCompile(`o1-(?:mini|preview)|-(?:search|deep-research|lite|image|tts|audio|realtime)`)

// TakesLowEffort reports whether the model can be asked to reason less than it would. It is false unless that is
// known, as a server refuses the field for a model that doesn't take it.
func (m *Model) TakesLowEffort() bool {
	abilities := m.Abilities()
	return m.hasKnownServer() && abilities.reasonsHard && slices.Contains(abilities.Efforts, "low") && !ownEffort.MatchString(m.makersName())
}

// hasKnownServer reports whether the model's server is known to pass on what the model accepts.
func (m *Model) hasKnownServer() bool {
	provider := &m.Provider
	switch {
	case provider.Cloud != "", provider.Protocol == Gemini:
		return true
	case provider.Protocol == Anthropic || m.IsClaude():
		return provider.Protocol == Anthropic && provider.Traits().ID == vendorAnthropic
	}
	return provider.Traits().ID != ""
}

// HasSureAbilities reports whether the model is a known one at its maker or a cloud. Other servers may adapt a request themselves.
func (m *Model) HasSureAbilities() bool {
	provider := &m.Provider
	switch vendor := provider.Traits().ID; {
	case m.Abilities() == &abilitiesByName[len(abilitiesByName)-1].Abilities:
		return false
	case m.IsClaude():
		return provider.Protocol == Anthropic && (provider.Cloud != "" || vendor == vendorAnthropic)
	case provider.Protocol == Gemini:
		return true
	default:
		return m.IsOpenAIs() && (provider.Cloud != "" || vendor == vendorOpenAI)
	}
}

// makersName is the name that tells what a model is. A deployment's own name tells nothing, and so its listing's is used.
func (m *Model) makersName() string {
	if m.listing != nil && m.Provider.Cloud != "" {
		return m.listing.ID
	}
	return strings.ToLower(m.Upstream)
}

// IsClaude reports whether the model is one of Anthropic's, whoever resells it.
func (m *Model) IsClaude() bool { return strings.Contains(m.makersName(), "claude") }

// CheckTranslatable refuses a model whose answers no other protocol can carry: one of Gemini's that draws.
// Its price tells, as a model of the admin's own can have any name.
func (m *Model) CheckTranslatable(now time.Time) error {
	if m.Provider.Protocol != Gemini {
		return nil
	}
	if price, _ := m.PriceAt(now, ""); price.ImageOutput > 0 || price.Image > 0 {
		return models.Errorf(models.InvalidRequest, "%s answers with images, which can't be translated. Call it through Gemini's own API.", m.Name)
	}
	return nil
}

// The APIs that a provider of OpenAI's protocol can be limited to.
const (
	ChatAPI      = "chat"
	ResponsesAPI = "responses"
)

// SpeaksChat reports whether the model is served through Chat Completions.
func (m *Model) SpeaksChat() bool {
	provider := &m.Provider
	if provider.Protocol != OpenAI || provider.OpenAIAPI != "" {
		return provider.Protocol == OpenAI && provider.OpenAIAPI == ChatAPI
	}
	return !m.Abilities().responsesOnly || !provider.PrefersResponses()
}

// NeedsResponsesForTools reports whether the model refuses tools on Chat at a reasoning effort, which may be empty,
// and its provider has Responses. OpenAI's do from GPT-5.4, unless reasoning is off.
func (m *Model) NeedsResponsesForTools(effort string) bool {
	rule := m.Abilities().chatTools
	isRefused := effort != "none" && (rule == onlyWithReasoningOff || rule == notWithNamedEffort && effort != "")
	return isRefused && m.Provider.PrefersResponses() && m.SpeaksResponses()
}

// SpeaksResponses reports whether the model is served through Responses. A server that is not known is taken to.
func (m *Model) SpeaksResponses() bool {
	provider := &m.Provider
	if provider.Protocol != OpenAI || provider.OpenAIAPI != "" {
		return provider.Protocol == OpenAI && provider.OpenAIAPI == ResponsesAPI
	}
	return !provider.Traits().chatOnly
}
