package handlers

import (
	"github.com/a-h/templ"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/reports"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
)

type workflowPages struct {
	*Panel
	service *workflows.Service
}

// AddWorkflows adds the pages for workflows, and their part of a run's page.
func (p *Panel) AddWorkflows(service *workflows.Service) {
	const path, runPath = "/tenants/:tenant/workflows/:workflow", "/tenants/:tenant/runs/:run"
	w := workflowPages{p, service}
	p.RunCard = w.runCard
	p.GET("/workflows", w.list)
	p.GET("/workflows/new/:kind", w.blankForm)
	p.POST("/workflows/new/:kind", w.create)
	p.GET(path, OfTenant(w.show))
	p.GET(path+"/edit", OfTenant(w.form))
	p.POST(path+"/edit", OfTenant(w.update))
	p.POST(path+"/delete", OfTenant(w.delete))
	p.POST(path+"/runs", OfTenant(w.start))
	p.GET(runPath+"/result", OfTenant(w.result))
	p.POST(runPath+"/approve", OfTenant(w.approve))
	p.POST(runPath+"/send-back", OfTenant(w.sendBack))
}

func (w workflowPages) list(r *Request) (err error) {
	var list views.WorkflowList
	if list.Terms, err = r.Tenant(r.QueryParam("tenant")); err != nil {
		return err
	}
	tenantID := alerts.IDOf(list.Terms)
	if list.Workflows, err = w.service.List(r.Ctx, r.Actor, tenantID, r.Paging()); err != nil {
		return err
	}
	const longestQueue = 10
	flagged, err := w.service.ToReview(r.Ctx, r.Actor, tenantID, store.Paging{Limit: longestQueue})
	if list.ToReview = flagged.Items; err != nil {
		return err
	}
	return r.Show(views.Workflows(list))
}

func (w workflowPages) show(r *Request, terms *models.Terms) (err error) {
	detail := views.WorkflowDetail{Terms: terms}
	if detail.Workflow, err = w.service.Get(r.Ctx, r.Actor, terms, r.Param("workflow")); err != nil {
		return err
	}
	if detail.Estimate, err = w.service.Estimate(r.Ctx, r.Actor, terms, &detail.Workflow); err != nil {
		return err
	}
	if detail.Runs, err = w.service.Runs(r.Ctx, r.Actor, &detail.Workflow, store.Paging{Limit: 10, Cursor: r.Paging().Cursor}); err != nil {
		return err
	}
	next, err := w.service.NextStart(r.Ctx, &detail.Workflow)
	if detail.Next = models.At(next); err != nil {
		return err
	}
	return r.Show(views.Workflow(detail))
}

func (w workflowPages) delete(r *Request, terms *models.Terms) error {
	return r.Finish(w.service.Delete(r.Ctx, r.Actor, terms, r.Param("workflow")), OfTenant(w.show), "/workflows", "The workflow is deleted.")
}

func (w workflowPages) start(r *Request, terms *models.Terms) error {
	run, err := w.service.Start(r.Ctx, r.Actor, terms, r.Param("workflow"), r.Form.Text("input"))
	return r.Finish(err, OfTenant(w.show), views.RunPath(terms.Tenant.Slug, run.Name), "")
}

func (w workflowPages) runCard(r *Request, terms *models.Terms, run reports.Run) (string, templ.Component, error) {
	result, err := w.service.Result(r.Ctx, r.Actor, terms.Tenant.ID, run.Name)
	if models.Is(err, models.NotFound) { // It was erased with its tenant's content.
		return run.Name, templ.NopComponent, nil
	}
	return result.Workflow, views.ResultCard(terms, result), err
}

func (w workflowPages) result(r *Request, terms *models.Terms) error {
	result, err := w.service.Result(r.Ctx, r.Actor, terms.Tenant.ID, r.Param("run"))
	if err != nil {
		return err
	}
	return r.Show(views.ResultPage(terms, result))
}

func (w workflowPages) approve(r *Request, terms *models.Terms) error {
	err := w.service.Approve(r.Ctx, r.Actor, terms, r.Param("run"))
	return r.Finish(err, OfTenant(w.result), views.RunPath(terms.Tenant.Slug, r.Param("run")), "The digest is approved.")
}

func (w workflowPages) sendBack(r *Request, terms *models.Terms) error {
	err := w.service.SendBack(r.Ctx, r.Actor, terms, r.Param("run"), r.Form.Text("comment"))
	return r.Finish(err, OfTenant(w.result), views.RunPath(terms.Tenant.Slug, r.Param("run")), "The digest was sent back.")
}
