// Package docs_test runs the manual: every shell example, and every link between its pages.
package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

// prelude makes a failed request fail the example. A server is running already, and the demo and
// moving have tests of their own, so those commands are only checked for their flags.
const prelude = `set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
make() { command make --dry-run --directory "$ROOT" "$@" >/dev/null; }
farecap() { case $1 in serve | demo | move) "$BINARY" "$@" --help >/dev/null ;; *) "$BINARY" "$@" ;; esac; }
bin/farecap() { farecap "$@"; }
`

func pages(t *testing.T) map[string]string {
	manual, _ := filepath.Glob("*.md")
	root, _ := filepath.Glob("../*.md")
	texts := map[string]string{}
	for _, path := range append(manual, root...) {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		texts[path] = string(text)
	}
	return texts
}

func blocks(text, language string) (joined string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		joined += block[1]
	}
	return joined
}

func TestEveryShellExampleRuns(t *testing.T) {
	for _, program := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("the examples need", program)
		}
	}
	for path, text := range pages(t) {
		if blocks(text, "sh") != "" {
			t.Run(filepath.Base(path), func(t *testing.T) { runExamples(t, text) })
		}
	}
}

func runExamples(t *testing.T, text string) {
	fake := fakestripe.NewEmpty(time.Now)
	folder := t.TempDir()
	stripe := httptest.NewServer(fake)
	defer stripe.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Pro costs $12 a month.") }))
	defer site.Close()

	data := store.Config{Dir: filepath.Join(folder, "farecap-data")}
	server := apptest.Serve(t, data)
	for _, tenant := range []string{"acme", "osprey"} {
		server.API(http.MethodPut, "/tenants/"+tenant, "{}")
	}
	customers := blocks(text, "csv")
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "customers.csv"), []byte(customers), 0o600))
	for _, customer := range regexp.MustCompile(`cus_\w+`).FindAllString(customers, -1) {
		fake.SetSubscription(customer, fakestripe.Subscription{Anchor: time.Now().AddDate(0, 0, -3), Unmetered: true})
	}

	root, err := filepath.Abs("..")
	testkit.Must(t, err)
	script := strings.NewReplacer(
		"http://127.0.0.1:8080", server.URL, "https://globex.example", site.URL, "https://ops.example", site.URL,
		"sk_test_…", fakestripe.TestKey, "$(openssl rand -hex 24)", apptest.AdminKey,
		"scripts/export-prices prices.json", `gzip -dc "$ROOT/catalog/prices.json.gz" >prices.json`, // The script needs the network.
	).Replace(blocks(text, "sh"))
	shell := exec.Command("bash", "-xc", prelude+script+"wait")
	shell.Dir = folder
	shell.Env = []string{
		"PATH=" + os.Getenv("PATH"), "ROOT=" + root, "BINARY=" + server.Command.Path, "FARECAP_STRIPE_URL=" + stripe.URL,
		"FARECAP_ADMIN_KEY=" + apptest.AdminKey, "FARECAP_KEY=" + server.NewKey(`{"kind": "tenant", "tenant": "acme"}`).Key,
	}
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = strings.TrimPrefix(filepath.Join(filepath.Dir(path), link[1]), "../docs/")
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !hasHeading(texts[target], link[2]) {
				t.Errorf("%s links to %s#%s, which is not there", path, link[1], link[2])
			}
		}
	}
}

func hasHeading(text, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}
