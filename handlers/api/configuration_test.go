package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func (rows) Configuration() []row {
	return []row{
		{route: "GET /configuration"},
		{route: "POST /configuration/apply", body: `{"file": "plans: {it: {}}", "dry_run": true}`},
	}
}

func TestAFileIsAppliedWithOnlyTheRequestsVariables(t *testing.T) {
	t.Setenv("HOOK", "http://127.0.0.1:1/from-the-server")
	server := apptest.Start(t)
	const file = "webhooks:\n  ops:\n    url: ${HOOK}\n"

	refused := server.Do(http.MethodPost, "/api/v1/configuration/apply", fmt.Sprintf(`{"file": %q}`, file))
	testkit.Equal(t, "without the variable", refused.Text("detail"), `line 3: webhook "ops": url needs the variable HOOK, which is empty or not set.`)

	applied := server.API(http.MethodPost, "/configuration/apply", fmt.Sprintf(`{"file": %q, "variables": {"HOOK": "http://127.0.0.1:1/ops"}}`, file))
	expect(t, applied, "changes.#.name", `["ops"]`, "changes.0.created", "true", "left_out", `[{"kind":"plan","name":"default"}]`)
	expect(t, server.API(http.MethodGet, "/webhooks/ops", ""), "url", `"http://127.0.0.1:1/ops"`)

	export := server.API(http.MethodGet, "/configuration", "")
	testkit.Equal(t, "the export's type", export.Header.Get("Content-Type"), "application/yaml")
	expect(t, server.API(http.MethodPost, "/configuration/apply", fmt.Sprintf(`{"file": %q}`, export.Body)), "changes", "[]")
}
