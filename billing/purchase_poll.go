package billing

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	purchasesJob jobs.Kind = "billing.purchases"
	// An unsettled purchase is read again after a twentieth of its age, within these bounds. Balances are
	// compared with their top-up thresholds at the lower one.
	minPollGap = 10 * time.Second
	maxPollGap = time.Hour
	// listOverlap covers a clock that differs from Stripe's, and objects that are listed late.
	listOverlap = 10 * time.Minute
	listTimeout = 5 * time.Minute
	// alertAfter is how long the lists may be unreadable before an admin hears of it.
	alertAfter = 6 * time.Hour
)

// listedTo is when the account's payments, refunds and disputes were last listed, in a mode.
func listedTo(live bool) store.Setting[models.Time] {
	return store.Setting[models.Time]("payments_listed_in " + modeName(live))
}

func (s *Service) schedulePurchases(ctx context.Context, queue *jobs.Queue) error {
	queue.HandleRecurring(purchasesJob, passEvery, func(ctx context.Context, _ jobs.Job) (time.Time, error) {
		gap, err := s.syncPurchases(ctx, false)
		return s.store.Clock().Add(gap), err
	})
	return jobs.Put(s.store.Write.WithContext(ctx), purchasesJob, "", s.store.Clock())
}

func (s *Service) wakePurchases(db *gorm.DB) error {
	defer s.store.Publish(store.Queued, 0)
	return jobs.Put(db, purchasesJob, "", s.store.Clock())
}

// syncPurchases starts the top-ups that are needed, and reads each purchase that is due, or if asked each unsettled
// one. It returns how long to wait until the next time. A failure of Stripe's is retried then, and is no error.
func (s *Service) syncPurchases(ctx context.Context, asked bool) (gap time.Duration, err error) {
	c, err := s.client(ctx)
	if errors.Is(err, errNoKey) || s.config.Ledger == nil {
		return passEvery, nil
	}
	if err != nil {
		return passEvery, err
	}
	var used bool
	const sellsCredit = "SELECT EXISTS (SELECT 1 FROM plans WHERE credit_packs LIKE '[{%') OR EXISTS (SELECT 1 FROM purchases)"
	if err = s.store.Read.WithContext(ctx).Raw(sellsCredit).Scan(&used).Error; err != nil || !used {
		return passEvery, err
	}
	if err = s.startTopUps(ctx, c.live); err != nil {
		return passEvery, err
	}
	due, err := s.duePurchases(ctx, c.live, asked)
	if err != nil {
		return passEvery, err
	}
	// A card is charged only just after the lists are read: they have disputes, and the top-ups that a restore has lost.
	charges := func(purchase *Purchase) bool { return purchase.Automatic && purchase.State == PurchaseOpen }
	listErr := s.listPayments(ctx, c, asked || slices.ContainsFunc(due, charges))
	if due, err = s.duePurchases(ctx, c.live, asked); err != nil {
		return passEvery, err
	}
	if listErr != nil {
		due = slices.DeleteFunc(due, charges)
	}
	if err = s.reportFailure(ctx, c.live, cmp.Or(s.followAll(ctx, c, due), listErr)); err != nil {
		return passEvery, err
	}
	return s.nextGap(ctx, c.live)
}

// duePurchases also takes those that seem to be due far ahead, which a clock that had jumped has planned.
func (s *Service) duePurchases(ctx context.Context, live, asked bool) (due []*Purchase, err error) {
	now := s.now()
	err = s.store.Read.WithContext(ctx).Where("due <> 0 AND live = ? AND (due <= ? OR due > ? OR ? AND state <> ?)", live, now, now.Add(maxWait), asked, PurchasePaid).
		Order("due").Limit(store.BatchSize).Find(&due).Error
	return due, err
}

func (s *Service) nextGap(ctx context.Context, live bool) (time.Duration, error) {
	db := s.store.Read.WithContext(ctx)
	var topUps int64
	if err := db.Model(&AutoTopUp{}).Where("live = ? AND paused = ''", live).Count(&topUps).Error; err != nil || topUps > 0 {
		return minPollGap, err
	}
	var next models.Time
	err := db.Model(&Purchase{}).Where("due <> 0 AND live = ?", live).Select("COALESCE(MIN(due), 0)").Scan(&next).Error
	if next == 0 {
		return passEvery, err
	}
	return min(max(next.Sub(s.now()), minPollGap), passEvery), err
}

// followAll returns one of the failures, and one of Farecap's own if there is any.
func (s *Service) followAll(ctx context.Context, c *client, purchases []*Purchase) (failure error) {
	var mu sync.Mutex
	eachAtOnce(purchases, func(purchase *Purchase) {
		err := s.follow(ctx, c, purchase)
		mu.Lock()
		defer mu.Unlock()
		if failure == nil || models.Is(err, models.Internal) {
			failure = err
		}
	})
	return failure
}

// follow reads one purchase from Stripe, and plans the next read unless something else has done so meanwhile.
func (s *Service) follow(ctx context.Context, c *client, purchase *Purchase) (err error) {
	reading, cancel := context.WithTimeout(ctx, 2*operationTimeout)
	defer cancel()
	now := s.now()
	due := now.Add(min(max(now.Sub(purchase.Created)/20, minPollGap), maxPollGap))
	if purchase.State == PurchasePaid {
		var next models.Time
		if next, err = s.followReversals(reading, c, purchase); err == nil {
			due = next
		}
	} else {
		err = s.settle(reading, c, purchase)
	}
	unchanged := s.store.Write.WithContext(ctx).Model(&Purchase{}).Where("id = ? AND state = ? AND due = ?", purchase.ID, purchase.State, purchase.Due)
	return cmp.Or(unchanged.Update("due", due).Error, err)
}

// reportFailure alerts the admins, once a day, to a key that lacks a permission or a failure that has lasted.
func (s *Service) reportFailure(ctx context.Context, live bool, failure error) error {
	if failure == nil || models.Is(failure, models.Internal) {
		return failure
	}
	slog.Warn("reading purchases of credit from Stripe", "error", failure)
	listed, err := listedTo(live).Get(s.store.Read.WithContext(ctx))
	message := models.AsError(failure).Message
	switch {
	case refusesKey(failure):
		message = "Stripe refused the key. It must write customers, Checkout Sessions and PaymentIntents, and read payment methods, refunds and disputes."
	case err != nil || listed == 0 || s.now() < listed.Add(alertAfter):
		return err
	}
	return s.raise(s.store.Write.WithContext(ctx), models.Alert{
		Type: models.BillingNeeded, At: s.now(), Once: "purchases " + day(s.now()), Critical: true,
		Message: "Purchases of credit can't be checked, so paid credit may be late and no top-up is made. " + message,
	})
}

// followSoon makes the purchase with a Checkout Session or a PaymentIntent due, if it can still change.
func (s *Service) followSoon(db *gorm.DB, ids ...string) error {
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" || models.CheckName("id", id) != nil })
	moved := db.Model(&Purchase{}).Where("(session IN ? OR payment_intent IN ?) AND state NOT IN ?", ids, ids, []PurchaseState{PurchaseFailed, PurchaseExpired}).
		Update("due", s.now())
	if moved.Error != nil || moved.RowsAffected == 0 {
		return moved.Error
	}
	return s.wakePurchases(db)
}
