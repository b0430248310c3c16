package api

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
)

const accessTag = "Keys and people"

func (a *API) addKeys() {
	const tag = accessTag
	Handle(a, Op{Route: "POST /keys", ID: "create-key", Tag: tag, Summary: "Create a key. A service or tenant key may create run keys, reader keys, and tenant keys bound to a user"}, a.createKey)
	Handle(a, Op{Route: "GET /keys", ID: "list-keys", Tag: tag, Summary: "List keys, newest first", Admin: true}, a.listKeys)
	Handle(a, Op{Route: "GET /keys/{id}", ID: "get-key", Tag: tag, Summary: "Read a key's limits, spend and last use", Admin: true}, a.getKey)
	Handle(a, Op{Route: "DELETE /keys/{id}", ID: "revoke-key", Tag: tag, Summary: "Revoke a key, and the keys created with it", Admin: true}, a.revokeKey)
	Handle(a, Op{Route: "DELETE /tenants/{tenant}/keys", ID: "revoke-tenant-keys", Tag: tag, Summary: "Revoke all of a tenant's keys", Admin: true}, a.revokeTenantKeys)
}

// ByID is the parameter of a path that ends in {id}.
type ByID struct {
	ID string `path:"id"`
}

// Number returns the id as it is stored. One that is no number finds nothing.
func (p ByID) Number() int64 {
	id, _ := strconv.ParseInt(p.ID, 10, 64)
	return id
}

type keyRequest struct {
	Kind          auth.KeyKind `json:"kind" enum:"admin,service,tenant,run,reader,portal"`
	Name          string       `json:"name,omitzero" doc:"A label"`
	Tenant        string       `json:"tenant,omitzero" doc:"Required for a tenant, run or reader key. Restricts a portal key to one tenant"`
	Run           string       `json:"run,omitzero" doc:"For a run key"`
	CreateTenants bool         `json:"create_tenants,omitzero" doc:"For a service key: an unknown tenant id creates a tenant on the default plan"`

	budget.Caps
	Expires       string   `json:"expires_at,omitzero" doc:"An RFC 3339 time, or the start of a date in the tenant's zone"`
	AllowedModels []string `json:"allowed_models,omitzero" doc:"All that the plan allows, if omitted"`
	User          *string  `json:"user,omitzero" doc:"Binds the key to one end user. It must not be blank"`
}

type key struct {
	ID            string       `json:"id"`
	Key           string       `json:"key,omitzero" doc:"Shown once, when the key is created"`
	Hint          string       `json:"hint"`
	Kind          auth.KeyKind `json:"kind"`
	Name          string       `json:"name,omitzero"`
	Tenant        string       `json:"tenant,omitzero"`
	Run           string       `json:"run,omitzero"`
	CreateTenants bool         `json:"create_tenants"`
	Created       time.Time    `json:"created_at"`
	CreatedBy     string       `json:"created_by"`
	LastUsed      time.Time    `json:"last_used_at,omitzero" doc:"Accurate to about a minute"`

	budget.Caps
	Expires       time.Time    `json:"expires_at,omitzero"`
	AllowedModels []string     `json:"allowed_models,omitzero"`
	User          string       `json:"user,omitzero"`
	Today         budget.Money `json:"spent_today_usd" doc:"With the keys that it made, and with unconfirmed amounts"`
	ThisMonth     budget.Money `json:"spent_this_month_usd"`
	Total         budget.Money `json:"spent_total_usd"`
}

func viewKey(k reports.Key) key {
	return key{
		ID: strconv.FormatInt(k.ID, 10), Hint: k.Hint, Kind: k.Kind, Name: k.Name, Tenant: k.Tenant, Run: k.Run,
		CreateTenants: k.CreateTenants, Created: k.Created.Time(), CreatedBy: k.CreatedBy, LastUsed: k.LastUsed.Time(),
		Caps: k.Caps, Expires: k.Expires.Time(), AllowedModels: k.AllowedModels, User: k.User, Today: k.Today, ThisMonth: k.ThisMonth, Total: k.Total,
	}
}

func (a *API) createKey(ctx context.Context, r Request[None, keyRequest]) (answer key, err error) {
	request := auth.KeyRequest{Kind: r.Body.Kind, Name: r.Body.Name, Run: r.Body.Run, CreateTenants: r.Body.CreateTenants}
	request.KeyLimits = auth.KeyLimits{Caps: r.Body.Caps, AllowedModels: r.Body.AllowedModels}
	if r.Body.User != nil {
		request.User = strings.TrimSpace(*r.Body.User)
		if request.User == "" {
			return answer, errBlankUser()
		}
	}
	if request.IsNarrow() && r.Actor.Spends() && (r.Body.Tenant != "" || r.Actor.TenantID != 0) {
		request.Tenant, err = a.Tenants.ForCall(ctx, r.Actor, r.Body.Tenant)
	} else {
		request.Tenant, err = a.optionalTenant(ctx, r.Actor, r.Body.Tenant)
	}
	if err != nil {
		return answer, err
	}
	if r.Body.Expires != "" {
		zone := time.UTC
		if request.Tenant != nil {
			zone = request.Tenant.Calendar.Zone
		}
		request.Expires, err = models.ParseTime("expires_at", r.Body.Expires, zone)
		if err != nil {
			return answer, err
		}
	}
	made, secret, err := a.Auth.CreateKey(ctx, r.Actor, request)
	answer = viewKey(reports.Key{Key: made})
	answer.Key = secret
	return answer, err
}

// optionalTenant finds a tenant that a body or a query may name, or returns nil if it names none.
func (a *API) optionalTenant(ctx context.Context, actor models.Actor, slug string) (*models.Terms, error) {
	if slug == "" {
		return nil, nil
	}
	return a.Tenants.Find(ctx, actor, slug)
}

// optionalTenantID is optionalTenant for a filter, where 0 means none.
func (a *API) optionalTenantID(ctx context.Context, actor models.Actor, slug string) (int64, error) {
	terms, err := a.optionalTenant(ctx, actor, slug)
	return terms.TenantID(), err
}

type keyFilter struct {
	Paged
	Tenant string       `query:"tenant"`
	Kind   auth.KeyKind `query:"kind" enum:"admin,service,tenant,run,reader,portal"`
}

func (a *API) listKeys(ctx context.Context, r Request[keyFilter, None]) (List[key], error) {
	tenantID, err := a.optionalTenantID(ctx, r.Actor, r.Params.Tenant)
	if err != nil {
		return List[key]{}, err
	}
	page, err := a.Auth.Keys(ctx, r.Actor, auth.KeyFilter{TenantID: tenantID, Kind: r.Params.Kind}, r.Params.Paging())
	if err != nil {
		return List[key]{}, err
	}
	keys, err := a.Reports.WithSpend(ctx, page.Items...)
	return ListOf(store.Page[reports.Key]{Items: keys, Next: page.Next}, viewKey), err
}

func (a *API) getKey(ctx context.Context, r Request[ByID, None]) (key, error) {
	found, err := a.Auth.Key(ctx, r.Actor, r.Params.Number())
	if err != nil {
		return key{}, err
	}
	keys, err := a.Reports.WithSpend(ctx, found)
	return viewKey(keys[0]), err
}

func (a *API) revokeKey(ctx context.Context, r Request[ByID, None]) (None, error) {
	return None{}, a.Auth.RevokeKey(ctx, r.Actor, nil, r.Params.Number())
}

func (a *API) revokeTenantKeys(ctx context.Context, r Request[InTenant, None]) (None, error) {
	return None{}, a.Auth.RevokeTenantKeys(ctx, r.Actor, r.Terms)
}
