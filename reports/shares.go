package reports

import (
	"context"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MaxShares is how many users, keys and runs a Trace lists. The CSV of runs has them all.
const MaxShares = 25

// Share is what one user, or one run, has of a Selection.
type Share struct {
	Run, UserLabel string
	// Parent is the run whose sub-agent this one is.
	Parent                 string
	Entries                int64
	Charge, Owed, Credited budget.Money
	// Cost is nil for all but admins.
	Cost *budget.Money
}

// parentColumn selects the name of the parent of the run r.
const parentColumn = "COALESCE((SELECT p.name FROM runs p WHERE p.id = r.parent_id), '') AS parent"

func shareSums(actor models.Actor) []string {
	if actor.IsAdmin() {
		return []string{"charge", "owed", "credited", "cost"}
	}
	return []string{"charge", "owed", "credited"}
}

func shareColumns(actor models.Actor) string {
	columns := "COUNT(*) AS entries"
	for _, column := range shareSums(actor) {
		columns += ", SUM(e." + column + ") AS " + column
	}
	return columns
}

// Trace says who and what a Selection's money went to, most expensive first.
type Trace struct {
	Users, Runs []Share
	Keys        []KeyShare
}

// Trace sums a selection by user, key and run.
func (s *Service) Trace(ctx context.Context, actor models.Actor, selection Selection) (trace Trace, err error) {
	found, err := s.resolve(ctx, actor, selection)
	if err != nil {
		return trace, err
	}
	err = s.store.Snapshot(ctx, func(db *gorm.DB) error {
		summarized, err := found.summarizedThrough(db)
		if err != nil {
			return err
		}
		trace.Users, err = found.topUsers(db, actor, summarized)
		if err != nil {
			return err
		}
		trace.Keys, err = found.topKeys(db, actor, summarized)
		if err != nil {
			return err
		}
		trace.Runs, err = found.topRuns(db, actor, summarized)
		return err
	})
	return trace, err
}

// topUsers adds the entries that follow the summaries to those.
func (s *selected) topUsers(db *gorm.DB, actor models.Actor, summarized int64) (shares []Share, err error) {
	sums := append([]string{"entries"}, shareSums(actor)...)
	parts := s.after(db, summarized).Where("e.run_id <> 0").Select(ledger.EntryUser + " AS calls_user, " + shareColumns(actor)).Group("calls_user")
	if summarized > 0 {
		earlier := s.inSummary(db, "user_summaries").Select("user_label, " + strings.Join(sums, ", "))
		parts = db.Raw("? UNION ALL ?", parts, earlier)
	}
	err = db.Table("(?) AS parts", parts).Select("calls_user AS user_label, " + store.SumsOf(sums...)).
		Group("calls_user").Order("charge DESC, calls_user").Limit(MaxShares).Scan(&shares).Error
	return shares, err
}

// topRuns sums only the runs that the summaries point to, and those with later entries. It reads every entry
// only if a run that it left out could belong in the list.
func (s *selected) topRuns(db *gorm.DB, actor models.Actor, summarized int64) (shares []Share, err error) {
	byRun := func(entries *gorm.DB) error {
		shares = nil
		return entries.Select("r.name AS run, r.user_label, " + parentColumn + ", " + shareColumns(actor)).
			Group("r.id").Order("charge DESC, run").Limit(MaxShares).Scan(&shares).Error
	}
	if summarized > 0 {
		ids, bound, err := s.likelyRuns(db)
		if err != nil {
			return nil, err
		}
		later := s.after(db, summarized).Select("e.run_id")
		likely := db.Table("runs r CROSS JOIN entries e").Where("r.id IN (SELECT id FROM runs WHERE id IN ? UNION ?) AND e.run_id = r.id", ids, later)
		err = byRun(s.narrow(likely))
		if err != nil || len(ids) < topRunsKept || len(shares) == MaxShares && shares[MaxShares-1].Charge >= bound {
			return shares, err
		}
	}
	err = byRun(s.after(db, 0).Where("e.run_id <> 0"))
	return shares, err
}

// likelyRuns returns the summaries' most expensive runs in the span, and the most that any other was charged.
func (s *selected) likelyRuns(db *gorm.DB) (ids []int64, bound budget.Money, err error) {
	var runs []struct {
		RunID int64
		Whole budget.Money
	}
	err = s.inSlots(db, "top_runs").Select("run_id, MAX(charge) AS whole").Group("run_id").Order("whole DESC").Limit(topRunsKept).Scan(&runs).Error
	for _, run := range runs {
		ids = append(ids, run.RunID)
		bound = run.Whole
	}
	return ids, bound, err
}
