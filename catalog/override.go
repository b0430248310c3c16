package catalog

import (
	"cmp"
	"context"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const maxOverrides = 2000

// Override is what an admin has said of a model: all of a custom one, or part of a catalogue model.
type Override struct {
	models.Versioned
	Name     string
	Settings Settings `gorm:"serializer:json"`
}

// Settings are an Override's fields. What is empty comes from the catalogue.
type Settings struct {
	Provider      string           `json:"provider,omitzero"`
	Providers     []ProviderChoice `json:"providers,omitzero"`
	Upstream      string           `json:"upstream_model,omitzero"`
	ContextWindow int64            `json:"context_window,omitzero"`
	MaxOutput     int64            `json:"max_output_tokens,omitzero"`
	OwnPrice
}

// ModelChange names the fields of a model to change. Rates are dollars per million tokens.
type ModelChange struct {
	Provider      models.Field[string]           `json:"provider"`
	Providers     models.Field[[]ProviderChoice] `json:"providers" doc:"Several providers in place of one, tried in order or shared by weight"`
	Upstream      models.Field[string]           `json:"upstream_model" doc:"The provider's name for the model. This model's name by default"`
	ContextWindow models.Field[int64]            `json:"context_window"`
	MaxOutput     models.Field[int64]            `json:"max_output_tokens"`
	Input         models.Field[budget.Rate]      `json:"input_usd"`
	Output        models.Field[budget.Rate]      `json:"output_usd"`
	CacheRead     models.Field[budget.Rate]      `json:"cache_read_usd"`
	CacheWrite    models.Field[budget.Rate]      `json:"cache_write_usd"`
	CacheWrite1h  models.Field[budget.Rate]      `json:"cache_write_1h_usd"`
	AudioInput    models.Field[budget.Rate]      `json:"audio_input_usd"`
	ImageInput    models.Field[budget.Rate]      `json:"image_input_usd"`
	ImageOutput   models.Field[budget.Rate]      `json:"image_output_usd"`
	Image         models.Field[budget.Money]     `json:"image_usd" doc:"For each image made"`
	Character     models.Field[budget.Rate]      `json:"character_usd" doc:"For a million characters spoken"`
	Minute        models.Field[budget.Money]     `json:"minute_usd" doc:"For a minute of audio transcribed"`
	Request       models.Field[budget.Money]     `json:"request_usd" doc:"For each request"`
	Tiers         models.Field[[]OwnTier]        `json:"tiers"`
	WebSearch     models.Field[budget.Money]     `json:"web_search_usd" doc:"For each search"`
	FileSearch    models.Field[budget.Money]     `json:"file_search_usd" doc:"For each search"`
	PriceLike     *string                        `json:"price_like" doc:"Another model, whose present price, provider and sizes are copied before the other fields apply"`
	Version       *int64                         `json:"version" doc:"For optimistic locking: the change is refused unless this is the current version"`
}

func (change ModelChange) apply(s *Settings) {
	change.applyProviders(s)
	change.Upstream.Apply(&s.Upstream, "")
	change.ContextWindow.Apply(&s.ContextWindow, 0)
	change.MaxOutput.Apply(&s.MaxOutput, 0)
	change.Input.ApplyOptional(&s.Input)
	change.Output.ApplyOptional(&s.Output)
	change.CacheRead.ApplyOptional(&s.CacheRead)
	change.CacheWrite.ApplyOptional(&s.CacheWrite)
	change.CacheWrite1h.ApplyOptional(&s.CacheWrite1h)
	change.AudioInput.ApplyOptional(&s.AudioInput)
	change.ImageInput.ApplyOptional(&s.ImageInput)
	change.ImageOutput.ApplyOptional(&s.ImageOutput)
	change.Image.ApplyOptional(&s.Image)
	change.Character.ApplyOptional(&s.Character)
	change.Minute.ApplyOptional(&s.Minute)
	change.Request.ApplyOptional(&s.Request)
	change.Tiers.Apply(&s.Tiers, nil)
	change.WebSearch.ApplyOptional(&s.WebSearch)
	change.FileSearch.ApplyOptional(&s.FileSearch)
}

func loadOverrides(tx *gorm.DB) (map[string]Override, error) {
	var rows []Override
	err := tx.Find(&rows).Error
	byName := make(map[string]Override, len(rows))
	for _, row := range rows {
		byName[row.Name] = row
	}
	return byName, err
}

// PutModel adds a model, or changes the fields that are named. The others stay as they are, which
// for a catalogue model is as the catalogue has them.
func (c *Catalog) PutModel(ctx context.Context, actor models.Actor, name string, change ModelChange) (Description, error) {
	err := c.saveModel(ctx, actor, name, c.serversIn, func(tx *gorm.DB, row *Override) error {
		if change.PriceLike != nil {
			if err := c.copyModel(tx, *change.PriceLike, &row.Settings); err != nil {
				return err
			}
		}
		change.apply(&row.Settings)
		return store.Expect(&row.Versioned, change.Version)
	})
	if err != nil {
		return Description{}, err
	}
	return c.Describe(ctx, actor, name)
}

// saveModel checks and stores what revise makes of a model's override, which is empty for a model that has none.
func (c *Catalog) saveModel(ctx context.Context, actor models.Actor, name string, servers func(*gorm.DB) (*view, error), revise func(*gorm.DB, *Override) error) error {
	if err := cmp.Or(actor.RequireAdmin(), checkModelName(name)); err != nil {
		return err
	}
	edit := store.Edit{Action: "model.save", Subject: name, Refresh: true}
	return c.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		row, err := store.Named[Override](tx, "name", name, "model")
		if models.Is(err, models.NotFound) {
			err = store.CheckCount(tx.Model(&row), maxOverrides, "models of your own")
			row.Name = name
		}
		if err != nil {
			return err
		}
		before := row.Settings
		if err = revise(tx, &row); err != nil {
			return err
		}
		row.Settings.tidy()
		if err = store.Compare(changes, before, row.Settings); err != nil {
			return err
		}
		if row.ID != 0 && len(*changes) == 0 {
			return store.ErrUnchanged
		}
		if err = cmp.Or(row.Settings.check(), row.Settings.checkProviders()); err != nil {
			return err
		}
		now, err := servers(tx)
		if err != nil {
			return err
		}
		if err = now.checkServed(row); err != nil {
			return err
		}
		if len(*changes) == 0 { // A catalogue model was saved as the catalogue has it.
			return store.ErrUnchanged
		}
		if err = store.Put(tx, &row); err != nil {
			return err
		}
		return store.Resolve(tx.Where("once = ?", name), models.ModelUnpriced)
	})
}

func (s *Settings) tidy() {
	s.Upstream = strings.TrimSpace(s.Upstream)
	for at := range s.Providers {
		s.Providers[at].Upstream = strings.TrimSpace(s.Providers[at].Upstream)
	}
	if len(s.Providers) == 0 {
		s.Providers = nil
	}
}

func checkModelName(name string) error {
	if models.IsOffline(strings.ToLower(name)) {
		return models.Invalid("name", "is reserved for an offline model")
	}
	return models.CheckID("name", name)
}

func (s Settings) check() error {
	switch {
	case s.ContextWindow < 0 || s.ContextWindow > budget.MaxCount:
		return models.Invalid("context_window", "must be a number of tokens")
	case s.MaxOutput < 0 || s.MaxOutput > budget.MaxCount:
		return models.Invalid("max_output_tokens", "must be a number of tokens")
	case s.Upstream != "":
		return cmp.Or(models.CheckName("upstream_model", s.Upstream), s.OwnPrice.check())
	}
	return s.OwnPrice.check()
}

// serversIn returns a view that has only the providers and the prices, as a transaction has them.
func (c *Catalog) serversIn(tx *gorm.DB) (v *view, err error) {
	v = &view{clock: c.store.Clock}
	v.prices, err = c.loadPrices(tx)
	if err != nil {
		return nil, err
	}
	v.providers, err = c.loadProviders(tx, v.prices)
	return v, err
}

// checkServed needs a provider that exists, or else a model that the catalogue can find one for.
func (v *view) checkServed(row Override) error {
	upstream := cmp.Or(row.Settings.Upstream, row.Name)
	for at, choice := range row.Settings.Providers {
		if err := v.checkProvider(ChoiceField(at, "provider"), choice.Provider, cmp.Or(choice.Upstream, upstream)); err != nil {
			return err
		}
	}
	if len(row.Settings.Providers) > 0 {
		return v.checkEachPriced(row)
	}
	if row.Settings.Provider != "" {
		return v.checkProvider("provider", row.Settings.Provider, upstream)
	}
	if provider, listed := v.serve(upstream, ""); provider == nil && listed == nil {
		return models.Invalid("provider", "is required for a model that is not in the catalogue")
	}
	return nil
}

func (v *view) checkProvider(field, name, upstream string) error {
	provider, _ := v.serve(upstream, name)
	if provider == nil {
		return models.Invalid(field, "must name a configured provider, and there is no provider %.200q", name)
	}
	if why := provider.whyNotServed(upstream); why != "" {
		return models.Invalid(field, "%s", why)
	}
	return nil
}

// DeleteModel forgets what an admin has said of a model. A catalogue model goes back to its listed price.
// Without force, it refuses to leave a route with a model that can't be called.
func (c *Catalog) DeleteModel(ctx context.Context, actor models.Actor, name string, force bool) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	edit := store.Edit{Action: "model.delete", Subject: name, Refresh: true}
	return c.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		row, err := store.Named[Override](tx, "name", name, "model of your own")
		if err != nil {
			return err
		}
		remove := func() error { return tx.Delete(&row).Error }
		if err := c.removeUnlessRouted(tx, force, remove); err != nil {
			return err
		}
		return store.Compare(changes, row.Settings, Settings{})
	})
}
