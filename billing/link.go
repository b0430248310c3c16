package billing

import (
	"context"
	"errors"
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/tenants"
)

// Link names a tenant's Stripe customer.
type Link struct {
	Tenant   string `json:"tenant"`
	Customer string `json:"stripe_customer"`
	BillFrom string `json:"bill_from,omitempty" doc:"A date or a time. By default, now"`
	// Line is where a file had it.
	Line int `json:"-"`
}

// LinkOptions say how to link.
type LinkOptions struct {
	DryRun bool `json:"dry_run,omitempty"`
	// AddPrice puts the metered price on each subscription that lacks only that.
	AddPrice bool `json:"add_price,omitempty"`
}

// Linked is what came of one Link, or in a dry run would.
type Linked struct {
	Link
	// Done is true even with a Misfit: the usage then waits until that is put right.
	Done       bool   `json:"linked"`
	AddedPrice bool   `json:"added_price"`
	Misfit     Misfit `json:"misfit,omitempty"`
	Message    string `json:"message,omitempty"`
	// Waiting is owed and not sent. Earlier is owed from before billing starts, and needs an earlier bill_from.
	Waiting budget.Money `json:"waiting_usd"`
	Earlier budget.Money `json:"earlier_usd"`
}

// LinkReport is what came of some links, or in a dry run would.
type LinkReport struct {
	DryRun bool      `json:"dry_run"`
	Failed int       `json:"failed" doc:"How many were not linked"`
	Rows   []*Linked `json:"rows"`
}

// Link links tenants to Stripe customers, each on its own: one that fails stops no other. Without a
// Stripe key it links them unchecked.
func (s *Service) Link(ctx context.Context, actor models.Actor, links []Link, options LinkOptions) (*LinkReport, error) {
	connection, err := s.Connection(ctx, actor)
	if err != nil {
		return nil, err
	}
	if len(links) > MostLinks {
		return nil, models.Errorf(models.TooLarge, "Link at most %d tenants at a time.", MostLinks)
	}
	l := linker{Service: s, LinkOptions: options, actor: actor, live: connection.Live}
	if l.stripe, err = s.client(ctx); err == nil {
		l.meter, err = l.stripe.findMeterInTime(ctx)
	}
	unchecked := errors.Is(err, errNoKey) || errors.Is(err, errNoMeter)
	if err != nil && (!unchecked || options.AddPrice) {
		return nil, err
	}
	results := refuseRepeats(links)
	eachAtOnce(results, func(result *Linked) {
		if result.Message != "" {
			return
		}
		if err := l.link(ctx, result); err != nil {
			result.Message = models.AsError(err).Message
		}
	})
	report := &LinkReport{DryRun: options.DryRun, Rows: results}
	for _, result := range results {
		if !result.Done {
			report.Failed++
		}
	}
	return report, ctx.Err()
}

// refuseRepeats drops exact repeats, and refuses every row that contradicts another.
func refuseRepeats(links []Link) (results []*Linked) {
	seen := map[Link]bool{}
	for _, link := range links {
		if key := (Link{Tenant: link.Tenant, Customer: link.Customer, BillFrom: link.BillFrom}); !seen[key] {
			seen[key], results = true, append(results, &Linked{Link: link})
		}
	}
	byTenant := groupBy(results, func(l *Linked) string { return l.Tenant })
	byCustomer := groupBy(results, func(l *Linked) string { return l.Customer })
	for _, result := range results {
		switch {
		case result.Tenant == "" || result.Customer == "":
			result.Message = "Give both a tenant and a Stripe customer."
		case len(byTenant[result.Tenant]) > 1:
			result.Message = fmt.Sprintf("This tenant is in %d rows that differ. Keep one.", len(byTenant[result.Tenant]))
		case len(byCustomer[result.Customer]) > 1:
			result.Message = fmt.Sprintf("This customer is in %d rows. Each tenant needs its own.", len(byCustomer[result.Customer]))
		}
	}
	return results
}

type linker struct {
	*Service
	LinkOptions
	actor models.Actor
	live  bool
	// stripe is nil without a key.
	stripe *client
	meter  string
}

func (l *linker) link(ctx context.Context, result *Linked) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	link := tenants.Link{Customer: result.Customer, BillFrom: result.BillFrom}
	tenant, err := l.config.Tenants.TryLink(ctx, l.actor, result.Tenant, link)
	if err == nil {
		err = l.weigh(ctx, tenant, result)
	}
	if err == nil {
		link.Anchor, err = l.check(ctx, result)
	}
	if err == nil && !l.DryRun {
		err = l.config.Tenants.Link(ctx, l.actor, result.Tenant, link)
	}
	result.Done = err == nil
	return err
}

// weigh works out what the tenant would have waiting, once linked.
func (l *linker) weigh(ctx context.Context, tenant models.Tenant, result *Linked) error {
	db := l.store.Read.WithContext(ctx)
	books, err := loadBooks(db, l.live, where("id = ?", tenant.ID))
	if err != nil {
		return err
	}
	linked, ever := *books[0], *books[0]
	linked.tenant, ever.tenant.BillFrom = tenant, 0
	if result.Waiting, err = linked.unclaimed(db, l.now()); err != nil {
		return err
	}
	total, err := ever.unclaimed(db, l.now())
	result.Earlier = max(total-result.Waiting, 0)
	return err
}

// check asks Stripe whether the customer fits, and gives the anchor of its periods.
func (l *linker) check(ctx context.Context, result *Linked) (models.Time, error) {
	if l.stripe == nil {
		result.Message = "Not checked, since there is no Stripe key."
		return 0, nil
	}
	sub, err := l.stripe.subscription(ctx, l.meter, result.Customer)
	if err == nil && sub.Misfit == Unmetered && l.AddPrice {
		if !l.DryRun {
			err = l.stripe.addPrice(ctx, l.meter, sub.ID)
		}
		sub.Misfit, result.AddedPrice = Fits, err == nil
	}
	if err != nil {
		return 0, err
	}
	if result.Misfit = sub.Misfit; sub.Misfit == NoCustomer {
		return 0, models.Errorf(models.NotFound, "%s", NoCustomer.advice())
	}
	result.Message = sub.Misfit.advice()
	return sub.monthAnchor(), nil
}
