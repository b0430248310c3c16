package ledger

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

const notLoaded = -1

// book is what the writer remembers of one tenant. It is good while the stored account still has
// its version, which only another node can change.
type book struct {
	models.Account
	terms *models.Terms
	holds map[int64]*models.Hold
	// runs is a cache by name. A nil value says that there is no such run.
	runs map[string]*models.Run
	// held sums the open holds, by run and for the current day and period.
	heldByRun          map[int64]budget.Amounts
	heldDay, heldMonth budget.Amounts
	// relyOnCache counts the open holds that have a RunDiscount.
	relyOnCache int
	round
}

// round is a book's part in the current commit.
type round struct {
	commit *commit
	ops    []*op
	op     *op
	now    models.Time
	// changed says that the account must be written, and touched that only its version must.
	changed, touched bool
	wrote            bool
	// controlled and recheck say that open calls may have to be cut.
	controlled, recheck bool
	granted             []*Grant
	ended               []int64
	reservations        []reservation
	waiting             int
}

// begin brings the book up to the present.
func (b *book) begin() error {
	c := b.commit
	terms, err := c.config.Terms(c.ctx, b.TenantID)
	if err != nil {
		return err
	}
	b.now = steady(&b.Account, c.store.Clock.Now())
	if terms != b.terms || !b.Day.Contains(b.now) || !b.Month.Contains(b.now) {
		before := b.Account
		if err = turnOver(c.tx, &b.Account, terms.Calendar, b.now); err != nil {
			return err
		}
		b.terms, b.changed = terms, b.Account != before
		b.sumHolds()
	}
	if c.doubtful[b.TenantID] {
		b.dropStrayHolds()
		b.changed = true // A real write, so that success shows that the ledger works again.
	}
	return nil
}

func (b *book) sumHolds() {
	b.heldByRun, b.heldDay, b.heldMonth = map[int64]budget.Amounts{}, budget.Amounts{}, budget.Amounts{}
	b.relyOnCache = 0
	for _, hold := range b.holds {
		b.tally(hold, (*budget.Amounts).Add)
		b.relyOnCache += int(one(hold.RunDiscount > 0))
	}
}

func (b *book) tally(hold *models.Hold, change func(*budget.Amounts, budget.Amounts)) {
	amounts, byRun := hold.Amounts(), b.heldByRun[hold.RunID]
	ofRun := amounts
	ofRun.Charge -= hold.RunDiscount
	change(&byRun, ofRun)
	if b.heldByRun[hold.RunID] = byRun; byRun.Turns == 0 {
		delete(b.heldByRun, hold.RunID)
	}
	if b.Day.Contains(hold.At) {
		change(&b.heldDay, amounts)
	}
	if b.Month.Contains(hold.At) {
		change(&b.heldMonth, amounts)
	}
}

func (b *book) addHold(hold *models.Hold) {
	b.holds[hold.ID], b.touched = hold, true
	b.tally(hold, (*budget.Amounts).Add)
	b.relyOnCache += int(one(hold.RunDiscount > 0))
	b.commit.holds.add(hold)
}

func (b *book) endHold(hold *models.Hold) {
	delete(b.holds, hold.ID)
	b.touched = true
	b.tally(hold, (*budget.Amounts).Subtract)
	b.relyOnCache -= int(one(hold.RunDiscount > 0))
	b.commit.endedHolds = append(b.commit.endedHolds, hold.ID)
}

// dropStrayHolds ends holds that were stored by a commit that seemed to fail. Their calls were
// refused and never went out, so they leave no entry.
func (b *book) dropStrayHolds() {
	for id, hold := range b.holds {
		if hold.NodeID == b.commit.node && b.commit.open[b.TenantID][id] == nil {
			b.endHold(hold)
		}
	}
}

// totals gives what the rules need. run may be nil. It is small enough to inline, which keeps them off the heap.
func (b *book) totals(run *models.Run) *budget.Totals { return new(b.sumUp(run)) }

func (b *book) sumUp(run *models.Run) budget.Totals {
	totals := budget.Totals{
		budget.PerDay:   {Used: b.Day.Amounts(), Held: b.heldDay},
		budget.PerMonth: {Used: budget.Amounts{Charge: b.Month.Used}, Held: b.heldMonth},
	}
	if run != nil {
		totals[budget.PerRun] = budget.Tally{Used: run.Used(b.now, b.terms), Held: b.heldByRun[run.ID]}
	}
	return totals
}

func (b *book) limits(run *models.Run) []budget.Limit { return b.terms.Limits(b.now, run) }

func (b *book) remember(name string, run *models.Run) {
	if b.runs == nil {
		b.runs = map[string]*models.Run{}
	}
	b.runs[name] = run
	b.commit.cachedRuns++
}

// save marks a run to be written.
func (b *book) save(run *models.Run) {
	b.commit.runs[run], b.touched = true, true
}

// active notes that a row is being written now, so that a window that opens later starts empty.
func (b *book) active(run *models.Run) {
	b.LastAt, b.changed = max(b.LastAt, b.now), true
	if run != nil {
		run.LastAt = max(run.LastAt, b.now)
		b.save(run)
	}
}

// record adds an event. run may be nil.
func (b *book) record(run *models.Run, event *models.Event) {
	event.ID, event.TenantID, event.At = b.commit.nextID(b.now), b.TenantID, b.now
	if run != nil {
		event.RunID = run.ID
	}
	b.active(run)
	b.commit.events.add(event)
}
