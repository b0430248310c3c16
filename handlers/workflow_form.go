package handlers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
	"github.com/farecap/farecap/workflows/agent"
	"github.com/farecap/farecap/workflows/source"
)

func (p *Panel) newWorkflowPage(r *Request) (err error) {
	draft := views.WorkflowDraft{Workflow: workflows.Workflow{Kind: workflows.Kind(r.Param("kind"))}, Tenant: r.QueryParam("tenant")}
	if draft.Kind == workflows.Digest {
		draft.Cap = new(workflows.DefaultDigestCap)
	} else if draft.Kind != workflows.Agent {
		return models.Errorf(models.NotFound, "There is no such page.")
	}
	if r.Own != nil {
		if err := r.Actor.May(models.MayWorkflows, r.Own); err != nil {
			return err
		}
	}
	draft.Tenants, err = p.someTenants(r)
	if len(draft.Tenants) == 1 {
		draft.Tenant = draft.Tenants[0].Value
	}
	return r.showUnless(err, views.WorkflowForm(draft))
}

func (p *Panel) editWorkflowPage(r *Request, terms *models.Terms) error {
	if err := r.Actor.May(models.MayWorkflows, terms); err != nil {
		return err
	}
	workflow, err := p.Workflows.Get(r.Ctx, r.Actor, terms, r.Param("workflow"))
	return r.showUnless(err, views.WorkflowForm(views.WorkflowDraft{Workflow: workflow, Tenant: terms.Tenant.Slug}))
}

func (p *Panel) createWorkflow(r *Request) error {
	terms, err := typedTenant(r, r.Form.Text("tenant"))
	if terms == nil {
		return r.RerenderForm(cmp.Or(err, noSuchTenant()), p.newWorkflowPage)
	}
	return p.saveWorkflow(r, terms, r.Form.Text("name"), &workflows.Workflow{Kind: workflows.Kind(r.Param("kind"))}, p.newWorkflowPage)
}

func (p *Panel) updateWorkflow(r *Request, terms *models.Terms) error {
	workflow, err := p.Workflows.Get(r.Ctx, r.Actor, terms, r.Param("workflow"))
	if err != nil {
		return err
	}
	return p.saveWorkflow(r, terms, workflow.Name, &workflow, OfTenant(p.editWorkflowPage))
}

func (p *Panel) saveWorkflow(r *Request, terms *models.Terms, name string, stored *workflows.Workflow, page Handler) error {
	form := r.Form
	kind := stored.Kind
	change := workflows.Change{
		Version: form.Version(), Kind: models.Set(kind), Schedule: models.Set(chosenSchedule(form)),
		ScheduleSuspended: models.Set(form.Checked("schedule_suspended")),
		Cap:               typed(form, "max_usd_per_run", budget.ParseMoney),
	}
	if kind == workflows.Digest {
		change.Sources = models.Set(typedSources(form))
	} else {
		change.Instructions = models.Set(form.Text("instructions"))
		change.Task = models.Set(form.Text("task"))
		change.Servers = models.Set(typedServers(form, stored.Work.Agent.Servers))
	}
	err := r.Save(func(ctx context.Context) error {
		_, err := p.Workflows.Save(ctx, r.Actor, terms, name, change)
		return err
	})
	return r.Finish(err, page, views.WorkflowPath(terms.Tenant.Slug, name), "Saved.")
}

func chosenSchedule(form *views.Form) string {
	if chosen := form.Text("repeat"); chosen != views.OtherSchedule {
		return chosen
	}
	return form.Text("schedule")
}

func typedSources(form *views.Form) (sources []source.Source) {
	for _, row := range filledRows(form, "sources", workflows.MaxSources, "name", "url", "text") {
		sources = append(sources, source.Source{Name: row[0], URL: row[1], Text: row[2]})
	}
	return sources
}

// typedServers asks for a token again if its server's address has changed, as it would be dropped.
func typedServers(form *views.Form, stored []agent.Server) (servers []workflows.ServerChange) {
	for at, row := range filledRows(form, "mcp_servers", workflows.MaxServers, "name", "url", "token", "remove_token") {
		server := workflows.ServerChange{Name: row[0], URL: row[1]}
		movedWithToken := func(old agent.Server) bool {
			return old.Name == server.Name && old.URL != server.URL && old.SealedToken != ""
		}
		token := row[2]
		removeToken := row[3] != ""
		switch {
		case token != "" || removeToken:
			server.Token = &token
		case server.URL != "" && slices.ContainsFunc(stored, movedWithToken):
			form.Fault(views.RowField("mcp_servers", at, "token"), "must be entered again when the address changes, or removed")
		}
		servers = append(servers, server)
	}
	return servers
}

// filledRows reads a list's rows that are not empty. It moves them up in the form too, so that an error
// about the second of them appears beside the second row.
func filledRows(form *views.Form, list string, maximum int, names ...string) (rows [][]string) {
	for at := range maximum {
		var row []string
		for _, name := range names {
			row = append(row, form.Text(views.RowField(list, at, name)))
			form.Values.Set(views.RowField(list, at, name), "")
		}
		if strings.Join(row, "") == "" {
			continue
		}
		for column, name := range names {
			form.Values.Set(views.RowField(list, len(rows), name), row[column])
		}
		rows = append(rows, row)
	}
	return rows
}
