package ledger

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// request is an Ask with what the ledger needs to decide and to explain it.
type request struct {
	budget.Ask
	task   string
	detail models.Detail
}

// decide puts a request to the rules. It records and returns a refusal, or returns errWait; else the
// decision is Go or Count. The flags say what was, or would have been, done to it.
func (b *book) decide(run *models.Run, r *request) (budget.Decision, models.Flags, error) {
	limits, totals := b.limits(run), b.totals(run)
	b.noteCap(run, limits)
	totals.Use(budget.Amounts{Charge: r.detail.Asked.Keep})
	if b.terms.Plan.ObserveOnly {
		decision, would := budget.Observe(limits, totals, r.Ask)
		if decision.Verdict == budget.Go {
			b.countRun(run)
		}
		return decision, r.observed(would), nil
	}
	if wait := b.op.waiting; wait != nil {
		r.detail.WaitedMS = max(b.now.Sub(wait.since).Milliseconds(), 1)
	}
	b.holdReservations(run, totals)
	decision := budget.Decide(limits, totals, r.Ask)
	r.detail.Reason = decision.Reason
	switch decision.Verdict {
	case budget.Refuse:
		return decision, 0, b.refuse(run, r)
	case budget.Wait:
		return decision, 0, b.wait(run, r, &decision, limits, totals)
	case budget.Count:
		return decision, 0, nil
	}
	b.countRun(run)
	b.takeSpare(run, decision.Needs.Charge)
	b.alertIfSqueezed(run, &decision)
	var flags models.Flags
	if decision.Option > 0 {
		flags |= models.Downgraded
	}
	if decision.Trimmed {
		flags |= models.Trimmed
	}
	return decision, flags, nil
}

// alertIfSqueezed warns of a cap that a call barely fits, which can happen long before 80% of it is used.
func (b *book) alertIfSqueezed(run *models.Run, decision *budget.Decision) {
	switch {
	case decision.Reason != nil:
		b.alertNearNamed(run, decision.Reason.Limit)
	case decision.RunDiscount > 0:
		b.alertNearNamed(run, budget.USDPerRun.Name)
	}
}

func (r *request) observed(would budget.Decision) models.Flags {
	r.detail.Reason = would.Reason
	switch {
	case would.Verdict == budget.Refuse:
		return models.WouldRefuse
	case would.Option > 0:
		r.detail.WouldUse = r.Options[would.Option].Model
	case would.Reason == nil:
		return 0
	}
	return models.WouldChange
}
