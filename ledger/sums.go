package ledger

import (
	"database/sql"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/ledger/rules"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// sumColumns are the columns of models.Sums.
var sumColumns = []string{
	"input_tokens", "output_tokens", "cost", "charge", "unconfirmed", "covered", "owed", "credited", "saved", "saved_cost", "possible_loss",
	"drawn", "granted", "earned", "images", "characters", "audio_seconds", "requests",
}

// RollupTask is the SQL for the task of the rollup that an entry, called e, is summed in.
var RollupTask = fmt.Sprintf("CASE WHEN e.flags & %d <> 0 THEN '%s' ELSE e.task END", models.AmongOtherTasks, models.OtherTasks)

// CountsAsCall is SQL for 1 if an entry, called e, is a model call, and otherwise 0.
var CountsAsCall = callCount(models.Correction)

// These count an entry, called e, as Rollup.AddEntry and addToRun do.
var (
	countsAsRun      = flagCount(models.FirstOfRun)
	countsAsCacheHit = flagCount(models.Cached)
	countsAsTurn     = callCount(models.Correction | models.CallFailed)

	sumCalls = store.Sum(CountsAsCall) + " AS calls, " + store.Sum(countsAsCacheHit) + " AS cache_hits"
)

// SumRollups sums each figure of Between's rows, under its own name.
var SumRollups = store.SumsOf(append([]string{"runs", "calls", "cache_hits"}, sumColumns...)...)

func callCount(unless models.Flags) string {
	return fmt.Sprintf("CASE WHEN e.kind = 'call' AND e.flags & %d = 0 THEN 1 ELSE 0 END", unless)
}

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
		SELECT e.tenant_id, e.slot, r.task, e.model, `+countsAsRun+`, `+CountsAsCall+`, `+countsAsCacheHit+`, e.`+strings.Join(sumColumns, ", e.")+`
		FROM rollups r CROSS JOIN entries e
		WHERE `+near+` AND NOT (`+within+`) AND r.last_at >= @start AND r.first_at < @end
			AND e.tenant_id = r.tenant_id AND e.seq BETWEEN r.first_seq AND r.last_seq
			AND e.slot = r.slot AND `+RollupTask+` = r.task AND e.model = r.model AND e.at >= @start AND e.at < @end`,
		sql.Named("tenant", tenantID), sql.Named("earliest", span.Start-rules.MaxSlotLength),
		sql.Named("start", span.Start), sql.Named("end", span.End)))
}

// RunItems sums a run's calls and charges by task and model, in order of first use, as Between names them.
func RunItems(db *gorm.DB, runID int64) *gorm.DB {
	return db.Table("entries e").Select("task, model, "+sumCalls+", "+store.SumsOf(sumColumns...)).
		Where("run_id = ? AND kind IN ('call', 'charge')", runID).Group("task, model").Order("MIN(seq)")
}

// RollupsNear selects the rollups that can have entries of a span.
func RollupsNear(db *gorm.DB, span models.Span) *gorm.DB {
	return db.Model(&models.Rollup{}).Where("slot > ? AND slot < ?", span.Start-rules.MaxSlotLength, span.End)
}

// Closed is the end of the latest UTC day that no commit, on any node, can still take for today.
func Closed(now models.Time) models.Time {
	return rules.UTCMidnight(now.Add(-rules.MaxClockSkew - store.CommitTimeout))
}

// Marks say when sums over all tenants are out of date. Seq changes with every entry, and Backdated
// with every entry before Closed.
type Marks struct{ Seq, Backdated int64 }

// ReadMarks reads the marks, at a cost that doesn't grow with the ledger.
func ReadMarks(db *gorm.DB) (marks Marks, err error) {
	err = db.Table("accounts").Select(store.SumsOf("seq", "backdated")).Scan(&marks).Error
	return marks, err
}
