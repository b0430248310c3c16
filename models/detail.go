package models

import (
	"database/sql/driver"

	"github.com/farecap/farecap/budget"
)

// Asked is what a call asked for: enough to explain its decision, and to decide it again.
type Asked struct {
	// Protocol is empty for a workflow's call, which any model can serve.
	Protocol string `json:"protocol,omitzero"`
	// Model is the request's own model field.
	Model   string       `json:"model,omitzero"`
	Output  int64        `json:"output,omitzero"`
	NoLimit bool         `json:"no_limit,omitzero"`
	Bound   budget.Bound `json:"bound,omitzero"`
	// Keep is money that the call had to leave unspent.
	Keep budget.Money `json:"keep,omitzero"`
	// Counted says that the bound was tightened by counting.
	Counted bool `json:"counted,omitzero"`
	// SingleCall says that the call named no run, and so had one to itself.
	SingleCall bool `json:"single_call,omitzero"`
}

// Detail says how an entry or an event came about. Passes, Reported and Markup reveal cost:
// they are for admins alone.
type Detail struct {
	Asked Asked `json:"asked,omitzero"`
	// OutputLimit and Held are what the decision gave the call.
	OutputLimit int64        `json:"output_limit,omitzero"`
	Held        budget.Money `json:"held,omitzero"`
	WaitedMS    int64        `json:"waited_ms,omitzero"`
	// Ended is when the call's outcome was known. It is 0 for a call that held nothing of its own, and in rows of format 11.
	Ended Time `json:"ended,omitzero"`
	// Provider is the one that was called, if the model has several. It is for admins alone.
	Provider string `json:"provider,omitzero"`
	// Cut says that the answer ended at OutputLimit, which was lower than its caller asked for.
	Cut bool `json:"cut,omitzero"`
	// Outage says that the provider dropped the call at once, so its possible loss is never the tenant's doing.
	Outage bool `json:"outage,omitzero"`
	// CachedPrefix is how many input tokens were held at the cache-read rate against the run's cap.
	CachedPrefix int64 `json:"cached_prefix,omitzero"`
	// Reason is why it was refused, downgraded or trimmed, or would have been.
	Reason *budget.Reason `json:"reason,omitzero"`
	// Stuck marks a tool call at which its run was found to repeat itself.
	Stuck bool `json:"stuck,omitzero"`
	// WouldUse is the model that enforcing would have switched to.
	WouldUse string        `json:"would_use,omitzero"`
	Passes   []budget.Pass `json:"passes,omitzero"`
	// Reported is a cost that the provider named itself, and that was booked in place of Passes'.
	Reported *budget.Money  `json:"reported,omitzero"`
	Markup   budget.Percent `json:"markup,omitzero"`
	// RequestID is the provider's own id for the call.
	RequestID string `json:"request_id,omitzero"`
	// Makers are the keys that made the entry's key, and that it counts against too.
	Makers []int64 `json:"makers,omitzero"`
	// Limits are those that a person or a key gave a run, or nil if limits were only reset.
	Limits *budget.Limits `json:"limits,omitzero"`
	// Booked is when a release was made. Its entry's At is its call's.
	Booked Time `json:"booked,omitzero"`
	// Parts say which grants the entry changed. Grant and Withdrawal are on the entries of those kinds.
	Parts      []GrantPart `json:"parts,omitzero"`
	Grant      *GrantTerms `json:"grant,omitzero"`
	Withdrawal *Withdrawal `json:"withdrawal,omitzero"`
	// Notes are Farecap's own reasons.
	Notes []Note `json:"notes,omitzero"`
	// By names who asked. Note is text that a person or a workflow gave, and in rows of format 11 also
	// Farecap's reasons. The tenant may read it.
	By   string `json:"by,omitzero"`
	Note string `json:"note,omitzero"`

	encoded driver.Value
}

// Encode does Value's work beforehand. Later changes are not stored.
func (d *Detail) Encode() { d.encoded, _ = toColumn(d) }

// Value implements driver.Valuer.
func (d Detail) Value() (driver.Value, error) {
	if d.encoded != nil {
		return d.encoded, nil
	}
	return toColumn(new(d))
}

// Scan implements sql.Scanner.
func (d *Detail) Scan(column any) error { return fromColumn(d, column) }

// MarshalBinary gives the log the column's text.
func (d *Detail) MarshalBinary() ([]byte, error) {
	column, err := d.Value()
	text, _ := column.(string)
	return []byte(text), err
}

// UnmarshalBinary keeps the column's text and fills no field, as a detail from the log is only ever stored.
func (d *Detail) UnmarshalBinary(text []byte) error {
	d.encoded = string(text)
	return nil
}
