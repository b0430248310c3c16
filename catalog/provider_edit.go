package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	maxProviders = 100
	maxKeyLength = 8000
)

// ProviderChange names the fields of a provider to change.
type ProviderChange struct {
	Protocol   models.Field[Protocol] `json:"protocol" enum:"openai,anthropic,gemini,bedrock,vertex,azure"`
	BaseURL    models.Field[string]   `json:"base_url" doc:"The same URL that the vendor's SDK uses. By default, the standard URL of the vendor detected from the vendor field, the name or the key"`
	Vendor     models.Field[string]   `json:"vendor" doc:"Whose prices and API differences apply, for a provider behind a proxy. By default the address decides"`
	Headers    models.Field[Headers]  `json:"headers" doc:"Sent with every call. Replaces all of them. Stored encrypted, and never shown again"`
	APIKey     models.Field[string]   `json:"api_key" doc:"Stored encrypted, and never shown again"`
	LimitField models.Field[string]   `json:"limit_field" enum:"max_tokens,max_completion_tokens" doc:"Where Chat Completions requests carry the output limit. The default depends on the host"`
	OpenAIAPI  models.Field[string]   `json:"openai_api" enum:"chat,responses" doc:"For a server that has only one of OpenAI's two APIs. Calls in the other are translated. By default the vendor decides"`
	Region     models.Field[string]   `json:"region" doc:"For bedrock, an AWS region. For vertex, a location. For azure, the data zone or region of your deployments. The last two are global by default"`
	Project    models.Field[string]   `json:"project" doc:"For vertex, the Google Cloud project's id"`
	Version    *int64                 `json:"version" doc:"For optimistic locking: the change is refused unless this is the current version"`
}

// PutProvider creates a provider, or changes the fields that are named.
func (c *Catalog) PutProvider(ctx context.Context, actor models.Actor, name string, change ProviderChange) (Provider, error) {
	if err := c.saveProvider(ctx, actor, name, change); err != nil {
		return Provider{}, err
	}
	return c.Provider(ctx, actor, name)
}

func (c *Catalog) saveProvider(ctx context.Context, actor models.Actor, name string, change ProviderChange) error {
	if err := cmp.Or(actor.RequireAdmin(), checkProviderName(name)); err != nil {
		return err
	}
	edit := store.Edit{Action: "provider.save", Subject: name, Refresh: true}
	return c.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		row, err := c.providerToEdit(tx, name)
		if err != nil {
			return err
		}
		before := row
		if err = store.Expect(&row.Versioned, change.Version); err != nil {
			return err
		}
		if err = c.applyChecked(change, &row); err != nil {
			return err
		}
		if err = c.noteProviderChanges(changes, before, row); err != nil {
			return err
		}
		if row.ID != 0 && len(*changes) == 0 {
			return store.ErrUnchanged
		}
		return store.Put(tx, &row)
	})
}

// providerToEdit starts a new provider from the environment's of that name, if there is one.
func (c *Catalog) providerToEdit(tx *gorm.DB, name string) (providerRow, error) {
	row, err := store.Named[providerRow](tx, "name", name, "provider")
	if !models.Is(err, models.NotFound) {
		return row, err
	}
	fromEnv := c.env.providers()[name]
	row = providerRow{Name: name, Protocol: fromEnv.Protocol, BaseURL: fromEnv.BaseURL}
	return row, store.CheckCount(tx.Model(&row), maxProviders, "providers")
}

func (c *Catalog) applyChecked(change ProviderChange, row *providerRow) error {
	if err := checkKey(change.APIKey.Value); err != nil {
		return err
	}
	if err := c.apply(change, row); err != nil {
		return err
	}
	return row.check()
}

func (c *Catalog) apply(change ProviderChange, row *providerRow) (err error) {
	change.Protocol.Apply(&row.Protocol, "")
	change.BaseURL.Apply(&row.BaseURL, "")
	change.LimitField.Apply(&row.LimitField, "")
	change.OpenAIAPI.Apply(&row.OpenAIAPI, "")
	change.Region.Apply(&row.Region, "")
	change.Project.Apply(&row.Project, "")
	change.Vendor.Apply(&row.Vendor, "")
	row.Vendor = strings.ToLower(strings.TrimSpace(row.Vendor))
	if change.APIKey.Named {
		var key string
		change.APIKey.Apply(&key, "")
		row.SealedKey = c.store.Vault.Seal(strings.TrimSpace(key))
	}
	if change.Headers.Named {
		var headers Headers
		change.Headers.Apply(&headers, nil)
		row.SealedHeaders, err = headers.seal(c.store.Vault)
		if err != nil {
			return err
		}
	}
	key, err := c.store.Vault.Open(row.SealedKey)
	row.fillDefaults(key)
	return err
}

// fillDefaults takes a missing protocol and address from the provider's vendor. Without a known vendor the
// address stays empty, as a guess would send the key to a company that did not issue it.
func (r *providerRow) fillDefaults(key string) {
	if r.Protocol.IsCloud() {
		r.fillCloudDefaults()
		return
	}
	typed := strings.TrimSpace(r.BaseURL)
	vendor := traitsOf(cmp.Or(r.Vendor, traitsAt(typed).ID, traitsOfKey(key).ID, traitsNamed(r.Name).ID))
	r.Protocol = cmp.Or(r.Protocol, vendor.protocol())
	if r.Protocol == Gemini && vendor == unknownVendor { // Only Google serves it.
		vendor = traitsOf(vendorGoogle)
	}
	r.BaseURL = cmp.Or(tidyBaseURL(r.Protocol, typed), vendor.baseURLs[r.Protocol])
}

func (c *Catalog) noteProviderChanges(changes *store.Changes, before, after providerRow) error {
	old, oldErr := c.settingsOf(before)
	now, err := c.settingsOf(after)
	if err = cmp.Or(oldErr, err); err != nil {
		return err
	}
	changes.NoteSecret("api_key", old.APIKey != now.APIKey, now.APIKey != "")
	changes.NoteSecret("headers", !maps.Equal(old.Headers, now.Headers), len(now.Headers) > 0)
	return store.Compare(changes, old, now)
}

func checkProviderName(name string) error {
	if name == string(Offline) {
		return models.Invalid("name", "is reserved for the offline models")
	}
	return models.CheckID("name", name)
}

func checkKey(key *string) error {
	unfit := func(char rune) bool { return char <= ' ' || char > '~' }
	if key != nil && (len(*key) > maxKeyLength || strings.ContainsFunc(strings.TrimSpace(*key), unfit)) {
		return models.Invalid("api_key", "must be at most %d ASCII characters, with no spaces or line breaks inside", maxKeyLength)
	}
	return nil
}

func (r providerRow) check() error {
	switch owner := traitsAt(r.BaseURL); {
	case r.Vendor != "" && traitsOf(r.Vendor) == unknownVendor && builtIn().vendor(r.Vendor) == nil:
		return models.Invalid("vendor", "must be one of %s, or another id in the price catalogue", strings.Join(slices.Sorted(maps.Keys(traitsByID)), ", "))
	case r.Vendor != "" && owner != unknownVendor && owner.ID != r.Vendor:
		return models.Invalid("vendor", "is %s, but base_url is %s's own address", r.Vendor, owner.Label)
	case r.Protocol != OpenAI && r.Protocol != Anthropic && r.Protocol != Gemini && !r.Protocol.IsCloud():
		return models.Invalid("protocol", "must be openai, anthropic, gemini, bedrock, vertex or azure")
	case r.OpenAIAPI != "" && r.OpenAIAPI != ChatAPI && r.OpenAIAPI != ResponsesAPI:
		return models.Invalid("openai_api", "must be %s or %s", ChatAPI, ResponsesAPI)
	case r.LimitField != "" && r.LimitField != MaxTokens && r.LimitField != MaxCompletionTokens:
		return models.Invalid("limit_field", "must be %s or %s", MaxTokens, MaxCompletionTokens)
	case r.Protocol.IsCloud():
		return r.checkCloud()
	case r.Region != "" || r.Project != "":
		return models.Invalid("protocol", "must be bedrock, vertex or azure for a provider with a region or a project")
	case r.BaseURL == "":
		return models.Invalid("base_url", "is required, as Farecap knows no address for this provider. Give one, or choose its vendor")
	}
	return checkBaseURL(r.BaseURL)
}

func checkBaseURL(text string) error {
	address, valid := publicnet.ParseURL(text)
	switch {
	case !valid:
		return models.Invalid("base_url", "must be an http or https address, such as https://api.openai.com/v1")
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
// Without force, it refuses to leave a route with a model that can't be called, or a provider batch that can't be read.
func (c *Catalog) DeleteProvider(ctx context.Context, actor models.Actor, name string, force bool) error {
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
			if overrides[model].Settings.namesProvider(name) {
				return models.Errorf(models.Conflict, "The model %q uses this provider. Move or delete that model first.", model)
			}
		}
		if !force {
			if err = checkNoOpenBatches(tx, name); err != nil {
				return err
			}
		}
		if err = tx.Where("provider = ?", name).Delete(&tenantHeaderRow{}).Error; err != nil {
			return err
		}
		return c.removeUnlessRouted(tx, force, func() error { return tx.Where("name = ?", name).Delete(&providerRow{}).Error })
	})
}
