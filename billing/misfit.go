package billing

import (
	"slices"
	"strings"
)

// Misfit is why a Stripe customer can't be billed. Usage waits until it is put right.
type Misfit string

// The misfits.
const (
	Fits           Misfit = ""
	InTrial        Misfit = "in_trial"
	NoPeriod       Misfit = "no_period"
	NotCollecting  Misfit = "not_collecting"
	MeteredTwice   Misfit = "metered_twice"
	Unmetered      Misfit = "unmetered"
	NotMonthly     Misfit = "not_monthly"
	NoSubscription Misfit = "no_subscription"
	NoCustomer     Misfit = "no_customer"
	// Unlinked stands for a tenant that was unlinked while usage was waiting.
	Unlinked Misfit = "unlinked"
)

type explanation struct {
	misfit            Misfit
	problem, nextStep string
}

// misfits runs from the nearest to fitting to the farthest.
var misfits = []explanation{
	{misfit: Fits},
	{InTrial, "The subscription is in its trial, so its usage is free.", "Anything from before the trial is sent when it ends."},
	{NoPeriod, "Stripe gives no current period for the subscription.", "Check the subscription in Stripe."},
	{NotCollecting, "The subscription is paused, unpaid or incomplete, so Stripe would not collect its usage.", "Make it active in Stripe."},
	{MeteredTwice, "The customer is subscribed to the meter twice, so all the usage would be billed twice.", "Remove one of the metered prices in Stripe."},
	{Unmetered, "The subscription doesn't have the metered price.", "Add it, and what is waiting goes with the next sync."},
	{NotMonthly, "The subscription is annual, or otherwise not monthly.", "Give the customer a second, monthly subscription with the metered price."},
	{NoSubscription, "The customer has no subscription, or it has ended.", "Subscribe the customer to the metered price in Stripe, or settle what is waiting by hand and write it off."},
	{NoCustomer, "Stripe has no such customer under this key, or it was deleted.", "Link the right customer. Test mode and live mode have different ones."},
	{Unlinked, "The tenant was unlinked before all that it owed was sent.", "Link it again and that is sent, or write it off."},
}

func (m Misfit) rank() int {
	return slices.IndexFunc(misfits, func(e explanation) bool { return e.misfit == m })
}

func (m Misfit) nearerThan(other Misfit) bool { return m.rank() < other.rank() }

// Problem says what is wrong, in a sentence.
func (m Misfit) Problem() string { return misfits[m.rank()].problem }

// NextStep says what to do about it.
func (m Misfit) NextStep() string { return misfits[m.rank()].nextStep }

func (m Misfit) advice() string { return strings.TrimSpace(m.Problem() + " " + m.NextStep()) }

// needsPerson is false for what ends by itself.
func (m Misfit) needsPerson() bool { return m != Fits && m != InTrial }
