package catalog

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const maxHeaders = 20

// Headers are extra HTTP headers for a provider's calls, by name. Their values may be secrets.
type Headers map[string]string

// reservedHeaders frame a request or its reply, so only the gateway may set them.
var reservedHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host", "Keep-Alive",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// Names lists the headers' names in order.
func (h Headers) Names() []string { return slices.Sorted(maps.Keys(h)) }

// seal checks the headers and encrypts them under their canonical names.
func (h Headers) seal(vault *store.Vault) (string, error) {
	if len(h) == 0 {
		return "", nil
	}
	if len(h) > maxHeaders {
		return "", models.Invalid("headers", "may have at most %d headers", maxHeaders)
	}
	canonical := Headers{}
	for _, typedName := range h.Names() {
		name := http.CanonicalHeaderKey(strings.TrimSpace(typedName))
		value := strings.TrimSpace(h[typedName])
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > models.MaxNameLength:
			return "", models.Invalid("headers", "must have names such as anthropic-workspace-id, with no spaces or colons")
		case slices.Contains(reservedHeaders, name):
			return "", models.Invalid("headers", "can't include %s, which Farecap sets", name)
		case canonical[name] != "":
			return "", models.Invalid("headers", "must name %s only once", name)
		case value == "" || len(value) > maxKeyLength || !httpguts.ValidHeaderFieldValue(value):
			return "", models.Invalid("headers", "must give %s a value on one line, of at most %d characters", name, maxKeyLength)
		}
		canonical[name] = value
	}
	text, err := json.Marshal(canonical)
	return vault.Seal(string(text)), err
}

func openHeaders(vault *store.Vault, sealed string) (headers Headers, err error) {
	text, err := vault.Open(sealed)
	if err != nil || text == "" {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &headers)
	return headers, err
}

// HeadersFor returns the extra headers of a tenant's calls: the provider's, overridden by the tenant's own.
// The result is shared: never change it.
func (p *Provider) HeadersFor(tenantID int64) Headers {
	if own, found := p.tenantHeaders[tenantID]; found {
		return own
	}
	return p.headers
}

type tenantHeaderRow struct {
	TenantID      int64  `gorm:"primaryKey;autoIncrement:false"`
	Provider      string `gorm:"primaryKey"`
	SealedHeaders string
}

func (tenantHeaderRow) TableName() string { return "tenant_provider_headers" }

func (c *Catalog) loadTenantHeaders(tx *gorm.DB, provider *Provider) error {
	var rows []tenantHeaderRow
	if err := tx.Where("provider = ?", provider.Name).Find(&rows).Error; err != nil {
		return err
	}
	provider.tenantHeaders = make(map[int64]Headers, len(rows))
	for _, row := range rows {
		own, err := openHeaders(c.store.Vault, row.SealedHeaders)
		if err != nil {
			return err
		}
		merged := Headers{}
		maps.Copy(merged, provider.headers)
		maps.Copy(merged, own)
		provider.tenantHeaders[row.TenantID] = merged
	}
	return nil
}

// TenantHeaders names the headers that one tenant's calls send to one provider. Their values are never shown.
type TenantHeaders struct {
	Provider    string   `json:"provider"`
	HeaderNames []string `json:"header_names"`
}

// TenantHeaders lists a tenant's own provider headers for an admin, by provider.
func (c *Catalog) TenantHeaders(ctx context.Context, actor models.Actor, tenantID int64) ([]TenantHeaders, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	var rows []tenantHeaderRow
	if err := c.store.Read.WithContext(ctx).Where("tenant_id = ?", tenantID).Order("provider").Find(&rows).Error; err != nil {
		return nil, err
	}
	listed := make([]TenantHeaders, len(rows))
	for at, row := range rows {
		headers, err := openHeaders(c.store.Vault, row.SealedHeaders)
		if err != nil {
			return nil, err
		}
		listed[at] = TenantHeaders{Provider: row.Provider, HeaderNames: headers.Names()}
	}
	return listed, nil
}

// PutTenantHeaders replaces the headers that a tenant's calls send to a provider. No headers removes them.
func (c *Catalog) PutTenantHeaders(ctx context.Context, actor models.Actor, tenant *models.Tenant, provider string, headers Headers) error {
	_, err := c.Provider(ctx, actor, provider)
	sealed, sealErr := headers.seal(c.store.Vault)
	if err = cmp.Or(err, sealErr); err != nil {
		return err
	}
	row := tenantHeaderRow{TenantID: tenant.ID, Provider: provider, SealedHeaders: sealed}
	edit := store.Edit{Action: "provider.tenant_headers", Subject: provider + " for " + tenant.Slug, Refresh: true}
	return c.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		if sealed == "" {
			return tx.Delete(&row).Error
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
	})
}

// Erase deletes a closed tenant's provider headers, and the unpriced names that it asked for.
func Erase(tx *gorm.DB, tenantID int64) error {
	if err := tx.Where("tenant_id = ?", tenantID).Delete(&tenantHeaderRow{}).Error; err != nil {
		return err
	}
	return tx.Where("tenant_id = ?", tenantID).Delete(&unpricedModel{}).Error
}
