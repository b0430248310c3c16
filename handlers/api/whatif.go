package api

import (
	"context"

	"github.com/farecap/farecap/reports"
)

func (a *API) addWhatIf() {
	Handle(a, Op{Route: "POST /tenants/{tenant}/what-if", ID: "what-if", Tag: tenantsTag, Summary: "Replay the latest runs under a policy, without saving it"}, a.whatIf)
}

func (a *API) whatIf(ctx context.Context, r Request[InTenant, *policyChange]) (reports.WhatIf, error) {
	policy, err := r.Body.policy()
	if err != nil {
		return reports.WhatIf{}, err
	}
	return a.Reports.WhatIf(ctx, r.Actor, a.Catalog, r.Terms, policy)
}
