package api_test

import (
	"net/http"

	"github.com/farecap/farecap/test/apptest"
)

const (
	localSSO  = `{"issuer": "http://127.0.0.1:1", "client_id": "farecap"}`
	localSMTP = `{"host": "127.0.0.1", "port": 1, "from": "farecap@example.com"}`
)

// member invites someone to acme, and returns their id.
func member(s *apptest.Server) string {
	s.API(http.MethodPost, "/invitations", `{"email": "a@example.com", "tenant": "acme"}`)
	return s.API(http.MethodGet, "/people?tenant=acme", "").Text("items.0.id")
}

func (rows) Identity() []row {
	return []row{
		{route: "GET /sso"},
		{route: "PUT /sso", body: localSSO},
		{route: "DELETE /sso"},
		{route: "GET /email"},
		{route: "PUT /email", body: localSMTP},
		{route: "POST /email/test", body: `{"to": "a@example.com"}`, status: http.StatusUnprocessableEntity},
		{route: "POST /email/retry"},
		{route: "GET /email/messages"},
		{route: "DELETE /email"},
		{route: "GET /people/{id}/subscriptions", prepare: member},
		{route: "PUT /people/{id}/subscriptions", body: `{"topics": ["run.stuck"]}`, prepare: member},
	}
}
