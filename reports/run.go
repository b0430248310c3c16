package reports

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Run is a run as an actor may see it.
type Run struct {
	ID, TenantID int64
	// Name is its id as users know it. Tenant is its tenant's slug.
	Name, User         string
	Tenant, TenantName string
	// Workflow is the name of the workflow that made it, while that exists.
	Workflow        string
	WorkflowID      int64
	Status          models.RunStatus
	Idle            bool
	Flags           models.Flags
	Started, LastAt models.Time
	// CapFrom names the ancestor whose cap is Cap, as it is lower than the run's own.
	CapFrom string
	// SharedCap is the cap of an open run's ancestor, if that leaves the run less than its own cap does.
	SharedCap *budget.Limit
	// Cap is nil if it has none, and Cost for all but admins.
	Cap, Cost                        *budget.Money
	Charge, Held, Unconfirmed, Saved budget.Money
	Calls, CacheHits, Turns, Tokens  int64
	ToolCalls, Irreversible          int64
	Risk                             budget.Units
	// Violation is why a rule paused or stopped it. It is nil once something else has ended the run.
	Violation *budget.Reason
	// Parent names its parent, if it has one, and ClosedWith the ancestor that paused or stopped it, if one did.
	Parent, ClosedWith string
	// Descendants counts the runs below it. TreeCharge is its charge with theirs, and TreeUsed also has what is unconfirmed.
	// Held includes their holds.
	Descendants          int64
	TreeCharge, TreeUsed budget.Money
}

// Stuck reports whether the run has been seen to repeat itself.
func (r *Run) Stuck() bool { return r.Flags.Has(models.Stuck) }

// Open reports whether the run is running or paused.
func (r *Run) Open() bool { return r.Status.IsOpen() }

func runFor(actor models.Actor, row *models.Run, tenant *models.Tenant) Run {
	run := Run{
		ID: row.ID, TenantID: row.TenantID, Name: row.Name, User: row.UserLabel, Tenant: tenant.Slug, TenantName: tenant.Name,
		WorkflowID: row.WorkflowID, Status: row.Status, Idle: row.Idle, Flags: row.Flags, Started: row.Started, LastAt: row.LastAt,
		Cost: costFor(actor, row.Cost), Charge: row.Charge, Unconfirmed: row.Unconfirmed, Saved: row.Saved,
		Calls: row.Calls, CacheHits: row.CacheHits, Turns: row.Turns, Tokens: row.Tokens,
		ToolCalls: row.ToolCalls, Irreversible: row.Irreversible, Risk: row.Risk,
		Parent: row.Parent(), ClosedWith: row.State.ClosedWith,
		Descendants: row.State.Tree.Descendants, TreeCharge: row.TreeCharge(), TreeUsed: row.TreeUsed().Charge,
	}
	if row.ClosedByRule() {
		run.Violation = row.State.Violation
	}
	if row.Cap != models.NoCap {
		run.Cap = new(row.Cap)
	}
	return run
}
