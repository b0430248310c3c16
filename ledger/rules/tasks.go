package rules

import (
	"github.com/farecap/farecap/models"
)

// MaxTasksPerSlot is how many of a tenant's tasks one node gives their own rollups in a slot. Callers
// can invent any number of tasks, and every report reads all the rollups of its span.
const MaxTasksPerSlot = 200

// SlotTasks are the tasks that have their own rollups in a tenant's latest slot.
type SlotTasks struct {
	slot  models.Time
	names map[string]bool
}

// hasOwnRollup reports whether an entry's task is summed by itself. One that has a route always is.
func (t *Tenant) hasOwnRollup(entry *models.Entry) bool {
	known := t.env.Tasks[entry.TenantID]
	if entry.Task == "" || known.slot >= entry.Slot && known.names[entry.Task] {
		return true
	}
	if _, routed := t.Terms.Policy.Routes[entry.Task]; routed {
		return true
	}
	if known.names == nil || entry.Slot > known.slot {
		known = SlotTasks{slot: entry.Slot, names: map[string]bool{}}
		t.env.Tasks[entry.TenantID] = known
	}
	if len(known.names) >= MaxTasksPerSlot {
		return false
	}
	known.names[entry.Task] = true
	return true
}
