package alerts

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/internal/signing"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const maxWebhooks = 20

// Format is the shape of a webhook's body. Both are signed.
type Format string

// The formats.
const (
	Standard Format = "standard"
	Slack    Format = "slack"
)

// Webhook is an address that alerts are sent to.
type Webhook struct {
	models.Versioned
	// TenantID is 0 for an admin's, which hears of every tenant.
	TenantID int64
	Name     string
	// Format, left empty, follows from the address.
	Format Format
	// Events is empty for all.
	Events []models.AlertType `gorm:"serializer:json"`
	// The address is sealed too, as Slack's is all that it takes to post.
	URL, Secret             string `gorm:"-"`
	SealedURL, SealedSecret string
}

func (w *Webhook) wants(alert *models.Alert) bool {
	if len(w.Events) > 0 && !slices.Contains(w.Events, alert.Type) {
		return false
	}
	if w.TenantID == 0 {
		return alert.TenantID == 0 || !slices.Contains(haltTypes, alert.Type)
	}
	return w.TenantID == alert.TenantID && !alert.Type.AdminsOnly()
}

func (w *Webhook) unseal(vault *store.Vault) (err error) {
	w.URL, err = vault.Open(w.SealedURL)
	if err == nil {
		w.Secret, err = vault.Open(w.SealedSecret)
	}
	return err
}

// unsealFor gives a read-only admin no secret, and only the host of the address.
func (w *Webhook) unsealFor(actor models.Actor, vault *store.Vault) error {
	if err := w.unseal(vault); err != nil || !actor.IsReadOnlyAdmin() {
		return err
	}
	address, err := url.Parse(w.URL)
	if err != nil {
		return err
	}
	w.URL = address.Scheme + "://" + address.Host + "/…"
	w.Secret = ""
	return nil
}

func (w *Webhook) check() (err error) {
	var errs []error
	w.URL, err = publicnet.CleanURL(w.URL)
	if err != nil {
		errs = append(errs, models.Invalid("url", "%s", err))
	}
	switch {
	case w.Format == "" && strings.HasPrefix(w.URL, "https://hooks.slack.com/"):
		w.Format = Slack
	case w.Format == "":
		w.Format = Standard
	case w.Format != Standard && w.Format != Slack:
		errs = append(errs, models.Invalid("format", "must be standard or slack"))
	}
	if !signing.IsSecret(w.Secret) {
		errs = append(errs, models.Invalid("secret", signing.SecretRule))
	}
	known := TypesFor(w.TenantID)
	if slices.ContainsFunc(w.Events, func(event models.AlertType) bool { return !slices.Contains(known, event) }) {
		errs = append(errs, models.Invalid("events", "may list only %v", known))
	}
	w.Events = slices.Compact(slices.Sorted(slices.Values(w.Events)))
	return errors.Join(append(errs, models.CheckID("name", w.Name))...)
}

// MayManage refuses an actor that may not see and change an owner's webhooks. The owner is a tenant, or
// nil for the installation. Alerts are about caps and workflows, so a member needs either power.
func MayManage(actor models.Actor, owner *models.Terms) error {
	if owner == nil {
		return actor.RequireAdmin()
	}
	if actor.May(models.MayWorkflows, owner) == nil {
		return nil
	}
	return actor.May(models.MayCaps, owner)
}

// Webhooks returns a page of an owner's webhooks, by name.
func (s *Service) Webhooks(ctx context.Context, actor models.Actor, owner *models.Terms, paging store.Paging) (page store.Page[Webhook], err error) {
	if err = MayManage(actor, owner); err != nil {
		return page, err
	}
	owned := s.store.Read.WithContext(ctx).Where("tenant_id = ?", owner.TenantID())
	page, err = store.ListByName(owned, "name", paging, func(hook Webhook) string { return hook.Name })
	for at := 0; at < len(page.Items) && err == nil; at++ {
		err = page.Items[at].unsealFor(actor, s.store.Vault)
	}
	return page, err
}

// Webhook finds one by name.
func (s *Service) Webhook(ctx context.Context, actor models.Actor, owner *models.Terms, name string) (Webhook, error) {
	if err := MayManage(actor, owner); err != nil {
		return Webhook{}, err
	}
	hook, err := store.Named[Webhook](s.store.Read.WithContext(ctx).Where("tenant_id = ?", owner.TenantID()), "name", name, "webhook")
	if err == nil {
		err = hook.unsealFor(actor, s.store.Vault)
	}
	return hook, err
}

// Change names the fields of a webhook to change.
type Change struct {
	Version *int64                           `json:"version,omitempty" doc:"The version that was read. If it has changed since, the response is 409."`
	URL     models.Field[string]             `json:"url,omitzero"`
	Events  models.Field[[]models.AlertType] `json:"events,omitzero" doc:"The types of alert to send. All by default."`
	Format  models.Field[Format]             `json:"format,omitzero" doc:"standard or slack. By default it follows from the url."`
	Secret  models.Field[string]             `json:"secret,omitzero" doc:"The signing secret: whsec_ and the base64 of 24 to 64 bytes. A new webhook gets a random one, and so does null."`
}

// SaveWebhook changes the webhook of that name, or makes a new one, which gets a secret.
func (s *Service) SaveWebhook(ctx context.Context, actor models.Actor, owner *models.Terms, name string, change Change) (Webhook, error) {
	if err := MayManage(actor, owner); err != nil {
		return Webhook{}, err
	}
	hook, err := s.Webhook(ctx, actor, owner, name)
	if models.Is(err, models.NotFound) {
		hook = Webhook{TenantID: owner.TenantID(), Name: name}
	} else if err != nil {
		return hook, err
	}
	before := hook
	change.Secret.Apply(&hook.Secret, "")
	hook.Secret = cmp.Or(strings.TrimSpace(hook.Secret), signing.NewSecret())
	change.URL.Apply(&hook.URL, "")
	change.Events.Apply(&hook.Events, nil)
	change.Format.Apply(&hook.Format, "")
	if err = store.Expect(&hook.Versioned, change.Version); err != nil {
		return hook, err
	}
	if err = hook.check(); err != nil {
		return hook, err
	}
	hook.SealedURL = s.store.Vault.Seal(hook.URL)
	hook.SealedSecret = s.store.Vault.Seal(hook.Secret)
	edit := store.Edit{Action: "webhook.save", Subject: name, TenantID: hook.TenantID}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		if err := hook.noteChanges(changes, before); err != nil {
			return err
		}
		if len(*changes) == 0 {
			return store.ErrUnchanged
		}
		if err := store.CheckCount(tx.Model(&Webhook{}).Where("tenant_id = ? AND id <> ?", hook.TenantID, hook.ID), maxWebhooks, "webhooks"); err != nil {
			return err
		}
		return store.Put(tx, &hook)
	})
	return hook, err
}

func (w *Webhook) noteChanges(changes *store.Changes, before Webhook) error {
	type shown struct {
		Format Format             `json:"format"`
		Events []models.AlertType `json:"events,omitempty"`
	}
	changes.NoteSecret("url", w.URL != before.URL, true)
	changes.NoteSecret("secret", w.Secret != before.Secret, true)
	return store.Compare(changes, shown{before.Format, before.Events}, shown{w.Format, w.Events})
}

// DeleteWebhook removes a webhook, with its log and whatever had not reached it yet.
func (s *Service) DeleteWebhook(ctx context.Context, actor models.Actor, owner *models.Terms, name string) error {
	hook, err := s.Webhook(ctx, actor, owner, name)
	if err != nil {
		return err
	}
	edit := store.Edit{Action: "webhook.delete", Subject: name, TenantID: hook.TenantID}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error { return tx.Delete(&hook).Error })
}

// NewEditor returns a service that only reads and saves webhooks, and delivers nothing.
func NewEditor(st *store.Store) *Service { return &Service{store: st} }
