package docs_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/fakeprovider"
	"github.com/farecap/farecap/test/testkit"
)

// prelude makes a failed command fail the script. A server is running already, and the demo and
// moving have tests of their own, so those commands are only checked for their flags.
const prelude = `set -euo pipefail
make() { command make --dry-run --directory "$ROOT" "$@" >/dev/null; }
farecap() { case $1 in serve | demo | move) "$BINARY" "$@" --help >/dev/null ;; *) "$BINARY" "$@" ;; esac; }
bin/farecap() { farecap "$@"; }
`

// failOnHTTPError makes a response with an error status fail the script.
const failOnHTTPError = `curl() { command curl --silent --show-error --fail-with-body "$@"; }
`

// codeBlock is one fenced block of a page.
type codeBlock struct {
	language string
	code     string
}

func codeBlocks(page string) []codeBlock {
	var found []codeBlock
	for _, match := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, codeBlock{language: match[1], code: match[2]})
	}
	return found
}

// codeIn returns all of a page's code in one language.
func codeIn(page, language string) string {
	var joined strings.Builder
	for _, block := range codeBlocks(page) {
		if block.language == language {
			joined.WriteString(block.code)
		}
	}
	return joined.String()
}

// shell is a reader's terminal: an empty folder, with the real binary serving from it.
type shell struct {
	server *apptest.Process
	folder string
	env    []string
}

// startShell starts the server for a page. Both the server and the page's commands get env.
// The page's CSV block, if any, is saved as customers.csv.
func startShell(t *testing.T, page string, env ...string) *shell {
	t.Helper()
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("the examples need", program)
		}
	}
	root, err := filepath.Abs("..")
	testkit.Must(t, err)
	folder := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "customers.csv"), []byte(codeIn(page, "csv")), 0o600))

	server := apptest.Serve(t, store.Config{Dir: filepath.Join(folder, "farecap-data")}, env...)
	env = append(env, "PATH="+os.Getenv("PATH"), "ROOT="+root, "BINARY="+server.Command.Path)
	return &shell{server: server, folder: folder, env: env}
}

// run runs a script against the test's server and fakes, and returns its standard output.
// It ends the test if a command fails.
func (s *shell) run(t *testing.T, script string) string {
	t.Helper()
	script = strings.NewReplacer(
		"http://127.0.0.1:8080", s.server.URL,
		"sk_test_…", fakestripe.TestKey,
		"sk-ant-…", fakeprovider.Key,
		"$(openssl rand -hex 24)", apptest.AdminKey,
	).Replace(script)

	var trace bytes.Buffer
	command := exec.Command("bash", "-xc", prelude+script+"wait")
	command.Dir = s.folder
	command.Env = s.env
	command.Stderr = &trace
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, &trace, output)
	}
	return string(output)
}
