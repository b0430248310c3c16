package api

import (
	"context"
	"strings"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

type invoiceOfTenant struct {
	InTenant
	Invoice string `path:"invoice" doc:"Stripe's id, as a statement gives it"`
}

type payment struct {
	ID        string `json:"id"`
	Number    string `json:"number"`
	Status    string `json:"status" enum:"draft,open,paid,uncollectible,void"`
	Currency  string `json:"currency"`
	Total     string `json:"total" doc:"With tax"`
	Tax       string `json:"tax"`
	Due       string `json:"due" doc:"After the customer's balance"`
	Paid      string `json:"paid"`
	Remaining string `json:"remaining"`
	URL       string `json:"url,omitzero" doc:"Stripe's page for it. The link expires, so request it again instead of storing it"`
	PDF       string `json:"pdf,omitzero"`
}

func (b billingCalls) invoice(ctx context.Context, r Request[invoiceOfTenant, None]) (payment, error) {
	read, err := b.service.Payment(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Invoice)
	return payment{
		ID: read.ID, Number: read.Number, Status: read.Status, Currency: read.Total.Currency, Total: read.Total.Decimal(), Tax: read.Tax.Decimal(),
		Due: read.Due.Decimal(), Paid: read.Paid.Decimal(), Remaining: read.Remaining.Decimal(), URL: read.URL, PDF: read.PDF,
	}, err
}

func (b billingCalls) exchangeRates(ctx context.Context, r Request[None, None]) (List[billing.ExchangeRate], error) {
	rates, err := b.service.ExchangeRates(ctx, r.Actor)
	return ListOf(store.Page[billing.ExchangeRate]{Items: rates}, AsIs), err
}

type inCurrency struct {
	Currency string `path:"currency" doc:"Such as eur"`
}

type exchangeRate struct {
	Dollars budget.Money `json:"usd_per_unit"`
}

func (b billingCalls) exchangeRate(ctx context.Context, r Request[inCurrency, None]) (billing.ExchangeRate, error) {
	rates, err := b.service.ExchangeRates(ctx, r.Actor)
	for _, rate := range rates {
		if strings.EqualFold(rate.Currency, strings.TrimSpace(r.Params.Currency)) {
			return rate, nil
		}
	}
	if err == nil {
		err = models.Errorf(models.NotFound, "That currency has no rate, and no customer pays in it.")
	}
	return billing.ExchangeRate{}, err
}

func (b billingCalls) setExchangeRate(ctx context.Context, r Request[inCurrency, exchangeRate]) (billing.ExchangeRate, error) {
	if err := b.service.SetExchangeRate(ctx, r.Actor, r.Params.Currency, r.Body.Dollars); err != nil {
		return billing.ExchangeRate{}, err
	}
	return b.exchangeRate(ctx, Request[inCurrency, None]{Actor: r.Actor, Params: r.Params})
}
