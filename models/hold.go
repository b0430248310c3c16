package models

import "github.com/farecap/farecap/budget"

// Hold is a call's worst case, set aside while the call is out.
type Hold struct {
	ID       int64 `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	TenantID int64 `cbor:"2,keyasint,omitempty"`
	RunID    int64 `cbor:"3,keyasint,omitempty"`
	NodeID   int64 `cbor:"4,keyasint,omitempty"`
	At       Time  `cbor:"5,keyasint,omitempty"`
	Spender
	Task        string       `cbor:"6,keyasint,omitempty"`
	Model       string       `cbor:"7,keyasint,omitempty"`
	Flags       Flags        `cbor:"8,keyasint,omitempty"`
	Charge      budget.Money `cbor:"9,keyasint,omitempty"`
	Tokens      int64        `cbor:"10,keyasint,omitempty"`
	OutputLimit int64        `cbor:"11,keyasint,omitempty"`
	// RunDiscount is the part of Charge that the run's own cap doesn't hold, because the prompt cache is relied on.
	RunDiscount budget.Money `cbor:"12,keyasint,omitempty"`
	Owners      HoldOwners   `cbor:"13,keyasint,omitzero" json:",omitzero"`
	Durable     Durable      `cbor:"14,keyasint,omitzero" json:",omitzero"`
}

// Amounts is what the hold keeps from the limits.
func (h *Hold) Amounts() budget.Amounts {
	return budget.Amounts{Charge: h.Charge, Tokens: h.Tokens, Turns: h.turns()}
}
