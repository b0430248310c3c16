package billing

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// CheckoutLifetime is how long a Checkout page can be paid.
	CheckoutLifetime = time.Hour
	maxOpenCheckouts = 20
)

// CheckoutRequest asks for a page on which to pay for a credit pack.
type CheckoutRequest struct {
	Pack       string `json:"pack,omitzero" doc:"The id of one of the plan's credit_packs. It can be left out if there is only one"`
	SuccessURL string `json:"success_url,omitzero" doc:"Where Stripe sends the buyer after paying. The panel's Balance page by default"`
	CancelURL  string `json:"cancel_url,omitzero" doc:"Where Checkout's back link leads. The same by default"`
}

// mayBuy refuses all but admins, members who may make changes, and the keys of apps. None of them can spend anyone's
// money this way: a person pays in Checkout.
func mayBuy(actor models.Actor, tenantID int64) error {
	if err := actor.Read(tenantID); err != nil {
		return err
	}
	if actor.ReadOnly {
		return models.Errorf(models.Forbidden, "Your access is read-only.")
	}
	return nil
}

func findPack(terms *models.Terms, id string) (models.CreditPack, error) {
	pack, found := terms.Plan.Pack(strings.TrimSpace(id))
	switch {
	case terms.Tenant.Closed != 0:
		return pack, models.Errorf(models.Conflict, "This tenant is closed.")
	case !terms.Plan.SellsCredit():
		return pack, models.Errorf(models.Conflict, "The plan sells no credit. An admin can add credit packs to a plan that bills usage.")
	case !found:
		var ids []string
		for _, offered := range terms.Plan.CreditPacks {
			ids = append(ids, offered.ID)
		}
		return pack, models.Invalid("pack", "must be one of the plan's credit packs: %s", strings.Join(ids, ", "))
	}
	return pack, nil
}

func checkReturnURL(field, address string) error {
	if _, valid := publicnet.ParseURL(address); address != "" && !valid {
		return models.Invalid(field, "must be an http or https address of at most 2000 characters")
	}
	return nil
}

// Checkout starts a purchase, and returns it with the address of Stripe's page. Credit is granted once that is paid.
func (s *Service) Checkout(ctx context.Context, actor models.Actor, terms *models.Terms, request CheckoutRequest) (*Purchase, error) {
	if err := mayBuy(actor, terms.Tenant.ID); err != nil {
		return nil, err
	}
	pack, err := findPack(terms, request.Pack)
	if err = errors.Join(err, checkReturnURL("success_url", request.SuccessURL), checkReturnURL("cancel_url", request.CancelURL)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*operationTimeout)
	defer cancel()
	stripe, err := s.client(ctx)
	if err != nil {
		return nil, forBuyer(actor, err)
	}
	if err = s.checkPurchaseLimits(ctx, terms, stripe.live); err != nil {
		return nil, err
	}
	purchase, err := s.openCheckout(ctx, stripe, terms, pack, request)
	return purchase, forBuyer(actor, err)
}

// forBuyer keeps what Stripe says of the company's account from all but admins.
func forBuyer(actor models.Actor, err error) error {
	if err == nil || actor.IsAdmin() || models.Is(err, models.Internal) {
		return err
	}
	slog.Warn("a purchase of credit failed", "error", err)
	return models.Errorf(models.AsError(err).Code, "Payments are not available just now, and nothing was charged. Try again shortly, or ask an admin.")
}

func (s *Service) checkPurchaseLimits(ctx context.Context, terms *models.Terms, live bool) error {
	standing, err := ledger.ReadStanding(ctx, s.store, terms, "")
	if err != nil {
		return err
	}
	if len(standing.Account.Balance.Grants) >= rules.MaxActiveGrants {
		return models.Errorf(models.Conflict, "A balance can have %d grants with credit left. Use some of them first.", rules.MaxActiveGrants)
	}
	var open int64
	err = s.store.Read.WithContext(ctx).Model(&Purchase{}).
		Where("tenant_id = ? AND live = ? AND created > ? AND state = ?", terms.Tenant.ID, live, s.now().Add(-CheckoutLifetime), PurchaseOpen).Count(&open).Error
	if err == nil && open >= maxOpenCheckouts {
		return models.Errorf(models.RateLimited, "There are %d unpaid checkouts already. Pay one of them, or try again in an hour.", maxOpenCheckouts)
	}
	return err
}

// openCheckout stores the session's id before anyone sees its address, so every page that can be paid is watched.
func (s *Service) openCheckout(ctx context.Context, stripe *client, terms *models.Terms, pack models.CreditPack, request CheckoutRequest) (*Purchase, error) {
	tenant := &terms.Tenant
	customer, err := s.customerFor(ctx, stripe, tenant)
	if err != nil {
		return nil, err
	}
	purchase, err := s.newPurchase(ctx, tenant.ID, stripe.live, customer, pack)
	if err != nil {
		return nil, err
	}
	db := s.store.Write.WithContext(context.WithoutCancel(ctx))
	if err = db.Create(purchase).Error; err != nil {
		return nil, err
	}
	page := s.config.BalanceURL(tenant.Slug)
	request.SuccessURL = cmp.Or(request.SuccessURL, page+"?purchase="+purchase.ID)
	request.CancelURL = cmp.Or(request.CancelURL, page)
	purchase.Session, purchase.URL, err = stripe.createSession(ctx, purchase, tenant, request)
	if err != nil {
		return nil, cmp.Or(db.Delete(purchase).Error, err)
	}
	if err = purchase.row(db).Updates(Purchase{Session: purchase.Session, URL: purchase.URL}).Error; err != nil {
		return nil, err
	}
	return purchase, s.wakePurchases(db)
}

// Purchase returns one of a tenant's purchases, by its id or its Checkout Session's. It first reads an unsettled
// checkout from Stripe, so that a buyer who has just paid finds the credit there.
func (s *Service) Purchase(ctx context.Context, actor models.Actor, tenantID int64, id string) (Purchase, error) {
	if err := actor.Read(tenantID); err != nil {
		return Purchase{}, err
	}
	id = models.Storable(id, models.MaxNameLength)
	find := func() (Purchase, error) {
		query := s.store.Read.WithContext(ctx).Where("tenant_id = ? AND (id = ? OR session = ? AND session <> '')", tenantID, id, id)
		return store.First[Purchase](query, "purchase")
	}
	purchase, err := find()
	if err != nil || purchase.IsSettled() || purchase.Session == "" {
		return purchase, err
	}
	reading, cancel := context.WithTimeout(ctx, operationTimeout/2)
	defer cancel()
	stripe, err := s.client(ctx)
	if err != nil || stripe.live != purchase.Live {
		return purchase, nil
	}
	// The poller can mark the purchase as processing meanwhile, and it must then be settled from that state.
	for {
		before := purchase.State
		_ = s.settle(reading, stripe, &purchase) // The poller tries again, and reports a lasting failure.
		purchase, err = find()
		if err != nil || purchase.IsSettled() || purchase.State == before {
			return purchase, err
		}
	}
}
