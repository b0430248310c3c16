package billing

import (
	"crypto/rand"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// BatchState is how far a batch has come.
type BatchState string

// The states. A batch that goes well is Ready, Uncertain while it is out, Accepted, then Confirmed.
const (
	Ready     BatchState = "ready"
	Uncertain BatchState = "uncertain"
	Accepted  BatchState = "accepted"
	// Confirmed batches have been seen in Stripe's summaries.
	Confirmed BatchState = "confirmed"
	// Held batches wait for a person.
	Held BatchState = "held"
	// Void batches never reached Stripe, and were replaced. Waived ones were given up by a person.
	Void   BatchState = "void"
	Waived BatchState = "waived"
	// Carried batches came to less than a unit, or to a credit, which went to the next.
	Carried BatchState = "carried"
	// Adopted and Foreign rows record a difference found in Stripe, which a person set against what
	// the tenant owes, or left. They have no entries, and only they can be negative.
	Adopted BatchState = "adopted"
	Foreign BatchState = "foreign"
)

// isOpen repeats the condition of the index batches_open word for word.
const isOpen = "state IN ('ready', 'uncertain', 'accepted', 'held')"

var exportedStates = []BatchState{Accepted, Confirmed, Adopted}

// Batch is a frozen range of a tenant's entries on its way to Stripe.
type Batch struct {
	ID         int64 `gorm:"primaryKey"`
	Identifier string
	TenantID   int64
	Live       bool
	// Customer is frozen when the batch is made, and Meter and Stamp at its first attempt.
	Customer, Meter   string
	FirstSeq, LastSeq int64
	// FirstAt and LastAt are the times of its first and last entry.
	FirstAt, LastAt models.Time
	// Value is Owed − Credited + CarriedIn, rounded down to whole units. The rest is carried on.
	Owed, Credited, CarriedIn, Value budget.Money
	State                            BatchState
	// Stamp is the event's timestamp, which picks its invoice. Deadline is when resending stops being safe.
	Stamp, Deadline models.Time
	Attempts        int64
	LastAttempt     models.Time
	// Missed is when a read-back first found it missing.
	Missed   models.Time
	Replaces int64
	// Note says why it is held.
	Note    string
	Created models.Time
}

// Units is the batch's value as Stripe gets it.
func (b *Batch) Units() int64 { return int64(b.Value / Unit) }

// CarriedOut is what the batch leaves to the next.
func (b *Batch) CarriedOut() budget.Money { return b.Owed - b.Credited + b.CarriedIn - b.Value }

func (b *Batch) in(states ...BatchState) bool { return slices.Contains(states, b.State) }

// inStripe reports whether Stripe is known to have counted it.
func (b *Batch) inStripe() bool { return b.in(Confirmed, Adopted, Foreign) }

// sent reports whether Stripe has it, or has accepted it.
func (b *Batch) sent() bool { return b.inStripe() || b.State == Accepted }

// inDoubt reports whether it went out, and Stripe may or may not have counted it.
func (b *Batch) inDoubt() bool { return b.in(Uncertain, Accepted, Held) && b.Attempts > 0 }

// sendable reports whether sending it now can't count it twice.
func (b *Batch) sendable(now models.Time) bool {
	return b.State == Ready || b.State == Uncertain && now < b.Deadline
}

// replace voids a batch that never reached Stripe, and makes another for the same entries.
func (b *Batch) replace(tx *gorm.DB, customer, identifier string, now models.Time) error {
	b.State = Void
	if err := tx.Save(b).Error; err != nil {
		return err
	}
	return tx.Create(&Batch{
		Identifier: identifier, TenantID: b.TenantID, Live: b.Live, Customer: customer, State: Ready, Replaces: b.ID, Created: now,
		FirstSeq: b.FirstSeq, LastSeq: b.LastSeq, FirstAt: b.FirstAt, LastAt: b.LastAt,
		Owed: b.Owed, Credited: b.Credited, CarriedIn: b.CarriedIn, Value: b.Value,
	}).Error
}

func randomIdentifier() string { return identifierPrefix + rand.Text() }

func totalValue(batches []*Batch) budget.Money {
	return sum(batches, func(*Batch) bool { return true })
}

func sum(batches []*Batch, counts func(*Batch) bool) (total budget.Money) {
	for _, batch := range batches {
		if counts(batch) {
			total += batch.Value
		}
	}
	return total
}
