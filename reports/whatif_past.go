package reports

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

// A what-if reads at most this many runs, and as many entries and events each.
const (
	MaxReplayedRuns  = 500
	MaxReplayedSteps = 10_000
)

// load reads the latest runs, and what their first day and period had used before them.
func (r *replay) load(tx *gorm.DB) error {
	var rows []models.Run
	err := tx.Where("tenant_id = ?", r.terms.Tenant.ID).Order("id DESC").Limit(MaxReplayedRuns).Find(&rows).Error
	if err != nil || len(rows) == 0 {
		return err
	}
	var ids []int64
	var steps int64
	r.byID = map[int64]*pastRun{}
	for _, row := range rows {
		steps += max(row.Calls, row.ToolCalls)
		if steps > MaxReplayedSteps && len(ids) > 0 {
			break
		}
		run := &pastRun{Run: row}
		ids = append(ids, row.ID)
		r.runs = append(r.runs, run)
		r.byID[row.ID] = run
	}
	slices.Reverse(r.runs)
	err = tx.Where("run_id IN ? AND kind IN ('call', 'charge')", ids).Order("run_id DESC, seq").Limit(MaxReplayedSteps).Find(&r.entries).Error
	if err == nil {
		err = tx.Where("run_id IN ? AND (kind IN ('refusal', 'tool', 'tool_refusal', 'approved', 'denied') OR kind = 'status' AND name = 'running')", ids).
			Order("run_id DESC, id").Limit(MaxReplayedSteps).Find(&r.events).Error
	}
	if err == nil {
		err = r.loadWindows(tx, r.runs[0].Started)
	}
	slices.SortFunc(r.entries, func(a, b models.Entry) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Seq, b.Seq)) })
	slices.SortFunc(r.events, func(a, b models.Event) int { return cmp.Compare(a.ID, b.ID) })
	if err == nil {
		err = r.loadSpenders(tx)
	}
	if err == nil {
		err = r.loadBalance(tx, r.runs[0].Started)
	}
	r.batches = batchesIn(r.entries)
	r.markStuck()
	r.typical = typicalUsage(r.entries)
	return err
}

func (r *replay) loadWindows(tx *gorm.DB, first models.Time) error {
	r.account.TenantID = r.terms.Tenant.ID
	for _, interval := range budget.Intervals {
		window := models.SpanOf(r.terms.Calendar.Window(interval, first.Time()))
		used, err := ledger.HistoryIn(tx, r.account.TenantID).Used(models.Span{Start: window.Start, End: first})
		if err != nil {
			return err
		}
		r.account.Counters = append(r.account.Counters, models.Counter{Interval: interval, Span: window, Used: used})
	}
	return nil
}

// typicalUsage averages the tokens of each task's calls.
func typicalUsage(entries []models.Entry) map[string]budget.Usage {
	typical := map[string]budget.Usage{}
	calls := map[string]int64{}
	for _, entry := range entries {
		if sum := typical[entry.Task]; entry.InputTokens > 0 {
			typical[entry.Task] = budget.Usage{Input: sum.Input + entry.InputTokens, Output: sum.Output + entry.OutputTokens}
			calls[entry.Task]++
		}
	}
	for task, sum := range typical {
		typical[task] = budget.Usage{Input: sum.Input / calls[task], Output: sum.Output / calls[task]}
	}
	return typical
}
