package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/workflows"
	"github.com/farecap/farecap/workflows/agent/sample"
	"github.com/farecap/farecap/workflows/source"
)

const (
	pricingPage = "Starter is $12 per seat per month, with 5 projects.\n\nBusiness is $29 per seat per month, with single sign-on.\n\nSupport answers within 2 working days."
	changelog   = "Version 4.1 adds exports to CSV.\n\nVersion 4.0 brings a new editor."
	notices     = "Storage costs $0.03 per GB from next month.\n\nThe Frankfurt region gets a third zone."
)

var sinceLastWeek = strings.NewReplacer(
	"$12 per seat", "$15 per seat", "within 2 working days", "within 4 hours",
	"Version 4.1", "Version 4.2 adds an AI assistant, free for the first 500 messages.\n\nVersion 4.1",
)

// showDigest runs a digest twice, with its sources changed in between, and prints the second run.
func (d *Demo) showDigest(ctx context.Context, out io.Writer) error {
	var result workflows.Result
	var bill reports.Bill
	for _, edit := range []*strings.Replacer{strings.NewReplacer(), sinceLastWeek} {
		var err error
		result, bill, err = d.runWorkflow(ctx, digestTenant, "competitors", workflows.Change{
			Kind: models.Set(workflows.Digest), Schedule: models.Set("0 8 * * 1"), Cap: models.Set(10 * cent),
			Sources: models.Set([]source.Source{
				{Name: "Rival's pricing", Text: edit.Replace(pricingPage)}, {Name: "Rival's changelog", Text: edit.Replace(changelog)},
			}),
		})
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s ran a digest of what changed, on the offline models:\n\n%s\n\nIts bill, under a cap of %s:\n\n",
		bill.TenantName, indent(result.Output), bill.Cap.Dollars())
	return printBill(out, bill.Summary)
}

// flagDigest leaves a digest for the member to review: its cap buys no draft, so rules alone make it.
func (d *Demo) flagDigest(ctx context.Context) error {
	_, _, err := d.runWorkflow(ctx, digestTenant, "suppliers", workflows.Change{
		Kind: models.Set(workflows.Digest), Cap: models.Set(cent / 20),
		Sources: models.Set([]source.Source{{Name: "Host's notices", Text: notices}}),
	})
	return err
}

func printBill(out io.Writer, bill budget.Bill) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "    Task\tCalls\tTokens in\tOut\tCharge")
	bill.Total.Task = "Total"
	for _, item := range append(bill.ByTask, bill.Total) {
		fmt.Fprintf(table, "    %s\t%d\t%d\t%d\t%s\n", item.Task, item.Calls, item.InputTokens, item.OutputTokens, item.Charge.Dollars())
	}
	return table.Flush()
}

func (d *Demo) showAgent(ctx context.Context, out io.Writer) error {
	_, bill, err := d.runWorkflow(ctx, agentTenant, "disputes", workflows.Change{
		Kind: models.Set(workflows.Agent), Instructions: models.Set(sample.Instructions), Task: models.Set(sample.Task),
		Servers: models.Set([]workflows.ServerChange{{Name: "Sample disputes", URL: d.toolsURL}}),
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s ran an agent that reconciles disputes. It is %s", bill.TenantName, bill.Status)
	if bill.Violation != nil {
		fmt.Fprint(out, ": ", bill.Violation)
	}
	_, err = fmt.Fprintln(out, ".")
	return err
}

func (d *Demo) runWorkflow(ctx context.Context, slug, name string, change workflows.Change) (result workflows.Result, bill reports.Bill, err error) {
	terms := d.terms[slug]
	service := d.app.Workflows
	if _, err = service.Save(ctx, admin, terms, name, change); err != nil {
		return result, bill, err
	}
	run, err := service.Start(ctx, admin, terms, name, workflows.StartRequest{})
	if err == nil {
		err = d.app.Jobs.RunDue(ctx)
	}
	if err == nil {
		result, err = service.Result(ctx, admin, terms, run.Name)
	}
	if err == nil {
		bill, err = d.app.Reports.Bill(ctx, admin, terms, run.Name)
	}
	return result, bill, err
}

func (d *Demo) showStripe(ctx context.Context, out io.Writer) error {
	report, err := d.app.Billing.Preview(ctx, admin)
	if err == nil {
		fmt.Fprintf(out, "\nWhat Stripe would get at the next sync (here it is a simulation, and nothing leaves this machine):\n\n%s\n", indent(report.Text()))
	}
	return err
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ")
}
