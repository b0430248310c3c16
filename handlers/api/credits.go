package api

import (
	"context"
	"strconv"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
)

func (b billingCalls) addCredits(a *API) {
	op := func(route, id, summary string) Op {
		return Op{Route: route, ID: id, Tag: tenantsTag, Summary: summary, Admin: true}
	}
	Handle(a, op("POST /tenants/{tenant}/credits", "credit", "Give a tenant a credit"), b.credit)
	Handle(a, op("POST /tenants/{tenant}/credits/{seq}/reverse", "reverse-credit", "Reverse a credit. Repeating the request has no further effect"), b.reverseCredit)
}

type credit struct {
	ID     string       `json:"id,omitzero" doc:"An idempotency key: requests with the same id are counted once"`
	Amount budget.Money `json:"amount_usd"`
	Reason string       `json:"reason,omitzero" doc:"The tenant can read it"`
	Run    string       `json:"run,omitzero" doc:"The run to refund. The credit can't exceed what the run owed"`
}

func (b billingCalls) credit(ctx context.Context, r Request[InTenant, credit]) (entry, error) {
	asked := ledger.Credit{ID: r.Body.ID, Run: r.Body.Run, Amount: r.Body.Amount, Reason: r.Body.Reason}
	booked, err := b.service.Credit(ctx, r.Actor, r.Terms.Tenant.ID, asked)
	return viewBooked(r.Actor, booked, err)
}

type creditOfTenant struct {
	InTenant
	Seq string `path:"seq" doc:"The number of the credit's entry"`
}

type reversal struct {
	Reason string `json:"reason,omitzero" doc:"The tenant can read it"`
}

func (b billingCalls) reverseCredit(ctx context.Context, r Request[creditOfTenant, reversal]) (entry, error) {
	seq, _ := strconv.ParseInt(r.Params.Seq, 10, 64) // Anything else is 0, which no entry has.
	booked, err := b.service.ReverseCredit(ctx, r.Actor, r.Terms.Tenant.ID, seq, r.Body.Reason)
	return viewBooked(r.Actor, booked, err)
}

func (b billingCalls) balance(ctx context.Context, r Request[InTenant, None]) (billing.Balance, error) {
	return b.service.Balance(ctx, r.Actor, r.Terms.Tenant.ID)
}
