package api_test

import (
	"net/http"

	"github.com/farecap/farecap/test/apptest"
)

const (
	localProvider = `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1"}`
	runRoute      = "/tenants/{tenant}/runs/{run}"
)

func (rows) Catalog() []row {
	provider := having("/providers/it", localProvider)
	const priced = `{"provider": "it", "input_usd": 1, "output_usd": 2}`
	model := having("/models/it", priced)
	pendingPrice := func(s *apptest.Server) string {
		s.Store.Write.Exec("DELETE FROM feed_prices")
		s.Store.Write.Exec("INSERT INTO feed_prices (id, vendor, model, state, date, listing) VALUES (1, 'groq', 'm', 'pending', '2027-01-01', '{}')")
		return "it"
	}
	return []row{
		{route: "GET /providers"},
		{route: "GET /provider-health"},
		{route: "GET /providers/{name}", prepare: provider},
		{route: "DELETE /providers/{name}", prepare: provider},
		{route: "PUT /providers/{name}", body: localProvider},
		{route: "GET /models"},
		{route: "PUT /models/{name}", body: priced},
		{route: "GET /models/{name}", prepare: model},
		{route: "DELETE /models/{name}", prepare: model},
		{route: "GET /catalogue"},
		{route: "PUT /catalogue", body: `[{"id": "x", "models": [{"id": "m", "match": {"equals": "m"}, "prices": {"input_mtok": 1}}]}]`},
		{route: "DELETE /catalogue"},
		{route: "POST /providers/{name}/test", body: `{"protocol": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m"}`},
		{route: "GET /tenants/{tenant}/provider-headers"},
		{route: "PUT /tenants/{tenant}/provider-headers/{name}", body: `{"headers": {"a": "b"}}`, prepare: provider},
		{route: "GET /catalogue/changes"},
		{route: "POST /catalogue/changes/approve", body: `{"ids": [1]}`, prepare: pendingPrice},
		{route: "POST /catalogue/changes/decline", body: `{"ids": [1]}`, prepare: pendingPrice},
		{route: "GET /unpriced-models"},
		{route: "DELETE /unpriced-models/{name}"},
	}
}

func (rows) Tenants() []row {
	plan := having("/plans/it", `{}`)
	return []row{
		{route: "GET /plans"},
		{route: "PUT /plans/{name}", body: `{}`},
		{route: "GET /plans/{name}", prepare: plan},
		{route: "DELETE /plans/{name}", prepare: plan},
		{route: "GET /tenants", may: []who{serviceKey, tenantKey, otherTenant}},
		{route: "GET /tenants/{tenant}", may: readers},
		{route: "PUT /tenants/{tenant}", body: `{"name": "Acme"}`},
		{route: "POST /tenants/{tenant}/top-up", body: `{"month_usd": 5}`},
		{route: "DELETE /tenants/{tenant}/top-up"},
		{route: "GET /tenants/{tenant}/policy", may: readers},
		{route: "PUT /tenants/{tenant}/policy", body: `{}`},
		{route: "POST /tenants/{tenant}/estimate", body: `{"calls": [{"task": "condense", "input_tokens": 1}]}`, may: readers},
		{route: "GET /tenants/{tenant}/usage", may: readers},
		{route: "POST /tenants/{tenant}/credits", body: `{"amount_usd": 1, "reason": "goodwill"}`},
		{route: "POST /release"},
		{route: "POST /tenants/{tenant}/release"},
		{route: "GET /halt"},
		{route: "PUT /halt", body: `{"halted": false}`},
		{route: "GET /audit"},
		{route: "DELETE /cache"},
		{route: "DELETE /tenants/{tenant}/cache"},
	}
}

func (rows) Access() []row {
	key := func(s *apptest.Server) string {
		return s.API(http.MethodPost, "/keys", `{"kind": "tenant", "tenant": "acme"}`).Text("id")
	}
	return []row{
		{route: "POST /keys", body: `{"kind": "admin"}`},
		{route: "POST /keys", body: `{"kind": "service"}`},
		{route: "POST /keys", body: `{"kind": "portal"}`},
		{route: "POST /keys", body: `{"kind": "portal", "tenant": "acme"}`},
		{route: "POST /keys", body: `{"kind": "tenant", "tenant": "acme"}`},
		{route: "POST /keys", body: `{"kind": "run", "tenant": "acme", "run": "another"}`, may: readers},
		{route: "GET /keys"},
		{route: "GET /keys/{id}", prepare: key},
		{route: "DELETE /keys/{id}", prepare: key},
		{route: "DELETE /tenants/{tenant}/keys"},
		{route: "POST /tenants/{tenant}/sign-in-links", body: `{"email": "b@example.com"}`, may: []who{portalKey}},
		{route: "POST /invitations", body: `{"email": "c@example.com", "admin": true}`},
		{route: "GET /people"},
		{route: "DELETE /people/{id}", prepare: member},
		{route: "DELETE /people/{id}/sessions", prepare: member},
	}
}

func (rows) Runs() []row {
	return []row{
		{route: "GET /tenants/{tenant}/runs", may: readers},
		{route: "GET " + runRoute, may: runReaders},
		{route: "GET " + runRoute + "/entries", may: runReaders},
		{route: "PUT " + runRoute, body: `{"max_usd_per_run": 0.5}`, may: runReaders},
		{route: "PUT " + runRoute, body: `{"max_usd_per_run": 2}`},
		{route: "POST " + runRoute + "/stop", may: readers},
		{route: "POST " + runRoute + "/finish", may: readers},
		{route: "POST " + runRoute + "/resume"},
		{route: "POST " + runRoute + "/release"},
		{route: "POST " + runRoute + "/tool-calls", body: `{"name": "search"}`, may: runReaders},
		{route: "POST " + runRoute + "/charges", body: `{"cost_usd": 0.001}`, may: []who{serviceKey}},
	}
}
