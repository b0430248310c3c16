package models

import (
	"github.com/farecap/farecap/budget"
)

// EntryKind is what an entry is for.
type EntryKind string

// The kinds of entry.
const (
	CallEntry EntryKind = "call"
	// ChargeEntry is spend outside the gateway.
	ChargeEntry EntryKind = "charge"
	// CreditEntry comes off what Stripe gets. It never refills a cap.
	CreditEntry EntryKind = "credit"
	// ReleaseEntry gives an unconfirmed amount back to the caps.
	ReleaseEntry EntryKind = "release"
	// GrantEntry adds prepaid credit. ExpiryEntry and WithdrawalEntry take unused credit away, and the latter can reinstate it.
	GrantEntry      EntryKind = "grant"
	ExpiryEntry     EntryKind = "expiry"
	WithdrawalEntry EntryKind = "withdrawal"
)

// Entry is one ledger row of money. It is never edited or deleted.
type Entry struct {
	TenantID int64 `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	// Seq numbers a tenant's entries from 1, without gaps, in the order that they were committed.
	Seq int64 `cbor:"2,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	// RunID is 0 for a credit that names no run.
	RunID  int64 `cbor:"3,keyasint,omitempty"`
	HoldID int64 `cbor:"4,keyasint,omitempty"`
	// Ref makes a repeat of the same charge or credit count once.
	Ref string `cbor:"5,keyasint,omitempty"`
	// At is when the hold was granted, which fixes the entry's day and period. Slot is its Rollup's.
	At   Time      `cbor:"6,keyasint,omitempty"`
	Slot Time      `cbor:"7,keyasint,omitempty"`
	Kind EntryKind `cbor:"8,keyasint,omitempty"`
	Spender
	Task  string `cbor:"9,keyasint,omitempty"`
	Model string `cbor:"10,keyasint,omitempty"`
	Flags Flags  `cbor:"11,keyasint,omitempty"`
	Sums
	Detail Detail `cbor:"12,keyasint"`
}

// Spender says who made a call or a charge.
type Spender struct {
	// KeyID is 0 for a person or a workflow, and UserLabel is empty if no end user was named.
	KeyID     int64  `cbor:"22,keyasint,omitempty"`
	UserLabel string `cbor:"23,keyasint,omitempty"`
}

// Sums are the figures of an entry that add up.
type Sums struct {
	InputTokens  int64        `cbor:"40,keyasint,omitempty"`
	OutputTokens int64        `cbor:"41,keyasint,omitempty"`
	Cost         budget.Money `cbor:"42,keyasint,omitempty"`
	Charge       budget.Money `cbor:"43,keyasint,omitempty"`
	// Unconfirmed is negative in a correction or a release.
	Unconfirmed budget.Money `cbor:"44,keyasint,omitempty"`
	// Covered is the part of Charge that included usage paid for, and Owed the part to be billed.
	Covered  budget.Money `cbor:"45,keyasint,omitempty"`
	Owed     budget.Money `cbor:"46,keyasint,omitempty"`
	Credited budget.Money `cbor:"47,keyasint,omitempty"`
	// Drawn is the part of Charge that grants paid for. Granted is any other change of the prepaid balance.
	Drawn   budget.Money `cbor:"48,keyasint,omitempty"`
	Granted budget.Money `cbor:"49,keyasint,omitempty"`
	// Earned is what had been paid for the credit that was drawn or expired. It is negative in a refund.
	Earned budget.Money `cbor:"50,keyasint,omitempty"`
	// Saved and SavedCost are the charge and the cost that a cache hit avoided.
	Saved     budget.Money `cbor:"51,keyasint,omitempty"`
	SavedCost budget.Money `cbor:"52,keyasint,omitempty"`
	// PossibleLoss is what a call that ended without usage may have cost beyond Cost. It is for admins alone.
	PossibleLoss budget.Money `cbor:"53,keyasint,omitempty"`
	budget.Quantities
}

// Add adds other to s.
func (s *Sums) Add(other Sums) {
	s.InputTokens += other.InputTokens
	s.OutputTokens += other.OutputTokens
	s.Cost += other.Cost
	s.Charge += other.Charge
	s.Unconfirmed += other.Unconfirmed
	s.Covered += other.Covered
	s.Owed += other.Owed
	s.Credited += other.Credited
	s.Drawn += other.Drawn
	s.Granted += other.Granted
	s.Earned += other.Earned
	s.Saved += other.Saved
	s.SavedCost += other.SavedCost
	s.PossibleLoss += other.PossibleLoss
	s.Quantities.Add(other.Quantities)
}

// Happened returns when the entry's own event took place, or 0 for an old release, which has only its call's time.
func (e *Entry) Happened() Time {
	if e.Kind == ReleaseEntry {
		return e.Detail.Booked
	}
	return e.At
}

// IsCall reports whether the entry counts as a model call. A correction is part of an earlier one.
func (e *Entry) IsCall() bool { return e.Kind == CallEntry && !e.Flags.Has(Correction) }

// IsTurn reports whether the entry used one of its run's turns. A failed call gives its turn back.
func (e *Entry) IsTurn() bool { return e.IsCall() && !e.Flags.Has(CallFailed) }
