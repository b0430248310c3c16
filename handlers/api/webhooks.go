package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// AddAlerts adds the calls for alerts and webhooks, once for the installation and once for a tenant.
func (a *API) AddAlerts(service *alerts.Service) {
	addAlerts[Paged, ByName, namedPage](a, service, "", "", " of the installation")
	addAlerts[tenantPage, tenantName, tenantNamedPage](a, service, "/tenants/{tenant}", "tenant-", " of a tenant")
}

type (
	namedPage struct {
		ByName
		Paged
	}
	tenantPage struct {
		InTenant
		Paged
	}
	tenantName struct {
		InTenant
		ByName
	}
	tenantNamedPage struct {
		InTenant
		ByName
		Paged
	}

	pager      interface{ Paging() store.Paging }
	namer      interface{ name() string }
	namedPager interface {
		pager
		namer
	}
)

func (p ByName) name() string { return p.Name }

// addAlerts relies on a Request's Terms being nil for a path that names no tenant.
func addAlerts[Page pager, One namer, Log namedPager](a *API, service *alerts.Service, prefix, idPrefix, whose string) {
	op := func(method, path, verb, noun, summary string) Op {
		return Op{Route: method + " " + prefix + path, ID: verb + "-" + idPrefix + noun, Tag: "Alerts and webhooks", Summary: summary + whose, Admin: path != "/alerts"}
	}
	Handle(a, op("GET", "/alerts", "list", "alerts", "List the alerts"), func(ctx context.Context, r Request[Page, None]) (List[alert], error) {
		page, err := service.List(ctx, r.Actor, alerts.Query{TenantID: r.Terms.TenantID(), Paging: r.Params.Paging()})
		return ListOf(page, func(n alerts.Notice) alert { return viewAlert(n, service.Origin) }), err
	})
	Handle(a, op("GET", "/webhooks", "list", "webhooks", "List the webhooks"), func(ctx context.Context, r Request[Page, None]) (List[webhook], error) {
		page, err := service.Webhooks(ctx, r.Actor, r.Terms, r.Params.Paging())
		return ListOf(page, viewWebhook), err
	})
	const path = "/webhooks/{name}"
	Handle(a, op("GET", path, "get", "webhook", "Read a webhook"), func(ctx context.Context, r Request[One, None]) (webhook, error) {
		hook, err := service.Webhook(ctx, r.Actor, r.Terms, r.Params.name())
		return viewWebhook(hook), err
	})
	Handle(a, op("PUT", path, "put", "webhook", "Add or change a webhook"), func(ctx context.Context, r Request[One, alerts.Change]) (webhook, error) {
		hook, err := service.SaveWebhook(ctx, r.Actor, r.Terms, r.Params.name(), r.Body)
		view := viewWebhook(hook)
		view.Secret = hook.Secret
		return view, err
	})
	Handle(a, op("DELETE", path, "delete", "webhook", "Delete a webhook"), func(ctx context.Context, r Request[One, None]) (None, error) {
		return None{}, service.DeleteWebhook(ctx, r.Actor, r.Terms, r.Params.name())
	})
	Handle(a, op("POST", path+"/test", "test", "webhook", "Send a test to a webhook"), func(ctx context.Context, r Request[One, None]) (delivery, error) {
		sent, err := service.SendTest(ctx, r.Actor, r.Terms, r.Params.name())
		return viewDelivery(sent), err
	})
	Handle(a, op("GET", path+"/deliveries", "list", "deliveries", "List the deliveries to a webhook"), func(ctx context.Context, r Request[Log, None]) (List[delivery], error) {
		page, err := service.Deliveries(ctx, r.Actor, r.Terms, r.Params.name(), r.Params.Paging())
		return ListOf(page, viewDelivery), err
	})
}

type alert struct {
	At        time.Time        `json:"at"`
	Type      models.AlertType `json:"type"`
	Tenant    string           `json:"tenant"`
	Run       string           `json:"run"`
	LimitName string           `json:"limit_name,omitzero"`
	Critical  bool             `json:"critical"`
	Message   string           `json:"message"`
	Count     int64            `json:"count" doc:"How many similar events this alert represents"`
	Resolved  bool             `json:"resolved" doc:"Whether its cause has been resolved"`
	URL       string           `json:"url" doc:"Its page in the panel"`
}

func viewAlert(n alerts.Notice, origin string) alert {
	return alert{n.At.Time(), n.Type, n.TenantSlug, n.Run, n.LimitName, n.Critical, n.Message, n.Repeats + 1, n.Resolved, origin + n.Link().Path}
}

type webhook struct {
	Name    string             `json:"name"`
	Version int64              `json:"version"`
	URL     string             `json:"url"`
	Events  []models.AlertType `json:"events" doc:"Empty for all"`
	Format  alerts.Format      `json:"format" enum:"standard,slack"`
	Secret  string             `json:"secret,omitzero" doc:"Returned only in the response to a PUT"`
}

func viewWebhook(hook alerts.Webhook) webhook {
	return webhook{Name: hook.Name, Version: hook.Version, URL: hook.URL, Events: hook.Events, Format: hook.Format}
}

type delivery struct {
	ID       string           `json:"id" doc:"Its webhook-id header"`
	At       time.Time        `json:"at"`
	Type     models.AlertType `json:"type"`
	Status   alerts.Status    `json:"status" enum:"pending,delivered,failed"`
	Attempts int              `json:"attempts"`
	Outcome  string           `json:"outcome" doc:"How the latest attempt ended"`
}

func viewDelivery(d alerts.Delivery) delivery {
	return delivery{d.MessageID, d.Created.Time(), d.Type, d.Status, d.Attempts, d.Outcome}
}
