// Package catalog knows the providers, the models that they serve, and what those cost.
package catalog

import (
	"context"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// maxRemembered bounds the names whose answer is kept, as callers can invent any number of them.
const maxRemembered = 1024

// Catalog is the installation's providers and models.
type Catalog struct {
	store *store.Store
	env   Env
	views *store.Cache[struct{}, *view]
	// loaded and fed keep an admin's price file and the feed's lines parsed across edits that have nothing to do with it.
	loaded   atomic.Pointer[priceList]
	fed      atomic.Pointer[fedPrices]
	fetching singleflight.Group
}

// New makes the catalog. It reads nothing until it is asked.
func New(st *store.Store, env Env) *Catalog {
	c := &Catalog{store: st, env: env}
	c.views = store.NewCache(st, c.load)
	return c
}

// Model returns a model that a provider serves and that has a price. Any other name is UnknownModel.
// The result is shared: never change it.
func (c *Catalog) Model(ctx context.Context, name string) (*Model, error) {
	view, err := c.view(ctx)
	if err != nil {
		return nil, err
	}
	return view.model(name)
}

// view is the catalog as of one edit.
type view struct {
	// providers are in the order of their names.
	providers []Provider
	overrides map[string]Override
	// prices is parsed on first use, which an installation with no provider may never reach.
	prices   func() *priceList
	clock    models.Clock
	answers  *lru.Cache[string, answer]
	callable func() []*Model
}

type answer struct {
	model *Model
	err   error
}

func (c *Catalog) view(ctx context.Context) (*view, error) { return c.views.Get(ctx, struct{}{}) }

func (c *Catalog) load(ctx context.Context, _ struct{}) (v *view, err error) {
	err = c.store.SnapshotWithoutLog(ctx, func(tx *gorm.DB) (err error) {
		v, err = c.viewIn(tx)
		return err
	})
	return v, err
}

// viewIn reads the catalog as a transaction has it.
func (c *Catalog) viewIn(tx *gorm.DB) (*view, error) {
	answers, err := lru.New[string, answer](maxRemembered)
	if err != nil {
		return nil, err
	}
	v := &view{clock: c.store.Clock, answers: answers}
	v.callable = sync.OnceValue(v.listCallable)
	v.prices, err = c.loadPrices(tx)
	if err != nil {
		return nil, err
	}
	v.overrides, err = loadOverrides(tx)
	if err != nil {
		return nil, err
	}
	v.providers, err = c.loadProviders(tx, v.prices)
	for at := 0; at < len(v.providers) && err == nil; at++ {
		err = c.loadTenantHeaders(tx, &v.providers[at])
	}
	return v, err
}

func (v *view) model(name string) (*Model, error) {
	if model, offline := offlineModels[name]; offline {
		return model, nil
	}
	known, found := v.answers.Get(name)
	if !found {
		if err := models.CheckName("model", name); err != nil {
			return nil, models.Errorf(models.UnknownModel, "%s", err)
		}
		known.model, known.err = v.resolve(name)
		v.answers.Add(name, known)
	}
	return known.model, known.err
}
