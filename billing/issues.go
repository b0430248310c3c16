package billing

import (
	"cmp"
	"fmt"
)

// IssueKind is what an Issue is about.
type IssueKind string

// The kinds of billing issue.
const (
	SubscriptionIssue IssueKind = "customer"
	BatchIssue        IssueKind = "batch"
	SummaryIssue      IssueKind = "summary"
	InvoiceIssue      IssueKind = "invoice"
	CreditIssue       IssueKind = "credit"
)

// Issue is something that only a person can decide or put right.
type Issue struct {
	Kind IssueKind `json:"kind" enum:"customer,batch,summary,invoice,credit"`
	// ID is the batch's, the credit's or the invoice line's. For a summary it is the difference, so that a decision
	// about one figure can't be applied to another.
	ID       int64  `json:"id"`
	Problem  string `json:"problem"`
	NextStep string `json:"next_step"`
	// Correct and Leave name the two decisions, where they can be made here.
	Correct string `json:"correct,omitempty" doc:"What resolving with correct: true does"`
	Leave   string `json:"leave,omitempty" doc:"What resolving with correct: false does"`
	// Separate names a third decision, for a subscription that lacks the metered price.
	Separate string `json:"usage_subscription,omitempty" doc:"What resolving with usage_subscription: true does"`

	customer string
}

// alertPrefix starts the Once of every alert about the issue.
func (i Issue) alertPrefix() string { return fmt.Sprint(i.Kind, " ", i.ID, " ") }

func (s *Standing) issues() []Issue {
	issues := []Issue{}
	if issue, found := s.customerIssue(); found {
		issues = append(issues, issue)
	}
	for _, c := range append([]customer{s.customer}, s.former...) {
		if c.Difference != 0 {
			issues = append(issues, c.summaryIssue())
		}
	}
	for _, credit := range s.credits {
		if credit.State == creditHeld {
			issues = append(issues, credit.issue())
		}
	}
	for _, batch := range s.open {
		if batch.State == Held {
			issues = append(issues, batch.issue())
		}
	}
	for _, line := range s.lines {
		if line.Verdict == Differs {
			issues = append(issues, line.issue())
		}
	}
	return issues
}

// mainEnded is the id of the issue about a usage subscription that has outlived the main one.
const mainEnded = 100

// customerIssue says why the customer can't be billed, unless there is nothing to bill it for.
func (s *Standing) customerIssue() (Issue, bool) {
	problem := s.customer.SubscriptionProblem
	issue := Issue{Kind: SubscriptionIssue, customer: s.tenant.StripeCustomer}
	stranded := s.Unsent > 0 || s.unapplied != 0
	if past := s.tenant.PastLinks; s.tenant.StripeCustomer == "" && len(past) > 0 && s.Unsent > 0 {
		problem = Unlinked
		issue.customer = past[len(past)-1].Customer
	}
	issue.ID = int64(problem.rank())
	issue.Problem = problem.Problem()
	issue.NextStep = problem.NextStep()
	switch problem {
	case Unmetered, NotMonthly:
		if s.customer.Pricing.Usage.Tiers == nil {
			issue.Correct = "Add a usage subscription"
			issue.NextStep += " " + UsageSubscription.Effect()
		}
		if problem == Unmetered {
			issue.Separate = issue.Correct
			issue.Correct = "Add the metered price"
			issue.NextStep = problem.NextStep() + " " + bothUsageSetups
		}
		return issue, s.Unsent > 0 || !s.flatPlan && s.tenant.Closed == 0
	case NoSubscription, NoCustomer, Unlinked:
		if stranded {
			issue.Leave = "Write it off"
		}
		if s.unapplied > 0 {
			issue.NextStep += " It has " + s.unapplied.Dollars() + " of credit, which is issued as credit notes, up to the amounts of its invoices."
		}
	case Fits:
		issue.ID = mainEnded
		issue.Problem = "The customer's main subscription has ended, and its usage subscription is still running."
		issue.NextStep = "Cancel that one at its period's end and close the tenant, or subscribe the customer again."
		return issue, s.customer.Pricing.MainEnded && s.tenant.Closed == 0
	default:
	}
	return issue, problem.needsPerson() && (s.tenant.Closed == 0 && !s.onlyBuysCredit || stranded)
}

const bothUsageSetups = "Added to this subscription, it stops the customer from changing plan in Stripe's customer portal. " +
	"A separate usage subscription doesn't, but has its own invoice."

func (c *stripeCredit) issue() Issue {
	return Issue{
		Kind: CreditIssue, ID: c.ID, Problem: fmt.Sprintf("The credit of %s from %s is held. %s", c.Value.Dollars(), day(c.Created), c.Note),
		NextStep: "Look for " + c.Identifier + " in the metadata of the customer's invoice items and credit notes. If it is not there, send it again.",
		Correct:  "Send it again", Leave: "Don't send it", customer: c.Customer,
	}
}

func (c *customer) summaryIssue() Issue {
	issue := Issue{Kind: SummaryIssue, ID: int64(c.Difference / Unit), Leave: "Leave it as it is", customer: c.ID}
	if c.Difference < 0 {
		issue.Problem = fmt.Sprintf("Stripe now has %s less than it had counted since %s.", (-c.Difference).Dollars(), day(c.DifferenceAt))
		issue.NextStep = "Someone may have cancelled an event in Stripe. Bill it again, unless that was intended."
		issue.Correct = "Bill it again"
		return issue
	}
	issue.Problem = fmt.Sprintf("Stripe has %s more since %s than Farecap's batches explain, so nothing more is sent.", c.Difference.Dollars(), day(c.DifferenceAt))
	issue.NextStep = "After restoring a backup, count it as billed, which takes it off what was waiting then. If it is other usage, leave it."
	issue.Correct = "Count it as billed"
	return issue
}

func (b *Batch) issue() Issue {
	return Issue{
		Kind: BatchIssue, ID: b.ID, Problem: fmt.Sprintf("The batch of %s from %s is held. %s", b.Value.Dollars(), day(b.Created), b.Note),
		NextStep: "Look for " + b.Identifier + " in Stripe's logs. If it was not counted, fix the cause and send it again.",
		Correct:  "Send it again", Leave: "Don't bill it", customer: b.Customer,
	}
}

func (l *InvoiceLine) issue() Issue {
	issue := Issue{Kind: InvoiceIssue, ID: l.ID, Leave: "Leave it as it is", customer: l.Customer}
	issue.Problem = fmt.Sprintf("Invoice %s bills %s of usage, and its batches come to %s.", cmp.Or(l.Number, l.Invoice), l.Billed.Dollars(), l.Batched.Dollars())
	if l.Billed == 0 {
		issue.Problem = fmt.Sprintf("Invoice %s was voided or bills no usage, and its batches come to %s.", cmp.Or(l.Number, l.Invoice), l.Batched.Dollars())
	}
	if l.Invoice == "" {
		issue.Problem = fmt.Sprintf("No invoice has the %s of usage from %s to %s.", l.Batched.Dollars(), day(l.Period.Start), day(l.Period.End))
	}
	issue.NextStep = "A final invoice can't be changed. Move the difference to the next, or settle it in Stripe."
	issue.Correct = "Move it to the next invoice"
	return issue
}
