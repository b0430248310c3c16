package models

// Conversation is what a call leaves for the later calls that continue it. It is stored with the call's entry.
type Conversation struct {
	Lines     []*BudgetLine     `cbor:"22,keyasint,omitempty"`
	Objects   []*ProviderObject `cbor:"23,keyasint,omitempty"`
	Reasoning []*KeptReasoning  `cbor:"29,keyasint,omitempty"`
}

// Add appends other's rows.
func (c *Conversation) Add(other Conversation) {
	c.Lines = append(c.Lines, other.Lines...)
	c.Objects = append(c.Objects, other.Objects...)
	c.Reasoning = append(c.Reasoning, other.Reasoning...)
}

// BudgetLine is a line that was added to a conversation. The caller never saw it, so it is put back
// whenever that history returns: a changed history misses the prompt cache, or is refused.
type BudgetLine struct {
	TenantID int64  `cbor:"1,keyasint,omitempty" gorm:"primaryKey"`
	ID       []byte `cbor:"2,keyasint,omitempty" gorm:"primaryKey"`
	Line     string `cbor:"3,keyasint,omitempty"`
	At       Time   `cbor:"4,keyasint,omitempty"`
}

// ProviderObject is something that a tenant's call made at a provider: a stored response or one of
// its items, a container, a file, a run's prompt cache. Tenants share the admin's account there, so this is all that
// keeps one from reading another's.
type ProviderObject struct {
	TenantID int64  `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	ID       string `cbor:"2,keyasint,omitempty" gorm:"primaryKey"`
	// Tokens bounds what recalling it adds to a prompt.
	Tokens int64 `cbor:"3,keyasint,omitempty"`
	// Withheld is JSON for its tool calls that the caller never saw, or empty.
	Withheld string `cbor:"4,keyasint,omitempty"`
	// Tools is JSON for the tools of the thread that it ends, or empty.
	Tools string `cbor:"5,keyasint,omitempty"`
	At    Time   `cbor:"6,keyasint,omitempty"`
	// Provider is the one that has it, or empty if that is not known.
	Provider string `cbor:"7,keyasint,omitempty"`
}

// KeptReasoning is the reasoning of one translated reply that called tools. Clients drop what their own protocol
// doesn't have, and must not pass it to another vendor, so it stays here.
type KeptReasoning struct {
	TenantID int64  `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	ID       []byte `cbor:"2,keyasint,omitempty" gorm:"primaryKey"`
	// Sealed is JSON, encrypted, as a model's thoughts repeat what it was told.
	Sealed string `cbor:"3,keyasint,omitempty"`
	At     Time   `cbor:"4,keyasint,omitempty"`
}

// TableName implements GORM's Tabler.
func (KeptReasoning) TableName() string { return "kept_reasoning" }
