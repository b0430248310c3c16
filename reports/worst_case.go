package reports

import (
	"fmt"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// WorstCase is the lowest margin that one tenant on a plan can leave in a period. Top-ups, credits,
// free grants and a provider's overruns come on top.
type WorstCase struct {
	CanLose bool `json:"can_lose"`
	// Margin is nil when nothing bounds the loss.
	Margin   *budget.Money `json:"margin_usd"`
	Sentence string        `json:"sentence"`
}

// WorstCaseOf works out a plan's worst case. It reveals the markup: show it only to admins.
func WorstCaseOf(plan models.Plan) WorstCase {
	// Billed usage never lowers the margin, so the worst tenant uses exactly what is free.
	free, bounded := maxCharge(&plan)
	if plan.BillUsage && (!bounded || plan.Included < free) {
		free = plan.Included
		bounded = true
	}
	if !bounded {
		return WorstCase{CanLose: true, Sentence: "This plan's loss is unlimited: it doesn't bill usage, and enforces no daily or monthly cap."}
	}
	const hundred = 100 * budget.OnePercent
	if plan.IsPrepaid() && !plan.Enforcement().CapsCharges {
		return WorstCase{CanLose: true, Sentence: "This plan's loss is unlimited: it is prepaid and observe-only, so usage beyond the balance is free."}
	}
	for _, pack := range plan.CreditPacks {
		if cost := budget.Prorate(pack.Credit, hundred, hundred+plan.Markup); plan.SellsCredit() && pack.Currency == "usd" && pack.Price < cost {
			sentence := fmt.Sprintf("This plan loses money on each sale of the pack %s: it sells for %s, and can cost you %s.", pack.ID, pack.Price.Dollars(), upToCent(cost).Dollars())
			return WorstCase{CanLose: true, Sentence: sentence}
		}
	}
	cost := budget.Prorate(free, hundred, hundred+plan.Markup)
	margin := plan.MonthlyFee - cost
	worst := WorstCase{CanLose: margin < 0, Margin: &margin}
	how := fmt.Sprintf("a tenant pays %s and can cost you %s", plan.MonthlyFee.Dollars(), upToCent(cost).Dollars())
	const cannotLose = "Before refunds, credits and free grants, this plan can't lose money: "
	switch {
	case worst.CanLose:
		worst.Sentence = fmt.Sprintf("This plan can lose %s a month on each tenant: %s.", upToCent(-margin).Dollars(), how)
	case cost == 0:
		worst.Sentence = cannotLose + "no usage goes unbilled."
	default:
		worst.Sentence = cannotLose + "at worst " + how + "."
	}
	if welcome := budget.Prorate(plan.WelcomeCredit, hundred, hundred+plan.Markup); plan.BillUsage && welcome > 0 {
		worst.Sentence += " A new tenant's welcome credit can cost you " + upToCent(welcome).Dollars() + "."
	}
	return worst
}

func upToCent(amount budget.Money) budget.Money {
	return (amount + budget.Cent - 1) / budget.Cent * budget.Cent
}
