package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/workflows"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/source"
)

type workflowCalls struct {
	*API
	service *workflows.Service
}

// AddWorkflows adds the calls for workflows and their runs.
func (a *API) AddWorkflows(service *workflows.Service) {
	const tag, path = "Workflows", "/tenants/{tenant}/workflows/{workflow}"
	c := workflowCalls{a, service}
	a.WorkflowResult = c.result
	c.addTriggers()
	Handle(a, Op{Route: "GET /tenants/{tenant}/workflows", ID: "list-workflows", Tag: tag, Summary: "List a tenant's workflows, newest first"}, c.list)
	Handle(a, Op{Route: "GET " + path, ID: "get-workflow", Tag: tag, Summary: "Read a workflow, without its access tokens"}, c.get)
	Handle(a, Op{Route: "PUT " + path, ID: "put-workflow", Tag: tag, Summary: "Add or change a digest or an agent", BodyLimit: 4 << 20, Admin: true}, c.put)
	Handle(a, Op{Route: "DELETE " + path, ID: "delete-workflow", Tag: tag, Summary: "Delete a workflow, and keep its runs", Admin: true}, c.delete)
	Handle(a, Op{Route: "GET " + path + "/estimate", ID: "estimate-workflow", Tag: tag, Summary: "Estimate the maximum charge of a run"}, c.estimate)
	Handle(a, Op{Route: "GET " + path + "/runs", ID: "list-workflow-runs", Tag: tag, Summary: "List a workflow's runs, newest first"}, c.runs)
	Handle(a, Op{Route: "POST " + path + "/runs", ID: "start-workflow", Tag: tag, Summary: "Start a run", Status: http.StatusAccepted}, c.start)
	Handle(a, Op{Route: "POST " + runPath + "/approve", ID: "approve-digest", Tag: tag, Summary: "Accept a flagged digest", Admin: true}, c.approve)
	Handle(a, Op{Route: "POST " + runPath + "/send-back", ID: "send-digest-back", Tag: tag, Summary: "Have a flagged digest drafted again, under the same caps", Admin: true}, c.sendBack)
}

// InWorkflow are the parameters of a path under /tenants/{tenant}/workflows/{workflow}.
type InWorkflow struct {
	InTenant
	Workflow string `path:"workflow" doc:"The workflow's name. Write a slash in it as %2F"`
}

type workflowPage struct {
	InWorkflow
	Paged
}

type workflow struct {
	Name              string          `json:"name"`
	Version           int64           `json:"version"`
	Kind              workflows.Kind  `json:"kind" enum:"digest,agent"`
	Schedule          string          `json:"schedule"`
	ScheduleSuspended bool            `json:"schedule_suspended"`
	NextRun           time.Time       `json:"next_run_at,omitzero"`
	Cap               *budget.Money   `json:"max_usd_per_run"`
	Sources           []source.Source `json:"sources,omitzero" doc:"Omitted in lists, as are the fields that follow"`
	Instructions      string          `json:"instructions,omitzero"`
	Task              string          `json:"task,omitzero"`
	Servers           []mcpServer     `json:"mcp_servers,omitzero"`
}

type mcpServer struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	HasToken bool   `json:"has_token"`
}

func viewWorkflow(w workflows.Workflow, next time.Time) workflow {
	view := workflow{
		Name: w.Name, Version: w.Version, Kind: w.Kind, Schedule: w.Schedule, ScheduleSuspended: w.ScheduleSuspended, NextRun: next, Cap: w.Cap,
		Sources: w.Work.Sources, Instructions: w.Work.Agent.Instructions, Task: w.Work.Agent.Task,
	}
	for _, server := range w.Work.Agent.Servers {
		view.Servers = append(view.Servers, mcpServer{server.Name, server.URL, server.SealedToken != ""})
	}
	return view
}

func (c workflowCalls) whole(ctx context.Context, w workflows.Workflow, failure error) (workflow, error) {
	if failure != nil {
		return workflow{}, failure
	}
	next, err := c.service.NextStart(ctx, &w)
	return viewWorkflow(w, next), err
}

func (c workflowCalls) list(ctx context.Context, r Request[tenantPage, None]) (List[workflow], error) {
	page, err := c.service.List(ctx, r.Actor, r.Terms.Tenant.ID, r.Params.Paging())
	return ListOf(page, func(item workflows.Listed) workflow { return viewWorkflow(item.Workflow, item.Due.Time()) }), err
}

func (c workflowCalls) get(ctx context.Context, r Request[InWorkflow, None]) (workflow, error) {
	found, err := c.service.Get(ctx, r.Actor, r.Terms, r.Params.Workflow)
	return c.whole(ctx, found, err)
}

func (c workflowCalls) put(ctx context.Context, r Request[InWorkflow, workflows.Change]) (workflow, error) {
	saved, err := c.service.Save(ctx, r.Actor, r.Terms, r.Params.Workflow, r.Body)
	return c.whole(ctx, saved, err)
}

func (c workflowCalls) delete(ctx context.Context, r Request[InWorkflow, None]) (None, error) {
	return None{}, c.service.Delete(ctx, r.Actor, r.Terms, r.Params.Workflow)
}

func (c workflowCalls) estimate(ctx context.Context, r Request[InWorkflow, None]) (workflows.Estimate, error) {
	found, err := c.service.Get(ctx, r.Actor, r.Terms, r.Params.Workflow)
	if err != nil {
		return workflows.Estimate{}, err
	}
	return c.service.Estimate(ctx, r.Actor, r.Terms, &found)
}

type workflowRun struct {
	ID          string           `json:"id"`
	Status      models.RunStatus `json:"status" enum:"running,paused,stopped,finished,failed"`
	Started     time.Time        `json:"started_at"`
	Charge      budget.Money     `json:"charge_usd"`
	Iterations  int64            `json:"iterations"`
	NeedsReview bool             `json:"needs_review"`
}

func (c workflowCalls) runs(ctx context.Context, r Request[workflowPage, None]) (List[workflowRun], error) {
	var page store.Page[workflows.Summary]
	found, err := c.service.Get(ctx, r.Actor, r.Terms, r.Params.Workflow)
	if err == nil {
		page, err = c.service.Runs(ctx, r.Actor, &found, r.Params.Paging())
	}
	return ListOf(page, func(run workflows.Summary) workflowRun {
		return workflowRun{run.Name, run.Status, run.Started.Time(), run.Charge, run.Iterations, run.NeedsReview}
	}), err
}

type workflowInput struct {
	ID    string `json:"id,omitzero" maxLength:"200" doc:"Makes a retry safe: requests with the same id and input start one run"`
	Input string `json:"input,omitzero" doc:"Added to an agent's task"`
}

func (c workflowCalls) start(ctx context.Context, r Request[InWorkflow, workflowInput]) (bill, error) {
	run, err := c.service.Start(ctx, r.Actor, r.Terms, r.Params.Workflow, workflows.StartRequest{Input: r.Body.Input, IdempotencyKey: r.Body.ID})
	return c.billAfter(ctx, r.Actor, r.Terms, run.Name, err)
}

func (c workflowCalls) approve(ctx context.Context, r Request[InRun, None]) (bill, error) {
	return c.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, c.service.Approve(ctx, r.Actor, r.Terms, r.Params.Run))
}

type reviewComment struct {
	Comment string `json:"comment" doc:"What the next draft should do differently"`
}

func (c workflowCalls) sendBack(ctx context.Context, r Request[InRun, reviewComment]) (bill, error) {
	return c.billAfter(ctx, r.Actor, r.Terms, r.Params.Run, c.service.SendBack(ctx, r.Actor, r.Terms, r.Params.Run, r.Body.Comment))
}

type loggedToolCall struct {
	Name      string           `json:"name"`
	Arguments string           `json:"arguments" doc:"JSON text as the model wrote it, truncated to 4,000 bytes"`
	Status    agent.CallStatus `json:"status" enum:"allowed,sent,finished,not_made"`
	Result    string           `json:"result,omitzero" doc:"The start of the answer, or why there is none"`
	Failed    bool             `json:"failed"`
}

func (c workflowCalls) result(ctx context.Context, actor models.Actor, terms *models.Terms, run reports.Run) (*WorkflowResult, error) {
	result, err := c.service.Result(ctx, actor, terms, run.Name)
	if models.Is(err, models.NotFound) { // It was erased with its tenant's content.
		return nil, nil
	}
	view := &WorkflowResult{
		Workflow: result.Workflow, Output: result.Output, Iterations: result.Iterations, NeedsReview: result.NeedsReview, Note: result.Note,
		Input: result.Input, UnreadSources: result.UnreadSources, SendBackRefusal: result.SendBackRefusal,
	}
	for _, call := range result.ToolCalls {
		view.ToolLog = append(view.ToolLog, loggedToolCall{Name: call.Name, Arguments: call.Arguments, Status: call.Status, Result: call.Result, Failed: call.Failed})
	}
	if result.State == workflows.Working {
		view.Stage = cmp.Or(result.Progress.Stage, "queued")
	}
	if result.LastGood != nil {
		view.LastGoodRun = result.LastGood.Name
	}
	return view, err
}
