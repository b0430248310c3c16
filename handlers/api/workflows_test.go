package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
)

func (rows) Workflows() []row {
	const path, body = "/tenants/{tenant}/workflows/{workflow}", `{"kind": "agent", "task": "Say hello."}`
	saved := having("/tenants/acme/workflows/it", body)
	return []row{
		{route: "GET /tenants/{tenant}/workflows", may: readers},
		{route: "PUT " + path, body: body},
		{route: "GET " + path, may: readers, prepare: saved},
		{route: "GET " + path + "/estimate", may: readers, prepare: saved},
		{route: "DELETE " + path, prepare: saved},
		{route: "POST " + path + "/runs", may: readers, prepare: saved},
		{route: "GET " + path + "/runs", may: readers, prepare: saved},
		{route: "POST /tenants/{tenant}/runs/{run}/approve", status: http.StatusNotFound},
		{route: "POST /tenants/{tenant}/runs/{run}/send-back", body: `{"comment": "Shorter."}`, status: http.StatusNotFound},
	}
}

var receiver = sync.OnceValue(func() *httptest.Server { return httptest.NewServer(http.NotFoundHandler()) })

func (rows) Alerts() []row {
	body := fmt.Sprintf(`{"url": %q}`, receiver().URL)
	all := []row{{route: "GET /alerts"}, {route: "GET /tenants/{tenant}/alerts", may: readers}}
	for prefix, path := range map[string]string{"": "/webhooks/it", "/tenants/{tenant}": "/tenants/acme/webhooks/it"} {
		one := prefix + "/webhooks/{name}"
		saved := having(path, body)
		all = append(all, row{route: "GET " + prefix + "/webhooks"}, row{route: "PUT " + one, body: body})
		for _, route := range []string{"GET " + one, "POST " + one + "/test", "GET " + one + "/deliveries", "DELETE " + one} {
			all = append(all, row{route: route, prepare: saved})
		}
	}
	return all
}
