package catalog

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// bedrockID matches Bedrock's id for a model of Anthropic's or OpenAI's, and finds the maker's own name in it.
	bedrockID = regexp.MustCompile(`^(?:[a-z-]+\.)?(?:anthropic|openai)\.((?:claude-|gpt-\d).*?)(?:-v\d+(?::\d+)?)?$`)
	// converseOnly matches the models that Bedrock serves only through an API of its own.
	converseOnly = regexp.MustCompile(`(?:^|\.)(?:amazon|meta)\.|deepseek\.r1`)
	datedClaude  = regexp.MustCompile(`^(claude-.*)-(20\d{6})$`)
)

// bedrockSuffixes end Bedrock's ids for the models that their makers' short names don't lead to.
var bedrockSuffixes = map[string]string{
	"claude-opus-4-1": "-20250805-v1:0", "claude-sonnet-4-5": "-20250929-v1:0", "claude-haiku-4-5": "-20251001-v1:0",
	"claude-opus-4-5": "-20251101-v1:0", "claude-opus-4-6": "-v1", "gpt-oss-20b": "-1:0", "gpt-oss-120b": "-1:0",
}

// makersNameIn returns the maker's own name in a Bedrock id, and any other name as it is.
func makersNameIn(id string) string {
	if found := bedrockID.FindStringSubmatch(id); found != nil {
		return found[1]
	}
	return id
}

// cloudModelID turns a maker's name for a model into the cloud's. Any other name stays as it is.
func (p *Provider) cloudModelID(name string) string {
	switch cloud := cmp.Or(p.Cloud, p.Protocol); {
	case cloud == Vertex:
		return datedClaude.ReplaceAllString(name, "$1@$2")
	case cloud != Bedrock:
		return name
	case datedClaude.MatchString(name):
		return p.bedrockProfile() + "anthropic." + name + "-v1:0"
	case strings.HasPrefix(name, "claude-"):
		return p.bedrockProfile() + "anthropic." + name + bedrockSuffixes[name]
	case strings.HasPrefix(name, "gpt-") && p.bedrockProfile() == "us." && p.vendor.find("us.openai."+name) != nil:
		return "us.openai." + name
	case strings.HasPrefix(name, "gpt-"):
		return "openai." + name + bedrockSuffixes[name]
	}
	return name
}

// bedrockProfile starts the id of the inference profile that keeps calls in the region's part of the world. The global
// one is cheaper, but only an admin may choose to send data anywhere.
func (p *Provider) bedrockProfile() string {
	for _, geography := range [...]string{"us-gov", "us", "eu"} {
		if strings.HasPrefix(p.Region, geography+"-") {
			return geography + "."
		}
	}
	return ""
}

// whyNotServed says why no call for a model can succeed at this provider, whatever its price. It is empty for most.
func (p *Provider) whyNotServed(upstream string) string {
	switch {
	case p.Protocol == Vertex && p.Project == "" && strings.Contains(upstream, "claude"):
		return "has no project, and Vertex serves Claude only in one"
	case p.Protocol == Bedrock && converseOnly.MatchString(upstream):
		return "serves this model only through Bedrock's Converse API, which Farecap doesn't support"
	}
	return ""
}

// cloudListing returns the line that prices a model at a cloud, or nil if the cloud doesn't serve it.
func (p *Provider) cloudListing(prices *priceList, name string) *listing {
	id := p.cloudModelID(name)
	isClaude := strings.Contains(id, "claude")
	switch {
	case p.whyNotServed(name) != "":
		return nil
	case p.Protocol == Vertex && (!isClaude && !strings.HasPrefix(id, "gemini") || strings.Contains(id, "embedding")):
		return nil
	case p.Protocol == Bedrock && isClaude: // A new model is in its maker's list first.
		return cmp.Or(p.vendor.find(id), prices.original(makersNameIn(id)))
	}
	return cmp.Or(p.vendor.find(id), p.vendor.find(name))
}
