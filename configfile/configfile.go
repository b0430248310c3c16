// Package configfile writes an installation's providers, models, plans and webhooks as YAML, and applies such a file.
package configfile

import (
	"context"
	"errors"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

// The file's usual name, and its media type.
const (
	FileName  = "farecap.yaml"
	MediaType = "application/yaml"
)

// Kind is what an item of the file is.
type Kind string

// The kinds of item.
const (
	Provider Kind = "provider"
	Model    Kind = "model"
	Plan     Kind = "plan"
	Webhook  Kind = "webhook"
)

// kinds are in the order that they are written and applied. An item refers only to earlier kinds.
var kinds = []Kind{Provider, Model, Plan, Webhook}

// section is the top-level key for items of the kind.
func (k Kind) section() string { return string(k) + "s" }

// providerItem is a provider in the file. A secret that is nil is left as it is.
type providerItem struct {
	catalog.ProviderSettings
	KeyText     *string         `json:"api_key,omitzero"`
	HeaderTexts catalog.Headers `json:"headers,omitzero"`
}

// webhookItem is a webhook in the file. A secret that is nil is left as it is.
type webhookItem struct {
	URL    *string            `json:"url,omitzero"`
	Secret *string            `json:"secret,omitzero"`
	Format alerts.Format      `json:"format,omitzero"`
	Events []models.AlertType `json:"events,omitempty"`
}

// Service exports and applies files.
type Service struct {
	store *store.Store
	env   catalog.Env
}

// New makes the service. env has the providers that the environment sets up, which a file's models and routes may use.
func New(st *store.Store, env catalog.Env) *Service { return &Service{store: st, env: env} }

// installation is the services that own the items, and what they had stored, within one transaction.
type installation struct {
	actor   models.Actor
	catalog *catalog.Catalog
	tenants *tenants.Service
	alerts  *alerts.Service

	providers map[string]catalog.ProviderSettings
	models    map[string]catalog.Settings
	plans     map[string]models.Plan
	webhooks  map[string]alerts.Webhook
}

func (s *Service) load(ctx context.Context, actor models.Actor, st *store.Store) (*installation, error) {
	in := &installation{
		actor: actor, catalog: catalog.New(st, s.env), alerts: alerts.NewEditor(st),
		plans: map[string]models.Plan{}, webhooks: map[string]alerts.Webhook{},
	}
	in.tenants = tenants.New(st, in.catalog)
	var providersErr, modelsErr error
	in.providers, providersErr = in.catalog.StoredProviders(ctx, actor)
	in.models, modelsErr = in.catalog.StoredModels(ctx, actor)
	plans, plansErr := in.tenants.AllPlans(ctx, actor)
	for _, plan := range plans {
		in.plans[plan.Name] = plan
	}
	webhooks, webhooksErr := in.alerts.Webhooks(ctx, actor, nil, store.Paging{}) // One page has room for all.
	for _, hook := range webhooks.Items {
		in.webhooks[hook.Name] = hook
	}
	return in, errors.Join(providersErr, modelsErr, plansErr, webhooksErr)
}
