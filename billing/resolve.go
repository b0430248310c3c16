package billing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Decision is a person's answer to a Matter.
type Decision struct {
	Kind MatterKind `json:"kind" enum:"customer,batch,summary,invoice"`
	ID   int64      `json:"id"`
	// Correct picks the matter's Correct, and otherwise its Leave.
	Correct bool `json:"correct"`
}

var errDecided = models.Errorf(models.Conflict, "That has changed, or someone has already decided it. Look again.")

// Resolve applies a decision about one of a tenant's matters. Any money that it frees goes with the next sync.
func (s *Service) Resolve(ctx context.Context, actor models.Actor, slug string, decision Decision) error {
	connection, err := s.Connection(ctx, actor)
	if err != nil {
		return err
	}
	standing, matter, err := s.findMatter(ctx, connection.Live, slug, decision)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	chosen := matter.Leave
	if decision.Correct {
		chosen = matter.Correct
	}
	if chosen == "" {
		return models.Errorf(models.InvalidRequest, "That can't be decided here. %s", matter.NextStep)
	}
	if matter.Kind == MisfitMatter {
		if err = s.addMeteredPrice(ctx, standing.Customer); err != nil {
			return err
		}
	}
	edit := store.Edit{Action: "billing.resolve", Subject: slug + ": " + chosen + ". " + matter.Problem, TenantID: standing.TenantID, Signal: store.Progressed}
	return s.withLease(ctx, standing.customerOf(matter), connection.Live, func(l *lease) error {
		return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
			r := resolution{lease: l, Decision: decision, tx: tx, tenant: standing.tenant, meter: connection.Meter}
			return r.apply()
		})
	})
}

func (s *Service) findMatter(ctx context.Context, live bool, slug string, decision Decision) (*Standing, Matter, error) {
	standings, err := s.standings(ctx, live, where("slug = ?", models.Storable(slug, models.LongestName)))
	if err != nil {
		return nil, Matter{}, err
	}
	if len(standings) == 0 {
		return nil, Matter{}, models.Errorf(models.NotFound, "There is no such tenant.")
	}
	matters := standings[0].Matters
	at := slices.IndexFunc(matters, func(m Matter) bool { return m.Kind == decision.Kind && m.ID == decision.ID })
	if at < 0 {
		return nil, Matter{}, errDecided
	}
	return standings[0], matters[at], nil
}

// customerOf differs from the linked customer for a batch that was made before a new link.
func (s *Standing) customerOf(matter Matter) string {
	for _, batch := range s.open {
		if matter.Kind == BatchMatter && batch.ID == matter.ID {
			return batch.Customer
		}
	}
	return s.Customer
}

// resolution applies a decision in one transaction, checking again under the lease that it still holds.
type resolution struct {
	*lease
	Decision
	tx     *gorm.DB
	tenant models.Tenant
	meter  string
}

func (r *resolution) apply() error {
	err := r.renew(r.tx)
	if err != nil {
		return err
	}
	switch r.Kind {
	case MisfitMatter:
		r.customer.Misfit = Fits
	case BatchMatter:
		err = r.batch()
	case SummaryMatter:
		err = r.summary()
	case InvoiceMatter:
		err = r.invoice()
	}
	if err != nil {
		return err
	}
	r.customer.Due, r.customer.ClaimAt = r.now(), r.now()
	return r.saveCustomer(r.tx)
}

func (r *resolution) batch() error {
	var batch Batch
	if err := r.tx.Take(&batch, r.ID).Error; err != nil {
		return err
	}
	switch {
	case batch.State != Held:
		return errDecided
	case r.Correct:
		return batch.replace(r.tx, cmp.Or(r.tenant.StripeCustomer, batch.Customer), randomIdentifier(), r.now())
	}
	return r.tx.Model(&batch).Update("state", Waived).Error
}

// summary records the difference as a row among the batches, so that the next comparison adds up.
func (r *resolution) summary() error {
	c := &r.customer
	if c.Difference != budget.Money(r.ID)*Unit {
		return errDecided
	}
	row := Batch{
		Identifier: randomIdentifier(), TenantID: r.tenant.ID, Live: c.Live, Customer: c.ID, Meter: r.meter,
		Value: c.Difference, State: Foreign, Stamp: c.DifferenceAt.Add(time.Minute - time.Second), Created: r.now(),
	}
	var carry budget.Money
	if r.Correct {
		row.State, carry = Adopted, -c.Difference
	}
	c.Difference = 0
	return cmp.Or(r.tx.Create(&row).Error, r.carry(carry))
}

func (r *resolution) invoice() error {
	var line InvoiceLine
	if err := r.tx.Take(&line, r.ID).Error; err != nil {
		return err
	}
	if line.Verdict != Differs {
		return errDecided
	}
	if err := r.tx.Model(&line).Update("verdict", Resolved).Error; err != nil || !r.Correct {
		return err
	}
	return r.carry(line.Batched - line.Billed)
}

// carry adds to the tenant's next batch. It also starts a new chain of identifiers, since Stripe may
// have seen the old chain's next ones from the database that a backup replaced.
func (r *resolution) carry(amount budget.Money) error {
	position := cursor{TenantID: r.tenant.ID, Live: r.customer.Live}
	if err := r.tx.Limit(1).Find(&position, "tenant_id = ? AND live = ?", position.TenantID, position.Live).Error; err != nil {
		return err
	}
	position.Carry += amount
	position.Identifier = randomIdentifier()
	return store.Put(r.tx, &position)
}
