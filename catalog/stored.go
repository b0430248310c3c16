package catalog

import (
	"cmp"
	"context"
	"reflect"
	"sync"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// ProviderSettings are what an admin has stored of a provider, without the defaults that follow from them.
// Their JSON leaves out the secrets.
type ProviderSettings struct {
	Protocol   Protocol `json:"protocol,omitzero"`
	BaseURL    string   `json:"base_url,omitzero"`
	Vendor     string   `json:"vendor,omitzero"`
	LimitField string   `json:"limit_field,omitzero"`
	OpenAIAPI  string   `json:"openai_api,omitzero"`
	Region     string   `json:"region,omitzero"`
	Project    string   `json:"project,omitzero"`
	APIKey     string   `json:"-"`
	Headers    Headers  `json:"-"`
}

func (c *Catalog) settingsOf(row providerRow) (ProviderSettings, error) {
	key, keyErr := c.store.Vault.Open(row.SealedKey)
	headers, err := openHeaders(c.store.Vault, row.SealedHeaders)
	return ProviderSettings{
		Protocol: row.Protocol, BaseURL: row.BaseURL, Vendor: row.Vendor, LimitField: row.LimitField, OpenAIAPI: row.OpenAIAPI,
		Region: row.Region, Project: row.Project, APIKey: key, Headers: headers,
	}, cmp.Or(keyErr, err)
}

// StoredProviders returns the providers that admins have added, by name, with their secrets, which the caller must never show.
func (c *Catalog) StoredProviders(ctx context.Context, actor models.Actor) (map[string]ProviderSettings, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	var rows []providerRow
	err := c.store.Read.WithContext(ctx).Find(&rows).Error
	byName := map[string]ProviderSettings{}
	for at := 0; at < len(rows) && err == nil; at++ {
		byName[rows[at].Name], err = c.settingsOf(rows[at])
	}
	return byName, err
}

// ReplaceProvider creates a provider, or replaces all of its settings.
func (c *Catalog) ReplaceProvider(ctx context.Context, actor models.Actor, name string, settings ProviderSettings) error {
	return c.saveProvider(ctx, actor, name, ProviderChange{
		Protocol: models.Set(settings.Protocol), BaseURL: models.Set(settings.BaseURL), Vendor: models.Set(settings.Vendor),
		LimitField: models.Set(settings.LimitField), OpenAIAPI: models.Set(settings.OpenAIAPI), Region: models.Set(settings.Region),
		Project: models.Set(settings.Project), APIKey: models.Set(settings.APIKey), Headers: models.Set(settings.Headers),
	})
}

// StoredModels returns what admins have set of each model, by name. A model with no setting of its own is left out.
func (c *Catalog) StoredModels(ctx context.Context, actor models.Actor) (map[string]Settings, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	overrides, err := loadOverrides(c.store.Read.WithContext(ctx))
	byName := map[string]Settings{}
	for name, override := range overrides {
		if !reflect.ValueOf(override.Settings).IsZero() {
			byName[name] = override.Settings
		}
	}
	return byName, err
}

// ModelReplacer returns a function that adds a model, or replaces all of its own settings. It is for many
// models in one transaction, after their providers are saved: it reads those only once.
func (c *Catalog) ModelReplacer(ctx context.Context, actor models.Actor) func(name string, settings Settings) error {
	servers := sync.OnceValues(func() (*view, error) { return c.serversIn(c.store.Read.WithContext(ctx)) })
	return func(name string, settings Settings) error {
		replace := func(_ *gorm.DB, row *Override) error {
			row.Settings = settings
			return nil
		}
		return c.saveModel(ctx, actor, name, func(*gorm.DB) (*view, error) { return servers() }, replace)
	}
}
