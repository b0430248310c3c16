package panel_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/farecap/farecap/test/testkit"
)

func TestAFormThatFailsHalfwayCanBeSentAgain(t *testing.T) {
	// Without sessions the request fails before its handler, and without audits at the end of its transaction.
	for _, table := range []string{"sessions", "audits"} {
		t.Run(table, func(t *testing.T) {
			s := newSite(t).withAcme()
			member := s.visitor("acme", false)
			form := s.form(member, budgetsPath).with("max_usd_per_run", "0.25")
			testkit.Must(t, s.Store.Write.Exec("ALTER TABLE "+table+" RENAME TO away").Error)
			failed := member.submit(form)
			testkit.Must(t, s.Store.Write.Exec("ALTER TABLE away RENAME TO "+table).Error)
			testkit.Equal(t, "status", failed.Status, http.StatusInternalServerError)
			testkit.Equal(t, "saved so far", s.get("/tenants/acme/policy").Text("own"), "{}")

			s.save(member, s.formIn(failed, budgetsPath))
			testkit.Equal(t, "saved", s.get("/tenants/acme/policy").Text("own"), `{"max_usd_per_run":"0.25"}`)
		})
	}
}

func TestStoppingARunThatHasEndedSaysSo(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "done", "demo-small")
	s.post("/tenants/acme/runs/done/finish", "")
	member := s.visitor("acme", false)
	flash, _ := http.ParseSetCookie(member.send(http.MethodPost, "/tenants/acme/runs/done/stop", nil).Header.Get("Set-Cookie"))
	member.cookie += "; " + flash.Name + "=" + flash.Value
	contains(t, "the page", member.send(http.MethodGet, "/tenants/acme/runs/done", nil).Body, "The run had already ended")
}

func TestWhatIfDoesNotAnswerForACapAboveTheCeiling(t *testing.T) {
	s := newSite(t).withAcme()
	s.call("acme", "first", "demo-small")
	answer := s.visitor("acme", false).send(http.MethodPost, budgetsPath+"/what-if", url.Values{"max_usd_per_run": {"9"}}, "HX-Request", "true")
	contains(t, "the preview", s.parse(answer).Text(), "“Cap per run” is over the plan's maximum of $0.50.")
}
