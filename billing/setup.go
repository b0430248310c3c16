package billing

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Setup is the meter and its price, as set-up found or made them.
type Setup struct {
	DryRun bool `json:"dry_run"`
	Live   bool `json:"live"`
	// Meter and Price are ids. In a dry run, what would be made has none.
	Meter     string `json:"meter"`
	Price     string `json:"price"`
	MadeMeter bool   `json:"made_meter"`
	MadePrice bool   `json:"made_price"`
}

// setUpLease stands in for a customer's id, so that two set-ups at once, on any nodes, can't both create a price.
const setUpLease = "set-up"

// SetUp finds or creates the meter and its price. It is safe to repeat.
func (s *Service) SetUp(ctx context.Context, actor models.Actor, dryRun bool) (Setup, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Setup{}, err
	}
	stripe, err := s.client(ctx)
	if err != nil {
		return Setup{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*operationTimeout)
	defer cancel()
	if dryRun {
		return stripe.setUp(ctx, true)
	}
	var setup Setup
	err = s.withLease(ctx, setUpLease, stripe.live, func(*lease) (err error) {
		setup, err = stripe.setUp(ctx, false)
		return err
	})
	if err != nil && setup.Meter != "" {
		err = errors.Join(err, s.noteContact(context.WithoutCancel(ctx), stripe.live, setup.Meter, nil))
	}
	if err != nil {
		return setup, err
	}
	edit := store.Edit{Action: "stripe.setup", Subject: setup.Meter + " and " + setup.Price + " in " + modeName(setup.Live), Refresh: true}
	return setup, s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		return lastContact.Set(tx, contact{Live: setup.Live, Meter: setup.Meter})
	})
}

func (c *client) setUp(ctx context.Context, dryRun bool) (setup Setup, err error) {
	setup = Setup{DryRun: dryRun, Live: c.live}
	setup.Meter, err = c.findMeter(ctx)
	setup.MadeMeter = errors.Is(err, errNoMeter)
	if setup.MadeMeter {
		if dryRun {
			setup.MadePrice = true
			return setup, nil
		}
		setup.Meter, err = c.createMeter(ctx)
	}
	if err == nil {
		setup.Price, err = c.findPrice(ctx, setup.Meter)
	}
	setup.MadePrice = err == nil && setup.Price == ""
	if setup.MadePrice && !dryRun {
		setup.Price, err = c.createPrice(ctx, setup.Meter)
	}
	return setup, err
}

// lookUp finds the meter, then a customer's subscription.
func (s *Service) lookUp(ctx context.Context, customer string) (r *round, sub subscription, err error) {
	r = &round{}
	r.stripe, err = s.client(ctx)
	if err != nil {
		return nil, sub, err
	}
	// A subscription has a period before there is any meter.
	r.meter, err = r.stripe.findMeter(ctx)
	if err == nil || errors.Is(err, errNoMeter) {
		r.stopped = err
		sub, err = r.stripe.subscription(ctx, r.meter, customer)
	}
	return r, sub, err
}

func (s *Service) addMeteredPrice(ctx context.Context, customer string, setup UsageSetup) error {
	r, sub, err := s.lookUp(ctx, customer)
	switch {
	case err != nil:
		return err
	case r.stopped != nil:
		return r.stopped
	case !slices.Contains(sub.usageSetups(), setup):
		return errDecided
	}
	price, err := r.stripe.priceFor(ctx, r.meter, sub.Pricing.Currency)
	if err != nil {
		return err
	}
	return r.stripe.setUpUsage(ctx, setup, customer, sub, price)
}

// Anchor reads when a customer's periods start, for a tenant that is being linked. It gives 0 if it
// can't tell quickly: linking works without Stripe, and the next pass reads the period.
func (s *Service) Anchor(ctx context.Context, customer string) models.Time {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout/3)
	defer cancel()
	_, sub, err := s.lookUp(ctx, customer)
	if err != nil {
		return 0
	}
	return sub.monthAnchor()
}

// IsUnknownCustomer reports whether Stripe says that it has no such customer. With no key or no quick answer, it reports false.
func (s *Service) IsUnknownCustomer(ctx context.Context, customer string) bool {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout/3)
	defer cancel()
	stripe, err := s.client(ctx)
	if err != nil {
		return false
	}
	exists, err := stripe.customerExists(ctx, customer)
	return err == nil && !exists
}
