package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

const controlsTag = "Control"

func (a *API) addControls() {
	const tag = controlsTag
	Handle(a, Op{Route: "GET /halt", ID: "get-halt", Tag: tag, Summary: "See whether all calls are halted", Admin: true}, a.getHalt)
	Handle(a, Op{Route: "PUT /halt", ID: "put-halt", Tag: tag, Summary: "Halt every tenant's calls at once, or lift the halt", Admin: true}, a.putHalt)
	Handle(a, Op{Route: "POST /release", ID: "release-all", Tag: tag, Summary: "Release the unconfirmed spend of all tenants", Admin: true}, releaseAll[None](a))
	Handle(a, Op{Route: "POST /tenants/{tenant}/release", ID: "release-tenant", Tag: tag, Summary: "Release a tenant's unconfirmed spend", Admin: true}, releaseAll[InTenant](a))
	Handle(a, Op{Route: "GET /audit", ID: "list-audit", Tag: tag, Summary: "Read the audit log, newest first", Admin: true}, a.listAudit)
	Handle(a, Op{Route: "DELETE /cache", ID: "clear-cache", Tag: tag, Summary: "Clear the response cache", Admin: true}, clearCache[None](a))
	Handle(a, Op{Route: "DELETE /tenants/{tenant}/cache", ID: "clear-tenant-cache", Tag: tag, Summary: "Clear a tenant's cached responses", Admin: true}, clearCache[InTenant](a))
}

func clearCache[Params any](a *API) func(context.Context, Request[Params, None]) (None, error) {
	return func(ctx context.Context, r Request[Params, None]) (None, error) {
		return None{}, a.Gateway.ClearCache(ctx, r.Actor, r.Terms)
	}
}

func releaseAll[Params any](a *API) func(context.Context, Request[Params, None]) (release, error) {
	return func(ctx context.Context, r Request[Params, None]) (release, error) {
		released, err := a.Ledger.ReleaseAll(ctx, r.Actor, r.Terms.TenantID())
		return release{released}, err
	}
}

type halt struct {
	Halted *bool `json:"halted" required:"true" nullable:"false"`
}

func (a *API) getHalt(ctx context.Context, _ Request[None, None]) (halt, error) {
	halted, err := a.Tenants.Halted(ctx)
	return halt{&halted}, err
}

func (a *API) putHalt(ctx context.Context, r Request[None, halt]) (halt, error) {
	if r.Body.Halted == nil {
		return halt{}, models.Invalid("halted", "must be true or false")
	}
	return r.Body, a.Tenants.Halt(ctx, r.Actor, *r.Body.Halted)
}

type auditFilter struct {
	Searched
	Tenant string `query:"tenant"`
}

type auditLine struct {
	At        time.Time        `json:"at"`
	Actor     string           `json:"actor"`
	ActorKind models.ActorKind `json:"actor_kind"`
	Tenant    string           `json:"tenant,omitzero"`
	Action    string           `json:"action"`
	Subject   string           `json:"subject"`
	Changes   store.Changes    `json:"changes"`
}

func (a *API) listAudit(ctx context.Context, r Request[auditFilter, None]) (List[auditLine], error) {
	page, err := a.Tenants.Audit(ctx, r.Actor, tenants.AuditFilter{Tenant: r.Params.Tenant, Search: r.Params.Search}, r.Params.Paging())
	return ListOf(page, func(line tenants.AuditLine) auditLine {
		return auditLine{line.At.Time(), line.Actor, line.ActorKind, line.Tenant, line.Action, line.Subject, line.Changes}
	}), err
}
