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
)

// Event is a ledger row with no money.
type Event struct {
	ID       int64 `gorm:"primaryKey;autoIncrement:false"`
	TenantID int64
	// RunID is 0 when a run was refused before it began.
	RunID int64
	At    Time
	Kind  EventKind
	Name  string
	// Ref makes a repeat of the same tool call count once.
	Ref string
	// Risk and Irreversible are what an allowed tool call used.
	Risk         budget.Units
	Irreversible int64
	Detail       Detail
}

// Hold is a call's worst case, set aside while the call is out.
type Hold struct {
	ID       int64 `gorm:"primaryKey;autoIncrement:false"`
	TenantID int64
	RunID    int64
	NodeID   int64
	At       Time
	Spender
	Task        string
	Model       string
	Flags       Flags
	Charge      budget.Money
	Tokens      int64
	OutputLimit int64
	// RunDiscount is the part of Charge that the run's own cap doesn't hold, because the prompt cache is relied on.
	RunDiscount budget.Money
}

// Amounts is what the hold keeps from the limits.
func (h *Hold) Amounts() budget.Amounts {
	return budget.Amounts{Charge: h.Charge, Tokens: h.Tokens, Turns: 1}
}
