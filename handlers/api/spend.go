package api

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
)

func (a *API) addSpend() {
	const tag = runsTag
	Handle(a, Op{Route: "GET " + runPath + "/entries", ID: "list-entries", Tag: tag, Summary: "List a run's entries, oldest first"}, a.listEntries)
	Handle(a, Op{Route: "POST " + runPath + "/tool-calls", ID: "judge-tool-call", Tag: tag, Summary: "Check and record a tool call before making it", Lookup: OnFirstUse}, a.judgeToolCall)
	Handle(a, Op{Route: "POST " + runPath + "/charges", ID: "charge", Tag: tag, Summary: "Check and record spend outside the gateway", Lookup: OnFirstUse}, a.charge)
}

type entriesOfRun struct {
	InRun
	Paged
}

func (a *API) listEntries(ctx context.Context, r Request[entriesOfRun, None]) (List[entry], error) {
	page, err := a.Reports.Entries(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Run, r.Params.Paging())
	return ListOf(page, viewEntry), err
}

type toolCall struct {
	ID        string         `json:"id,omitzero" doc:"An idempotency key: requests with the same id are counted once"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments,omitzero" doc:"An object. Only its hash is kept, unless the tool needs approval"`
}

type judgement struct {
	Allowed    bool       `json:"allowed"`
	BudgetLine string     `json:"budget_line"`
	Violation  *Violation `json:"violation"`
	Pending    string     `json:"pending,omitzero" doc:"The id of the approval that the call waits for. Ask again for the decision"`
	Denied     string     `json:"denied,omitzero" doc:"The id of the approval, if it was denied"`
	Reason     string     `json:"reason,omitzero" doc:"Why it was denied"`
}

func (a *API) judgeToolCall(ctx context.Context, r Request[InRun, toolCall]) (judgement, error) {
	call := ledger.ToolCall{ID: r.Body.ID, Name: r.Body.Name, Arguments: r.Body.Arguments}
	if len(call.Arguments) == 0 || r.Body.Arguments.Kind() == 'n' {
		call.Arguments = []byte("{}")
	} else if r.Body.Arguments.Kind() != '{' {
		return judgement{}, models.Invalid("arguments", "must be an object")
	}
	judged, err := a.Approvals.Judge(ctx, r.Actor, r.Terms, r.Params.ref(r.Terms), call)
	if err != nil {
		return judgement{}, err
	}
	answer := judgement{Allowed: judged.Allowed[0], BudgetLine: judged.Line, Violation: violationOf(judged.Violation)}
	switch approval := judged.Approval; {
	case approval == nil:
	case approval.Status == approvals.Pending:
		answer.Pending = approval.Number()
	case approval.Status == approvals.Denied:
		answer.Denied = approval.Number()
		answer.Reason = approval.Reason
	}
	return answer, nil
}

type charge struct {
	ID           string        `json:"id,omitzero" doc:"An idempotency key: requests with the same id are counted once"`
	Task         string        `json:"task,omitzero"`
	User         string        `json:"user,omitzero" doc:"The end user that it counts against. The run's by default"`
	Cost         *budget.Money `json:"cost_usd" required:"true" doc:"Before the plan's markup"`
	AlreadySpent bool          `json:"already_spent,omitzero" doc:"Always book the cost, and charge no more than the caps have left"`
}

func (a *API) charge(ctx context.Context, r Request[InRun, charge]) (entry, error) {
	if r.Body.Cost == nil {
		return entry{}, models.Invalid("cost_usd", "is required")
	}
	ref := r.Params.ref(r.Terms)
	ref.User = strings.TrimSpace(r.Body.User)
	booked, err := a.Ledger.Charge(ctx, r.Actor, ref, ledger.Outside{ID: r.Body.ID, Task: r.Body.Task, Cost: *r.Body.Cost, AlreadySpent: r.Body.AlreadySpent})
	return viewBooked(r.Actor, booked, err)
}

func viewBooked(actor models.Actor, booked *models.Entry, err error) (entry, error) {
	if err != nil {
		return entry{}, err
	}
	return viewEntry(reports.EntryFor(actor, booked)), nil
}
