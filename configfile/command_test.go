package configfile_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

func TestARunningServerUsesAnAppliedFileOnTheNextCall(t *testing.T) {
	provider := fakeprovider.Start(t)
	data := testkit.Database(t)
	server := apptest.Serve(t, data)
	server.API(http.MethodPut, "/tenants/acme", "{}")
	tenant := server.NewKey(`{"kind": "tenant", "tenant": "acme"}`)
	call := func() apptest.Response {
		const body = `{"model": "chat", "max_tokens": 100, "messages": [{"role": "user", "content": "Hi"}]}`
		return tenant.Do(http.MethodPost, "/v1/chat/completions", body, "Farecap-Run", "r")
	}
	farecap := func(input string, args ...string) string {
		command := apptest.Command(t, data, []string{"KEY=" + fakeprovider.Key}, args...)
		command.Stdin = strings.NewReader(input)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	file := `
providers:
  local: {protocol: openai, base_url: "` + provider.URL + `/v1", api_key: "${KEY}"}
models:
  small: {provider: local, input_usd: 0, output_usd: 0, request_usd: 0.01}
plans:
  default: {markup_percent: 50, policy: {routes: {chat: {models: [small]}}}}
`
	farecap(file, "apply", "--dry-run", "-")
	testkit.Equal(t, "a call after the dry run", call().Status, http.StatusBadRequest)

	farecap(file, "apply", "-")
	testkit.Equal(t, "the next call", call().Status, http.StatusOK)
	testkit.Equal(t, "its charge", server.API(http.MethodGet, "/tenants/acme/runs/r", "").Text("charge_usd"), "0.015")
	testkit.Equal(t, "the audit log", server.API(http.MethodGet, "/audit?limit=3", "").Text("items.#.actor"), `["farecap apply","farecap apply","farecap apply"]`)

	export := farecap("", "export")
	testkit.Equal(t, "the API's export", server.API(http.MethodGet, "/configuration", "").Body, export)
	testkit.Equal(t, "applying the export", strings.HasSuffix(farecap(export, "apply", "-"), "No changes.\n"), true)
}
