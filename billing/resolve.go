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

// Resolution is a person's answer to an Issue.
type Resolution struct {
	Kind IssueKind `json:"kind" enum:"customer,batch,summary,invoice,credit"`
	ID   int64     `json:"id"`
	// Correct picks the issue's Correct, and otherwise its Leave.
	Correct bool `json:"correct"`
	// Separate picks the issue's Separate.
	Separate bool `json:"usage_subscription,omitzero" doc:"Add a separate usage subscription, if the billing issue offers that option"`
}

var errDecided = models.Errorf(models.Conflict, "That has changed, or someone has already resolved it. Reload and check again.")

// Resolve applies a decision about one of a tenant's billing issues. Any money that it frees goes with the next sync.
func (s *Service) Resolve(ctx context.Context, actor models.Actor, slug string, decision Resolution) error {
	connection, err := s.Connection(ctx, actor)
	if err != nil {
		return err
	}
	standing, issue, err := s.findIssue(ctx, connection.Live, slug, decision)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	chosen := issue.Leave
	if decision.Correct {
		chosen = issue.Correct
	}
	if decision.Separate {
		chosen = issue.Separate
	}
	if chosen == "" {
		return models.Errorf(models.InvalidRequest, "That can't be resolved here. %s", issue.NextStep)
	}
	if issue.Kind == SubscriptionIssue && chosen != issue.Leave {
		setup := UsageSubscription
		if issue.Separate != "" && !decision.Separate {
			setup = AddItem
		}
		if err = s.addMeteredPrice(ctx, standing.Customer, setup); err != nil {
			return err
		}
	}
	edit := store.Edit{Action: "billing.resolve", Subject: slug + ": " + chosen + ". " + issue.Problem, TenantID: standing.TenantID, Signal: store.Progressed}
	err = s.withLease(ctx, issue.customer, connection.Live, func(l *lease) error {
		return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
			r := resolution{lease: l, Resolution: decision, tx: tx, tenant: standing.tenant, meter: connection.Meter}
			return r.apply()
		})
	})
	if err != nil {
		return err
	}
	return s.resolveAlerts(ctx)
}

func (s *Service) findIssue(ctx context.Context, live bool, slug string, decision Resolution) (*Standing, Issue, error) {
	standings, err := s.standings(ctx, live, where("slug = ?", models.Storable(slug, models.MaxNameLength)))
	if err != nil {
		return nil, Issue{}, err
	}
	if len(standings) == 0 {
		return nil, Issue{}, models.Errorf(models.NotFound, "There is no such tenant.")
	}
	issues := standings[0].Issues
	at := slices.IndexFunc(issues, func(issue Issue) bool { return issue.Kind == decision.Kind && issue.ID == decision.ID })
	if at < 0 {
		return nil, Issue{}, errDecided
	}
	return standings[0], issues[at], nil
}

// resolution applies a decision in one transaction, checking again under the lease that it still holds.
type resolution struct {
	*lease
	Resolution
	tx     *gorm.DB
	tenant models.Tenant
	meter  string
	book   *book
}

func (r *resolution) apply() error {
	err := r.renew(r.tx)
	if err != nil {
		return err
	}
	r.book, err = loadBook(r.tx, r.customer.Live, r.tenant.ID)
	if err != nil {
		return err
	}
	switch r.Kind {
	case SubscriptionIssue:
		err = r.subscription()
	case CreditIssue:
		err = r.credit()
	case BatchIssue:
		err = r.batch()
	case SummaryIssue:
		err = r.summary()
	case InvoiceIssue:
		err = r.invoice()
	}
	if err != nil {
		return err
	}
	r.customer.Due = r.now()
	r.customer.ClaimAt = r.now()
	return r.saveCustomer(r.tx)
}

func (r *resolution) exclude(reason Reason, amount budget.Money, at models.Time) error {
	return excludeAmount(r.tx, r.book.cursor, reason, amount, min(at, r.now()))
}

// subscription notes that the metered price was added, or writes off all that is waiting, credit included.
func (r *resolution) subscription() error {
	if r.Correct || r.Separate {
		r.customer.SubscriptionProblem = Fits
		return nil
	}
	pending, err := r.book.claim(r.tx, r.now())
	if err != nil {
		return err
	}
	unapplied := pending.after.unappliedCredit()
	pending.after.takeCredit(unapplied)
	if err = pending.save(r.tx, r.now()); err != nil {
		return err
	}
	var waived []*Batch
	const waive = "UPDATE batches SET state = ? WHERE tenant_id = ? AND live = ? AND state = ? RETURNING value"
	if err = r.tx.Raw(waive, Waived, r.tenant.ID, r.customer.Live, Ready).Scan(&waived).Error; err != nil {
		return err
	}
	return r.exclude(WrittenOff, totalValue(waived)-unapplied, r.now())
}

func (r *resolution) credit() error {
	var credit stripeCredit
	if err := r.tx.Take(&credit, r.ID).Error; err != nil {
		return err
	}
	switch {
	case credit.State != creditHeld:
		return errDecided
	case r.Correct:
		return r.book.returnCredit(r.tx, &credit)
	}
	if err := r.tx.Model(&credit).Update("state", creditReturned).Error; err != nil {
		return err
	}
	return r.exclude(WrittenOff, -credit.Value, r.now())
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
	if err := r.tx.Model(&batch).Update("state", Waived).Error; err != nil {
		return err
	}
	return r.exclude(WrittenOff, batch.Value, r.now())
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
	if c.Difference > 0 && c.DifferenceUntil != 0 {
		row.Stamp = c.DifferenceUntil.Add(-time.Second)
	}
	var err error
	switch {
	case !r.Correct && c.Difference > 0:
		err = r.exclude(FoundInStripe, -c.Difference, row.Stamp)
		if err == nil {
			err = r.carry(0)
		}
	case !r.Correct:
		err = r.exclude(WrittenOff, -c.Difference, r.now())
	case c.Difference < 0:
		row.State = Adopted
		err = r.carry(-c.Difference)
	default:
		row.State = Adopted
		if lost := c.Difference - c.CountedTwice; lost > 0 {
			err = r.book.adoptUsage(r.tx, lost, cmp.Or(c.DifferenceUntil, r.now()), r.now())
		}
		if err == nil {
			err = r.carry(-c.CountedTwice)
		}
	}
	c.Difference = 0
	if err != nil {
		return err
	}
	return r.tx.Create(&row).Error
}

func (r *resolution) invoice() error {
	var line InvoiceLine
	if err := r.tx.Take(&line, r.ID).Error; err != nil {
		return err
	}
	if line.Verdict != Differs {
		return errDecided
	}
	if err := r.tx.Model(&line).Update("verdict", Resolved).Error; err != nil {
		return err
	}
	missing := line.Batched - line.Billed
	switch {
	case r.Correct:
		return r.carry(missing)
	case missing < 0:
		return r.exclude(FoundInStripe, missing, r.now())
	}
	return r.exclude(WrittenOff, missing, r.now())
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
