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
	// problem is why the file's row can't be used.
	problem string
}

// LinkOptions say how to link.
type LinkOptions struct {
	DryRun bool `json:"dry_run,omitempty"`
	// AddPrice puts the metered price on each monthly subscription that lacks it, and gives each annual one a usage subscription.
	AddPrice bool `json:"add_price,omitempty"`
	// Separate adds a usage subscription for every customer that lacks the price.
	Separate bool `json:"usage_subscription,omitempty" doc:"Add the price as a separate monthly subscription, which leaves Stripe's customer portal working"`
}

// setupFor returns how the options add the metered price, of the ways that are open, or nothing.
func (o LinkOptions) setupFor(open []UsageSetup) UsageSetup {
	switch {
	case len(open) == 0:
	case o.Separate:
		return UsageSubscription
	case o.AddPrice:
		return open[0]
	}
	return ""
}

// Linked is what came of one Link, or in a dry run would.
type Linked struct {
	Link
	// Done is true even with a SubscriptionProblem: the usage then waits until that is put right.
	Done                bool                `json:"linked"`
	AddedPrice          bool                `json:"added_price"`
	Setup               UsageSetup          `json:"added_as,omitempty" enum:"add_price,usage_subscription"`
	Replaces            string              `json:"replaces_customer,omitempty" doc:"The other customer that the tenant was linked to"`
	SubscriptionProblem SubscriptionProblem `json:"misfit,omitempty"`
	Message             string              `json:"message,omitempty"`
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
	if len(links) > MaxLinks {
		return nil, models.Errorf(models.TooLarge, "Link at most %d tenants at a time.", MaxLinks)
	}
	l := linker{Service: s, LinkOptions: options, actor: actor, live: connection.Live}
	l.stripe, err = s.client(ctx)
	if err == nil {
		l.meter, err = l.stripe.findMeterInTime(ctx)
	}
	unchecked := errors.Is(err, errNoKey) || errors.Is(err, errNoMeter)
	if err != nil && (!unchecked || options.AddPrice || options.Separate) {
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
			seen[key] = true
			results = append(results, &Linked{Link: link})
		}
	}
	byTenant := groupBy(results, func(l *Linked) string { return l.Tenant })
	byCustomer := groupBy(results, func(l *Linked) string { return l.Customer })
	for _, result := range results {
		switch {
		case result.problem != "":
			result.Message = result.problem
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
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	link := tenants.Link{Customer: result.Customer, BillFrom: result.BillFrom}
	tenant, err := l.config.Tenants.TryLink(ctx, l.actor, result.Tenant, link)
	if err == nil {
		err = l.previewBacklog(ctx, tenant, result)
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

// previewBacklog works out what the tenant would have waiting, once linked.
func (l *linker) previewBacklog(ctx context.Context, tenant models.Tenant, result *Linked) error {
	db := l.store.Current(ctx)
	b, err := loadBook(db, l.live, tenant.ID)
	if err != nil {
		return err
	}
	if was := b.tenant.StripeCustomer; was != tenant.StripeCustomer {
		result.Replaces = was
		b.customer = customer{}
	}
	b.tenant = tenant
	linked, err := b.claim(db, l.now())
	if err != nil {
		return err
	}
	b.tenant.BillFrom = 0
	ever, err := b.claim(db, l.now())
	if err != nil {
		return err
	}
	result.Waiting = linked.value()
	result.Earlier = max(ever.value()-linked.value(), 0)
	return nil
}

// check asks Stripe whether the customer fits, and returns the anchor of its periods.
func (l *linker) check(ctx context.Context, result *Linked) (models.Time, error) {
	if l.stripe == nil {
		result.Message = "Not checked, since there is no Stripe key."
		return 0, nil
	}
	sub, err := l.stripe.subscription(ctx, l.meter, result.Customer)
	if err != nil {
		return 0, err
	}
	result.SubscriptionProblem = sub.SubscriptionProblem
	result.Message = sub.SubscriptionProblem.advice()
	if sub.SubscriptionProblem == NoCustomer {
		return 0, models.Errorf(models.NotFound, "%s", NoCustomer.advice())
	}
	setup := l.setupFor(sub.usageSetups())
	if setup == "" {
		if sub.SubscriptionProblem == Unmetered {
			result.Message += " " + bothUsageSetups
		}
		return sub.monthAnchor(), nil
	}
	price, err := l.stripe.priceFor(ctx, l.meter, sub.Pricing.Currency)
	if models.Is(err, models.Conflict) { // The tenant is linked all the same, and its usage waits.
		result.Message = sub.SubscriptionProblem.Problem() + " " + models.AsError(err).Message
		return sub.monthAnchor(), nil
	}
	if err == nil && !l.DryRun {
		err = l.stripe.setUpUsage(ctx, setup, result.Customer, sub, price)
	}
	result.SubscriptionProblem = Fits
	result.Message = ""
	result.Setup = setup
	result.AddedPrice = err == nil
	return sub.Anchor, err
}
