package api_test

import (
	"net/http"

	"github.com/farecap/farecap/test/apptest"
)

func (rows) Billing() []row {
	return []row{
		{route: "POST /billing/sync", body: `{"dry_run": true}`},
		{route: "POST /billing/setup", status: http.StatusConflict},
		{route: "POST /billing/links", body: `{"links": [{"tenant": "acme", "stripe_customer": "cus_1"}], "dry_run": true}`},
		{route: "GET /billing"},
		{route: "POST /tenants/{tenant}/billing/resolve", body: `{"kind": "batch", "id": 1, "correct": true}`, status: http.StatusConflict},
		{route: "GET /margins"},
		{route: "GET /tenants/{tenant}/billing"},
		{route: "GET /billing/exchange-rates"},
		{route: "PUT /billing/exchange-rates/{currency}", body: `{"usd_per_unit": 1.1}`, prepare: func(*apptest.Server) string { return "eur" }},
		{route: "GET /tenants/{tenant}/invoices/{invoice}", may: readers, status: http.StatusConflict},
		{route: "POST /tenants/{tenant}/credits/{seq}/reverse", prepare: func(server *apptest.Server) string {
			return server.API(http.MethodPost, "/tenants/acme/credits", `{"amount_usd": 1}`).Text("seq")
		}},
		{route: "GET /tenants/{tenant}/statement", may: readers},
		{route: "GET /tenants/{tenant}/entries", may: readers},
		{route: "GET /tenants/{tenant}/entries.csv", may: readers},
		{route: "GET /tenants/{tenant}/runs.csv", may: readers},
		{route: "GET /statements.csv", may: []who{serviceKey, tenantKey, otherTenant}},
		// A body that it refuses, since closing acme would end the other rows.
		{route: "POST /tenants/{tenant}/close", body: `{"unknown": 1}`, status: http.StatusUnprocessableEntity},
	}
}
