package handlers

import (
	"github.com/farecap/farecap/alerts"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/views"
)

// addAlerts gives an admin the installation's alerts, and a member its tenant's.
func (p *Panel) addAlerts() {
	for path, onlyNew := range map[string]bool{"/alerts": true, "/alerts/all": false} {
		list := func(r *Request) error {
			page, err := p.Alerts.List(r.Ctx, r.Actor, alerts.Query{TenantID: r.Actor.TenantID, OnlyNew: onlyNew, Paging: r.Paging()})
			return r.showUnless(err, views.Alerts(path, page))
		}
		p.GET(path, list)
		p.POST(path+"/dismiss", func(r *Request) error {
			first := views.OrZero(r.Form, "first", budget.ParseCount)
			last := views.OrZero(r.Form, "last", budget.ParseCount)
			return r.Finish(p.Alerts.Dismiss(r.Ctx, r.Actor, r.Actor.TenantID, first, last), list, path, "")
		})
	}
}
