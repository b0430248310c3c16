package models

import "github.com/farecap/farecap/budget"

// EventKind is what an event records.
type EventKind string

// The kinds of event, and what the Name of each holds.
const (
	// RefusalEvent is a call or a new run that a limit refused. Name is its task.
	RefusalEvent EventKind = "refusal"
	// BusyEvent is a call that gave up waiting. Name is its task.
	BusyEvent EventKind = "busy"
	// ToolEvent and ToolRefusalEvent are judged tool calls. Name is the tool.
	ToolEvent        EventKind = "tool"
	ToolRefusalEvent EventKind = "tool_refusal"
	// StatusEvent is a change of status. Name is the new one.
	StatusEvent EventKind = "status"
	// LimitsEvent is a change of a run's own limits.
	LimitsEvent EventKind = "limits"
	// ApprovedEvent and DeniedEvent are decisions on a tool call that needed approval. Name is the tool.
	ApprovedEvent EventKind = "approved"
	DeniedEvent   EventKind = "denied"
)

// Event is a ledger row with no money.
type Event struct {
	ID       int64 `cbor:"1,keyasint,omitempty" gorm:"primaryKey;autoIncrement:false"`
	TenantID int64 `cbor:"2,keyasint,omitempty"`
	// RunID is 0 when a run was refused before it began.
	RunID int64     `cbor:"3,keyasint,omitempty"`
	At    Time      `cbor:"4,keyasint,omitempty"`
	Kind  EventKind `cbor:"5,keyasint,omitempty"`
	// Spender is set for a refused call.
	Spender
	Name string `cbor:"6,keyasint,omitempty"`
	// Ref makes a repeat of the same tool call count once.
	Ref string `cbor:"7,keyasint,omitempty"`
	// Risk and Irreversible are what an allowed tool call used.
	Risk         budget.Units `cbor:"8,keyasint,omitempty"`
	Irreversible int64        `cbor:"9,keyasint,omitempty"`
	Detail       Detail       `cbor:"10,keyasint"`
}
