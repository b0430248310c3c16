package ledger

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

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
	return max(at-at%longestSlot, day.Start, month.Start)
}

func (c *commit) rollUp(entry *models.Entry) {
	key := rollupKey{entry.TenantID, entry.Slot, entry.Task, entry.Model}
	rollup := c.rollups[key]
	if rollup == nil {
		rollup = &models.Rollup{
			TenantID: entry.TenantID, Slot: entry.Slot, Task: entry.Task, Model: entry.Model,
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

// sumColumns are the columns of models.Sums.
var sumColumns = []string{
	"input_tokens", "output_tokens", "cost", "charge", "unconfirmed", "covered", "owed", "credited", "saved", "saved_cost",
}

// These count an entry, called e, as rollUp does.
var (
	countsAsRun      = flagCount(models.FirstOfRun)
	countsAsCacheHit = flagCount(models.Cached)
	countsAsCall     = fmt.Sprintf("CASE WHEN e.kind = 'call' AND e.flags & %d = 0 THEN 1 ELSE 0 END", models.Correction)
)

func flagCount(flag models.Flags) string {
	return fmt.Sprintf("CASE WHEN e.flags & %d <> 0 THEN 1 ELSE 0 END", flag)
}

// Between is a table to select from and group: exactly the spend in a span, of one tenant or, for 0,
// of all. It has the columns tenant_id, slot, task, model, runs, calls, cache_hits and those of
// models.Sums. It reads rollups, and entries only where the span cuts through a slot.
func Between(db *gorm.DB, tenantID int64, span models.Span) *gorm.DB {
	near := "r.slot > @earliest AND r.slot < @end"
	if tenantID != everyTenant {
		near += " AND r.tenant_id = @tenant"
	}
	const within = "r.first_at >= @start AND r.last_at < @end"
	return db.Table("(?) AS spend", db.Raw(`
		SELECT r.tenant_id, r.slot, r.task, r.model, r.runs, r.calls, r.cache_hits, r.`+strings.Join(sumColumns, ", r.")+`
		FROM rollups r WHERE `+near+` AND `+within+`
		UNION ALL
		SELECT e.tenant_id, e.slot, e.task, e.model, `+countsAsRun+`, `+countsAsCall+`, `+countsAsCacheHit+`, e.`+strings.Join(sumColumns, ", e.")+`
		FROM rollups r CROSS JOIN entries e
		WHERE `+near+` AND NOT (`+within+`) AND r.last_at >= @start AND r.first_at < @end
			AND e.tenant_id = r.tenant_id AND e.seq BETWEEN r.first_seq AND r.last_seq
			AND e.slot = r.slot AND e.task = r.task AND e.model = r.model AND e.at >= @start AND e.at < @end`,
		sql.Named("tenant", tenantID), sql.Named("earliest", span.Start-longestSlot),
		sql.Named("start", span.Start), sql.Named("end", span.End)))
}

// Mark changes whenever an entry is added to a span.
type Mark int64

// MarkOf reads a span's mark, for all tenants, at a small part of the cost of summing it. Every new
// entry raises the last_seq of one rollup, or makes one.
func MarkOf(db *gorm.DB, span models.Span) (mark Mark, err error) {
	err = db.Raw("SELECT COALESCE(SUM(last_seq), 0) FROM rollups WHERE slot > ? AND slot < ?", span.Start-longestSlot, span.End).Scan(&mark).Error
	return mark, err
}
