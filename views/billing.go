package views

import (
	"encoding/csv"
	"strconv"
	"strings"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models/store"
)

// maxIssues is how many tenants' issues the Billing page shows in full. The rest appear as these are resolved.
const maxIssues = 20

// BillingPage is the Billing page. All has every tenant, and Shown those that were asked for.
type BillingPage struct {
	Connection billing.Connection
	All        []*billing.Standing
	Shown      store.Page[*billing.Standing]
	Rates      []billing.ExchangeRate
}

func (d BillingPage) count(status billing.Status) (count int) {
	for _, standing := range d.All {
		if standing.Status == status {
			count++
		}
	}
	return count
}

// totals keeps what is waiting for Stripe apart from what no customer is linked for.
func (d BillingPage) totals() (waiting, unlinked, exported budget.Money) {
	for _, standing := range d.All {
		exported += standing.Exported
		if standing.Customer == "" {
			unlinked += standing.Unsent
		} else {
			waiting += standing.Unsent
		}
	}
	return waiting, unlinked, exported
}

func (d BillingPage) unlinked() (tenants []Choice) {
	for _, standing := range d.All {
		if standing.Customer == "" {
			tenants = append(tenants, Choice{standing.Tenant, standing.Name})
		}
	}
	return tenants
}

func (d BillingPage) mode() string {
	if d.Connection.Live {
		return "Live mode"
	}
	return "Test mode"
}

var billingStatuses = map[billing.Status]struct {
	tone  Tone
	label string
}{
	billing.NeedsPerson: {Loud, "Needs attention"}, billing.Waiting: {Info, "Waiting"},
	billing.Matched: {Plain, "Matched"}, billing.NotLinked: {Dashed, "Not linked"},
}

func billingTabs() []Link {
	tabs := []Link{{"/billing", "All"}}
	for _, status := range []billing.Status{billing.Waiting, billing.Matched, billing.NotLinked} {
		tabs = append(tabs, Link{WithQuery("/billing", "status", string(status)), billingStatuses[status].label})
	}
	return tabs
}

func decisionDialog(standing *billing.Standing, issue billing.Issue, label, choice, class string) Dialog {
	return Dialog{
		Button: label, Class: "small " + class, Title: label + "?", Text: standing.Name + ": " + issue.Problem,
		Action: Path("billing", "matters", standing.Tenant, string(issue.Kind), strconv.FormatInt(issue.ID, 10), choice),
	}
}

func unlinkDialog(standing *billing.Standing) Dialog {
	text := "Its later usage is not billed. Its subscription in Stripe goes on until you cancel it there."
	if standing.Unsent > 0 {
		text += " The " + Total(standing.Unsent) + " that is waiting is sent at its next link, unless you write it off. To send it first, cancel and press “Sync now”."
	}
	return Dialog{
		Button: "Unlink", Class: "small", Danger: true, Action: Path("billing", "unlink", standing.Tenant),
		Title: "Unlink " + standing.Name + " from " + standing.Customer + "?", Text: text,
	}
}

// linksAsCSV lets a dry run's page post the same rows again, without the file.
func linksAsCSV(report *billing.LinkReport) string {
	rows := [][]string{{"tenant", "stripe_customer", "bill_from"}}
	for _, row := range report.Rows {
		rows = append(rows, []string{row.Tenant, row.Customer, row.BillFrom})
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows) // A Builder never fails.
	return text.String()
}
