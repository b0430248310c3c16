package panel_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestAStatementTracesSpendToKeysAndParents(t *testing.T) {
	s := newSite(t)
	s.put("/tenants/acme", `{}`)
	spend := func(key *apptest.Client, calls int) {
		for range calls {
			chat(key, "demo-small", "Farecap-Tenant", "acme", "Farecap-Run", "child")
		}
	}
	s.put("/tenants/acme/runs/child", `{"parent": "study"}`)
	spend(s.NewKey(`{"kind": "tenant", "tenant": "acme", "name": "Backend"}`), 3)
	spend(s.NewKey(`{"kind": "service", "name": "Ours"}`), 2)
	revoked := s.post("/keys", `{"kind": "tenant", "tenant": "acme", "name": "Old"}`)
	spend(s.As(revoked.Text("key")), 1)
	s.API(http.MethodDelete, "/keys/"+revoked.Text("id"), "")

	chromium := browser.Start(t)
	for tenant, want := range map[string]string{"": "Backend Ours A revoked key", "acme": "Backend A service key A revoked key"} {
		tab := s.enter(chromium.Tab(), tenant)
		tab.Visit(s.URL + "/statements/trace?tenant=acme&sums=on")
		testkit.Equal(t, "keys", tab.Text(`[aria-label="Keys"] tbody bdi`), want)
		tab.Sees("Sub-agent of study")
		tab.Check()
	}
}
