package api

import (
	"context"
	"reflect"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

func (a *API) addPolicy() {
	const tag = tenantsTag
	Handle(a, Op{Route: "GET /tenants/{tenant}/policy", ID: "get-policy", Tag: tag, Summary: "Read a tenant's own policy and its effective policy"}, a.getPolicy)
	Handle(a, Op{
		Route: "PUT /tenants/{tenant}/policy", ID: "put-policy", Tag: tag, Summary: "Replace a tenant's own policy", Admin: true,
		SendBack: SendBack{Replaces: true},
	}, a.putPolicy)
	Handle(a, Op{Route: "POST /tenants/{tenant}/estimate", ID: "estimate", Tag: tag, Summary: "Estimate the cost of calls before making them"}, a.estimate)
}

type policies struct {
	Own     budget.Policy `json:"own"`
	InForce budget.Policy `json:"in_force" doc:"The tenant's policy merged with the plan's and the defaults. Top-ups are not included"`
	Version int64         `json:"version"`
}

func policiesOf(actor models.Actor, terms *models.Terms) policies {
	shown := policies{terms.Tenant.Policy, terms.Policy, terms.Tenant.Version}
	if !actor.IsAdmin() {
		shown.Own.ToolCosts = shown.Own.ToolCosts.WithoutPrices()
		shown.InForce.ToolCosts = shown.InForce.ToolCosts.WithoutPrices()
	}
	return shown
}

func (a *API) getPolicy(_ context.Context, r Request[InTenant, None]) (policies, error) {
	return policiesOf(r.Actor, r.Terms), r.Actor.Read(r.Terms.Tenant.ID)
}

// policyChange is a policy, or all that a GET gave.
type policyChange struct {
	budget.Policy
	Own     *budget.Policy `json:"own" doc:"The policy, as an alternative to the top-level fields, so that a GET response can be sent back unchanged"`
	InForce *budget.Policy `json:"in_force" doc:"Ignored when own is present"`
	Version *int64         `json:"version" doc:"For optimistic locking: the change is refused unless this is the tenant's current version"`
}

func (c *policyChange) policy() (budget.Policy, error) {
	switch {
	case c == nil:
		return budget.Policy{}, models.Invalid("body", "must be a policy. To have none, send {}")
	case c.Own == nil && c.InForce == nil:
		return c.Policy, nil
	case c.Own == nil || !reflect.ValueOf(c.Policy).IsZero():
		return budget.Policy{}, models.Invalid("body", "must be a policy, or have one under own, but not both")
	}
	return *c.Own, nil
}

func (a *API) putPolicy(ctx context.Context, r Request[InTenant, *policyChange]) (policies, error) {
	policy, err := r.Body.policy()
	if err != nil {
		return policies{}, err
	}
	terms, err := a.Tenants.PutPolicy(ctx, r.Actor, r.Params.Tenant, policy, r.Body.Version)
	if err != nil {
		return policies{}, err
	}
	return policiesOf(r.Actor, terms), nil
}

type plannedCalls struct {
	Calls []tenants.PlannedCall `json:"calls"`
}

type estimate struct {
	Routed       budget.Money `json:"routed_usd"`
	Unrouted     budget.Money `json:"unrouted_usd" doc:"With all calls on the most expensive of those models"`
	PercentSaved int64        `json:"saved_percent"`
}

func (a *API) estimate(ctx context.Context, r Request[InTenant, plannedCalls]) (estimate, error) {
	found, err := a.Tenants.Estimate(ctx, r.Actor, r.Terms, r.Body.Calls)
	return estimate{found.Routed, found.Unrouted, found.PercentSaved()}, err
}
