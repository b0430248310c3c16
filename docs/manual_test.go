// Package docs_test runs the manual: every shell example, every guide, and every link between its pages.
package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// pages returns the text of each file that matches a pattern, by its path.
func pages(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		testkit.Must(t, err)
		for _, path := range paths {
			texts[path] = readPage(t, path)
		}
	}
	return texts
}

func TestEveryShellExampleRuns(t *testing.T) {
	for path, page := range pages(t, "*.md", "../*.md") {
		if codeIn(page, "sh") != "" {
			t.Run(filepath.Base(path), func(t *testing.T) { runExamples(t, page) })
		}
	}
}

// runExamples runs a reference page's commands, with the tenants, keys and customers that they assume.
func runExamples(t *testing.T, page string) {
	fake := fakestripe.NewEmpty(time.Now)
	for _, customer := range regexp.MustCompile(`cus_\w+`).FindAllString(codeIn(page, "csv"), -1) {
		fake.SetSubscription(customer, fakestripe.Subscription{Anchor: time.Now().AddDate(0, 0, -3), Unmetered: true})
	}
	stripe := httptest.NewServer(fake)
	t.Cleanup(stripe.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Pro costs $12 a month.") }))
	t.Cleanup(site.Close)

	terminal := startShell(t, page, "FARECAP_STRIPE_URL="+stripe.URL)
	for _, tenant := range []string{"acme", "osprey"} {
		terminal.server.API(http.MethodPut, "/tenants/"+tenant, "{}")
	}
	tenantKey := terminal.server.NewKey(`{"kind": "tenant", "tenant": "acme"}`).Key
	terminal.env = append(terminal.env, "FARECAP_ADMIN_KEY="+apptest.AdminKey, "FARECAP_KEY="+tenantKey)

	script := strings.NewReplacer(
		"https://globex.example", site.URL,
		"https://ops.example", site.URL,
		"scripts/export-prices prices.json", `gzip -dc "$ROOT/catalog/prices.json.gz" >prices.json`, // The script needs the network.
	).Replace(codeIn(page, "sh"))
	terminal.run(t, failOnHTTPError+script)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	texts := pages(t, "*.md", "guides/*.md", "../*.md")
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
