package handlers

import (
	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addWebhooks() {
	p.GET("/alerts/webhooks", p.webhooksPage)
	p.POST("/alerts/webhooks", func(r *Request) error { return p.saveWebhook(r, r.Form.Text("name"), p.webhooksPage) })
	p.GET("/alerts/webhooks/:name", p.webhookPage)
	p.POST("/alerts/webhooks/:name", func(r *Request) error { return p.saveWebhook(r, r.Param("name"), p.webhookPage) })
	p.POST("/alerts/webhooks/:name/test", p.testWebhook)
	p.POST("/alerts/webhooks/:name/delete", p.deleteWebhook)
}

func (p *Panel) webhooksPage(r *Request) error {
	hooks, err := p.Alerts.Webhooks(r.Ctx, r.Actor, r.Own, store.Paging{})
	return r.showUnless(err, views.Webhooks(hooks.Items))
}

func (p *Panel) webhookPage(r *Request) error {
	hook, err := p.Alerts.Webhook(r.Ctx, r.Actor, r.Own, r.Param("name"))
	if err != nil {
		return err
	}
	log, err := p.Alerts.Deliveries(r.Ctx, r.Actor, r.Own, hook.Name, r.Paging())
	return r.showUnless(err, views.Webhook(hook, log))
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
	return r.Finish(err, p.webhookPage, views.WebhookPath(r.Param("name")), "The test arrived.")
}

func (p *Panel) deleteWebhook(r *Request) error {
	return r.Finish(p.Alerts.DeleteWebhook(r.Ctx, r.Actor, r.Own, r.Param("name")), p.webhookPage, views.WebhookPath(), "The webhook is deleted.")
}
