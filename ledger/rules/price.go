package rules

import (
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// MaxPerCall keeps absurd usage from a provider from overflowing the totals.
const MaxPerCall = 1_000_000 * budget.Dollar

// Outcome is how a call ended.
type Outcome struct {
	// Passes are the provider's usage, with prices. Reported, if the provider named a cost itself,
	// is booked in their place.
	Passes   []budget.Pass
	Reported *budget.Money
	// Estimated says that there was no usage, and Passes are the input and the output seen.
	Estimated bool
	// Partial says that the usage is exact, but that the call also had a cost that can't be priced.
	// The rest of its hold stays unconfirmed.
	Partial bool
	// Failed says that the caller got no answer. Nothing is charged, any cost is the admin's, and
	// the call gives its turn back.
	Failed bool
	// Untranslatable says that the provider answered, but with something that the caller's protocol can't carry. A caller
	// could bring that about at will, so a failed call's charge then counts against the caps as unconfirmed.
	Untranslatable bool
	// AtMost is what a call that ended without usage may have cost in all.
	AtMost budget.Exact
	// Outage says that the provider dropped the call at once, with no output.
	Outage bool
	// ReachedLimit says that the answer ended at its output limit.
	ReachedLimit bool
	// Discardable says that the caller loses the answer if its entry can't be stored in time, so it must then not be charged.
	Discardable bool
	// RequestID is the provider's own id for the call.
	RequestID string
	// Ended and Provider are as in models.Detail.
	Ended    models.Time
	Provider string
	// Notes are reasons for the bill.
	Notes []models.Note
	// Conversation is stored with the entry.
	Conversation models.Conversation
}

// Price makes the entry for an outcome, at the rates and markup that were fixed with the hold.
func (a *Authorization) Price(outcome *Outcome) *models.Entry {
	entry := entryFor(&a.Hold)
	entry.Detail = a.detail
	entry.Detail.Notes = storableNotes(a.detail.Notes, outcome.Notes...)
	entry.Detail.RequestID = label(outcome.RequestID)
	entry.Detail.Ended = outcome.Ended
	entry.Detail.Provider = outcome.Provider
	entry.Sums = SumsOf(outcome.Passes, outcome.Reported, a.detail.Markup)
	entry.Detail.Reported = outcome.Reported
	entry.Detail.Outage = outcome.Outage
	entry.Detail.Passes = slices.Clone(outcome.Passes)
	for index := range entry.Detail.Passes {
		entry.Detail.Passes[index].Model = label(entry.Detail.Passes[index].Model)
	}
	entry.Detail.Cut = outcome.ReachedLimit && a.limitsOutput()
	if entry.Detail.Cut {
		entry.Flags |= models.Trimmed
	}
	a.noteIfLongerThanEnforced(entry)
	held := a.detail.Held
	switch {
	case outcome.Failed && outcome.Untranslatable:
		used := min(entry.Charge, held)
		waive(entry)
		entry.Unconfirmed = used
	case outcome.Failed:
		waive(entry)
	case entry.Charge <= held || !a.Enforcement.CapsCharges:
	case outcome.Estimated:
		entry.Charge = held
		entry.Cost = min(entry.Cost, held)
	default:
		entry.Flags |= models.Overrun
		entry.Unconfirmed = entry.Charge - held
		entry.Charge = held
	}
	if !outcome.Failed && (outcome.Estimated || outcome.Partial) {
		entry.Flags |= models.Estimated
	}
	if !outcome.Failed && outcome.Partial {
		entry.Unconfirmed = max(entry.Unconfirmed, held-entry.Charge)
	}
	entry.PossibleLoss = max(min(outcome.AtMost.Cost(), a.Hold.Charge)-entry.Cost, 0)
	return entry
}

// limitsOutput reports whether the call went out with a lower output limit than its caller asked for.
func (a *Authorization) limitsOutput() bool {
	asked := &a.detail.Asked
	return a.Enforcement.EditsRequests && !a.Unlimited && (asked.NoLimit || a.Output < asked.Output)
}

// waive leaves an entry with its cost, and nothing that counts against the tenant.
func waive(entry *models.Entry) {
	entry.Flags = entry.Flags&^models.Overrun | models.CallFailed
	entry.Sums = models.Sums{Cost: entry.Cost, PossibleLoss: entry.PossibleLoss}
}

// SumsOf returns the tokens, cost and charge of a call's passes. A cost that the provider reported takes the place of theirs.
func SumsOf(passes []budget.Pass, reported *budget.Money, markup budget.Percent) models.Sums {
	exact, input, output := budget.Total(passes)
	if reported != nil {
		exact = budget.Exactly(*reported)
	}
	return models.Sums{
		InputTokens: input, OutputTokens: output, Quantities: budget.QuantitiesOf(passes),
		Cost: min(exact.Cost(), MaxPerCall), Charge: min(exact.Charge(markup), MaxPerCall),
	}
}

// missedCache reports whether a call that relied on the prompt cache did not read its prefix from it.
func (a *Authorization) missedCache(entry *models.Entry) bool {
	if a.Hold.RunDiscount == 0 || entry.Flags.Has(models.CallFailed) {
		return false
	}
	const roundedAway = 32 // Providers cache whole blocks, and so may read a little less than they wrote.
	var read int64
	for _, pass := range entry.Detail.Passes {
		read += pass.Usage.CacheRead
	}
	prefix := entry.Detail.CachedPrefix
	return entry.Flags.Has(models.Overrun) || read < prefix-prefix/roundedAway
}

func entryFor(hold *models.Hold) *models.Entry {
	return &models.Entry{HoldID: hold.ID, At: hold.At, Kind: models.CallEntry, Spender: hold.Spender, Task: hold.Task, Model: hold.Model, Flags: hold.Flags}
}
