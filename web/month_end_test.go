package web_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/testkit"
)

func visitAsAdmin(t *testing.T, server *apptest.Server) *billingVisitor {
	t.Helper()
	link, err := server.Auth.AdminSignInLink(t.Context(), "admin@example.com")
	testkit.Must(t, err)
	return visitBilling(t, server, server.URL+link.Path())
}

func TestACreditAndItsReversalAreEachAuditedOnce(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/tenants/acme", `{}`)
	for range 2 {
		server.API(http.MethodPost, "/tenants/acme/credits", `{"id": "outage", "amount_usd": 25}`)
		server.API(http.MethodPost, "/tenants/acme/credits/1/reverse", `{}`)
	}
	server.API(http.MethodPost, "/tenants/acme/credits", `{"amount_usd": 25}`)

	log, err := server.Tenants.Audit(t.Context(), models.Farecap, tenants.AuditFilter{Tenant: "acme", Search: "credit."}, store.Paging{})
	testkit.Must(t, err)
	var lines []string
	for _, line := range log.Items {
		lines = append(lines, line.Actor+" "+line.Action+" "+line.Subject)
	}
	testkit.Equal(t, "the audit log", lines, []string{
		"FARECAP_ADMIN_KEY credit.add $25 (entry 3)",
		"FARECAP_ADMIN_KEY credit.reverse $25 (entry 1)",
		"FARECAP_ADMIN_KEY credit.add $25 (entry 1)",
	})
}

func TestTheMarginsPageDownloadsItsMonthExactly(t *testing.T) {
	server := apptest.Start(t)
	server.API(http.MethodPut, "/plans/team", `{"markup_percent": 20}`)
	server.API(http.MethodPut, "/tenants/acme", `{"name": "=Acme", "plan": "team"}`)
	chargeAcme(server, "0.1234")
	admin := visitAsAdmin(t, server)

	admin.open("/margins")
	path := admin.page.Find("a[download]").AttrOr("href", "")
	testkit.Equal(t, path, admin.open(path), http.StatusOK)
	admin.sees("acme,'=Acme,team,"+time.Now().UTC().Format("2006-01")+"-01T00:00:00Z", ",0,0.14808,0.1234,0.02468,1")
}

func TestAnExportOfStatementsIsForADateOrForTheLastClosedPeriods(t *testing.T) {
	admin := visitAsAdmin(t, apptest.Start(t))
	testkit.Equal(t, "closed alone", admin.open("/statements/statements.csv?closed=true"), http.StatusOK)
	admin.open("/statements/statements.csv?closed=true&at=2026-11-20")
	admin.sees("can't be used together with closed")
}
