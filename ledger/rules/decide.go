package rules

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// request is an Ask with what the ledger needs to decide and to explain it.
type request struct {
	budget.Ask
	payer payer
	// throttled is what the rate limits said, which let the request come this far.
	throttled budget.Decision
	task      string
	detail    models.Detail
	// waiting is the caller's own, which it passes again each time that it asks.
	waiting *Waiting
	// enforcedOutput is the output limit that enforcing would have sent for an observed call, or 0.
	enforcedOutput int64
}

// decide puts a request to the budget's rules. It records and returns a refusal, or returns ErrWait; else the
// decision is Go or Count. The flags say what was, or would have been, done to it.
func (t *Tenant) decide(run *models.Run, r *request) (budget.Decision, models.Flags, error) {
	limits := t.withoutBalanceIfFree(t.limitsBesideDurable(run, r.payer), r.Options)
	t.recordCap(run, limits)
	budget.Use(limits, budget.Amounts{Charge: r.detail.Asked.Keep})
	if !t.enforcement().Refuses {
		decision, flags := t.observe(run, r, limits)
		return decision, flags, nil
	}
	if r.waiting.since != 0 {
		r.detail.WaitedMS = max(t.Now.Sub(r.waiting.since).Milliseconds(), 1)
	}
	if r.throttled.Verdict == budget.Wait {
		return r.throttled, 0, t.wait(run, r, &r.throttled, nil)
	}
	t.holdReservations(run, limits)
	decision := budget.Decide(limits, r.Ask)
	r.detail.Reason = decision.Reason
	switch decision.Verdict {
	case budget.Refuse:
		return decision, 0, t.refuse(run, r)
	case budget.Wait:
		return decision, 0, t.wait(run, r, &decision, limits)
	case budget.Count:
		return decision, 0, nil
	}
	t.countRun(run)
	t.takeSpare(run, limits, decision.Needs.Charge)
	t.alertIfSqueezed(run, r.payer, &decision)
	var flags models.Flags
	if decision.Option > 0 {
		flags |= models.Downgraded
	}
	if decision.Trimmed {
		flags |= models.Trimmed
	}
	return decision, flags, nil
}

// admit decides spend that is booked at once, with no hold.
func (t *Tenant) admit(run *models.Run, r *request) (models.Flags, error) {
	if err := closedError(run); err != nil {
		return 0, err
	}
	_, flags, err := t.decide(run, r)
	return flags, err
}

// alertIfSqueezed warns of a cap that a call barely fits, which can happen long before 80% of it is used.
func (t *Tenant) alertIfSqueezed(run *models.Run, p payer, decision *budget.Decision) {
	switch {
	case decision.Reason != nil:
		t.alertBarelyFit(run, p, decision.Reason)
	case decision.RunDiscount > 0:
		t.alertBarelyFit(run, p, &budget.Reason{Limit: budget.USDPerRun.Name})
	}
}
