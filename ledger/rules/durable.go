package rules

import (
	"errors"
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// MaxDurableHolds is how many holds for outside spend and provider batches a tenant may have open.
const MaxDurableHolds = 1000

// durableAsk is a request for a hold that outlives a crash.
type durableAsk struct {
	task, model string
	needs       budget.Amounts
	durable     models.Durable
	// explain, if set, adds to the message of a refusal by these limits.
	explain func(limits []budget.Limit) string
}

func (t *Tenant) holdDurably(ref RunRef, ask durableAsk, waiting *Waiting) (*models.Hold, error) {
	payer, err := t.admitPayer(&ref)
	if err != nil {
		return nil, err
	}
	if len(t.durable) >= MaxDurableHolds {
		return nil, models.Errorf(models.RateLimited, "A tenant may have at most %d open holds and batches. Try again when some have ended.", MaxDurableHolds)
	}
	run, err := t.enter(ref)
	if err != nil {
		return nil, err
	}
	r := request{Ask: budget.Ask{Amounts: ask.needs}, payer: payer, task: label(ask.task), waiting: waiting}
	flags, err := t.admit(run, &r)
	if models.Is(err, models.BudgetExceeded) && ask.explain != nil {
		models.AsError(err).Message += " " + ask.explain(t.limitsBesideDurable(run, payer))
	}
	if err != nil {
		if !errors.Is(err, ErrWait) {
			t.finishSingleCall(run)
		}
		return nil, err
	}
	ask.durable.SingleCall = ref.SingleCall
	hold := &models.Hold{
		ID: t.env.NextID(t.Now), TenantID: run.TenantID, RunID: run.ID, At: t.Now, Spender: payer.Spender,
		Task: r.task, Model: label(ask.model), Flags: flags, Charge: ask.needs.Charge, Tokens: ask.needs.Tokens,
		Owners: t.ownersOf(run, payer), Durable: ask.durable,
	}
	t.addHold(hold)
	t.noteActivity(run)
	return hold, nil
}

// durableHold returns a run's open hold with that Ref, or nil. run may be nil.
func (t *Tenant) durableHold(run *models.Run, ref string) *models.Hold {
	for _, hold := range t.durable {
		if run != nil && hold.RunID == run.ID && hold.Durable.Ref == ref {
			return hold
		}
	}
	return nil
}

// noteDurable is countHold's part for the list of durable holds.
func (t *Tenant) noteDurable(hold *models.Hold, sign int) {
	if sign > 0 {
		t.durable[hold.ID] = hold
	} else {
		delete(t.durable, hold.ID)
	}
}

// expireHolds releases the durable holds whose time is up.
func (t *Tenant) expireHolds() {
	for _, hold := range t.durable {
		if expires := hold.Durable.Expires; expires != 0 && expires <= t.Now {
			t.DropHold(hold)
		}
	}
}

// limitsBesideDurable is limitsOf, with what durable holds keep counted as used. They can last for days, so
// a call must not wait for them: it is fitted beside them, or refused.
func (t *Tenant) limitsBesideDurable(run *models.Run, p payer) []budget.Limit {
	limits := t.limitsOf(run, p)
	if len(t.durable) == 0 {
		return limits
	}
	holds := slices.Collect(maps.Values(t.durable))
	for _, hold := range holds {
		t.countHold(hold, -1)
	}
	without := t.limitsOf(run, p)
	for _, hold := range holds {
		t.countHold(hold, 1)
	}
	for at := range limits {
		durable := limits[at].Held - without[at].Held
		limits[at].Held -= durable
		limits[at].Used += durable
	}
	return limits
}

// authorizationOf returns a durable hold as the authorization of one call that may use some of it, so that it is priced as any call is.
func authorizationOf(hold *models.Hold, held budget.Money) *Authorization {
	return &Authorization{
		Hold: *hold, Enforcement: hold.Durable.Enforcement,
		detail: models.Detail{Held: held, Markup: hold.Durable.Markup, Makers: hold.Owners.Makers},
	}
}

// postUnder books an entry in the day and period of its durable hold, and by the plan of then.
func (t *Tenant) postUnder(run *models.Run, hold *models.Hold, entry *models.Entry) {
	t.post(run, hold.Durable.PlanThen(t.Terms.Plan), entry)
	if entry.Flags.Has(models.Overrun) && entry.Kind == models.CallEntry {
		t.alertOverrun(run, entry)
	}
}
