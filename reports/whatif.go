package reports

import (
	"context"
	"maps"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
)

// WhatIf is what a tenant's latest runs would have come to under another policy.
type WhatIf struct {
	Runs  int      `json:"runs" doc:"How many of the latest runs were replayed"`
	Was   Replayed `json:"was" doc:"Their actual totals"`
	Would Replayed `json:"would" doc:"Their totals under the proposed policy"`
	// Cap is the policy's cap for a run, and nil if it has none.
	Cap           *budget.Money `json:"cap_usd,omitempty"`
	Suggested     budget.Money  `json:"suggested_cap_usd" doc:"A cap that is enough for 99% of these runs, worst cases included, or the plan's maximum if that is lower"`
	SuggestedFits int           `json:"suggested_cap_fits" doc:"How many of the runs fit within the suggested cap"`
	UntimedCalls  int           `json:"untimed_calls" doc:"Calls that max_open_calls could not be tested on, as their duration is not on record"`
	// Charges are what each run was really charged, in order.
	Charges []budget.Money `json:"-"`
	Changed []ChangedRun   `json:"changed_runs" doc:"The runs whose outcome would have changed, oldest first"`
	Assumes []string       `json:"assumes"`
}

// Replayed sums up some runs. A run is counted under each thing that happened to any of its calls.
type Replayed struct {
	Charge      budget.Money `json:"charge_usd"`
	Calls       int          `json:"calls" doc:"Model calls that were answered"`
	Stopped     int          `json:"stopped" doc:"Runs in which a limit refused something"`
	Downgraded  int          `json:"downgraded" doc:"Runs that fell back to a later model of a route"`
	Trimmed     int          `json:"trimmed" doc:"Runs in which an output limit was lowered to fit"`
	FewerDrafts int          `json:"fewer_drafts" doc:"Digests that max_iterations would have ended sooner"`
	RateLimited int          `json:"rate_limited" doc:"Runs in which a call would have had to try again later. Past rate limits are not on record"`
	Approvals   int          `json:"approvals" doc:"Tool calls that a person is asked to approve"`
}

// ChangedRun is one run, as it was and as it would have been.
type ChangedRun struct {
	Run   string   `json:"run"`
	Was   Replayed `json:"was"`
	Would Replayed `json:"would"`
}

func (o *Replayed) add(other Replayed) {
	o.Charge += other.Charge
	o.Calls += other.Calls
	o.Stopped += other.Stopped
	o.Downgraded += other.Downgraded
	o.Trimmed += other.Trimmed
	o.FewerDrafts += other.FewerDrafts
	o.RateLimited += other.RateLimited
	o.Approvals += other.Approvals
}

// note takes one run's flags.
func (o *Replayed) note(flags models.Flags) {
	if flags.Has(models.Refused | models.ToolRefused) {
		o.Stopped = 1
	}
	if flags.Has(models.Downgraded) {
		o.Downgraded = 1
	}
	if flags.Has(models.Trimmed) {
		o.Trimmed = 1
	}
}

var assumptions = []string{
	"A call has the same token counts on another model, up to its output limit, at today’s prices and markup.",
	"Each run makes the same calls in the same order. A real agent or digest adapts to what is left.",
	"A call that was refused has no usage on record, so it uses the average of its task. Refused images, audio, batches and holds use their maximum cost.",
	"Cache hits stay hits while their route has a cache, and a new cache adds none.",
	"A digest stops at the number of drafts allowed, but never writes more than it did.",
	"A run keeps the limits that were set on it alone, and users and keys keep theirs.",
	"Of what users and keys spent outside these runs, only their latest day and period count.",
	"A call lasts as long as it did. One at a rate limit is tried again and goes through.",
	"Images, audio and batches stay on the models that served them.",
	"Prepaid credit is granted, refunded, withdrawn and expires as it did.",
	"A tool call that needs approval gets it, unless it was denied.",
}

// WhatIf replays a tenant's latest runs as if its own policy had been another. It changes nothing.
func (s *Service) WhatIf(ctx context.Context, actor models.Actor, prices *catalog.Catalog, terms *models.Terms, own budget.Policy) (WhatIf, error) {
	if err := actor.Read(terms.Tenant.ID); err != nil {
		return WhatIf{}, models.AsError(err)
	}
	if err := own.Validate(); err != nil {
		return WhatIf{}, models.AsError(err)
	}
	defaults, err := prices.DefaultRoutesFor(ctx, &terms.Plan)
	if err != nil {
		return WhatIf{}, err
	}
	if !actor.IsAdmin() {
		own.ToolCosts = withPricesOf(own.ToolCosts, terms.Tenant.Policy.ToolCosts)
	}
	tenant := terms.Tenant
	tenant.Policy = own
	tenant.Suspended = false
	tenant.Closed = 0
	tenant.WelcomeCredit = 0
	plan := terms.Plan
	plan.ObserveOnly = false
	r := replay{now: s.store.Clock(), model: func(name string) (*catalog.Model, error) { return prices.Model(ctx, name) }}
	r.terms, err = models.NewTerms(tenant, plan, defaults, false)
	if err != nil {
		return WhatIf{}, err
	}
	r.terms.Halts = terms.Halts
	r.terms.LiveBilling = terms.LiveBilling
	if err = s.store.Snapshot(ctx, r.load); err == nil {
		err = r.play()
	}
	return r.result(), err
}

// withPricesOf gives tools the prices that an admin has set. A tenant can't see those, and a price of its own would reveal the markup.
func withPricesOf(asked, stored budget.ToolCosts) budget.ToolCosts {
	priced := budget.ToolCosts{}
	maps.Copy(priced, asked.WithoutPrices())
	for pattern, price := range stored.Prices() {
		cost, _ := asked.Of(pattern)
		cost.Price = price
		priced[pattern] = cost
	}
	return priced
}

func (r *replay) result() WhatIf {
	result := WhatIf{Runs: len(r.runs), Cap: r.terms.Policy.MaxUSDPerRun, UntimedCalls: r.open.untimed, Assumes: assumptions, Changed: []ChangedRun{}}
	var peaks []budget.Money
	for _, run := range r.runs {
		result.Was.add(run.was)
		result.Would.add(run.would)
		result.Charges = append(result.Charges, run.was.Charge)
		peaks = append(peaks, run.peak)
		if run.was != run.would {
			result.Changed = append(result.Changed, ChangedRun{run.Name, run.was, run.would})
		}
	}
	if len(peaks) == 0 {
		return result
	}
	slices.Sort(result.Charges)
	slices.Sort(peaks)
	result.Suggested = upToTwoDigits(peaks[(len(peaks)*99+99)/100-1])
	if ceiling := r.terms.Plan.Policy.MaxUSDPerRun; ceiling != nil {
		result.Suggested = min(result.Suggested, *ceiling)
	}
	result.SuggestedFits, _ = slices.BinarySearch(peaks, result.Suggested+1)
	return result
}

func upToTwoDigits(amount budget.Money) budget.Money {
	unit := budget.Money(1)
	for amount/unit >= 100 {
		unit *= 10
	}
	return (amount + unit - 1) / unit * unit
}
