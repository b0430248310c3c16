package ledger

import (
	"fmt"

	"github.com/farecap/farecap/models"
)

// RollupTask is the SQL for the task of the rollup that an entry, called e, is summed in.
var RollupTask = fmt.Sprintf("CASE WHEN e.flags & %d <> 0 THEN '%s' ELSE e.task END", models.AmongOtherTasks, models.OtherTasks)

func rollupTaskOf(entry *models.Entry) string {
	if entry.Flags.Has(models.AmongOtherTasks) {
		return models.OtherTasks
	}
	return entry.Task
}

type rollupKey struct {
	tenantID    int64
	slot        models.Time
	task, model string
}

// rollUp sums entries into the rows that are to be added to their rollups.
func rollUp(entries []*models.Entry) (rollups []*models.Rollup) {
	byKey := map[rollupKey]*models.Rollup{}
	for _, entry := range entries {
		key := rollupKey{entry.TenantID, entry.Slot, rollupTaskOf(entry), entry.Model}
		rollup := byKey[key]
		if rollup == nil {
			rollup = &models.Rollup{TenantID: key.tenantID, Slot: key.slot, Task: key.task, Model: key.model, FirstAt: entry.At, FirstSeq: entry.Seq}
			byKey[key] = rollup
			rollups = append(rollups, rollup)
		}
		rollup.FirstAt = min(rollup.FirstAt, entry.At)
		rollup.LastAt = max(rollup.LastAt, entry.At)
		rollup.LastSeq = entry.Seq
		if entry.Flags.Has(models.FirstOfRun) {
			rollup.Runs++
		}
		if entry.IsCall() {
			rollup.Calls++
		}
		if entry.Flags.Has(models.Cached) {
			rollup.CacheHits++
		}
		rollup.Add(entry.Sums)
	}
	return rollups
}
