package models

// Flags mark an entry, and the run that it belongs to. The bits are stored: only add to the end.
type Flags int64

// The flags.
const (
	Cached Flags = 1 << iota
	Downgraded
	Trimmed
	Estimated
	CallFailed
	Interrupted
	Overrun
	Correction
	// WouldRefuse and WouldChange say what enforcing would have done, on an observe-only plan.
	WouldRefuse
	WouldChange
	// Refused, ToolRefused and Stuck come from a run's events.
	Refused
	ToolRefused
	Stuck
	// Offline marks the offline models' entries, which never reach a live Stripe key.
	Offline
	// FirstOfRun marks the entry by which the rollup counts its run.
	FirstOfRun
	// AmongOtherTasks marks an entry whose rollup is that of OtherTasks, as its slot had too many tasks already.
	AmongOtherTasks
)

// FlagNames names the flags that users see, by bit.
var FlagNames = []string{
	"cached", "downgraded", "trimmed", "estimated", "failed", "interrupted", "overrun", "correction",
	"would_refuse", "would_change", "refused", "tool_refused", "stuck",
}

// Notable are the flags that a run takes from its entries.
const Notable = Offline - 1

// Has reports whether any of other's flags is set.
func (f Flags) Has(other Flags) bool { return f&other != 0 }

// Names lists the flags that users see.
func (f Flags) Names() []string {
	names := []string{}
	for bit, name := range FlagNames {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}
