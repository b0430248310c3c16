package handlers

import (
	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

// AddAlerts adds the pages for alerts and webhooks. An admin's are the installation's, and a member's its tenant's.
func (p *Panel) AddAlerts() {
	for path, onlyNew := range map[string]bool{"/alerts": true, "/alerts/all": false} {
		list := func(r *Request) error {
			page, err := p.Alerts.List(r.Ctx, r.Actor, alerts.Query{TenantID: r.Actor.TenantID, OnlyNew: onlyNew, Paging: r.Paging()})
			if err != nil {
				return err
			}
			return r.Show(views.Alerts(path, page))
		}
		p.GET(path, list)
		p.POST(path+"/dismiss", func(r *Request) error {
			first, last := views.OrZero(r.Form, "first", budget.ParseCount), views.OrZero(r.Form, "last", budget.ParseCount)
			return r.Finish(p.Alerts.Dismiss(r.Ctx, r.Actor, r.Actor.TenantID, first, last), list, path, "")
		})
	}
	p.GET("/alerts/webhooks", p.webhooks)
	p.POST("/alerts/webhooks", func(r *Request) error { return p.saveWebhook(r, r.Form.Text("name"), p.webhooks) })
	p.GET("/alerts/webhooks/:name", p.webhook)
	p.POST("/alerts/webhooks/:name", func(r *Request) error { return p.saveWebhook(r, r.Param("name"), p.webhook) })
	p.POST("/alerts/webhooks/:name/test", p.testWebhook)
	p.POST("/alerts/webhooks/:name/delete", p.deleteWebhook)
}

func (p *Panel) webhooks(r *Request) error {
	hooks, err := p.Alerts.Webhooks(r.Ctx, r.Actor, r.Own, store.Paging{})
	if err != nil {
		return err
	}
	return r.Show(views.Webhooks(hooks.Items))
}

func (p *Panel) webhook(r *Request) error {
	hook, err := p.Alerts.Webhook(r.Ctx, r.Actor, r.Own, r.Param("name"))
	if err != nil {
		return err
	}
	log, err := p.Alerts.Deliveries(r.Ctx, r.Actor, r.Own, hook.Name, r.Paging())
	if err != nil {
		return err
	}
	return r.Show(views.Webhook(hook, log))
}

func (p *Panel) saveWebhook(r *Request, name string, page Handler) error {
	var events []models.AlertType
	for _, event := range r.Form.Values["events"] {
		events = append(events, models.AlertType(event))
	}
	_, err := p.Alerts.SaveWebhook(r.Ctx, r.Actor, r.Own, name, alerts.Change{
		Version: r.Form.Version(), URL: models.Set(r.Form.Text("url")), Events: models.Set(events), Format: models.Set(alerts.Format(r.Form.Text("format"))),
	})
	return r.Finish(err, page, views.WebhookPath(name), "Saved.")
}

func (p *Panel) testWebhook(r *Request) error {
	sent, err := p.Alerts.SendTest(r.Ctx, r.Actor, r.Own, r.Param("name"))
	if err == nil && sent.Status != alerts.Delivered {
		err = models.Errorf(models.InvalidValue, "The test did not arrive: %s.", sent.Outcome)
	}
	return r.Finish(err, p.webhook, views.WebhookPath(r.Param("name")), "The test arrived.")
}

func (p *Panel) deleteWebhook(r *Request) error {
	return r.Finish(p.Alerts.DeleteWebhook(r.Ctx, r.Actor, r.Own, r.Param("name")), p.webhook, views.WebhookPath(), "The webhook is deleted.")
}
