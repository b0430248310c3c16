package handlers

import (
	"github.com/a-h/templ"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
)

func (p *Panel) addWorkflows() {
	const path, runPath = "/tenants/:tenant/workflows/:workflow", "/tenants/:tenant/runs/:run"
	p.GET("/workflows", p.workflowsPage)
	p.GET("/workflows/new/:kind", Editors(p.newWorkflowPage))
	p.POST("/workflows/new/:kind", p.createWorkflow)
	p.GET(path, OfTenant(p.workflowPage))
	p.GET(path+"/edit", OfTenant(p.editWorkflowPage))
	p.POST(path+"/edit", OfTenant(p.updateWorkflow))
	p.POST(path+"/delete", OfTenant(p.deleteWorkflow))
	p.POST(path+"/runs", OfTenant(p.startWorkflow))
	p.GET(runPath+"/result", OfTenant(p.resultPage))
	p.POST(runPath+"/approve", OfTenant(p.approveDigest))
	p.POST(runPath+"/send-back", OfTenant(p.sendDigestBack))
	p.addTriggers()
}

func (p *Panel) workflowsPage(r *Request) (err error) {
	var list views.WorkflowList
	list.Terms, err = r.Tenant(r.QueryParam("tenant"))
	if err != nil {
		return err
	}
	tenantID := list.Terms.TenantID()
	list.Workflows, err = p.Workflows.List(r.Ctx, r.Actor, tenantID, r.Paging())
	if err != nil {
		return err
	}
	const maxQueueLength = 10
	flagged, err := p.Workflows.ToReview(r.Ctx, r.Actor, tenantID, store.Paging{Limit: maxQueueLength})
	list.ToReview = flagged.Items
	return r.showUnless(err, views.Workflows(list))
}

func (p *Panel) workflowPage(r *Request, terms *models.Terms) (err error) {
	detail := views.WorkflowDetail{Terms: terms}
	detail.Workflow, err = p.Workflows.Get(r.Ctx, r.Actor, terms, r.Param("workflow"))
	if err != nil {
		return err
	}
	detail.Estimate, err = p.Workflows.Estimate(r.Ctx, r.Actor, terms, &detail.Workflow)
	if err != nil {
		return err
	}
	detail.Runs, err = p.Workflows.Runs(r.Ctx, r.Actor, &detail.Workflow, store.Paging{Limit: 10, Cursor: r.Paging().Cursor})
	if err != nil {
		return err
	}
	if err = p.readTrigger(r, &detail); err != nil {
		return err
	}
	next, err := p.Workflows.NextStart(r.Ctx, &detail.Workflow)
	detail.Next = models.At(next)
	return r.showUnless(err, views.Workflow(detail))
}

func (p *Panel) deleteWorkflow(r *Request, terms *models.Terms) error {
	return r.Finish(p.Workflows.Delete(r.Ctx, r.Actor, terms, r.Param("workflow")), OfTenant(p.workflowPage), "/workflows", "The workflow is deleted.")
}

func (p *Panel) startWorkflow(r *Request, terms *models.Terms) error {
	request := workflows.StartRequest{Input: r.Form.Text("input"), IdempotencyKey: r.Form.Text("idempotency_key")}
	run, err := p.Workflows.Start(r.Ctx, r.Actor, terms, r.Param("workflow"), request)
	return r.Finish(err, OfTenant(p.workflowPage), views.RunPath(terms.Tenant.Slug, run.Name), "")
}

// resultCard returns the title and the result of a workflow's run, for the run's page.
func (p *Panel) resultCard(r *Request, terms *models.Terms, run reports.Run) (string, templ.Component, error) {
	result, err := p.Workflows.Result(r.Ctx, r.Actor, terms, run.Name)
	if models.Is(err, models.NotFound) { // It was erased with its tenant's content.
		return run.Name, templ.NopComponent, nil
	}
	return result.Workflow, views.ResultCard(terms, result), err
}

func (p *Panel) resultPage(r *Request, terms *models.Terms) error {
	result, err := p.Workflows.Result(r.Ctx, r.Actor, terms, r.Param("run"))
	if err != nil {
		return err
	}
	return r.Show(views.ResultPage(terms, result))
}

func (p *Panel) approveDigest(r *Request, terms *models.Terms) error {
	err := p.Workflows.Approve(r.Ctx, r.Actor, terms, r.Param("run"))
	return r.Finish(err, OfTenant(p.resultPage), views.RunPath(terms.Tenant.Slug, r.Param("run")), "The digest is approved.")
}

func (p *Panel) sendDigestBack(r *Request, terms *models.Terms) error {
	err := p.Workflows.SendBack(r.Ctx, r.Actor, terms, r.Param("run"), r.Form.Text("comment"))
	return r.Finish(err, OfTenant(p.resultPage), views.RunPath(terms.Tenant.Slug, r.Param("run")), "The digest was sent back.")
}
