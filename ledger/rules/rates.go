package rules

import (
	"fmt"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// retryOpenCallAfter is told to a caller who must wait for another call to end, as nobody knows when one will.
const retryOpenCallAfter = time.Second

// rateUse says which rate limits apply to a call.
type rateUse struct {
	// isNew is false for a call that was counted already, and now tries its route's next model.
	isNew bool
	// goesOut is false for a cache hit, which is never open and uses no tokens.
	goesOut bool
}

// RateLimits returns those that a user's next call must fit, with what is used and held.
func (t *Tenant) RateLimits(user *models.UserAccount) []budget.Limit {
	return t.rateLimits(payer{user: user}, rateUse{isNew: true, goesOut: true})
}

// rateLimits returns those that apply to a call, with what is used and held.
func (t *Tenant) rateLimits(p payer, use rateUse) (limits []budget.Limit) {
	for _, limit := range t.Terms.Rates {
		switch {
		case limit.Kind == budget.OpenCalls && use.goesOut:
			limit.Used = int64(len(t.Holds) - len(t.durable))
		case limit.Kind == budget.TokensPerMinute && use.goesOut:
			limit.Used = t.Account.Recent.Used(budget.Tokens, t.Now)
			limit.Held = t.heldTokens
		case limit.Kind == budget.CallsPerMinute && use.isNew:
			limit.Used = t.Account.Recent.Used(budget.Calls, t.Now)
		case limit.Kind == budget.CallsPerUserPerMinute && use.isNew && p.user != nil:
			limit.Used = p.user.Recent.Used(budget.Calls, t.Now)
			limit.Owner.Name = p.user.Name
		default:
			continue
		}
		limits = append(limits, limit)
	}
	return limits
}

// throttle puts a call to the rate limits, before it has left any trace. A call goes while a minute's tokens are under
// their limit, however large it is: a worst case above the limit would otherwise never pass. If only the holds of open
// calls fill that limit, the decision is Wait. On an observe-only plan it can be Refuse; else that is an error.
func (t *Tenant) throttle(ref *RunRef, p payer, use rateUse) (budget.Decision, error) {
	if len(t.Terms.Rates) == 0 {
		return budget.Decision{}, nil
	}
	limits := t.rateLimits(p, use)
	decision := budget.Decide(limits, budget.Ask{Amounts: budget.Amounts{Turns: 1, Tokens: 1}})
	switch {
	case decision.Verdict != budget.Refuse || !t.enforcement().Refuses:
		return decision, nil
	case p.user == nil: // A workflow has no client to try again for it.
		return decision, ErrWait
	}
	if run := t.Runs[ref.Name]; run != nil && ref.SingleCall { // It had begun to wait for budget.
		t.goIdle(run)
	}
	return decision, t.rateError(p, limits)
}

// rateError names the limit that will be in the way for longest.
func (t *Tenant) rateError(p payer, limits []budget.Limit) error {
	var longest budget.Limit
	var wait time.Duration
	for _, limit := range limits {
		if until := t.untilBelow(p, limit); until > wait {
			longest = limit
			wait = until
		}
	}
	wait = (wait + time.Second - 1).Truncate(time.Second)
	reason := longest.Reason(1)
	reached := fmt.Sprintf("%s is %s", reason.Name(), longest.Measure.Words(longest.Max))
	key := AlertKey{kind: models.LimitReached, limit: longest.Name, max: longest.Max, window: int64(t.window(budget.Day, t.Now).Start), owner: longest.Owner}
	t.alert(key, nil, false, func() string { return "A rate limit was reached: " + reached + ". Callers are told when to try again." })
	return &models.Error{
		Code: models.RateLimited, Reason: reason, RetryAfter: wait,
		Message: fmt.Sprintf("A Farecap rate limit was reached: %s. Try again in %s.", reached, budget.Seconds.Words(int64(wait/time.Second))),
	}
}

func (t *Tenant) untilBelow(p payer, limit budget.Limit) time.Duration {
	switch {
	case limit.Used < limit.Max:
		return 0
	case limit.Kind == budget.OpenCalls:
		return retryOpenCallAfter
	case limit.Kind == budget.CallsPerUserPerMinute:
		return p.user.Recent.UntilBelow(limit, t.Now)
	}
	return t.Account.Recent.UntilBelow(limit, t.Now)
}

// countCall counts a call that was let through against the limits on calls per minute.
func (t *Tenant) countCall(p payer) {
	policy := &t.Terms.Policy
	if policy.MaxCallsPerMinute != nil {
		t.Account.Recent.Add(models.RateSlot{At: t.Now, Calls: 1})
		t.Changes.Account = true
	}
	if policy.MaxCallsPerUserPerMinute != nil && p.user != nil {
		p.user.Recent.Add(models.RateSlot{At: t.Now, Calls: 1})
		t.Changes.Users = appendOnce(t.Changes.Users, p.user)
	}
}

// countTokens counts an entry's tokens as of now, when they take the place of its hold's.
func (t *Tenant) countTokens(entry *models.Entry) {
	switch tokens := entry.InputTokens + entry.OutputTokens; {
	case entry.Detail.Asked.Protocol == models.ProviderBatchProtocol: // Providers leave these out of their own rate limits too.
	case t.Terms.Policy.MaxTokensPerMinute != nil && tokens > 0:
		t.Account.Recent.Add(models.RateSlot{At: t.Now, Tokens: tokens})
	case len(t.Terms.Rates) == 0:
		t.Account.Recent = nil
	}
}
