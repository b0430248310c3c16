package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/billing"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/tenants"
)

func (a *API) addStatements() {
	op := func(route, id, summary string) Op { return Op{Route: route, ID: id, Tag: billingTag, Summary: summary} }
	Handle(a, op("GET /tenants/{tenant}/statement", "get-statement", "Get the statement of a billing period"), a.getStatement)
	Handle(a, op("GET /tenants/{tenant}/entries", "list-tenant-entries", "List the entries of a time range or a batch, oldest first"), a.listTracedEntries)
	handleCSV(a, op("GET /tenants/{tenant}/entries.csv", "export-entries", "Export the entries of a time range or a batch"), "entries", exportSelection(a.Reports.ExportEntries))
	handleCSV(a, op("GET /tenants/{tenant}/runs.csv", "export-runs", "Export the totals by run of a time range or a batch"), "runs", exportSelection(a.Reports.ExportRuns))
	handleCSV(a, op("GET /statements.csv", "export-statements", "Export the statement of every tenant that the key may read"), "statements", a.exportStatements)
}

// Around is the parameter that picks a billing period.
type Around struct {
	At string `query:"at" doc:"A date or an RFC 3339 time in the period. Now by default"`
}

func (p Around) instant(zone *time.Location) (models.Time, error) {
	span, err := During{From: p.At}.Span(zone)
	if err != nil {
		return 0, models.Invalid("at", "%s", models.AsError(err).Problem)
	}
	return span.Start, nil
}

type statement struct {
	Start         time.Time               `json:"period_start"`
	End           time.Time               `json:"period_end"`
	Open          bool                    `json:"open" doc:"True until the period ends or the tenant is closed"`
	Status        reports.StatementStatus `json:"status" enum:"open,awaiting_invoice,closed" doc:"A closed statement never changes"`
	Plan          string                  `json:"plan"`
	Fee           budget.Money            `json:"fee_usd"`
	Charge        budget.Money            `json:"charge_usd"`
	Included      budget.Money            `json:"included_usd" doc:"The part of the charge that the fee paid for"`
	Drawn         budget.Money            `json:"prepaid_usd" doc:"The part of the charge that prepaid credit paid for"`
	Balance       *billing.BalanceSummary `json:"balance,omitzero" doc:"Left out if the tenant had no prepaid credit"`
	Owed          budget.Money            `json:"owed_usd" doc:"Before credits"`
	Credited      budget.Money            `json:"credited_usd"`
	Total         budget.Money            `json:"total_usd" doc:"Fee + owed − credits + adjustments"`
	Adjustments   []statementAdjustment   `json:"adjustments"`
	ThroughStripe bool                    `json:"through_stripe" doc:"Whether the total is what Stripe invoices"`
	FeeFromStripe bool                    `json:"fee_from_stripe"`
	Invoiced      []invoicedAmount        `json:"invoiced" doc:"In the customer's currency, before tax. An estimate until the statement closes"`
	Items         []statementItem         `json:"invoice_lines" doc:"The period's lines on final invoices"`
	Cost          *budget.Money           `json:"cost_usd,omitzero" doc:"Returned to admins only"`
	Lines         []statementLine         `json:"lines"`
	Batches       []statementBatch        `json:"batches" doc:"The batches on the period's invoice"`
	Invoices      []statementInvoice      `json:"invoices"`
}

type statementAdjustment struct {
	Reason billing.Reason `json:"reason" enum:"before_link,in_trial,written_off,found_in_stripe,late_usage,earlier_usage,brought_forward,carried_forward,stripe_prices"`
	Amount budget.Money   `json:"amount_usd"`
}

type invoicedAmount struct {
	Currency string `json:"currency"`
	Amount   string `json:"amount"`
}

func viewAmount(amount billing.Amount) invoicedAmount {
	return invoicedAmount{amount.Currency, amount.Decimal()}
}

type statementItem struct {
	Invoice     string           `json:"invoice"`
	Number      string           `json:"number"`
	Kind        billing.ItemKind `json:"kind" enum:"fee,usage,credit,other"`
	Description string           `json:"description"`
	Currency    string           `json:"currency"`
	Amount      string           `json:"amount" doc:"After discounts, before tax"`
}

func viewItem(item billing.InvoiceItem) statementItem {
	return statementItem{item.Invoice, item.Number, item.Kind, item.Description, item.Amount.Currency, item.Amount.Decimal()}
}

type statementLine struct {
	Task         string        `json:"task"`
	Model        string        `json:"model"`
	Calls        int64         `json:"calls"`
	CacheHits    int64         `json:"cache_hits"`
	InputTokens  int64         `json:"input_tokens"`
	OutputTokens int64         `json:"output_tokens"`
	Charge       budget.Money  `json:"charge_usd"`
	Cost         *budget.Money `json:"cost_usd,omitzero" doc:"Returned to admins only"`
	budget.Quantities
}

type statementBatch struct {
	ID         int64              `json:"id"`
	Identifier string             `json:"identifier" doc:"The identifier of its meter event in Stripe"`
	State      billing.BatchState `json:"state"`
	At         time.Time          `json:"at"`
	FirstSeq   int64              `json:"first_seq"`
	LastSeq    int64              `json:"last_seq"`
	Owed       budget.Money       `json:"owed_usd"`
	Credited   budget.Money       `json:"credited_usd"`
	Carried    budget.Money       `json:"carried_usd" doc:"The amount carried from the previous batch, minus the amount carried to the next"`
	Value      budget.Money       `json:"value_usd"`
}

type statementInvoice struct {
	ID      string          `json:"id"`
	Number  string          `json:"number"`
	Billed  budget.Money    `json:"usage_usd"`
	Verdict billing.Verdict `json:"verdict" enum:"waiting,agrees,differs,resolved"`
}

type periodOfTenant struct {
	InTenant
	Around
}

func (a *API) getStatement(ctx context.Context, r Request[periodOfTenant, None]) (statement, error) {
	at, err := r.Params.instant(r.Terms.Calendar.PeriodZone())
	if err != nil {
		return statement{}, err
	}
	return a.statementAt(ctx, r.Actor, r.Terms, at)
}

func (a *API) statementAt(ctx context.Context, actor models.Actor, terms *models.Terms, at models.Time) (statement, error) {
	s, err := a.Reports.Statement(ctx, actor, terms, at)
	return statement{
		Start: s.Period.Start.Time(), End: s.Period.End.Time(), Open: s.Open, Plan: s.Plan, Fee: s.Fee, Charge: s.Usage.Charge,
		Included: s.Included, Owed: s.Owed, Credited: s.Credited, Total: s.Total, Cost: s.Usage.Cost,
		Drawn: s.Drawn, Balance: s.Balance, Status: s.Status, ThroughStripe: s.ThroughStripe, FeeFromStripe: s.FeeFromStripe,
		Adjustments: viewEach(s.Adjustments, func(a billing.Adjustment) statementAdjustment { return statementAdjustment(a) }),
		Invoiced:    viewEach(s.Invoiced, viewAmount), Items: viewEach(s.Items, viewItem),
		Lines: viewEach(s.Lines, func(l reports.StatementLine) statementLine { return statementLine(l) }),
		Batches: viewEach(s.Batches, func(b reports.Batch) statementBatch {
			return statementBatch{b.ID, b.Identifier, b.State, b.Stamp.Time(), b.FirstSeq, b.LastSeq, b.Owed, b.Credited, b.Carried, b.Value}
		}),
		Invoices: viewEach(s.Invoices, func(i reports.Invoice) statementInvoice { return statementInvoice{i.ID, i.Number, i.Billed, i.Verdict} }),
	}, err
}

type periodOfEach struct {
	Around
	Closed bool `query:"closed" doc:"Each tenant's latest closed period, in place of at"`
}

func (a *API) exportStatements(ctx context.Context, r Request[periodOfEach, None]) (reports.Export, error) {
	at, err := r.Params.instant(time.UTC)
	if err != nil {
		return nil, err
	}
	at, err = reports.StatementsAt(at, r.Params.Closed)
	if err != nil {
		return nil, err
	}
	return a.Reports.ExportStatements(ctx, r.Actor, at, func(paging store.Paging) (store.Page[*models.Terms], error) {
		return a.Tenants.List(ctx, r.Actor, tenants.Filter{}, paging)
	})
}

// Selecting are the parameters that pick some of a tenant's entries.
type Selecting struct {
	InTenant
	During
	Batch int64  `query:"batch" doc:"A batch's id, instead of a time range"`
	User  string `query:"user" maxLength:"200"`
}

func (p Selecting) selection(terms *models.Terms) (reports.Selection, error) {
	span, err := p.Span(terms.Calendar.Zone)
	return reports.Selection{TenantID: terms.Tenant.ID, Span: span, Batch: p.Batch, User: p.User}, err
}

func exportSelection(export func(context.Context, models.Actor, reports.Selection) (reports.Export, error)) func(context.Context, Request[Selecting, None]) (reports.Export, error) {
	return func(ctx context.Context, r Request[Selecting, None]) (reports.Export, error) {
		selection, err := r.Params.selection(r.Terms)
		if err != nil {
			return nil, err
		}
		return export(ctx, r.Actor, selection)
	}
}

type pageOfSelection struct {
	Selecting
	Paged
}

type tracedEntry struct {
	entry
	Run  string `json:"run"`
	User string `json:"user,omitzero"`
}

func (a *API) listTracedEntries(ctx context.Context, r Request[pageOfSelection, None]) (List[tracedEntry], error) {
	selection, err := r.Params.selection(r.Terms)
	if err != nil {
		return List[tracedEntry]{}, err
	}
	page, err := a.Reports.TracedEntries(ctx, r.Actor, selection, r.Params.Paging())
	return ListOf(page, func(e reports.TracedEntry) tracedEntry { return tracedEntry{viewEntry(e.Entry), e.Run, e.User} }), err
}
