package billing

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// Report says what a sync did, or in a dry run would do.
type Report struct {
	DryRun bool `json:"dry_run"`
	Live   bool `json:"live" doc:"Whether the key is a live one"`
	// Failure is set when nothing could be sent for anyone.
	Failure string       `json:"failure,omitempty" doc:"Why the whole sync stopped"`
	Sent    budget.Money `json:"sent_usd"`
	Failed  int          `json:"failed" doc:"How many tenants failed"`
	Tenants []Outcome    `json:"tenants"`
}

// Outcome is one tenant's part of a Report.
type Outcome struct {
	Tenant   string       `json:"tenant"`
	Customer string       `json:"stripe_customer"`
	Sent     budget.Money `json:"sent_usd" doc:"What Stripe accepted, or in a dry run would get"`
	Units    int64        `json:"units" doc:"The same in the meter's units, micro-dollars"`
	Waiting  budget.Money `json:"waiting_usd" doc:"What is owed and still not accepted"`
	Failed   bool         `json:"failed"`
	Message  string       `json:"message,omitempty"`
}

// OK reports whether nothing failed.
func (r *Report) OK() bool { return r.Failed == 0 && r.Failure == "" }

func (r *Report) add(standing *Standing, sent, waiting budget.Money, failure error) {
	outcome := Outcome{Tenant: standing.Tenant, Customer: standing.Customer, Sent: sent, Units: int64(sent / Unit), Waiting: waiting}
	switch {
	case failure != nil:
		outcome.Failed = true
		outcome.Message = models.AsError(failure).Message
	case len(standing.Issues) > 0:
		issue := standing.Issues[0]
		// A customer that doesn't fit fails nothing while it owes nothing.
		outcome.Failed = waiting > 0 || issue.Kind != SubscriptionIssue
		outcome.Message = issue.Problem + " " + issue.NextStep
	case waiting > 0 && sent == 0, standing.Customer == "", standing.Credit != 0:
		outcome.Message = standing.Detail
	}
	r.Sent += sent
	if outcome.Failed {
		r.Failed++
	}
	r.Tenants = append(r.Tenants, outcome)
}

func (r *round) newReport() Report {
	report := Report{Live: r.stripe != nil && r.stripe.live, Tenants: []Outcome{}}
	if r.stopped != nil {
		report.Failure = models.AsError(r.stopped).Message
	}
	return report
}

func (r *round) report(standings []*Standing) Report {
	report := r.newReport()
	for _, standing := range standings {
		failure, visited := r.failures[standing.Customer]
		if !visited && standing.Customer != "" {
			failure = r.stopped
		}
		for _, batch := range standing.open { // One made before a new link is for the old customer.
			failure = cmp.Or(failure, r.failures[batch.Customer])
		}
		report.add(standing, r.accepted[standing.TenantID], standing.Unsent, failure)
	}
	return report
}

// Preview says what a sync would send, and changes nothing here or in Stripe. With a key it also checks
// each customer. Without one it goes by the books alone.
func (s *Service) Preview(ctx context.Context, actor models.Actor) (Report, error) {
	connection, err := s.Connection(ctx, actor)
	if err != nil {
		return Report{}, err
	}
	standings, err := s.standings(ctx, connection.Live, everyTenant)
	if err != nil {
		return Report{}, err
	}
	standings = slices.DeleteFunc(standings, func(s *Standing) bool { return s.Customer == "" && s.Unsent == 0 })
	r := &round{failures: map[string]error{}}
	r.stripe, err = s.client(ctx)
	switch {
	case err == nil:
		r.checkFits(ctx, standings, s.now())
	case !errors.Is(err, errNoKey):
		return Report{}, err
	}
	report := r.newReport()
	report.DryRun = true
	report.Live = connection.Live
	for _, standing := range standings {
		failure := cmp.Or(r.stopped, r.failures[standing.Customer])
		sendable := standing.sendable(s.now())
		if standing.Customer == "" {
			failure = nil
		}
		if failure != nil {
			sendable = 0
		}
		report.add(standing, sendable, standing.Unsent-sendable, failure)
	}
	return report, nil
}

// checkFits asks Stripe about each linked customer, and judges the standings by the answers.
func (r *round) checkFits(ctx context.Context, standings []*Standing, now models.Time) {
	r.meter, r.stopped = r.stripe.findMeterInTime(ctx)
	if r.stopped != nil {
		return
	}
	eachAtOnce(standings, func(standing *Standing) {
		if standing.Customer == "" {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, operationTimeout)
		defer cancel()
		sub, err := r.stripe.subscription(ctx, r.meter, standing.Customer)
		if err == nil {
			standing.customer.SubscriptionProblem = sub.SubscriptionProblem
			standing.judge(now)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failures[standing.Customer] = err
	})
}
