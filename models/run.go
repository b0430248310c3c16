package models

import (
	"database/sql/driver"

	"github.com/farecap/farecap/budget"
)

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run.
const (
	Running  RunStatus = "running"
	Paused   RunStatus = "paused"
	Stopped  RunStatus = "stopped"
	Finished RunStatus = "finished"
	Failed   RunStatus = "failed"
)

// NoCap is a Run's Cap when no dollar cap applies to it.
const NoCap budget.Money = -1

// Run is one job, with its own caps and its own bill. Only the ledger writes it.
type Run struct {
	ID       int64 `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	TenantID int64 `cbor:"2,keyasint,omitempty"`
	// Name is the run's id as users know it, unique per tenant.
	Name       string `cbor:"3,keyasint,omitempty"`
	UserLabel  string `cbor:"4,keyasint,omitempty"`
	WorkflowID int64  `cbor:"5,keyasint,omitempty"`
	// ParentID is 0 unless it is a sub-agent's run.
	ParentID int64     `cbor:"25,keyasint,omitempty" json:",omitzero"`
	Status   RunStatus `cbor:"6,keyasint,omitempty"`
	// Idle marks a finished run that nobody finished. It opens again on its next call.
	Idle bool `cbor:"7,keyasint,omitempty"`
	// Uncounted marks a run whose calls have all been refused so far, which max_runs_per_day leaves out.
	Uncounted bool `cbor:"8,keyasint,omitempty"`
	// Flags has every flag of the run's entries, and those of its events.
	Flags   Flags `cbor:"9,keyasint,omitempty"`
	Started Time  `cbor:"10,keyasint,omitempty"`
	LastAt  Time  `cbor:"11,keyasint,omitempty"`
	// Cap is the run's dollar cap as of its latest decision.
	Cap          budget.Money `cbor:"12,keyasint,omitempty"`
	Charge       budget.Money `cbor:"13,keyasint,omitempty"`
	Cost         budget.Money `cbor:"14,keyasint,omitempty"`
	Unconfirmed  budget.Money `cbor:"15,keyasint,omitempty"`
	Saved        budget.Money `cbor:"16,keyasint,omitempty"`
	Calls        int64        `cbor:"17,keyasint,omitempty"`
	CacheHits    int64        `cbor:"18,keyasint,omitempty"`
	Turns        int64        `cbor:"19,keyasint,omitempty"`
	Tokens       int64        `cbor:"20,keyasint,omitempty"`
	ToolCalls    int64        `cbor:"21,keyasint,omitempty"`
	Risk         budget.Units `cbor:"22,keyasint,omitempty"`
	Irreversible int64        `cbor:"23,keyasint,omitempty"`
	State        RunState     `cbor:"24,keyasint,omitzero"`
	// SingleCall says that the run is that of one call, which named none. It is not stored: the ledger sets it for each operation.
	SingleCall bool `cbor:"-" gorm:"-"`
}

// RunState is what few runs have, kept in one column.
type RunState struct {
	// Raised are limits that a person set above the policy's. Lowered tighten whatever else applies.
	Raised  budget.Limits `json:"granted,omitzero"`
	Lowered budget.Limits `json:"lowered,omitzero"`
	// Violation is why a rule paused or stopped the run, and ViolatedIn the hold whose reply did it.
	Violation  *budget.Reason `json:"violation,omitzero"`
	ViolatedIn int64          `json:"violated_in,omitzero"`
	// ClosingOwed lets one more request go out, with tools off, after a violation.
	ClosingOwed bool          `json:"closing_owed,omitzero"`
	Recent      budget.Recent `json:"recent,omitzero"`
	// StoppedOutright says that a person or a key stopped the run, which then gets nothing more.
	StoppedOutright bool `json:"stopped_outright,omitzero"`
	// TakeAll lets the next long call hold all that is free, because our output limit cut an answer.
	TakeAll bool `json:"take_all,omitzero"`
	// CacheMissed says that a call relied on the prompt cache in vain, so no other may.
	CacheMissed bool `json:"cache_missed,omitzero"`
	// Pauses are when it was paused or, for a workflow's, waiting for review.
	Pauses Pauses  `json:"pauses,omitzero"`
	Tree   RunTree `json:"tree,omitzero"`
	// ClosedWith names the ancestor that paused or stopped the run along with itself.
	ClosedWith string `json:"closed_with,omitzero"`
}

func (s *RunState) hasLimits() bool {
	return s.Raised != budget.Limits{} || s.Lowered != budget.Limits{}
}

// Value implements driver.Valuer.
func (s RunState) Value() (driver.Value, error) {
	if !s.hasLimits() && s.Violation == nil && s.Recent == nil && !s.StoppedOutright && !s.TakeAll && !s.CacheMissed && s.Pauses == nil && s.Tree.IsZero() {
		return "{}", nil
	}
	return toColumn(new(s))
}

// Scan implements sql.Scanner.
func (s *RunState) Scan(column any) error { return fromColumn(s, column) }

// IsOpen reports whether a run of this status is running or paused.
func (s RunStatus) IsOpen() bool { return s == Running || s == Paused }

// ClosedByRule reports whether a violation is what keeps the run from going on.
func (r *Run) ClosedByRule() bool {
	return r.Status == Paused || r.Status == Stopped && !r.State.StoppedOutright
}

// Used is what the run and its descendants have used of its limits at an instant. Its time leaves out its pauses, halts and suspensions.
func (r *Run) Used(at Time, terms *Terms) budget.Amounts {
	const second = 1_000_000
	active := at - r.Started - pausedWithin(Span{Start: r.Started, End: at}, r.State.Pauses, terms.Halts, terms.Tenant.Suspensions)
	used := r.TreeUsed()
	used.Seconds = (int64(max(active, 0)) + second - 1) / second
	return used
}

// CapAmong returns the cap per run among some limits, or NoCap.
func CapAmong(limits []budget.Limit) budget.Money {
	if limit, set := budget.Find(limits, budget.USDPerRun); set {
		return budget.Money(limit.Max)
	}
	return NoCap
}
