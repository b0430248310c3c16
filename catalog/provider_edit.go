package catalog

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	mostProviders = 100
	longestURL    = 2000
	longestKey    = 8000
)

// ProviderChange names the fields of a provider to change.
type ProviderChange struct {
	Protocol   models.Field[Protocol] `json:"protocol" enum:"openai,anthropic"`
	BaseURL    models.Field[string]   `json:"base_url" doc:"As that vendor's SDK takes it. The vendor's own by default"`
	APIKey     models.Field[string]   `json:"api_key" doc:"Stored encrypted, and never shown again"`
	LimitField models.Field[string]   `json:"limit_field" enum:"max_tokens,max_completion_tokens" doc:"Where Chat Completions requests carry the output limit. The default depends on the host"`
	Version    *int64                 `json:"version" doc:"Refuse the change unless this is still the version"`
}

// PutProvider creates a provider, or changes the fields that are named.
func (c *Catalog) PutProvider(ctx context.Context, actor models.Actor, name string, change ProviderChange) (Provider, error) {
	if err := cmp.Or(actor.RequireAdmin(), checkProviderName(name)); err != nil {
		return Provider{}, err
	}
	edit := store.Edit{Action: "provider.save", Subject: name, Refresh: true}
	err := c.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		row, err := c.providerToEdit(tx, name)
		if err != nil {
			return err
		}
		before := row
		c.apply(change, &row)
		if err = cmp.Or(store.Expect(&row.Versioned, change.Version), row.check(), checkKey(change.APIKey.Value)); err != nil {
			return err
		}
		return cmp.Or(store.Put(tx, &row), row.noteChanges(changes, before))
	})
	if err != nil {
		return Provider{}, err
	}
	return c.Provider(ctx, actor, name)
}

// providerToEdit starts a new provider from the environment's of that name, if there is one.
func (c *Catalog) providerToEdit(tx *gorm.DB, name string) (providerRow, error) {
	row, err := store.Named[providerRow](tx, "name", name, "provider")
	if !models.Is(err, models.NotFound) {
		return row, err
	}
	row = providerRow{Name: name, Protocol: protocolNamed(name), BaseURL: c.env.providers()[name].BaseURL}
	return row, store.Room(tx.Model(&row), mostProviders, "providers")
}

func protocolNamed(name string) Protocol {
	if _, known := defaultBaseURLs[Protocol(name)]; known {
		return Protocol(name)
	}
	return ""
}

func (c *Catalog) apply(change ProviderChange, row *providerRow) {
	change.Protocol.Apply(&row.Protocol, protocolNamed(row.Name))
	change.BaseURL.Apply(&row.BaseURL, "")
	change.LimitField.Apply(&row.LimitField, "")
	row.BaseURL = tidyBaseURL(row.Protocol, row.BaseURL)
	if change.APIKey.Named {
		var key string
		change.APIKey.Apply(&key, "")
		row.SealedKey = c.store.Vault.Seal(strings.TrimSpace(key))
	}
}

func (r providerRow) noteChanges(changes *store.Changes, before providerRow) error {
	if r.SealedKey != before.SealedKey {
		*changes = append(*changes, store.Difference{Field: "api_key", After: "(changed)"})
	}
	shown := func(row providerRow) Provider {
		return Provider{Protocol: row.Protocol, BaseURL: row.BaseURL, LimitField: row.LimitField}
	}
	return store.Compare(changes, shown(before), shown(r))
}

func checkProviderName(name string) error {
	if name == string(Offline) {
		return models.Invalid("name", "is reserved for the offline models")
	}
	return models.CheckID("name", name)
}

func checkKey(key *string) error {
	unfit := func(char rune) bool { return char <= ' ' || char > '~' }
	if key != nil && (len(*key) > longestKey || strings.ContainsFunc(strings.TrimSpace(*key), unfit)) {
		return models.Invalid("api_key", "must be at most %d ASCII characters, with no spaces or line breaks inside", longestKey)
	}
	return nil
}

func (r providerRow) check() error {
	switch {
	case r.Protocol != OpenAI && r.Protocol != Anthropic:
		return models.Invalid("protocol", "must be openai or anthropic")
	case r.LimitField != "" && r.LimitField != MaxTokens && r.LimitField != MaxCompletionTokens:
		return models.Invalid("limit_field", "must be %s or %s", MaxTokens, MaxCompletionTokens)
	}
	return checkBaseURL(r.BaseURL)
}

func checkBaseURL(text string) error {
	address, err := url.Parse(text)
	switch {
	case err != nil || len(text) > longestURL || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return models.Invalid("base_url", "must be an http or https address, such as %s", defaultBaseURLs[OpenAI])
	case address.User != nil || strings.ContainsAny(text, "?#"):
		return models.Invalid("base_url", "must have no user name, query or fragment. A key goes in api_key")
	}
	for _, endpoint := range []string{"/chat/completions", "/responses", "/embeddings", "/v1/messages"} {
		if strings.HasSuffix(text, endpoint) {
			return models.Invalid("base_url", "must end before %s, which Farecap adds", endpoint)
		}
	}
	return nil
}

// DeleteProvider removes a provider that no model names.
func (c *Catalog) DeleteProvider(ctx context.Context, actor models.Actor, name string) error {
	provider, err := c.Provider(ctx, actor, name)
	if err != nil {
		return err
	}
	if provider.FromEnv {
		return models.Errorf(models.Conflict, "This provider comes from %s_API_KEY. Unset that to remove it.", strings.ToUpper(name))
	}
	return c.store.Change(ctx, actor, store.Edit{Action: "provider.delete", Subject: name, Refresh: true}, func(tx *gorm.DB) error {
		overrides, err := loadOverrides(tx)
		if err != nil {
			return err
		}
		for _, model := range slices.Sorted(maps.Keys(overrides)) {
			if overrides[model].Settings.Provider == name {
				return models.Errorf(models.Conflict, "The model %q uses this provider. Move or delete that model first.", model)
			}
		}
		return tx.Where("name = ?", name).Delete(&providerRow{}).Error
	})
}
