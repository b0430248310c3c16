package billing

import (
	"slices"
	"strings"
)

// SubscriptionProblem is why a Stripe customer can't be billed. Usage waits until it is put right.
type SubscriptionProblem string

// The problems that a subscription can have.
const (
	Fits           SubscriptionProblem = ""
	InTrial        SubscriptionProblem = "in_trial"
	NoPeriod       SubscriptionProblem = "no_period"
	NotCollecting  SubscriptionProblem = "not_collecting"
	MeteredTwice   SubscriptionProblem = "metered_twice"
	Unmetered      SubscriptionProblem = "unmetered"
	NotMonthly     SubscriptionProblem = "not_monthly"
	NoSubscription SubscriptionProblem = "no_subscription"
	NoCustomer     SubscriptionProblem = "no_customer"
	// Unlinked stands for a tenant that was unlinked while usage was waiting.
	Unlinked SubscriptionProblem = "unlinked"
)

type explanation struct {
	kind              SubscriptionProblem
	problem, nextStep string
}

// subscriptionProblems runs from the nearest to fitting to the farthest.
var subscriptionProblems = []explanation{
	{kind: Fits},
	{InTrial, "The subscription is in its trial, so its usage is free.", "Anything from before the trial is sent when it ends."},
	{NoPeriod, "Stripe gives no current period for the subscription.", "Check the subscription in Stripe."},
	{NotCollecting, "The subscription is paused, unpaid or incomplete, so Stripe would not collect its usage.", "Make it active in Stripe."},
	{MeteredTwice, "The customer is subscribed to the meter twice, so all the usage would be billed twice.", "Remove one of the metered prices in Stripe."},
	{Unmetered, "The subscription doesn't have the metered price.", "Add it, and the next sync sends the waiting usage."},
	{NotMonthly, "The subscription is annual, or otherwise not monthly.", "Give the customer a second, monthly subscription with the metered price."},
	{NoSubscription, "The customer has no subscription, or it has ended.", "Subscribe the customer to the metered price in Stripe, or settle the unsent usage manually and write it off."},
	{NoCustomer, "Stripe has no such customer under this key, or it was deleted.", "Link the right customer. Test mode and live mode have different ones."},
	{Unlinked, "The tenant was unlinked before all that it owed was sent.", "Link it again to send that amount, or write it off."},
}

func (p SubscriptionProblem) rank() int {
	return slices.IndexFunc(subscriptionProblems, func(e explanation) bool { return e.kind == p })
}

func (p SubscriptionProblem) nearerThan(other SubscriptionProblem) bool {
	return p.rank() < other.rank()
}

// Problem says what is wrong, in a sentence.
func (p SubscriptionProblem) Problem() string { return subscriptionProblems[p.rank()].problem }

// NextStep says what to do about it.
func (p SubscriptionProblem) NextStep() string { return subscriptionProblems[p.rank()].nextStep }

func (p SubscriptionProblem) advice() string {
	return strings.TrimSpace(p.Problem() + " " + p.NextStep())
}

// needsPerson is false for what ends by itself.
func (p SubscriptionProblem) needsPerson() bool { return p != Fits && p != InTrial }
