package reports

import (
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// openCalls follows the calls in progress for max_open_calls, as a replay settles each call before the next begins.
type openCalls struct {
	// ends has when each of them ends, soonest first.
	ends []models.Time
	// untimed counts the calls whose entries don't say when they ended.
	untimed int
}

// isDelayed adds an entry's call, and reports whether it would have had to wait for another to end. It then starts
// when the first one does, and lasts as long as it did.
func (o *openCalls) isDelayed(terms *models.Terms, entry *models.Entry) bool {
	limit, isSet := budget.Find(terms.Rates, budget.OpenCalls)
	if !isSet || !entry.IsCall() || entry.Flags.Has(models.Cached) || isBatchLine(entry) {
		return false
	}
	if entry.Detail.Ended == 0 {
		o.untimed++
		return false
	}
	ended, _ := slices.BinarySearch(o.ends, entry.At+1)
	o.ends = o.ends[ended:]
	limit.Used = int64(len(o.ends))
	delayed := budget.Decide([]budget.Limit{limit}, budget.Ask{Amounts: budget.Amounts{Turns: 1}}).Verdict == budget.Refuse
	start := entry.At
	if delayed {
		start = o.ends[0]
		o.ends = o.ends[1:]
	}
	end := start.Add(entry.Detail.Ended.Sub(entry.At))
	at, _ := slices.BinarySearch(o.ends, end)
	o.ends = slices.Insert(o.ends, at, end)
	return delayed
}
