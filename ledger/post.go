package ledger

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// post numbers an entry and adds it to every total. It is the only way that money moves. plan is the
// one that was in force at entry.At, and run may be nil.
func (b *book) post(run *models.Run, plan *models.Plan, entry *models.Entry) {
	b.Seq++
	entry.TenantID, entry.Seq, entry.Slot = b.TenantID, b.Seq, b.slot(entry.At)
	offline := models.IsOffline(entry.Model)
	if offline {
		entry.Flags |= models.Offline
	}
	if !b.hasOwnRollup(entry) {
		entry.Flags |= models.AmongOtherTasks
	}
	b.addToPeriod(plan, entry, offline)
	if b.Day.Contains(entry.At) {
		b.Day.Used += entry.Charge + entry.Unconfirmed
	}
	addToAccount(&b.Account, entry)
	if run != nil {
		addToRun(run, entry)
	}
	b.LastAt, b.Backdated = max(b.LastAt, entry.At), b.Backdated+one(entry.At < utcMidnight(b.now))
	b.active(run)
	b.commit.entries.add(entry)
	b.commit.rollUp(entry)
	if entry.Charge > 0 || entry.IsTurn() {
		b.alertIfNear(run)
	}
}

// addToPeriod also works out how much of the charge is owed.
func (b *book) addToPeriod(plan *models.Plan, entry *models.Entry, offline bool) {
	period := &b.Month
	switch {
	case b.Prior.Contains(entry.At):
		period = &b.Prior
	case !b.Month.Contains(entry.At):
		period = &models.Period{Covered: plan.Included} // Too old to know what was left of it.
	}
	period.Used += entry.Charge + entry.Unconfirmed
	live := b.terms.LiveBilling
	if !plan.BillUsage || offline && live {
		return
	}
	used := period.Covered
	if !live {
		used += period.CoveredOffline
	}
	included := b.terms.Calendar.Share(plan.Included, entry.At.Time())
	entry.Covered, entry.Owed = budget.Owed(entry.Charge, included, used)
	if offline {
		period.CoveredOffline += entry.Covered
	} else {
		period.Covered += entry.Covered
	}
}

func addToAccount(account *models.Account, entry *models.Entry) {
	account.Calls += one(entry.IsCall())
	account.Cost += entry.Cost
	account.Charge += entry.Charge
	account.Unconfirmed += entry.Unconfirmed
	account.Owed += entry.Owed
	account.Credited += entry.Credited
	if entry.Flags.Has(models.Offline) {
		account.OwedOffline += entry.Owed
	}
}

func addToRun(run *models.Run, entry *models.Entry) {
	entry.RunID = run.ID
	if run.Calls == 0 && run.Charge == 0 && (entry.IsCall() || entry.Charge > 0) {
		entry.Flags |= models.FirstOfRun
	}
	run.Flags |= entry.Flags & models.Notable
	run.Charge += entry.Charge
	run.Cost += entry.Cost
	run.Unconfirmed += entry.Unconfirmed
	run.Saved += entry.Saved
	run.Calls += one(entry.IsCall())
	run.Turns += one(entry.IsTurn())
	run.CacheHits += one(entry.Flags.Has(models.Cached))
	run.Tokens += entry.InputTokens + entry.OutputTokens
}
