package billing

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// A lease is short and renewed often, so that a sync after a crash waits seconds for it, not minutes.
const (
	leaseLength  = 4 * time.Second
	leaseRenewal = time.Second
	leasePoll    = 50 * time.Millisecond
)

var errBusy = models.Errorf(models.Conflict, "Another sync is working on this customer. Try again in a moment.")

// lease is the sole right to work on a customer, among all processes and nodes.
type lease struct {
	*Service
	customer customer
	token    string
	// open is the customer's open batches, from when they are read until the next commit.
	open []*Batch
	// released says that the lease was given up with its last write.
	released bool
}

// withLease waits for a customer's lease until ctx ends, and keeps it while do runs.
func (s *Service) withLease(ctx context.Context, id string, live bool, do func(*lease) error) error {
	l := &lease{Service: s, token: rand.Text()}
	if err := l.take(ctx, id, live); err != nil {
		return err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for sleep(renewing, leaseRenewal) == nil {
			_ = l.renew(s.store.Write.WithContext(renewing)) // A lost lease fails the next commit.
		}
	})
	defer func() {
		stop()
		renewer.Wait()
		if !l.released {
			l.row(s.store.Write).Update("lease_until", 0) // If this fails, the lease runs out by itself.
		}
	}()
	return do(l)
}

func (l *lease) take(ctx context.Context, id string, live bool) error {
	const query = `INSERT INTO stripe_customers (id, live, lease, lease_until) VALUES (?, ?, ?, ?)
		ON CONFLICT (id, live) DO UPDATE SET lease = excluded.lease, lease_until = excluded.lease_until
		WHERE stripe_customers.lease_until <= ? OR stripe_customers.lease_until > ? RETURNING *`
	for {
		now := l.now()
		taken := l.store.Write.WithContext(context.WithoutCancel(ctx)).Raw(query, id, live, l.token, now.Add(leaseLength), now, now.Add(clockJump)).Scan(&l.customer)
		if taken.Error != nil || taken.RowsAffected == 1 {
			return taken.Error
		}
		if sleep(ctx, leasePoll) != nil {
			return errBusy
		}
	}
}

func (l *lease) row(db *gorm.DB) *gorm.DB {
	return db.Table("stripe_customers").Where("id = ? AND live = ? AND lease = ?", l.customer.ID, l.customer.Live, l.token)
}

// renew also fences a transaction: it fails if someone else has taken the lease over.
func (l *lease) renew(tx *gorm.DB) error {
	return updatedOne(l.row(tx).Update("lease_until", l.now().Add(leaseLength)), errBusy)
}

// commit writes under the lease, even once ctx has ended: what Stripe has answered must be kept.
func (l *lease) commit(ctx context.Context, write func(tx *gorm.DB) error) error {
	l.open = nil
	ctx = context.WithoutCancel(ctx)
	if err := l.store.Fold(ctx); err != nil { // write may read the ledger.
		return err
	}
	return l.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := l.renew(tx); err != nil {
			return err
		}
		return write(tx)
	})
}

func (l *lease) saveCustomer(tx *gorm.DB) error {
	return l.row(tx).Select("*").Updates(l.customer).Error
}

// saveAndRelease is the last write under a lease. Clearing the token keeps a late renewal from taking it again.
func (l *lease) saveAndRelease(ctx context.Context) error {
	type unleased struct {
		Customer   customer `gorm:"embedded"`
		Lease      string
		LeaseUntil models.Time
	}
	err := updatedOne(l.row(l.store.Write.WithContext(ctx)).Select("*").Omit("id", "live").Updates(unleased{Customer: l.customer}), errBusy)
	l.released = err == nil
	return err
}

func (l *lease) saveBatches(ctx context.Context, batches ...*Batch) error {
	if len(batches) == 0 {
		return nil
	}
	return l.commit(ctx, func(tx *gorm.DB) error {
		for _, batch := range batches {
			if err := tx.Save(batch).Error; err != nil {
				return err
			}
		}
		return nil
	})
}

// own selects the customer's batches or invoice lines.
func (l *lease) own(ctx context.Context) *gorm.DB {
	return l.store.Read.WithContext(ctx).Where("customer = ? AND live = ?", l.customer.ID, l.customer.Live)
}

func (l *lease) openBatches(ctx context.Context) ([]*Batch, error) {
	if l.open == nil {
		open := []*Batch{}
		if err := l.own(ctx).Where(isOpen).Order("id").Find(&open).Error; err != nil {
			return nil, err
		}
		l.open = open
	}
	return l.open, nil
}

func (l *lease) stampedIn(ctx context.Context, span models.Span) (batches []*Batch, err error) {
	err = l.own(ctx).Where("stamp >= ? AND stamp < ?", max(span.Start, 1), span.End).Find(&batches).Error
	return batches, err
}
