package panel_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/test/testkit"
)

func TestALinksResultIsAPageOfItsOwn(t *testing.T) {
	s := newSite(t).withAcme()
	s.stripe.SetSubscription("cus_1", fakestripe.Subscription{Anchor: time.Now().Add(-time.Hour)})
	admin := s.visitor("", false)
	const file = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"links.csv\"\r\n\r\ntenant,stripe_customer\nacme,cus_1\nnobody,cus_2\n\r\n--b--\r\n"
	checked := admin.Do(http.MethodPost, "/billing/link-file", file, "Cookie", admin.cookie, "Content-Type", "multipart/form-data; boundary=b")
	testkit.Equal(t, "where the upload leads", checked.Header.Get("Location"), "/billing/link")
	page := admin.send(http.MethodGet, "/billing/link", nil)
	contains(t, "the check", page.Body, "Would link 1 of 2")

	s.save(admin, s.formIn(page, "/billing/link"))
	testkit.Equal(t, "customer", s.get("/tenants/acme").Text("stripe_customer"), "cus_1")
	testkit.Equal(t, "offers to link after going back", s.parse(admin.send(http.MethodGet, "/billing/link", nil)).Find(`form[action="/billing/link"]`).Length(), 0)
}

func TestWhatIfDoesNotOfferTheCapThatIsSet(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "a", "demo-large")
	member := s.visitor("acme", false)
	suggestion := func(limit string) string {
		preview := member.send(http.MethodPost, "/tenants/acme/budgets/what-if", url.Values{"max_usd_per_run": {limit}})
		return s.parse(preview).Find("button[data-fill]").AttrOr("value", "none")
	}
	suggested := suggestion("0.4")
	contains(t, "the suggestion", suggested, "0.0")
	testkit.Equal(t, "once it is set", suggestion(suggested), "none")
}

func TestAMemberNeverReadsTheAdminKeysSettingName(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "a", "demo-small")
	s.post("/keys", `{"kind": "tenant", "tenant": "acme"}`)
	s.post("/tenants/acme/runs/a/stop", "")
	member := s.visitor("acme", false)
	for _, path := range []string{"/tenants/acme/runs/a", "/tenants/acme/keys", "/alerts"} {
		t.Run(path, func(t *testing.T) {
			page := member.send(http.MethodGet, path, nil).Body
			testkit.Equal(t, "names the setting", strings.Contains(page, "FARECAP_ADMIN_KEY"), false)
		})
	}
	contains(t, "the run", member.send(http.MethodGet, "/tenants/acme/runs/a", nil).Body, "by an admin")
}

func TestNarrowingAPlanWarnsOfTheRoutesThatItBreaks(t *testing.T) {
	s := newSite(t).withAcme()
	s.put("/tenants/acme/policy", `{"routes": {"support": {"models": ["demo-large"]}, "triage": {"models": ["demo-large", "demo-small"]}}}`)
	saved := s.API(http.MethodPut, "/plans/team", `{"allowed_models": ["demo-small"]}`)
	testkit.Equal(t, "warnings", saved.Get("warnings").Raw,
		`["The tenant acme's route support names demo-large, which the plan doesn't allow. Its calls are refused.",`+
			`"The tenant acme's route triage names demo-large, which the plan doesn't allow. Its calls go to its other models."]`)
	contains(t, "the plan's page", s.parse(s.visitor("", false).send(http.MethodGet, "/plans/team", nil)).Find(".notice").Text(), "route support names demo-large")
	contains(t, "a misspelt model", s.API(http.MethodPut, "/plans/team", `{"allowed_models": ["demo-smal"]}`).Text("warnings"), "allows demo-smal, which no provider serves")
	testkit.Equal(t, "once it is undone", s.API(http.MethodPut, "/plans/team", `{"allowed_models": null}`).Text("warnings"), "")
}

func TestAnActionsAddressLeadsToItsPage(t *testing.T) {
	admin := newSite(t).withAcme().visitor("", false)
	for address, want := range map[string]string{
		"/billing/key": "/billing", "/tenants/acme/runs/a/stop": "/tenants/acme/runs/a", "/billing/nothing": "", "//example.com/billing/key": "",
	} {
		t.Run(address, func(t *testing.T) {
			testkit.Equal(t, "where it leads", admin.send(http.MethodGet, address, nil).Header.Get("Location"), want)
		})
	}
}

func TestThereIsNoStatementBeforeATenantOrAfterToday(t *testing.T) {
	member := newSite(t).withAcme().visitor("acme", false)
	for at, want := range map[string]int{"2020-01-01": http.StatusNotFound, "2099-01-01": http.StatusNotFound, "": http.StatusOK} {
		t.Run(at, func(t *testing.T) {
			testkit.Equal(t, "status", member.send(http.MethodGet, "/statements?at="+at, nil).Status, want)
		})
	}
}
