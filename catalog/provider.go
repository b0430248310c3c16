package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// Protocol is how a provider is spoken to.
type Protocol string

// The protocols. Only the offline models have the last.
const (
	OpenAI    Protocol = "openai"
	Anthropic Protocol = "anthropic"
	Offline   Protocol = "offline"
)

// The fields that can carry the output limit of a Chat Completions request.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

var defaultBaseURLs = map[Protocol]string{OpenAI: "https://api.openai.com/v1", Anthropic: "https://api.anthropic.com"}

// Provider is a server that models are called on.
type Provider struct {
	Name     string   `json:"name"`
	Protocol Protocol `json:"protocol" enum:"openai,anthropic"`
	// BaseURL is as the protocol's SDK takes it, without a slash at the end.
	BaseURL string `json:"base_url"`
	// APIKey is for the gateway. Providers and Provider leave it out.
	APIKey     string `json:"-"`
	HasKey     bool   `json:"has_api_key"`
	LimitField string `json:"limit_field" enum:"max_tokens,max_completion_tokens"`
	// Vendor is the catalogue's id for the company whose own address BaseURL is, if any.
	Vendor string `json:"vendor,omitempty"`
	// FromEnv marks a provider that only the environment sets up.
	FromEnv bool  `json:"from_environment"`
	Version int64 `json:"version"`

	// vendor is whose prices apply: Vendor's, or else those of the vendor that the provider is named after.
	vendor       *vendor
	guessedField bool
}

// Env is what the vendors' own environment variables say. A key makes a provider, named "openai"
// or "anthropic", with no set-up.
type Env struct {
	OpenAIKey, OpenAIBaseURL       string
	AnthropicKey, AnthropicBaseURL string
}

// ReadEnv reads the variables that the vendors' SDKs do, through a function such as os.Getenv.
func ReadEnv(get func(name string) string) Env {
	return Env{
		OpenAIKey: get("OPENAI_API_KEY"), OpenAIBaseURL: get("OPENAI_BASE_URL"),
		AnthropicKey: get("ANTHROPIC_API_KEY"), AnthropicBaseURL: get("ANTHROPIC_BASE_URL"),
	}
}

func (e Env) providers() map[string]Provider {
	providers := map[string]Provider{}
	add := func(protocol Protocol, key, baseURL string) {
		if key = strings.TrimSpace(key); key != "" {
			providers[string(protocol)] = Provider{
				Name: string(protocol), Protocol: protocol, BaseURL: tidyBaseURL(protocol, baseURL), APIKey: key, FromEnv: true,
			}
		}
	}
	add(OpenAI, e.OpenAIKey, e.OpenAIBaseURL)
	add(Anthropic, e.AnthropicKey, e.AnthropicBaseURL)
	return providers
}

// tidyBaseURL also mends the vendors' own addresses, of which only one ends in /v1.
func tidyBaseURL(protocol Protocol, typed string) string {
	typed, standard := strings.TrimRight(strings.TrimSpace(typed), "/"), defaultBaseURLs[protocol]
	if typed == "" || strings.TrimSuffix(typed, "/v1") == strings.TrimSuffix(standard, "/v1") {
		return standard
	}
	return typed
}

type providerRow struct {
	models.Versioned
	Name      string
	Protocol  Protocol
	BaseURL   string
	SealedKey string
	// LimitField is empty for the default of the provider's host.
	LimitField string
}

func (providerRow) TableName() string { return "providers" }

func (c *Catalog) loadProviders(tx *gorm.DB, prices func() *priceList) ([]Provider, error) {
	var rows []providerRow
	if err := tx.Find(&rows).Error; err != nil {
		return nil, err
	}
	byName := c.env.providers()
	for _, row := range rows {
		key, err := c.store.Vault.Open(row.SealedKey)
		if err != nil {
			return nil, err
		}
		// The environment's key goes only to the address that the environment names.
		if fromEnv := byName[row.Name]; fromEnv.BaseURL == row.BaseURL {
			key = cmp.Or(key, fromEnv.APIKey)
		}
		byName[row.Name] = Provider{
			Name: row.Name, Protocol: row.Protocol, BaseURL: row.BaseURL, APIKey: key, LimitField: row.LimitField, Version: row.Version,
		}
	}
	var providers []Provider
	for _, provider := range byName {
		providers = append(providers, provider.identified(prices()))
	}
	slices.SortFunc(providers, func(a, b Provider) int { return strings.Compare(a.Name, b.Name) })
	return providers, nil
}

// identified works out a provider's vendor and its defaults.
func (p Provider) identified(prices *priceList) Provider {
	p.HasKey = p.APIKey != ""
	if p.vendor = prices.vendorAt(p.BaseURL); p.vendor != nil {
		p.Vendor = p.vendor.ID
	} else {
		p.vendor = prices.vendorNamed(p.Name)
	}
	if p.LimitField != "" {
		return p
	}
	// Some servers ignore max_completion_tokens, which would break the cap. None is known to ignore
	// max_tokens: those that don't want it say so.
	p.LimitField, p.guessedField = MaxTokens, p.Vendor == "" && p.Protocol == OpenAI
	if slices.Contains([]string{vendorOpenAI, "azure", "groq"}, p.Vendor) {
		p.LimitField = MaxCompletionTokens
	}
	return p
}

func (c *Catalog) adminView(ctx context.Context, actor models.Actor) (*view, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return c.view(ctx)
}

// Providers lists the providers for an admin, without their keys.
func (c *Catalog) Providers(ctx context.Context, actor models.Actor) ([]Provider, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return nil, err
	}
	providers := slices.Clone(view.providers)
	for i := range providers {
		providers[i].APIKey = ""
	}
	return providers, nil
}

// Provider gives an admin one provider, without its key.
func (c *Catalog) Provider(ctx context.Context, actor models.Actor, name string) (Provider, error) {
	providers, err := c.Providers(ctx, actor)
	if err != nil {
		return Provider{}, err
	}
	if at := slices.IndexFunc(providers, func(p Provider) bool { return p.Name == name }); at >= 0 {
		return providers[at], nil
	}
	return Provider{}, models.Errorf(models.NotFound, "There is no such provider.")
}
