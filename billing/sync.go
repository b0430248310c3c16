package billing

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// customersAtOnce are few enough that the rate limit uses up little of each one's timeout.
const customersAtOnce = 8

// round is what the visits of one sync share.
type round struct {
	stripe *client
	meter  string
	// asked is set when a person or cron wants everything sent now, due or not.
	asked bool

	mu       sync.Mutex
	accepted map[int64]budget.Money
	failures map[string]error
	// troubled are the customers that were left with an issue that needs a person's decision.
	troubled []string
	// stopped is a failure that every customer would meet.
	stopped error
}

// Sync settles purchases of credit, sends all that is owed now and resends what is uncertain.
// A tenant's failure is in the report, and holds up no other.
func (s *Service) Sync(ctx context.Context, actor models.Actor) (Report, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Report{}, err
	}
	stripe, err := s.client(ctx)
	if err != nil {
		return Report{}, err
	}
	if _, err = s.syncPurchases(ctx, true); err != nil {
		return Report{}, err
	}
	customers, err := s.customersDue(ctx, stripe.live, math.MaxInt64)
	if err != nil {
		return Report{}, err
	}
	report, err := s.sync(ctx, &round{stripe: stripe, asked: true}, customers)
	if err == nil {
		err = s.resolveAlerts(ctx)
	}
	if err != nil {
		return report, err
	}
	return report, s.closePeriods(ctx, s.now())
}

func (s *Service) sync(ctx context.Context, r *round, customers []string) (Report, error) {
	r.accepted = map[int64]budget.Money{}
	r.failures = map[string]error{}
	r.meter, r.stopped = r.stripe.findMeterInTime(ctx)
	eachAtOnce(customers, func(id string) { s.visit(ctx, r, id) })
	if ctx.Err() != nil {
		return Report{}, ctx.Err()
	}
	if err := s.noteContact(ctx, r.stripe.live, r.meter, r.stopped); err != nil {
		return Report{}, err
	}
	if !r.asked {
		customers = r.troubled // A pass reports on no tenant, so only alerts need standings.
	}
	var standings []*Standing
	for some := range slices.Chunk(customers, store.BatchSize) {
		more, err := s.standings(ctx, r.stripe.live, ofCustomers(some, r.stripe.live))
		if err != nil {
			return Report{}, err
		}
		standings = append(standings, more...)
	}
	s.store.Publish(store.Progressed, 0)
	return r.report(standings), s.raiseAlerts(ctx, r, standings)
}

func (c *client) findMeterInTime(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	return c.findMeter(ctx)
}

func eachAtOnce[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(customersAtOnce)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // None returns an error.
}

func (s *Service) visit(ctx context.Context, r *round, id string) {
	r.mu.Lock()
	stopped := cmp.Or(r.stopped, ctx.Err())
	r.mu.Unlock()
	if stopped != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	v := &visit{round: r, sent: map[int64]budget.Money{}}
	err := s.withLease(ctx, id, r.stripe.live, func(held *lease) error {
		v.lease = held
		return v.run(ctx)
	})
	if models.Is(err, models.Internal) {
		slog.Error("sync a Stripe customer", "customer", id, "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for tenantID, sent := range v.sent {
		r.accepted[tenantID] += sent
	}
	if v.hasIssues {
		r.troubled = append(r.troubled, id)
	}
	r.failures[id] = err
	if refusesKey(err) && len(v.sent) == 0 {
		r.stopped = err
	}
}

// noteContact keeps the meter's id through an outage, and writes only when something has changed.
func (s *Service) noteContact(ctx context.Context, live bool, meter string, failure error) error {
	last, err := lastContact.Get(s.store.Read.WithContext(ctx))
	latest := contact{Live: live, Meter: meter}
	if failure != nil {
		latest.Failure = models.AsError(failure).Message
	}
	if models.Is(failure, models.ProviderUnreachable) && last.Live == live {
		latest.Meter = cmp.Or(meter, last.Meter)
	}
	if err != nil || latest == last {
		return err
	}
	if live == last.Live {
		return lastContact.Set(s.store.Write.WithContext(ctx), latest)
	}
	edit := store.Edit{Action: "stripe.mode", Subject: modeName(live), Refresh: true} // The mode decides what offline calls owe.
	return s.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error { return lastContact.Set(tx, latest) })
}

// noteMode records at start-up that the key is now of the other mode.
func (s *Service) noteMode(ctx context.Context) error {
	connection, err := s.Connection(ctx, models.Farecap)
	live, liveErr := Live(s.store.Read.WithContext(ctx))
	if err != nil || liveErr != nil || connection.Live == live {
		return liveErr // A saved key that can't be read fails each sync, and not the server's start.
	}
	return s.noteContact(ctx, connection.Live, "", nil)
}
