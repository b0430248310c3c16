package panel_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/test/testkit"
)

func TestTheOverviewRoundsThePeriodsUsageOneWay(t *testing.T) {
	s := newSite(t)
	s.put("/plans/default", `{"prepaid": true, "policy": {"max_usd_per_month": 500}}`)
	s.put("/tenants/acme", `{}`)
	s.post("/tenants/acme/grants", `{"id": "g", "amount_usd": "10.001"}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "2.016"}`)
	page := s.parse(s.visitor("acme", false).send(http.MethodGet, "/", nil))
	contains(t, "the figure", page.Find(`.figures > div:contains("Usage this period")`).Text(), "$2.02")
	testkit.Equal(t, "the cap's gauge", page.Find(`.gauge:contains("This period") b`).Text(), "$2.02")
}

func TestTheListOfStatementsHasEachOnesTotal(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/acme", `{"terms": {"markup_percent": 0, "included_usd": 0}}`)
	s.post("/tenants/acme/runs/r/charges", `{"cost_usd": "0.256"}`)
	admin := s.visitor("", false)
	list := s.parse(admin.send(http.MethodGet, "/statements", nil))
	testkit.Equal(t, "in the list", list.Find(`tr:has(a[href$="acme"]) .num`).Text(), "$49.26")
	statement := s.parse(admin.send(http.MethodGet, "/statements?tenant=acme", nil))
	testkit.Equal(t, "on the statement", statement.Find(".total dd").Text(), "$49.26")
}

func TestStatementsOfAnyDateCanBeExported(t *testing.T) {
	s := newSite(t).withAcme()
	admin := s.visitor("", false)
	form := s.parse(admin.send(http.MethodGet, "/statements", nil)).Find(`form:has([type="date"])`)
	address := form.AttrOr("action", "") + "?" + form.Find("input").AttrOr("name", "") + "=" + time.Now().UTC().Format(time.DateOnly)
	contains(t, "the file", admin.send(http.MethodGet, address, nil).Body, ",fee,,,0,0,0,49,")
}
