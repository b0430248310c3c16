// Package billing gets what tenants owe to Stripe exactly once, and checks that it was invoiced.
//
// Stripe forgets an event's identifier after a day and can't look one up, so three rules stand in
// for that: each entry belongs to one standing batch; a batch is resent only while Stripe would
// refuse a repeat; and whatever is in doubt after that is read back, or held for a person.
package billing

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

// EventName names Farecap's meter in Stripe, and Unit is what one unit on that meter stands for.
const (
	EventName = "farecap_usage"
	Unit      = budget.MicroDollar
)

// Config says how to reach Stripe, and the rest of Farecap.
type Config struct {
	// Key and WebhookSecrets come from the environment, and take the place of those saved in the panel.
	Key, WebhookSecrets string
	// URL is Stripe's own if empty, and Transport the network if nil.
	URL       string
	Transport http.RoundTripper
	// Unpaced lifts the limit on requests a second, for a simulated Stripe.
	Unpaced bool

	// Tenants is needed to link and to close, and Ledger to close, to give credit and to sell it.
	Tenants *tenants.Service
	Ledger  *ledger.Ledger
	Erasers []Eraser
	// BalanceURL returns the address of a tenant's Balance page, to which Checkout sends buyers back.
	BalanceURL func(tenant string) string
}

// Eraser removes one package's part of a closed tenant's content and credentials.
type Eraser func(tx *gorm.DB, tenantID int64) error

// Service syncs and reconciles. It needs no ledger writer, so it can run beside a server.
type Service struct {
	store  *store.Store
	config Config
	pace   *pace
	sleep  func(context.Context, time.Duration) error
	// lastPass is when this process last made a pass, as a models.Time.
	lastPass atomic.Int64
}

// New makes the service. It makes no request until it is asked to do something.
func New(st *store.Store, config Config) *Service {
	if config.Transport == nil {
		config.Transport = http.DefaultTransport
	}
	return &Service{store: st, config: config, pace: newPace(), sleep: sleep}
}

func (s *Service) now() models.Time { return s.store.Clock.Now() }

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

func minuteOf(at models.Time) models.Time { return models.At(at.Time().Truncate(time.Minute)) }

func fromUnix(seconds int64) models.Time {
	return models.Time(0).Add(time.Duration(seconds) * time.Second)
}

func day(at models.Time) string { return at.Time().Format("2 Jan 2006") }
