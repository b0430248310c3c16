package panel_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestConnectCreatesTheKeyForTheChosenTenant(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/osprey", `{"name": "Osprey"}`)
	tab := s.enter(browser.Start(t).Tab(), "")
	tab.Visit(s.URL + "/connect")
	tab.Choose("Tenant", "osprey")
	tab.Follow("Create a key")
	testkit.Equal(t, "the key's tenant", s.get("/keys").Text("items.0.tenant"), "osprey")
	tab.Choose("Tenant", "acme")
	tab.Follow("Switch")
	tab.Sees("It spends for Acme Freight")
	testkit.Equal(t, "keys", s.get("/keys").Text("items.#"), "1")
}

func TestAnActionAfterASignInHasExpiredSaysThatItWasNotDone(t *testing.T) {
	s := newSite(t)
	tab := browser.Start(t).Tab()
	tab.Visit(s.URL + visitor{Client: s.As("")}.send(http.MethodPost, "/billing/sync", nil).Header.Get("Location"))
	tab.Sees("nothing was done")
}
