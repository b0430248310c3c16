package ledger

import (
	"time"

	"github.com/farecap/farecap/models"
)

// longestSlot is a UTC day.
const longestSlot = models.Time(24 * time.Hour / time.Microsecond)

type rollupKey struct {
	tenantID    int64
	slot        models.Time
	task, model string
}

// slot is the latest start of a UTC day, a local day or a period that is not after at.
func (b *book) slot(at models.Time) models.Time {
	day, month := b.Day.Span, b.Month.Span
	if !day.Contains(at) || !month.Contains(at) {
		day, month = models.SpanOf(b.terms.Calendar.Day(at.Time())), models.SpanOf(b.terms.Calendar.Month(at.Time()))
	}
	return max(utcMidnight(at), day.Start, month.Start)
}

func utcMidnight(at models.Time) models.Time { return at - at%longestSlot }

func (c *commit) rollUp(entry *models.Entry) {
	key := rollupKey{entry.TenantID, entry.Slot, rollupTaskOf(entry), entry.Model}
	rollup := c.rollups[key]
	if rollup == nil {
		rollup = &models.Rollup{
			TenantID: entry.TenantID, Slot: entry.Slot, Task: key.task, Model: entry.Model,
			FirstAt: entry.At, FirstSeq: entry.Seq,
		}
		c.rollups[key] = rollup
	}
	rollup.FirstAt, rollup.LastAt, rollup.LastSeq = min(rollup.FirstAt, entry.At), max(rollup.LastAt, entry.At), entry.Seq
	rollup.Runs += one(entry.Flags.Has(models.FirstOfRun))
	rollup.Calls += one(entry.IsCall())
	rollup.CacheHits += one(entry.Flags.Has(models.Cached))
	rollup.Add(entry.Sums)
}

func one(counts bool) int64 {
	if counts {
		return 1
	}
	return 0
}
