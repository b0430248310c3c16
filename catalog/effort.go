package catalog

import "regexp"

var (
	// claudeWithEffort matches Opus and Sonnet from 4.6, and every later family. Older ones refuse the field.
	claudeWithEffort = regexp.MustCompile(`claude-(?:(?:opus|sonnet)-4[.-][6-9]|[a-z]+-[5-9])(?:$|\D)`)
	// reasonsByDefault matches the models that take reasoning_effort and, without it, reason at more than low.
	// GPT-5.1 to 5.4 and Gemini's Flash-Lite do less than that unless they are asked.
	reasonsByDefault = regexp.MustCompile(`(?:^|/)(?:o[34](?:$|-)|gpt-5(?:$|-)|gpt-5\.[5-9]|gpt-[6-9]|gpt-oss|gemini-(?:2\.5|[3-9]))`)
	fixedEffort      = regexp.MustCompile(`^(?:.*/)?(?:gpt|o\d).*-(?:pro|chat|search|deep-research)|-(?:lite|image|tts|audio|realtime)`)
)

// TakesLowEffort reports whether the model can be asked to reason less than it would. It is false unless that is
// known, as a server refuses the field for a model that doesn't take it.
func (m *Model) TakesLowEffort() bool {
	switch vendor := m.Provider.Traits().ID; {
	case m.Provider.Protocol == Anthropic:
		return vendor == vendorAnthropic && claudeWithEffort.MatchString(m.Upstream)
	case vendor == "":
		return false
	}
	return reasonsByDefault.MatchString(m.Upstream) && !fixedEffort.MatchString(m.Upstream)
}
