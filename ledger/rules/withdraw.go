package rules

import (
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Withdraw takes unused credit out of a grant until a total is withdrawn, or reinstates credit if more than that
// has been. Once a grant is revoked, it stays so. It returns the change of the balance, including credit that is
// kept only for open calls.
func (t *Tenant) Withdraw(actor models.Actor, withdrawal models.Withdrawal, reason string) (change budget.Money, err error) {
	grants, err := t.grantHistories()
	if err != nil {
		return 0, err
	}
	grant := grants[withdrawal.Grant]
	if grant == nil {
		return 0, models.Errorf(models.NotFound, "There is no such grant.")
	}
	if grant.Withdrawal.Revoked || grant.Withdrawal.Total == withdrawal.Total && !withdrawal.Revoked {
		return 0, nil
	}
	before := t.Account.Balance.Spendable()
	detail := noteBy(actor, reason)
	detail.Withdrawal = &withdrawal
	if excess := t.withdrawn(grant) - totalOf(withdrawal, grant); excess > 0 {
		t.reinstate(grant, excess, detail)
	} else {
		t.postEnd(models.WithdrawalEntry, t.Now, t.end(grant.ID, -excess, models.WithdrawalEntry), detail)
		t.alertIfBalanceIsLow()
	}
	return t.Account.Balance.Spendable() - before, nil
}

func totalOf(withdrawal models.Withdrawal, grant *models.GrantHistory) budget.Money {
	if withdrawal.Revoked {
		return grant.Amount
	}
	return withdrawal.Total
}

func (t *Tenant) grantHistories() (map[string]*models.GrantHistory, error) {
	entries, err := t.env.History.GrantEntries()
	byID := map[string]*models.GrantHistory{}
	for _, grant := range models.GrantHistories(entries) {
		byID[grant.ID] = grant
	}
	return byID, err
}

func isBeingWithdrawn(part models.GrantBalance, id string) bool {
	return part.ID == id && part.Ending == models.WithdrawalEntry
}

// withdrawn returns what has been withdrawn from a grant, with what will be once the open calls end.
func (t *Tenant) withdrawn(grant *models.GrantHistory) budget.Money {
	total := grant.Withdrawn
	for _, part := range t.Account.Balance.Grants {
		if isBeingWithdrawn(part, grant.ID) {
			total += part.Left
		}
	}
	return total
}

// reinstate puts back credit that was withdrawn: first what is still kept for open calls, and then what has been booked.
func (t *Tenant) reinstate(grant *models.GrantHistory, amount budget.Money, detail models.Detail) {
	var kept []models.GrantPart
	for at := range t.Account.Balance.Grants {
		if ending := &t.Account.Balance.Grants[at]; isBeingWithdrawn(*ending, grant.ID) {
			kept = append(kept, ending.Take(amount))
			amount -= kept[len(kept)-1].Amount
		}
	}
	booked := models.GrantPart{Grant: grant.ID, Amount: amount, Paid: budget.Prorate(grant.WithdrawnPaid, amount, grant.Withdrawn)}
	for _, part := range append(kept, booked) {
		t.addToGrant(grant.GrantTerms, part)
	}
	t.dropEmptyGrants()
	detail.Parts = []models.GrantPart{booked}
	t.post(nil, &t.Terms.Plan, &models.Entry{At: t.Now, Kind: models.WithdrawalEntry, Sums: models.Sums{Granted: amount}, Detail: detail})
	t.updateBalance()
}

// restorable returns what a run has drawn on each grant, less its refunds, with the grant that it drew on last first.
func (t *Tenant) restorable(run *models.Run) ([]models.GrantBalance, error) {
	entries, err := t.env.History.BalanceEntries(run.ID)
	var drawn []models.GrantBalance
	for _, entry := range entries {
		for _, part := range entry.SignedParts() {
			at := slices.IndexFunc(drawn, func(grant models.GrantBalance) bool { return grant.ID == part.Grant })
			if at < 0 {
				at = len(drawn)
				drawn = append(drawn, models.GrantBalance{GrantTerms: models.GrantTerms{ID: part.Grant}})
			}
			drawn[at].Left -= part.Amount
			drawn[at].PaidLeft -= part.Paid
		}
	}
	slices.Reverse(drawn)
	return drawn, err
}

// postRefund books a run's refund. It first restores the grants that paid for the run, and credits the rest.
// What goes back to a grant that has expired or been withdrawn ends again at once.
func (t *Tenant) postRefund(run *models.Run, entry *models.Entry) error {
	drawn, err := t.restorable(run)
	if err != nil {
		return err
	}
	var grants map[string]*models.GrantHistory
	if len(drawn) > 0 {
		if grants, err = t.grantHistories(); err != nil {
			return err
		}
	}
	for _, grant := range drawn {
		if part := grant.Take(entry.Credited); part.Amount > 0 {
			t.addToGrant(grants[grant.ID].GrantTerms, part)
			entry.Detail.Parts = append(entry.Detail.Parts, part)
			entry.Credited -= part.Amount
			entry.Granted += part.Amount
			entry.Earned -= part.Paid
		}
	}
	t.post(run, &t.Terms.Plan, entry)
	for _, part := range entry.Detail.Parts {
		grant := grants[part.Grant]
		if missing := totalOf(grant.Withdrawal, grant) - t.withdrawn(grant); missing > 0 {
			t.postEnd(models.WithdrawalEntry, t.Now, t.end(grant.ID, missing, models.WithdrawalEntry), models.Detail{})
		}
	}
	t.updateBalance()
	return nil
}

// takeBack has a reversal take from the grants what its refund restored to them.
func (t *Tenant) takeBack(refund, reversal *models.Entry) error {
	balance := &t.Account.Balance
	restored, _ := models.SumParts(refund.Detail.Parts)
	isGone := func(part models.GrantPart) bool {
		grant := balance.Active(part.Grant)
		return grant == nil || grant.Left < part.Amount
	}
	if restored > 0 && (slices.ContainsFunc(refund.Detail.Parts, isGone) || t.heldCharge > t.available()-restored) {
		return models.Errorf(models.Conflict, "This refund went back to the prepaid balance, and not all of that credit is still available there. It can't be reversed.")
	}
	for _, part := range refund.Detail.Parts {
		reversal.Detail.Parts = append(reversal.Detail.Parts, balance.Active(part.Grant).Take(part.Amount))
	}
	_, reversal.Earned = models.SumParts(reversal.Detail.Parts)
	reversal.Granted = -restored
	t.dropEmptyGrants()
	return nil
}
