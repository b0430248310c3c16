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
	Gemini    Protocol = "gemini"
	Offline   Protocol = "offline"
)

// The fields that can carry the output limit of a Chat Completions request.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

// Provider is a server that models are called on.
type Provider struct {
	Name     string   `json:"name"`
	Protocol Protocol `json:"protocol" enum:"openai,anthropic,gemini,bedrock,vertex,azure"`
	// BaseURL is as the protocol's SDK takes it, without a slash at the end.
	BaseURL string `json:"base_url"`
	// BaseURLNamed is false for a cloud's address that follows from its region.
	BaseURLNamed bool `json:"-"`
	// APIKey is for the gateway. Providers and Provider leave it out.
	APIKey     string `json:"-"`
	HasKey     bool   `json:"has_api_key"`
	LimitField string `json:"limit_field" enum:"max_tokens,max_completion_tokens"`
	OpenAIAPI  string `json:"openai_api,omitempty" enum:"chat,responses"`
	Region     string `json:"region,omitempty"`
	Project    string `json:"project,omitempty"`
	// Cloud is set in a model's copy of a cloud, whose Protocol and BaseURL are then those for that model.
	Cloud Protocol `json:"-"`
	// LimitFieldNamed says that an admin chose LimitField.
	LimitFieldNamed bool `json:"-"`
	// Vendor is the one that an admin named, if VendorNamed, or else the one whose own address BaseURL is.
	Vendor      string   `json:"vendor,omitempty"`
	VendorNamed bool     `json:"-"`
	HeaderNames []string `json:"header_names" doc:"Of the extra headers. Their values are never shown"`
	// FromEnv marks a provider that only the environment sets up.
	FromEnv bool  `json:"from_environment"`
	Version int64 `json:"version"`

	// vendor is whose prices apply: Vendor's, or else those of the vendor that the provider is named after.
	vendor *vendor
	// atVendor says that BaseURL is a vendor's own, and regional that it is one where calls cost more.
	atVendor, regional bool
	headers            Headers
	tenantHeaders      map[int64]Headers
}

// Env is what the vendors' own environment variables say. A key makes a provider, named "openai",
// "anthropic" or "gemini", with no set-up.
type Env struct {
	OpenAIKey, OpenAIBaseURL       string
	AnthropicKey, AnthropicBaseURL string
	GeminiKey, GeminiBaseURL       string
	// FeedURL is where new prices are fetched from. Empty turns that off.
	FeedURL string
}

// ReadEnv reads the variables that the vendors' SDKs do, through a function such as os.Getenv.
func ReadEnv(get func(name string) string) Env {
	return Env{
		OpenAIKey: get("OPENAI_API_KEY"), OpenAIBaseURL: get("OPENAI_BASE_URL"),
		AnthropicKey: get("ANTHROPIC_API_KEY"), AnthropicBaseURL: get("ANTHROPIC_BASE_URL"),
		GeminiKey: get("GEMINI_API_KEY"), GeminiBaseURL: get("GOOGLE_GEMINI_BASE_URL"),
	}
}

func (e Env) providers() map[string]Provider {
	providers := map[string]Provider{}
	add := func(protocol Protocol, key, baseURL string) {
		if key = strings.TrimSpace(key); key != "" {
			providers[string(protocol)] = Provider{
				Name: string(protocol), Protocol: protocol, APIKey: key, FromEnv: true,
				BaseURL: cmp.Or(tidyBaseURL(protocol, baseURL), traitsNamed(string(protocol)).baseURLs[protocol]),
			}
		}
	}
	add(OpenAI, e.OpenAIKey, e.OpenAIBaseURL)
	add(Anthropic, e.AnthropicKey, e.AnthropicBaseURL)
	add(Gemini, e.GeminiKey, e.GeminiBaseURL)
	return providers
}

// tidyBaseURL also mends the vendors' own addresses, of which only some end in /v1.
func tidyBaseURL(protocol Protocol, typed string) string {
	typed = strings.TrimRight(strings.TrimSpace(typed), "/")
	if protocol == Gemini { // Google's SDKs add the version, though its docs show it in the address.
		return strings.TrimSuffix(typed, "/v1beta")
	}
	standard := traitsAt(typed).baseURLs[protocol]
	if standard != "" && strings.TrimSuffix(typed, "/v1") == strings.TrimSuffix(standard, "/v1") {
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
	// Vendor is empty to go by the address.
	Vendor          string
	SealedHeaders   string
	OpenAIAPI       string `gorm:"column:openai_api"`
	Region, Project string
}

func (providerRow) TableName() string { return "providers" }

func (c *Catalog) loadProviders(tx *gorm.DB, prices func() *priceList) ([]Provider, error) {
	var rows []providerRow
	if err := tx.Find(&rows).Error; err != nil {
		return nil, err
	}
	byName := c.env.providers()
	for _, row := range rows {
		provider, err := c.providerOf(row)
		if err != nil {
			return nil, err
		}
		byName[row.Name] = provider
	}
	var providers []Provider
	for _, provider := range byName {
		provider.identify(prices())
		providers = append(providers, provider)
	}
	slices.SortFunc(providers, func(a, b Provider) int { return strings.Compare(a.Name, b.Name) })
	return providers, nil
}

func (c *Catalog) providerOf(row providerRow) (Provider, error) {
	key, keyErr := c.store.Vault.Open(row.SealedKey)
	headers, err := openHeaders(c.store.Vault, row.SealedHeaders)
	// The environment's key goes only to the address that the environment names.
	if fromEnv := c.env.providers()[row.Name]; fromEnv.BaseURL == row.BaseURL && !row.Protocol.IsCloud() {
		key = cmp.Or(key, fromEnv.APIKey)
	}
	return Provider{
		Name: row.Name, Protocol: row.Protocol, BaseURL: row.BaseURL, APIKey: key, LimitField: row.LimitField, Version: row.Version,
		Vendor: row.Vendor, OpenAIAPI: row.OpenAIAPI, Region: row.Region, Project: row.Project, headers: headers,
	}, cmp.Or(keyErr, err)
}

// identify works out a provider's vendor and its defaults.
func (p *Provider) identify(prices *priceList) {
	p.HasKey = p.APIKey != ""
	p.HeaderNames = p.headers.Names()
	p.BaseURLNamed = p.BaseURL != ""
	p.BaseURL = cmp.Or(p.BaseURL, standardCloudURL(p.Protocol, p.Region))
	owner := cmp.Or(clouds[p.Protocol].vendor, traitsAt(p.BaseURL).ID)
	if listed := prices.vendorAt(p.BaseURL); owner == "" && listed != nil {
		owner = listed.ID
	}
	p.VendorNamed = p.Vendor != ""
	p.Vendor = cmp.Or(p.Vendor, owner)
	p.atVendor = owner != ""
	p.regional = hasHost(p.BaseURL, p.Traits().regionalHosts)
	p.vendor = prices.vendor(p.Vendor)
	if p.Vendor == "" {
		p.vendor = prices.vendorNamed(p.Name)
	}
	// Some servers ignore max_completion_tokens, which would break the cap. None is known to ignore
	// max_tokens: those that don't want it say so.
	p.LimitFieldNamed = p.LimitField != ""
	p.LimitField = cmp.Or(p.LimitField, p.Traits().limitField, MaxTokens)
}

func (c *Catalog) adminView(ctx context.Context, actor models.Actor) (*view, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return c.view(ctx)
}

// Providers lists the providers for an admin, without their keys or their headers' values.
func (c *Catalog) Providers(ctx context.Context, actor models.Actor) ([]Provider, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return nil, err
	}
	providers := slices.Clone(view.providers)
	for i := range providers {
		providers[i].APIKey = ""
		providers[i].headers = nil
		providers[i].tenantHeaders = nil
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
