package billing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MatterKind is what a Matter is about.
type MatterKind string

// The kinds of matter.
const (
	MisfitMatter  MatterKind = "customer"
	BatchMatter   MatterKind = "batch"
	SummaryMatter MatterKind = "summary"
	InvoiceMatter MatterKind = "invoice"
)

// Matter is something that only a person can decide or put right.
type Matter struct {
	Kind MatterKind `json:"kind" enum:"customer,batch,summary,invoice"`
	// ID is the batch's or the invoice line's. For a summary it is the difference, so that a decision
	// about one figure can't be applied to another.
	ID       int64  `json:"id"`
	Problem  string `json:"problem"`
	NextStep string `json:"next_step"`
	// Correct and Leave name the two decisions, where they can be made here.
	Correct string `json:"correct,omitempty" doc:"What resolving with correct: true does"`
	Leave   string `json:"leave,omitempty" doc:"What resolving with correct: false does"`
}

func (s *Standing) matters() []Matter {
	matters, c := []Matter{}, &s.customer
	if c.Misfit.needsPerson() && (s.tenant.Closed == 0 || s.Unsent > 0) {
		matters = append(matters, misfitMatter(c.Misfit))
	}
	if c.Difference != 0 {
		matters = append(matters, c.summaryMatter())
	}
	for _, batch := range s.open {
		if batch.State == Held {
			matters = append(matters, batch.matter())
		}
	}
	for _, line := range s.lines {
		if line.Verdict == Differs {
			matters = append(matters, line.matter())
		}
	}
	return matters
}

func misfitMatter(misfit Misfit) Matter {
	matter := Matter{Kind: MisfitMatter, ID: int64(misfit.rank()), Problem: misfit.Problem(), NextStep: misfit.NextStep()}
	if misfit == Unmetered {
		matter.Correct = "Add the metered price"
	}
	return matter
}

func (c *customer) summaryMatter() Matter {
	matter := Matter{Kind: SummaryMatter, ID: int64(c.Difference / Unit), Leave: "Leave it as it is"}
	if c.Difference < 0 {
		matter.Problem = fmt.Sprintf("Stripe now has %s less than it had counted since %s.", (-c.Difference).Dollars(), day(c.DifferenceAt))
		matter.NextStep, matter.Correct = "Someone may have cancelled an event in Stripe. Bill it again, unless that was meant.", "Bill it again"
		return matter
	}
	matter.Problem = fmt.Sprintf("Stripe has %s more since %s than Farecap's batches explain, so nothing more is sent.", c.Difference.Dollars(), day(c.DifferenceAt))
	matter.NextStep = "After restoring a backup, count it as billed, which takes it off what is owed. If it is other usage, leave it."
	matter.Correct = "Count it as billed"
	return matter
}

func (b *Batch) matter() Matter {
	return Matter{
		Kind: BatchMatter, ID: b.ID, Problem: fmt.Sprintf("The batch of %s from %s is held. %s", b.Value.Dollars(), day(b.Created), b.Note),
		NextStep: "Look for " + b.Identifier + " in Stripe's logs. If it was not counted, fix the cause and send it again.",
		Correct:  "Send it again", Leave: "Don't bill it",
	}
}

func (l *InvoiceLine) matter() Matter {
	matter := Matter{Kind: InvoiceMatter, ID: l.ID, Leave: "Leave it as it is"}
	matter.Problem = fmt.Sprintf("Invoice %s bills %s of usage, and its batches come to %s.", cmp.Or(l.Number, l.Invoice), l.Billed.Dollars(), l.Batched.Dollars())
	if l.Invoice == "" {
		matter.Problem = fmt.Sprintf("No invoice has the %s of usage from %s to %s.", l.Batched.Dollars(), day(l.Period.Start), day(l.Period.End))
	}
	matter.NextStep, matter.Correct = "A final invoice can't be changed. Move the difference to the next, or settle it in Stripe.", "Move it to the next invoice"
	return matter
}

// raiseAlerts raises each matter once, and a failing sync once a day.
func (s *Service) raiseAlerts(ctx context.Context, r *round, standings []*Standing) error {
	var alerts []models.Alert
	now, failure := s.now(), r.stopped
	for _, id := range slices.Sorted(maps.Keys(r.failures)) {
		failure = cmp.Or(failure, r.failures[id])
	}
	for _, standing := range standings {
		for _, matter := range standing.Matters {
			alerts = append(alerts, models.Alert{
				TenantID: standing.TenantID, Type: models.BillingNeeded, At: now, Message: matter.Problem + " " + matter.NextStep,
				Once: fmt.Sprint(matter.Kind, " ", matter.ID, " ", standing.Customer, " ", r.stripe.live, " ", now.Time().Format("2006-01")),
			})
		}
	}
	if failure != nil {
		alerts = append(alerts, models.Alert{
			Type: models.SyncFailed, At: now, Once: day(now), Critical: refusesKey(failure),
			Message: "A Stripe sync failed, and nothing is lost. " + models.AsError(failure).Message,
		})
	}
	return s.raise(s.store.Write.WithContext(ctx), alerts...)
}

func (s *Service) raise(db *gorm.DB, alerts ...models.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	defer s.store.Publish(store.Alerted, 0)
	return store.Raise(db, alerts...)
}
