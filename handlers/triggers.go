package handlers

import (
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addTriggers() {
	const path = "/tenants/:tenant/workflows/:workflow/trigger"
	p.POST(path, OfTenant(p.setTriggerSecret))
	p.POST(path+"/remove", OfTenant(p.removeTriggerSecret))
}

// readTrigger adds a workflow's trigger and its latest deliveries to its page.
func (p *Panel) readTrigger(r *Request, detail *views.WorkflowDetail) (err error) {
	const maxDeliveriesShown = 10
	detail.Trigger, err = p.Workflows.Trigger(r.Ctx, r.Actor, &detail.Workflow)
	if err != nil {
		return err
	}
	deliveries, err := p.Workflows.TriggerDeliveries(r.Ctx, r.Actor, &detail.Workflow, store.Paging{Limit: maxDeliveriesShown})
	detail.Deliveries = deliveries.Items
	return err
}

func (p *Panel) setTriggerSecret(r *Request, terms *models.Terms) error {
	given := r.Form.Text("secret")
	page := views.WorkflowPath(terms.Tenant.Slug, r.Param("workflow"))
	secret, err := p.Workflows.SetTriggerSecret(r.Ctx, r.Actor, terms, r.Param("workflow"), given)
	if err != nil || given != "" {
		return r.Finish(err, OfTenant(p.workflowPage), page, "The trigger now uses that secret.")
	}
	return r.Reveal(views.Secret{Title: "The trigger’s secret", Note: "Give it to the sender. Copy it now: it won’t be shown again.", Value: secret}, page)
}

func (p *Panel) removeTriggerSecret(r *Request, terms *models.Terms) error {
	err := p.Workflows.RemoveTriggerSecret(r.Ctx, r.Actor, terms, r.Param("workflow"))
	return r.Finish(err, OfTenant(p.workflowPage), views.WorkflowPath(terms.Tenant.Slug, r.Param("workflow")), "The trigger is off.")
}
