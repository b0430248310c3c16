package rules

import (
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// toolNeeds is what one call of a tool asks for, with the charge for any price that it has.
func (t *Tenant) toolNeeds(tool string) budget.Amounts {
	costs := t.Terms.Policy.ToolCosts
	needs := costs.Needs(tool)
	needs.Charge = budget.Exactly(costs.PriceOf(tool)).Charge(t.Terms.Plan.Markup)
	return needs
}

// heldAsUsed is for a tool's price, which is booked at once and so must fit beside every hold.
func heldAsUsed(limits []budget.Limit) []budget.Limit {
	for at := range limits {
		if limit := &limits[at]; limit.Measure == budget.Charge {
			limit.Used += limit.Held
			limit.Held = 0
		}
	}
	return limits
}

// bookToolPrice books an allowed call of a tool that has a price.
func (t *Tenant) bookToolPrice(run *models.Run, p payer, tool string, wouldRefuse *budget.Reason) {
	price := t.Terms.Policy.ToolCosts.PriceOf(tool)
	if price == 0 {
		return
	}
	plan := &t.Terms.Plan
	passes := []budget.Pass{budget.Price{UnitPrices: budget.UnitPrices{Request: price}}.Pass(budget.Usage{})}
	entry := &models.Entry{
		At: t.Now, Kind: models.ChargeEntry, Spender: p.Spender, Task: tool, Sums: SumsOf(passes, nil, plan.Markup),
		Detail: models.Detail{Passes: passes, Markup: plan.Markup, Makers: p.key.MakerIDs(), Notes: []models.Note{{Kind: models.NoteToolPrice}}},
	}
	if wouldRefuse != nil && wouldRefuse.Measure() == budget.Charge {
		entry.Flags |= models.WouldRefuse
		entry.Detail.Reason = wouldRefuse
	}
	t.post(run, plan, entry)
	t.alertIfPayerNear(run, p)
}

// awaitToolPrice returns ErrWait while other calls hold the money that a tool's price needs.
func (t *Tenant) awaitToolPrice(run *models.Run, p payer, tool string, waiting *Waiting) error {
	needs := budget.Amounts{Charge: t.toolNeeds(tool).Charge}
	if needs.Charge == 0 || !t.enforcement().Refuses {
		return nil
	}
	limits := t.limitsBesideDurable(run, p)
	r := request{Ask: budget.Ask{Amounts: needs}, payer: p, task: tool, waiting: waiting}
	if decision := budget.Decide(limits, r.Ask); decision.Verdict == budget.Wait {
		return t.wait(run, &r, &decision, limits)
	}
	return nil
}

// JudgeAtCost is Judge for a reply whose entry is known, so that its tools' prices may use the rest of its hold.
func (t *Tenant) JudgeAtCost(authorization *Authorization, entry *models.Entry, calls []HashedToolCall) (Judgement, error) {
	if hold := t.Holds[authorization.Hold.ID]; hold != nil && t.Terms.PricesTools {
		needed := *hold
		needed.Charge = min(entry.Charge+entry.Unconfirmed, hold.Charge)
		needed.RunDiscount = 0
		t.countHold(hold, -1)
		t.countHold(&needed, 1)
		defer t.countHold(hold, 1)
		defer t.countHold(&needed, -1)
	}
	return t.Judge(authorization, calls)
}
