// Package connect_test runs the Connect page's snippets, as they are shown, against the real binary.
package connect_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/views"
)

// runner has shell commands, which run in compat for its SDKs. probe succeeds if the client is installed.
type runner struct {
	probe, run string
	// optional marks a client that `make test-all` doesn't install.
	optional bool
}

func python(module string) runner {
	return runner{probe: "python3 -c 'import " + module + "'", run: `python3 - <"$SNIPPET"`, optional: true}
}

var runners = map[string]runner{
	"curl":                   {probe: "command -v curl", run: `bash "$SNIPPET"`},
	"OpenAI SDK, JavaScript": {probe: "test -d node_modules/openai", run: `node --input-type=module <"$SNIPPET"`},
	// Its SDK is large, and only `make test-all` compiles it anyway.
	"OpenAI SDK, Go":        {probe: `test -n "$FARECAP_TEST_ALL"`, run: `cp "$SNIPPET" "$SNIPPET.go" && go run "$SNIPPET.go"`},
	"OpenAI SDK, Python":    python("openai"),
	"Anthropic SDK, Python": python("anthropic"),
	"LangChain":             python("langchain_openai"),
	"Pydantic AI":           python("pydantic_ai"),
}

func TestEachSnippetBooksACallInItsRun(t *testing.T) {
	server := apptest.Serve(t, store.Config{Dir: t.TempDir()})
	for at, snippet := range views.Snippets(server.URL, models.DemoSmall, models.DemoSmall) {
		if slices.Contains([]string{"Claude Code", "Codex", "OpenCode"}, snippet.Client) {
			continue // They open a terminal session, and call their vendors too.
		}
		t.Run(snippet.Client, func(t *testing.T) {
			runner := runners[snippet.Client]
			tenant := fmt.Sprint("tenant-", at)
			runner.need(t)
			server.API(http.MethodPut, "/tenants/"+tenant, "{}")
			key := server.NewKey(`{"kind": "tenant", "tenant": "` + tenant + `"}`).Key
			file := filepath.Join(t.TempDir(), "snippet")
			testkit.Must(t, os.WriteFile(file, []byte(snippet.Code), 0o600))

			printed, err := shell(runner.run, "SNIPPET="+file, "FARECAP_KEY="+key)
			if err != nil || !strings.Contains(printed, "Hello") {
				t.Fatalf("%v:\n%s", err, printed)
			}
			testkit.Equal(t, "calls", server.API(http.MethodGet, "/tenants/"+tenant+"/runs/first-run", "").Get("calls").Int(), 1)
		})
	}
}

func (r runner) need(t *testing.T) {
	if _, err := shell(r.probe); err != nil && !r.optional && os.Getenv("FARECAP_TEST_ALL") != "" {
		t.Fatal("this must succeed first:", r.probe)
	} else if err != nil {
		t.Skip("this must succeed first:", r.probe)
	}
}

func shell(script string, env ...string) (string, error) {
	command := exec.Command("bash", "-c", script)
	command.Dir = "../../compat"
	command.Env = append(os.Environ(), env...)
	printed, err := command.CombinedOutput()
	return string(printed), err
}
