package api

import (
	"context"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/reports"
)

const (
	runsTag = "Runs"
	runPath = "/tenants/{tenant}/runs/{run}"
)

func (a *API) addRuns() {
	const tag = runsTag
	Handle(a, Op{Route: "GET /tenants/{tenant}/runs", ID: "list-runs", Tag: tag, Summary: "List a tenant's runs, newest first"}, a.listRuns)
	Handle(a, Op{Route: "GET " + runPath, ID: "get-run", Tag: tag, Summary: "Read a run and its bill"}, a.getRun)
	Handle(a, Op{
		Route: "PUT " + runPath, ID: "put-run", Tag: tag, Summary: "Start a run with its own limits, or change them", Lookup: OnFirstUse,
		SendBack: SendBack{ShownSettings: []string{"cap_usd", "limits", "own_limits"}},
	}, a.putRun)
	Handle(a, Op{Route: "POST " + runPath + "/stop", ID: "stop-run", Tag: tag, Summary: "Stop a run and its children permanently, and cancel their calls in progress"}, a.stopRun)
	Handle(a, Op{Route: "POST " + runPath + "/resume", ID: "resume-run", Tag: tag, Summary: "Resume a paused run, optionally with new limits", Admin: true}, a.resumeRun)
	Handle(a, Op{Route: "POST " + runPath + "/finish", ID: "finish-run", Tag: tag, Summary: "Mark a run as finished"}, a.finishRun)
	Handle(a, Op{Route: "POST " + runPath + "/release", ID: "release-run", Tag: tag, Summary: "Release a run's unconfirmed spend", Admin: true}, a.releaseRun)
}

// InRun are the parameters of a path under /tenants/{tenant}/runs/{run}.
type InRun struct {
	InTenant
	Run string `path:"run" doc:"The run's id. Write a slash in it as %2F"`
}

func (p InRun) ref(terms *models.Terms) ledger.RunRef {
	return ledger.RunRef{TenantID: terms.Tenant.ID, Name: p.Run}
}

type runFilter struct {
	InTenant
	Searched
	During
	Status models.RunStatus `query:"status" enum:"running,paused,stopped,finished,failed"`
	User   string           `query:"user"`
	Parent string           `query:"parent" doc:"Lists that run's children"`
	Task   string           `query:"task"`
	Model  string           `query:"model"`
	Flag   string           `query:"flag" doc:"A flag of one of the run's entries, or refused, tool_refused or stuck"`
}

func (a *API) listRuns(ctx context.Context, r Request[runFilter, None]) (List[Run], error) {
	p := r.Params
	span, err := p.Span(r.Terms.Calendar.Zone)
	if err != nil {
		return List[Run]{}, err
	}
	page, err := a.Reports.Runs(ctx, r.Actor, reports.RunFilter{
		TenantID: r.Terms.Tenant.ID, Search: p.Search, User: p.User, Parent: p.Parent, Status: p.Status, Task: p.Task, Model: p.Model, Flag: p.Flag, Span: span,
	}, p.Paging())
	return ListOf(page, viewRun), err
}

// billAfter answers with a run's bill, unless what was done to the run failed.
func (a *API) billAfter(ctx context.Context, actor models.Actor, terms *models.Terms, name string, failure error) (bill, error) {
	if failure != nil {
		return bill{}, failure
	}
	found, err := a.Reports.Bill(ctx, actor, terms, name)
	if err != nil {
		return bill{}, err
	}
	answer := viewBill(found)
	if found.WorkflowID != 0 && a.WorkflowResult != nil {
		answer.WorkflowResult, err = a.WorkflowResult(ctx, actor, terms, found.Run)
	}
	return answer, err
}

func (a *API) getRun(ctx context.Context, r Request[InRun, None]) (bill, error) {
	return a.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, nil)
}

// RunLimits are the limits of one run. Null takes one back to the policy's.
type RunLimits struct {
	ToolCalls    models.Field[int64]        `json:"max_tool_calls_per_run"`
	Turns        models.Field[int64]        `json:"max_llm_turns_per_run"`
	Risk         models.Field[budget.Units] `json:"max_cost_per_run" doc:"In risk units, not dollars"`
	Irreversible models.Field[int64]        `json:"max_irreversible_per_run"`
	Seconds      models.Field[int64]        `json:"max_seconds_per_run"`
	Tokens       models.Field[int64]        `json:"max_tokens_per_run"`
	USD          models.Field[budget.Money] `json:"max_usd_per_run"`
}

func (l RunLimits) change() (change ledger.LimitsChange) {
	noteLimit(&change, budget.ToolCallsPerRun, l.ToolCalls)
	noteLimit(&change, budget.TurnsPerRun, l.Turns)
	noteLimit(&change, budget.RiskPerRun, l.Risk)
	noteLimit(&change, budget.IrreversiblePerRun, l.Irreversible)
	noteLimit(&change, budget.SecondsPerRun, l.Seconds)
	noteLimit(&change, budget.TokensPerRun, l.Tokens)
	noteLimit(&change, budget.USDPerRun, l.USD)
	return change
}

func noteLimit[T ~int64](change *ledger.LimitsChange, kind *budget.Kind, field models.Field[T]) {
	if field.Value != nil {
		change.Set.Set(kind, int64(*field.Value))
	} else if field.Named {
		change.Reset = append(change.Reset, kind)
	}
}

type runChange struct {
	RunLimits
	Parent string `json:"parent,omitzero" doc:"Makes a run that has made no call the child of another"`
}

func (a *API) putRun(ctx context.Context, r Request[InRun, runChange]) (bill, error) {
	ref := r.Params.ref(r.Terms)
	ref.Parent = r.Body.Parent
	return a.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, a.Ledger.SetLimits(ctx, r.Actor, ref, r.Body.change()))
}

func (a *API) resumeRun(ctx context.Context, r Request[InRun, RunLimits]) (bill, error) {
	// Setting limits would start a run that doesn't exist.
	_, err := a.Reports.Bill(ctx, r.Actor, r.Terms, r.Params.Run)
	if change := r.Body.change(); err == nil {
		change.Resume = true
		err = a.Ledger.SetLimits(ctx, r.Actor, r.Params.ref(r.Terms), change)
	}
	return a.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, err)
}

func (a *API) stopRun(ctx context.Context, r Request[InRun, None]) (bill, error) {
	return a.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, a.Ledger.Stop(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Run))
}

func (a *API) finishRun(ctx context.Context, r Request[InRun, None]) (bill, error) {
	return a.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, a.Ledger.Finish(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Run))
}

type release struct {
	Released budget.Money `json:"released_usd"`
}

func (a *API) releaseRun(ctx context.Context, r Request[InRun, None]) (release, error) {
	released, err := a.Ledger.Release(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Run)
	return release{released}, err
}
