package panel_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
)

func TestAMemberSetsUpATrigger(t *testing.T) {
	const page = "/tenants/acme/workflows/triage"
	s := newSite(t).withAcme()
	s.put(page, `{"kind": "agent", "task": "Summarise the ticket."}`)
	tab := s.enter(browser.Start(t).Tab(), "acme")
	tab.Visit(s.URL + page)

	tab.Click("Make a secret")
	tab.Fill("The sender’s own secret", "hunter2")
	tab.Follow("Make a secret")
	tab.Sees("must be whsec_")
	tab.Fill("The sender’s own secret", "")
	tab.Follow("Make a secret")
	secret := tab.Text(".secret pre")
	path := strings.TrimPrefix(tab.Text("#trigger pre"), s.URL)
	send := func(secret, id string) int {
		const body = `{"ticket": 7}`
		return s.As("").Do(http.MethodPost, path, body, apptest.Sign(t, secret, id, time.Now(), body)...).Status
	}
	tab.Sees("No deliveries yet")

	testkit.Equal(t, "a delivery", send(secret, "<b>msg_1</b>"), http.StatusAccepted)
	testkit.Equal(t, "its repeat", send(secret, "<b>msg_1</b>"), http.StatusAccepted)
	tab.Sees("2 attempts")
	tab.Sees("Run finished")

	tab.Click("Replace the secret")
	tab.Follow("Replace the secret")
	replacement := tab.Text(".secret pre")
	testkit.Equal(t, "the old secret", send(secret, "msg_2"), http.StatusUnauthorized)
	s.put("/halt", `{"halted": true}`)
	testkit.Equal(t, "a delivery during a halt", send(replacement, "msg_2"), http.StatusPaymentRequired)
	s.put("/halt", `{"halted": false}`)
	tab.Reload()
	tab.Sees("The signature doesn't match")
	tab.Sees("An admin has halted all calls")
	testkit.Equal(t, "the secret after a reload", tab.Text(".secret"), "")
	tab.Check()
	if folder := os.Getenv(screenshotsVariable); folder != "" {
		photograph(t, tab, filepath.Join(folder, "trigger"))
	}

	tab.Click("Remove the secret")
	tab.Follow("Remove the secret")
	tab.Sees("The trigger is off")
	testkit.Equal(t, "a delivery once it is off", send(replacement, "msg_3"), http.StatusNotFound)
	tab.Follow("<b>msg_1</b>")
	contains(t, "the delivery's link", tab.URL(), "/tenants/acme/runs/run_")
}
