package ledger

import (
	"fmt"

	"github.com/farecap/farecap/models"
)

// MaxTasksPerSlot is how many of a tenant's tasks one node gives their own rollups in a slot. Callers
// can invent any number of tasks, and every report reads all the rollups of its span.
const MaxTasksPerSlot = 200

// RollupTask is the SQL for the task of the rollup that an entry, called e, is summed in.
var RollupTask = fmt.Sprintf("CASE WHEN e.flags & %d <> 0 THEN '%s' ELSE e.task END", models.AmongOtherTasks, models.OtherTasks)

// slotTasks are the tasks that have their own rollups in a tenant's latest slot.
type slotTasks struct {
	slot  models.Time
	names map[string]bool
}

// hasOwnRollup reports whether an entry's task is summed by itself. One that has a route always is.
func (b *book) hasOwnRollup(entry *models.Entry) bool {
	known := b.commit.tasks[b.TenantID]
	if entry.Task == "" || known.slot >= entry.Slot && known.names[entry.Task] {
		return true
	}
	if _, routed := b.terms.Policy.Routes[entry.Task]; routed {
		return true
	}
	if known.names == nil || entry.Slot > known.slot {
		known = slotTasks{slot: entry.Slot, names: map[string]bool{}}
		b.commit.tasks[b.TenantID] = known
	}
	if len(known.names) >= MaxTasksPerSlot {
		return false
	}
	known.names[entry.Task] = true
	return true
}

func rollupTaskOf(entry *models.Entry) string {
	if entry.Flags.Has(models.AmongOtherTasks) {
		return models.OtherTasks
	}
	return entry.Task
}
