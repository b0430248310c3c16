package billing

import (
	"context"
	"fmt"
	"strings"

	"github.com/stripe/stripe-go/v76"

	"github.com/farecap/farecap/models"
)

func (c *client) createCustomer(ctx context.Context, tenant *models.Tenant) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		created, err := c.api.Customers.New(&stripe.CustomerParams{Params: params, Name: &tenant.Name, Metadata: map[string]string{tenantKey: fmt.Sprint(tenant.ID)}})
		return created.ID, err
	})
}

func (c *client) createSession(ctx context.Context, purchase *Purchase, tenant *models.Tenant, request CheckoutRequest) (id, url string, err error) {
	price := &stripe.CheckoutSessionLineItemPriceDataParams{
		Currency: &purchase.Price.Currency, UnitAmount: &purchase.Price.Minor,
		ProductData: &stripe.CheckoutSessionLineItemPriceDataProductDataParams{Name: new(purchase.description())},
	}
	id, err = c.create(ctx, func(params stripe.Params) (string, error) {
		session, err := c.api.CheckoutSessions.New(&stripe.CheckoutSessionParams{
			Params: params, Mode: new(string(stripe.CheckoutSessionModePayment)), Customer: &purchase.Customer, ClientReferenceID: &purchase.ID,
			SuccessURL: &request.SuccessURL, CancelURL: &request.CancelURL, ExpiresAt: new(purchase.Created.Add(CheckoutLifetime).Time().Unix()),
			LineItems: []*stripe.CheckoutSessionLineItemParams{{PriceData: price, Quantity: new(int64(1))}}, Metadata: purchase.metadata(tenant),
			PaymentIntentData: &stripe.CheckoutSessionPaymentIntentDataParams{
				Description: new(purchase.description()), Metadata: purchase.metadata(tenant), SetupFutureUsage: new("off_session"),
			},
		})
		url = session.URL
		return session.ID, err
	})
	return id, url, err
}

func (c *client) session(ctx context.Context, id string) (*stripe.CheckoutSession, error) {
	return get(ctx, c, func(params stripe.Params) (*stripe.CheckoutSession, string, error) {
		session, err := c.api.CheckoutSessions.Get(id, &stripe.CheckoutSessionParams{Params: params})
		return session, session.ID, err
	})
}

func (c *client) paymentIntent(ctx context.Context, id string) (*stripe.PaymentIntent, error) {
	return get(ctx, c, func(params stripe.Params) (*stripe.PaymentIntent, string, error) {
		intent, err := c.api.PaymentIntents.Get(id, &stripe.PaymentIntentParams{Params: params, Expand: []*string{new("payment_method")}})
		return intent, intent.ID, err
	})
}

// cardOf returns the card that a payment saved, or the zero Card if it was paid in another way.
func cardOf(intent *stripe.PaymentIntent, customer string) Card {
	method := intent.PaymentMethod
	switch {
	case method == nil:
	case method.Card != nil:
		brand := models.Storable(string(method.Card.Brand), models.MaxNameLength)
		return Card{Customer: customer, MethodID: method.ID, Label: strings.ToUpper(brand) + " ending in " + models.Storable(method.Card.Last4, 4)}
	case method.Type == stripe.PaymentMethodTypeLink:
		return Card{Customer: customer, MethodID: method.ID, Label: "Link"}
	}
	return Card{}
}

// createPaymentIntent leaves it unconfirmed, so one whose answer is lost charges nobody.
func (c *client) createPaymentIntent(ctx context.Context, purchase *Purchase, tenant *models.Tenant, card Card) (string, error) {
	return c.create(ctx, func(params stripe.Params) (string, error) {
		intent, err := c.api.PaymentIntents.New(&stripe.PaymentIntentParams{
			Params: params, Amount: &purchase.Price.Minor, Currency: &purchase.Price.Currency, Customer: &purchase.Customer, PaymentMethod: &card.MethodID,
			Description: new("Automatic top-up: " + purchase.description()), Metadata: purchase.metadata(tenant),
			AutomaticPaymentMethods: &stripe.PaymentIntentAutomaticPaymentMethodsParams{Enabled: new(true), AllowRedirects: new("never")},
		})
		return intent.ID, err
	})
}

// confirmPaymentIntent charges the card. A PaymentIntent succeeds at most once, however often it is confirmed.
func (c *client) confirmPaymentIntent(ctx context.Context, id string) error {
	_, err := c.create(ctx, func(params stripe.Params) (string, error) {
		intent, err := c.api.PaymentIntents.Confirm(id, &stripe.PaymentIntentConfirmParams{Params: params, OffSession: new(true)})
		return intent.ID, err
	})
	return err
}

func (c *client) cancelPaymentIntent(ctx context.Context, id string) error {
	_, err := c.create(ctx, func(params stripe.Params) (string, error) {
		intent, err := c.api.PaymentIntents.Cancel(id, &stripe.PaymentIntentCancelParams{Params: params})
		return intent.ID, err
	})
	return err
}

func createdSince(since models.Time) *stripe.RangeQueryParams {
	return &stripe.RangeQueryParams{GreaterThanOrEqual: since.Time().Unix()}
}

func (c *client) paymentIntents(ctx context.Context, since models.Time) ([]*stripe.PaymentIntent, error) {
	return all[stripe.PaymentIntent](ctx, c, func() *stripe.Iter {
		return c.api.PaymentIntents.List(&stripe.PaymentIntentListParams{ListParams: listing(ctx), CreatedRange: createdSince(since)}).Iter
	})
}

// reversals lists refunds and disputes: those of one payment, or those created in a range. The other is nil.
func (c *client) reversals(ctx context.Context, paymentIntent *string, created *stripe.RangeQueryParams) ([]*stripe.Refund, []*stripe.Dispute, error) {
	refunds, err := all[stripe.Refund](ctx, c, func() *stripe.Iter {
		return c.api.Refunds.List(&stripe.RefundListParams{ListParams: listing(ctx), PaymentIntent: paymentIntent, CreatedRange: created}).Iter
	})
	if err != nil {
		return nil, nil, err
	}
	disputes, err := all[stripe.Dispute](ctx, c, func() *stripe.Iter {
		return c.api.Disputes.List(&stripe.DisputeListParams{ListParams: listing(ctx), PaymentIntent: paymentIntent, CreatedRange: created}).Iter
	})
	return refunds, disputes, err
}
