package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// List returns every model that can be called, by name. A catalogue model appears once, though its
// aliases and dated names work too. It reveals providers and their prices: the caller decides who sees what.
func (c *Catalog) List(ctx context.Context) ([]*Model, error) {
	view, err := c.view(ctx)
	if err != nil {
		return nil, err
	}
	return view.callable(), nil
}

// listCallable bypasses the cache of names, which it would otherwise flush.
func (v *view) listCallable() []*Model {
	list := slices.Collect(maps.Values(offlineModels))
	for _, name := range v.names() {
		if model, err := v.resolve(name); err == nil {
			list = append(list, model)
		}
	}
	slices.SortFunc(list, func(a, b *Model) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func (v *view) names() []string {
	names := slices.Collect(maps.Keys(v.overrides))
	for _, provider := range v.providers {
		if provider.vendor == nil {
			continue // Nothing says which of the catalogue's models such a server has.
		}
		for listed := range provider.vendor.sold() {
			switch {
			case listed.Deprecated, models.IsOffline(listed.ID):
			case provider.Protocol == Bedrock:
				names = append(names, makersNameIn(listed.ID))
			default:
				names = append(names, listed.ID)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Description is a model as an admin sees it: what is in force now, and what of that is their own.
type Description struct {
	Name          string    `json:"name"`
	Provider      string    `json:"provider"`
	Protocol      Protocol  `json:"protocol"`
	Upstream      string    `json:"upstream_model"`
	Providers     []Serving `json:"providers,omitzero" doc:"If it has several. The provider, protocol, sizes and price are those of the first"`
	Source        Source    `json:"source" enum:"catalogue,overridden,custom,offline"`
	ContextWindow int64     `json:"context_window,omitzero"`
	MaxOutput     int64     `json:"max_output_tokens,omitzero"`
	// Price is nil for a model that can't be called, and Problem says why not.
	*budget.Price
	Problem   string    `json:"problem,omitzero"`
	InputOnly bool      `json:"embeddings_only,omitzero"`
	Own       *Settings `json:"own,omitzero"`
	Version   int64     `json:"version"`
}

// Describe returns one model for an admin, under any of its names.
func (c *Catalog) Describe(ctx context.Context, actor models.Actor, name string) (Description, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return Description{}, err
	}
	described := view.describe(name)
	if described.Price == nil && described.Own == nil {
		return Description{}, models.Errorf(models.NotFound, "%s", described.Problem)
	}
	return described, nil
}

func (v *view) describe(name string) Description {
	described := Description{Name: name, Upstream: name, Source: Custom}
	if override, found := v.overrides[name]; found {
		described.Own = &override.Settings
		described.Version = override.Version
		described.Provider = override.Settings.Choices()[0].Provider
		described.Upstream = cmp.Or(override.Settings.Upstream, name)
	}
	model, err := v.model(name)
	if err != nil {
		described.Problem = err.Error()
		return described
	}
	price, _ := model.PriceAt(v.clock(), standardTier)
	described.Provider = model.Provider.Name
	described.Protocol = model.Provider.Protocol
	described.Providers = v.servings(model)
	if described.Providers == nil { // With several, it stays the default for all of them, so that it can be sent back.
		described.Upstream = model.Upstream
	}
	described.ContextWindow = model.ContextWindow
	described.MaxOutput = model.MaxOutput
	described.Source = model.Source
	described.Price = &price
	described.InputOnly = model.InputOnly
	return described
}

// Search returns, for an admin, a page of the models whose name contains some text. Their own are
// included even when they can't be called.
func (c *Catalog) Search(ctx context.Context, actor models.Actor, text string, paging store.Paging) (store.Page[Description], error) {
	view, err := c.adminView(ctx, actor)
	after, cursorErr := paging.AfterName()
	if err = cmp.Or(err, cursorErr); err != nil {
		return store.Page[Description]{}, err
	}
	names := slices.Collect(maps.Keys(view.overrides))
	for _, model := range view.callable() {
		names = append(names, model.Name)
	}
	text = strings.ToLower(strings.TrimSpace(text))
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || !strings.Contains(strings.ToLower(name), text) })
	slices.Sort(names)
	return store.MapPage(store.Cut(slices.Compact(names), paging, store.NameCursor), view.describe), nil
}
