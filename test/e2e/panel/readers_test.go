package panel_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

// productPage is a page of the customer's own product. Its key follows the # of its address.
const productPage = `<!doctype html><html lang="en"><title>Usage</title><link rel="icon" href="data:,"><main><button onclick="load()">Load</button></main><script>
const ask = (method, path) => fetch(%q + "/api/v1/tenants/acme" + path, {method, headers: {Authorization: "Bearer " + location.hash.slice(1)}})
	.then((response) => response.json()).catch(() => ({code: "blocked"}));
const load = () => Promise.all([ask("GET", "/usage?group_by=user"), ask("GET", "/users/bob"), ask("POST", "/runs/r/stop")]).then(([usage, bob, stop]) => {
	document.querySelector("main").textContent = "Usage: " + (usage.code ?? usage.groups.map((group) => group.key + " " + group.charge_usd)) +
		". Bob: " + bob.code + ". Stop: " + stop.code;
});
</script>`

func TestAPageOnAnotherSiteReadsUsage(t *testing.T) {
	s := newSite(t).withAcme()
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.1", "user": "ann"}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.2", "user": "bob"}`)
	serveProduct := func() string {
		product := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, productPage, s.URL) }))
		t.Cleanup(product.Close)
		return product.URL
	}
	listed := serveProduct()
	unlisted := serveProduct()

	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/keys")
	tab.Fill("Origins", listed+"/usage")
	tab.Follow("Save origins")
	tab.Sees("Write a scheme and a host with no path")
	tab.Fill("Origins", listed+"/")
	tab.Follow("Save origins")
	tab.Click("Create a key")
	tab.Choose("Kind", "reader")
	tab.Fill("Tenant", "acme")
	tab.Fill("Only for the user", "ann")
	tab.Check()
	tab.Follow("Create key")
	key := tab.Text(".secret pre")

	// The budget has the figures of the tenant's page.
	tab.Visit(s.URL + "/tenants/acme/budgets")
	tab.Sees("$0.41 of $25")
	testkit.Equal(t, "the day's cap", s.get("/tenants/acme/budget").Text(`limits.#(name=="max_usd_per_day").[used,limit]`), `["0.41175","25"]`)

	show := func(address, words string) {
		t.Helper()
		tab.Visit(address + "#" + key)
		tab.Click("Load")
		tab.Sees(words)
		tab.IgnoreConsole()
	}
	show(listed, "Usage: ann 0.13725. Bob: forbidden. Stop: blocked")
	show(unlisted, "Usage: blocked. Bob: blocked. Stop: blocked")
	s.API(http.MethodDelete, "/tenants/acme/keys", "")
	show(listed, "Usage: unauthorized.")
}
