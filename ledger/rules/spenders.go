package rules

import (
	"cmp"
	"iter"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// payer is the end user and the key whose limits a call must fit, beside its run's and its tenant's.
type payer struct {
	models.Spender
	// user is nil for a workflow's call, and key for a call that no stored key made.
	user *models.UserAccount
	key  *models.KeyTerms
}

// UserAccountOf names the user's account that a spender's calls in a run count in. A workflow's own calls count in
// none. run is nil if it is yet to be made.
func UserAccountOf(run *models.Run, spender models.Spender) (name string, counts bool) {
	if run == nil || spender.KeyID != 0 {
		return models.UserAccountName(spender.UserLabel), true
	}
	return models.UserAccountName(cmp.Or(spender.UserLabel, run.UserLabel)), run.WorkflowID == 0
}

// KeysOf yields the ids of the keys that a spender's calls count against: its own, and then its makers.
func KeysOf(spender models.Spender, makers []int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if spender.KeyID == 0 || !yield(spender.KeyID) {
			return
		}
		for _, id := range makers {
			if !yield(id) {
				return
			}
		}
	}
}

// payerOf finds who pays for work in a run, which need not exist yet.
func (t *Tenant) payerOf(ref *RunRef) (payer, error) {
	run := t.Runs[ref.Name]
	found := payer{Spender: ref.spender(run), key: ref.Caller.Key}
	if err := t.needRowsOf(run, found.Spender, found.key.MakerIDs()); err != nil {
		return found, err
	}
	if name, counts := UserAccountOf(run, found.Spender); counts {
		found.user = t.userAccount(name)
	}
	return found, nil
}

// admitPayer is payerOf for new work, which it refuses if the tenant or the user may not spend at all.
func (t *Tenant) admitPayer(ref *RunRef) (payer, error) {
	if err := t.Terms.Blocked(); err != nil {
		return payer{}, err
	}
	found, err := t.payerOf(ref)
	if err != nil {
		return found, err
	}
	return found, suspensionError(found.user)
}

// suspensionError returns nil unless the user is suspended. user may be nil.
func suspensionError(user *models.UserAccount) error {
	if user == nil || !user.Suspended {
		return nil
	}
	return models.Errorf(models.UserSuspended, "The user %s is suspended. Ask whoever manages your budget to lift the suspension.", user.Name)
}

// userAccount returns a user's account. A new one is stored only once it changes.
func (t *Tenant) userAccount(name string) *models.UserAccount {
	if t.Users[name] == nil {
		t.Users[name] = models.NewUserAccount(t.Account.TenantID, name)
	}
	return t.Users[name]
}

func (t *Tenant) keyAccount(id int64) *models.KeyAccount {
	name := models.KeyAccountName(id)
	if t.Keys[name] == nil {
		t.Keys[name] = &models.KeyAccount{TenantID: t.Account.TenantID, Name: name}
	}
	return t.Keys[name]
}

// Current returns a user's or a key's spend as it stands in the tenant's current day and period.
func (t *Tenant) Current(spent models.Spent) models.Spent {
	return spent.In(t.Account.Counters.Of(budget.Day).Span, t.Account.Counters.Of(budget.Month).Span)
}

// postToSpenders adds an entry to the accounts of its user and its keys. A closed tenant has none, as they name people.
func (t *Tenant) postToSpenders(run *models.Run, entry *models.Entry) {
	amount := entry.Charge + entry.Unconfirmed
	if amount == 0 && !entry.IsCall() || t.Terms.Tenant.Closed != 0 {
		return
	}
	add := func(spent *models.Spent) {
		*spent = t.Current(*spent)
		spent.Add(entry.At, amount)
	}
	if name, counts := UserAccountOf(run, entry.Spender); counts {
		user := t.userAccount(name)
		add(&user.Spent)
		t.Changes.Users = appendOnce(t.Changes.Users, user)
	}
	for id := range KeysOf(entry.Spender, entry.Detail.Makers) {
		key := t.keyAccount(id)
		add(&key.Spent)
		t.Changes.Keys = appendOnce(t.Changes.Keys, key)
	}
}

// UserLimits returns a user's dollar caps, with what is used and held.
func (t *Tenant) UserLimits(user *models.UserAccount) []budget.Limit {
	return t.countSpent(t.Terms.UserLimits(user.Caps()), budget.Owner{Name: user.Name}, &user.Spent)
}

// KeyLimits returns a key's own dollar caps, with what is used and held.
func (t *Tenant) KeyLimits(key *models.KeyTerms, account *models.KeyAccount) []budget.Limit {
	return t.countSpent(key.Caps.OfKey(), budget.Owner{ID: key.ID, Name: key.Label}, &account.Spent)
}

// payerLimits returns the dollar caps of a payer's user, of its key, and of that key's makers.
func (t *Tenant) payerLimits(p payer) (limits []budget.Limit) {
	if p.user != nil {
		limits = t.UserLimits(p.user)
	}
	for key := p.key; key != nil && key.Caps != (budget.Caps{}); key = key.Maker {
		limits = append(limits, t.KeyLimits(key, t.keyAccount(key.ID))...)
	}
	return limits
}

// countSpent fills in a user's or a key's limits.
func (t *Tenant) countSpent(limits []budget.Limit, owner budget.Owner, spent *models.Spent) []budget.Limit {
	if len(limits) == 0 {
		return nil
	}
	current := t.Current(*spent)
	held := t.heldBy[holderOf(owner)]
	for index := range limits {
		limit := &limits[index]
		limit.Owner = owner
		limit.Used = int64(current.Of(limit.Scope.Interval))
		limit.Held = int64(held.in(limit.Scope.Interval))
	}
	return limits
}

// holderOf leaves out a key's label, which its holds don't have.
func holderOf(owner budget.Owner) budget.Owner {
	if owner.ID != 0 {
		owner.Name = ""
	}
	return owner
}

// heldAmounts sums the open holds of a user or a key.
type heldAmounts struct{ day, month, total budget.Money }

func (h heldAmounts) in(interval budget.Interval) budget.Money {
	switch interval {
	case budget.Day:
		return h.day
	case budget.Month:
		return h.month
	}
	return h.total
}

// HeldFor returns what a user's open calls hold.
func (t *Tenant) HeldFor(user string) budget.Money { return t.heldBy[budget.Owner{Name: user}].total }

// countHoldForSpenders is countHold for a hold's user and keys.
func (t *Tenant) countHoldForSpenders(hold *models.Hold, sign int) {
	charge := hold.Charge * budget.Money(sign)
	change := func(holder budget.Owner) {
		held := t.heldBy[holder]
		held.total += charge
		if t.Account.Counters.Of(budget.Day).Contains(hold.At) {
			held.day += charge
		}
		if t.Account.Counters.Of(budget.Month).Contains(hold.At) {
			held.month += charge
		}
		if held.total == 0 {
			delete(t.heldBy, holder)
		} else {
			t.heldBy[holder] = held
		}
	}
	if !hold.Owners.Workflow {
		change(budget.Owner{Name: models.UserAccountName(hold.UserLabel)})
	}
	for id := range KeysOf(hold.Spender, hold.Owners.Makers) {
		change(budget.Owner{ID: id})
	}
}
