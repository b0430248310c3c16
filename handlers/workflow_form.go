package handlers

import (
	"strings"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/views"
	"github.com/farecap/farecap/workflows"
	"github.com/farecap/farecap/workflows/source"
)

func (w workflowPages) blankForm(r *Request) error {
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
	offered, err := w.Tenants.List(r.Ctx, r.Actor, tenants.Filter{}, store.Paging{Limit: store.LargestPageSize})
	if err != nil {
		return err
	}
	if draft.Tenants = store.MapPage(offered, func(terms *models.Terms) string { return terms.Tenant.Slug }).Items; len(draft.Tenants) == 1 {
		draft.Tenant = draft.Tenants[0]
	}
	return r.Show(views.WorkflowForm(draft))
}

func (w workflowPages) form(r *Request, terms *models.Terms) error {
	if err := r.Actor.May(models.MayWorkflows, terms); err != nil {
		return err
	}
	workflow, err := w.service.Get(r.Ctx, r.Actor, terms, r.Param("workflow"))
	if err != nil {
		return err
	}
	return r.Show(views.WorkflowForm(views.WorkflowDraft{Workflow: workflow, Tenant: terms.Tenant.Slug}))
}

func (w workflowPages) create(r *Request) error {
	terms, err := r.Tenant(r.Form.Text("tenant"))
	if models.Is(err, models.NotFound) && r.Own == nil || err == nil && terms == nil {
		return r.Again(models.Invalid("tenant", "must be the id of a tenant"), w.blankForm)
	} else if err != nil {
		return err
	}
	return w.save(r, terms, r.Form.Text("name"), workflows.Kind(r.Param("kind")), w.blankForm)
}

func (w workflowPages) update(r *Request, terms *models.Terms) error {
	workflow, err := w.service.Get(r.Ctx, r.Actor, terms, r.Param("workflow"))
	if err != nil {
		return err
	}
	return w.save(r, terms, workflow.Name, workflow.Kind, OfTenant(w.form))
}

func (w workflowPages) save(r *Request, terms *models.Terms, name string, kind workflows.Kind, page Handler) error {
	form := r.Form
	change := workflows.Change{
		Version: form.Version(), Kind: models.Set(kind), Schedule: models.Set(chosenSchedule(form)),
		ScheduleSuspended: models.Set(form.Checked("schedule_suspended")),
		Cap:               models.Field[budget.Money]{Named: true, Value: views.Optional(form, "max_usd_per_run", budget.ParseMoney)},
	}
	if kind == workflows.Digest {
		change.Sources = models.Set(typedSources(form))
	} else {
		change.Instructions, change.Task, change.Servers = models.Set(form.Text("instructions")), models.Set(form.Text("task")), models.Set(typedServers(form))
	}
	err := form.Err()
	if err == nil {
		_, err = w.service.Save(r.Ctx, r.Actor, terms, name, change)
	}
	return r.Finish(err, page, views.WorkflowPath(terms.Tenant.Slug, name), "Saved.")
}

func chosenSchedule(form *views.Form) string {
	if chosen := form.Text("repeat"); chosen != views.OtherSchedule {
		return chosen
	}
	return form.Text("schedule")
}

func typedSources(form *views.Form) (sources []source.Source) {
	for _, row := range filledRows(form, "sources", workflows.MostSources, "name", "url", "text") {
		sources = append(sources, source.Source{Name: row[0], URL: row[1], Text: row[2]})
	}
	return sources
}

func typedServers(form *views.Form) (servers []workflows.ServerChange) {
	for _, row := range filledRows(form, "mcp_servers", workflows.MostServers, "name", "url", "token") {
		server := workflows.ServerChange{Name: row[0], URL: row[1]}
		if row[2] != "" {
			server.Token = &row[2]
		}
		servers = append(servers, server)
	}
	return servers
}

// filledRows reads a list's rows that are not empty. It moves them up in the form too, so that an error
// about the second of them lands beside the second row.
func filledRows(form *views.Form, list string, most int, names ...string) (rows [][]string) {
	for at := range most {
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
