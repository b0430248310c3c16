package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
)

type prepaidCalls struct {
	billing *billing.Service
	reports *reports.Service
}

func (a *API) addPrepaid(service *billing.Service) {
	p := prepaidCalls{service, a.Reports}
	op := func(route, id, summary string) Op {
		return Op{Route: route, ID: id, Tag: "Prepaid credit", Summary: summary}
	}
	forAdmins := func(route, id, summary string) Op {
		restricted := op(route, id, summary)
		restricted.Admin = true
		return restricted
	}
	Handle(a, op("GET /tenants/{tenant}/balance", "get-balance", "Get a tenant's prepaid balance and its grants"), p.balance)
	Handle(a, forAdmins("POST /tenants/{tenant}/grants", "add-grant", "Add prepaid credit to a tenant's balance"), p.grant)
	Handle(a, forAdmins("POST /tenants/{tenant}/grants/{id}/revoke", "revoke-grant", "Withdraw what is unused of a grant"), p.revoke)
	Handle(a, op("POST /tenants/{tenant}/checkout", "start-checkout", "Get the address of a Stripe Checkout page for a credit pack"), p.checkout)
	Handle(a, op("GET /tenants/{tenant}/checkout/{id}", "get-checkout", "Read a checkout, and grant its credit at once if it has been paid"), p.purchase)
	Handle(a, op("GET /tenants/{tenant}/auto-top-up", "get-auto-top-up", "Read a tenant's automatic top-up"), p.autoTopUp)
	setAutoTopUp := forAdmins("PUT /tenants/{tenant}/auto-top-up", "put-auto-top-up", "Turn on, change or resume automatic top-up")
	setAutoTopUp.SendBack = SendBack{Replaces: true, ShownSettings: []string{"status"}}
	Handle(a, setAutoTopUp, p.setAutoTopUp)
	Handle(a, forAdmins("DELETE /tenants/{tenant}/auto-top-up", "delete-auto-top-up", "Turn off automatic top-up"), p.stopAutoTopUp)
}

type creditGrant struct {
	ID        string              `json:"id"`
	Amount    budget.Money        `json:"amount_usd"`
	Paid      budget.Money        `json:"paid_usd"`
	Remaining budget.Money        `json:"remaining_usd"`
	Expired   budget.Money        `json:"expired_usd"`
	Withdrawn budget.Money        `json:"withdrawn_usd"`
	Status    reports.GrantStatus `json:"status" enum:"active,used,expired,withdrawn"`
	Given     time.Time           `json:"granted_at"`
	Expires   time.Time           `json:"expires_at,omitzero"`
	Reason    string              `json:"reason"`
	Test      bool                `json:"test_mode,omitzero" doc:"Bought under a test key, and so void under a live one"`
}

func viewGrant(g reports.Grant) creditGrant {
	return creditGrant{
		ID: g.ID, Amount: g.Amount, Paid: g.Paid, Remaining: g.Left, Expired: g.Expired, Withdrawn: g.Withdrawn, Status: g.Status,
		Given: g.Given.Time(), Expires: g.Expires.Time(), Reason: g.Reason, Test: g.Test,
	}
}

type prepaidBalance struct {
	Prepaid      bool                `json:"prepaid" doc:"Whether calls are refused when the balance runs out"`
	Balance      budget.Money        `json:"balance_usd" doc:"What is left of the grants"`
	IncludedLeft budget.Money        `json:"included_left_usd" doc:"What is left of the period's included usage, which is used first"`
	Held         budget.Money        `json:"held_usd" doc:"Held by calls in progress"`
	Unconfirmed  budget.Money        `json:"unconfirmed_usd" doc:"Reserved for at most 15 minutes, for calls that ended without usage"`
	Available    budget.Money        `json:"available_usd" doc:"The balance and the included usage, less what is held and unconfirmed"`
	RunsOut      time.Time           `json:"runs_out_at,omitzero" doc:"At the last week's pace, if that is within a year"`
	Grants       []creditGrant       `json:"grants" doc:"The active grants in the order that they are used, then the latest of the others"`
	Packs        []models.CreditPack `json:"credit_packs" doc:"What the tenant can buy"`
}

func (p prepaidCalls) balance(ctx context.Context, r Request[InTenant, None]) (prepaidBalance, error) {
	b, err := p.reports.Balance(ctx, r.Actor, r.Terms)
	view := prepaidBalance{
		Prepaid: r.Terms.Plan.IsPrepaid(), Balance: b.Credit, IncludedLeft: b.IncludedLeft, Held: b.Held, Unconfirmed: b.Unconfirmed,
		Available: b.Available(), RunsOut: b.RunsOut.Time(), Grants: viewEach(b.Grants, viewGrant),
	}
	if r.Terms.Plan.SellsCredit() {
		view.Packs = r.Terms.Plan.CreditPacks
	}
	return view, err
}

func (p prepaidCalls) grant(ctx context.Context, r Request[InTenant, billing.GrantRequest]) (creditGrant, error) {
	id, err := p.billing.Grant(ctx, r.Actor, r.Terms, r.Body)
	if err != nil {
		return creditGrant{}, err
	}
	grant, err := p.reports.Grant(ctx, r.Actor, r.Terms, id)
	return viewGrant(grant), err
}

type idInTenant struct {
	InTenant
	ID string `path:"id"`
}

func (p prepaidCalls) revoke(ctx context.Context, r Request[idInTenant, reversal]) (creditGrant, error) {
	if _, err := p.billing.Revoke(ctx, r.Actor, r.Terms, r.Params.ID, r.Body.Reason); err != nil {
		return creditGrant{}, err
	}
	grant, err := p.reports.Grant(ctx, r.Actor, r.Terms, r.Params.ID)
	return viewGrant(grant), err
}

type checkout struct {
	ID       string                `json:"id" doc:"Also the id of its grant"`
	Status   billing.PurchaseState `json:"status" enum:"open,processing,paid,failed,expired"`
	URL      string                `json:"url,omitzero" doc:"Send the buyer here. It can be paid for an hour"`
	Session  string                `json:"stripe_session,omitzero"`
	Price    string                `json:"price"`
	Currency string                `json:"currency"`
	Credit   budget.Money          `json:"credit_usd"`
	Created  time.Time             `json:"created_at"`
}

func viewCheckout(p *billing.Purchase) checkout {
	return checkout{
		ID: p.ID, Status: p.State, URL: p.URL, Session: p.Session, Price: p.Price.Decimal(), Currency: p.Price.Currency, Credit: p.Credit, Created: p.Created.Time(),
	}
}

func (p prepaidCalls) checkout(ctx context.Context, r Request[InTenant, billing.CheckoutRequest]) (checkout, error) {
	purchase, err := p.billing.Checkout(ctx, r.Actor, r.Terms, r.Body)
	if err != nil {
		return checkout{}, err
	}
	return viewCheckout(purchase), nil
}

func (p prepaidCalls) purchase(ctx context.Context, r Request[idInTenant, None]) (checkout, error) {
	purchase, err := p.billing.Purchase(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.ID)
	return viewCheckout(&purchase), err
}

type autoTopUp struct {
	Status     string        `json:"status" enum:"off,on,paused,maximum_reached"`
	Paused     billing.Pause `json:"paused_because,omitzero" enum:"card_declined,disputed,terms_changed"`
	Threshold  budget.Money  `json:"threshold_usd,omitzero"`
	Pack       string        `json:"pack,omitzero"`
	MonthlyMax budget.Money  `json:"monthly_max,omitzero"`
	Currency   string        `json:"currency,omitzero"`
	ToppedUp   string        `json:"charged_this_month,omitzero"`
	Consented  time.Time     `json:"consented_at,omitzero"`
	Card       string        `json:"card,omitzero" doc:"The card that it charges"`
	SavedCard  string        `json:"saved_card,omitzero" doc:"The card that the tenant last paid with, for which a new consent is given"`
}

func (p prepaidCalls) readAutoTopUp(ctx context.Context, actor models.Actor, terms *models.Terms) (autoTopUp, error) {
	purchasing, err := p.billing.Purchasing(ctx, actor, terms)
	topUp := purchasing.TopUp
	if topUp == nil {
		return autoTopUp{Status: "off", SavedCard: purchasing.Card.Label}, err
	}
	view := autoTopUp{
		Status: "on", Paused: topUp.Paused, Threshold: topUp.Threshold, Pack: topUp.Pack.ID, MonthlyMax: topUp.MonthlyMax, Currency: topUp.Pack.Currency,
		ToppedUp: purchasing.ToppedUp.Decimal(), Consented: topUp.Consented.Time(), Card: topUp.Card.Label, SavedCard: purchasing.Card.Label,
	}
	if topUp.Paused != "" {
		view.Status = "paused"
	} else if purchasing.AtMaximum() {
		view.Status = "maximum_reached"
	}
	return view, err
}

func (p prepaidCalls) autoTopUp(ctx context.Context, r Request[InTenant, None]) (autoTopUp, error) {
	return p.readAutoTopUp(ctx, r.Actor, r.Terms)
}

func (p prepaidCalls) setAutoTopUp(ctx context.Context, r Request[InTenant, billing.AutoTopUpRequest]) (autoTopUp, error) {
	if err := p.billing.SetAutoTopUp(ctx, r.Actor, r.Terms, r.Body); err != nil {
		return autoTopUp{}, err
	}
	return p.readAutoTopUp(ctx, r.Actor, r.Terms)
}

func (p prepaidCalls) stopAutoTopUp(ctx context.Context, r Request[InTenant, None]) (None, error) {
	return None{}, p.billing.StopAutoTopUp(ctx, r.Actor, r.Terms)
}
