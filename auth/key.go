package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// keyPrefix lets people and secret scanners tell what a key is.
const keyPrefix = "fc_"

// KeyKind is a kind of key, as users name it.
type KeyKind string

// The kinds of key.
const (
	AdminKey   KeyKind = "admin"
	ServiceKey KeyKind = "service"
	TenantKey  KeyKind = "tenant"
	RunKey     KeyKind = "run"
	PortalKey  KeyKind = "portal"
	ReaderKey  KeyKind = "reader"
)

// tenantKinds are the kinds of key that are always for one tenant, and that its members may manage.
var tenantKinds = []KeyKind{TenantKey, RunKey, ReaderKey}

// Spends reports whether keys of the kind can call models.
func (k KeyKind) Spends() bool { return models.Actor{Kind: actorKinds[k]}.Spends() }

var actorKinds = map[KeyKind]models.ActorKind{
	AdminKey: models.AdminKey, ServiceKey: models.ServiceKey, TenantKey: models.TenantKey, RunKey: models.RunKey, PortalKey: models.PortalKey,
	ReaderKey: models.ReaderKey,
}

// Key is what is kept of a key. Revoking it deletes the row.
type Key struct {
	ID   int64 `gorm:"primaryKey"`
	Hash string
	// Hint is enough of the key to recognise it by: "fc_tenant_…7k2q".
	Hint     string
	Kind     KeyKind
	Name     string
	TenantID int64
	// Tenant is the tenant's id as users know it.
	Tenant        string `gorm:"->"`
	Run           string
	CreateTenants bool
	KeyLimits
	// ParentID is the spending key that made this one, which it spends against and ends with.
	ParentID  *int64
	Created   models.Time
	CreatedBy string
	// CreatorID is the person who made the key, directly or through an admin key of theirs, or 0.
	CreatorID int64
	// LastUsed is right to about a minute.
	LastUsed models.Time
}

// TableName implements GORM's Tabler.
func (Key) TableName() string { return "api_keys" }

func (k Key) label() string {
	if k.Name == "" {
		return k.Hint
	}
	return fmt.Sprintf("%s (%s)", k.Name, k.Hint)
}

func (k Key) actor() models.Actor {
	return models.Actor{Kind: actorKinds[k.Kind], ID: k.ID, Name: k.label(), TenantID: k.TenantID, Run: k.Run, CreateTenants: k.CreateTenants}
}

// KeyRequest describes a key to make.
type KeyRequest struct {
	Kind KeyKind
	// Name is a label, which may be empty.
	Name string
	// Tenant is required for a tenant, run or reader key, and confines a portal key.
	Tenant        *models.Terms
	Run           string
	CreateTenants bool
	KeyLimits
}

func (r KeyRequest) check() error {
	confined := slices.Contains(tenantKinds, r.Kind)
	switch {
	case actorKinds[r.Kind] == "":
		return models.Invalid("kind", "must be admin, service, tenant, run, reader or portal")
	case confined && r.Tenant == nil:
		return models.Invalid("tenant", "is required for a %s key", r.Kind)
	case !confined && r.Kind != PortalKey && r.Tenant != nil:
		return models.Invalid("tenant", "must be omitted: a key of kind %s is for all tenants", r.Kind)
	case r.Tenant != nil && r.Tenant.Tenant.Closed != 0:
		return models.Invalid("tenant", "is closed")
	case r.Kind != RunKey && r.Run != "":
		return models.Invalid("run", "is only for a run key")
	case r.Kind != ServiceKey && r.CreateTenants:
		return models.Invalid("create_tenants", "is only for a service key")
	case r.Kind == RunKey:
		return cmp.Or(models.CheckID("run", r.Run), r.checkName())
	}
	return r.checkName()
}

func (r KeyRequest) checkName() error {
	if r.Name == "" {
		return nil
	}
	return models.CheckName("name", r.Name)
}

// mayManage refuses all but admins, and members whose plan lets them manage their tenant's keys.
func mayManage(actor models.Actor, kind KeyKind, tenant *models.Terms) error {
	if tenant == nil || !slices.Contains(tenantKinds, kind) {
		return actor.RequireAdmin()
	}
	return actor.May(models.MayKeys, tenant)
}

func (r KeyRequest) allow(actor models.Actor) error {
	if !r.IsNarrow() || !actor.Spends() {
		return mayManage(actor, r.Kind, r.Tenant)
	}
	tenantID := actor.TenantID
	if r.Tenant != nil {
		tenantID = r.Tenant.Tenant.ID
	}
	if r.Kind == RunKey && actor.Kind != models.RunKey {
		return actor.ReachRuns(tenantID)
	}
	return actor.Read(tenantID)
}

// IsNarrow reports whether the key only reads, or is for one run or one user, and so is one that a service key or a tenant key may make.
func (r KeyRequest) IsNarrow() bool {
	return r.Kind == RunKey || r.Kind == ReaderKey || r.Kind == TenantKey && r.User != ""
}

// CreateKey makes a key. The secret is known only now.
func (s *Service) CreateKey(ctx context.Context, actor models.Actor, request KeyRequest) (key Key, secret string, err error) {
	request.Name = strings.TrimSpace(request.Name)
	request.KeyLimits = request.trimmed()
	if err = request.allow(actor); err != nil {
		return Key{}, "", err
	}
	if err = errors.Join(request.check(), request.KeyLimits.check(request.Kind, s.store.Clock.Now())); err != nil {
		return Key{}, "", err
	}
	if err = s.checkModels(ctx, request); err != nil {
		return Key{}, "", err
	}
	limits, err := limitsUnder(s.read(ctx), actor, request.KeyLimits)
	if err != nil {
		return Key{}, "", err
	}
	if request.Kind == ReaderKey { // It spends nothing, so it has no use for its maker's caps and models.
		limits = KeyLimits{User: limits.User, Expires: limits.Expires}
	}
	prefix := keyPrefix + string(request.Kind) + "_"
	secret, hash := newToken(prefix)
	const hinted = 4
	key = Key{
		Hash: hash, Hint: prefix + "…" + secret[len(secret)-hinted:], Kind: request.Kind, Name: request.Name,
		Run: request.Run, CreateTenants: request.CreateTenants, Created: s.store.Clock.Now(), CreatedBy: actor.Name, KeyLimits: limits,
	}
	if request.Tenant != nil {
		key.TenantID = request.Tenant.Tenant.ID
		key.Tenant = request.Tenant.Tenant.Slug
	}
	if err = s.insertKey(ctx, actor, &key); err != nil {
		return Key{}, "", err
	}
	return key, secret, nil
}

// insertKey refreshes nothing, as no cache holds a key that doesn't exist. An app makes a key
// for every run or user, which would drown the audit log; the key's own row says who made it.
func (s *Service) insertKey(ctx context.Context, actor models.Actor, key *Key) error {
	if actor.Spends() {
		key.ParentID = keyOf(actor)
		return createFor(s.store.Write.WithContext(ctx), key)
	}
	edit := store.Edit{Action: "key.create", Subject: key.label(), TenantID: key.TenantID}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) (err error) {
		key.CreatorID, err = personBehind(tx, actor)
		if err != nil {
			return err
		}
		return createFor(tx, key)
	})
}

// keyOf returns the id of the stored key that an actor is, or nil.
func keyOf(actor models.Actor) *int64 {
	if actor.ID == 0 || isPerson(actor) {
		return nil
	}
	return &actor.ID
}

// createFor inserts a row that belongs to a key or a person, which may have gone a moment ago.
func createFor[T any](tx *gorm.DB, row *T) error {
	err := tx.Create(row).Error
	if errors.Is(err, gorm.ErrForeignKeyViolated) {
		return models.Errorf(models.Unauthorized, "That access has just been revoked.")
	}
	return err
}
