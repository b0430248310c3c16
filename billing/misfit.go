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
	WrongPrice     Misfit = "wrong_price"
	MeteredTwice   Misfit = "metered_twice"
	Unmetered      Misfit = "unmetered"
	NotMonthly     Misfit = "not_monthly"
	NotDollars     Misfit = "not_dollars"
	NoSubscription Misfit = "no_subscription"
	NoCustomer     Misfit = "no_customer"
)

type explanation struct {
	misfit            Misfit
	problem, nextStep string
}

// misfits runs from the nearest to fitting to the farthest.
var misfits = []explanation{
	{misfit: Fits},
	{InTrial, "The subscription is in its trial, when Stripe bills no usage.", "Usage is sent once the trial ends. To make it free, give a credit."},
	{NoPeriod, "Stripe gives no current period for the subscription.", "Check the subscription in Stripe."},
	{NotCollecting, "The subscription is paused, unpaid or incomplete, so Stripe would not collect its usage.", "Make it active in Stripe."},
	{WrongPrice, "The subscription's metered price is not a flat $0.000001 a unit.", "Replace it in Stripe with the price that set-up made."},
	{MeteredTwice, "The customer is subscribed to the meter twice, so all the usage would be billed twice.", "Remove one of the metered prices in Stripe."},
	{Unmetered, "The subscription doesn't have the metered price.", "Add the price, and what is waiting goes with the next sync."},
	{NotMonthly, "The subscription is annual, or otherwise not monthly.", "Give the customer a second, monthly subscription with the metered price."},
	{NotDollars, "The subscription is not in US dollars.", "Link a customer that pays in US dollars."},
	{NoSubscription, "The customer has no subscription, or it has ended.", "Subscribe the customer to the metered price in Stripe, or bill what is waiting by hand."},
	{NoCustomer, "Stripe has no such customer under this key, or it was deleted.", "Link the right customer. Test mode and live mode have different ones."},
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
