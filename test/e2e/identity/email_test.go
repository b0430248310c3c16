package identity_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/farecap/farecap/demo/fakestripe"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

const (
	ann = "ann@corp.example"
	bo  = "bo@acme.example"
	cy  = "cy@rival.example"
)

// newTimedSite is an installation whose clock moves only when it is told to.
func newTimedSite(t *testing.T, changes ...func(*web.Config)) (*site, *testkit.Clock) {
	clock := testkit.NewClock("2027-03-10T12:00:00Z")
	return newSite(t, append(changes, func(config *web.Config) { config.Store.Clock = clock.Now })...), clock
}

func TestWithoutEmailLinksGoByHand(t *testing.T) {
	s := newSite(t)
	admin := s.join(ann, "")
	contains(t, "an invitation", admin.post("/tenants/acme/team", "email", bo).text(".secret"), "Send it to them yourself")
	testkit.Equal(t, "emailed", s.post("/invitations", `{"email": "a@b.example", "admin": true}`).Get("emailed").Bool(), false)
	contains(t, "the sign-in page", s.visitor().open("/sign-in").text("main"), "An admin can invite you again")
	contains(t, "a reset", s.visitor().post("/forgot-password", "email", ann).text("main"), "sends no email")
	testkit.Equal(t, "choices on the account page", admin.open("/account").Find("[name=topics]").Length(), 0)
	testkit.Equal(t, "messages", s.get("/email/messages").Get("items.#").Int(), 0)
}

func TestAForgottenPassword(t *testing.T) {
	s, clock := newTimedSite(t)
	oldSession := s.join(ann, "")
	s.join(bo, "acme")
	s.join(bo, "rival")
	s.invite("never-joined@acme.example", "acme")
	server := s.withEmail()
	ask := func(address string) page { return s.visitor().post("/forgot-password", "email", address) }

	known := ask(" Ann@Corp.example ").text("main")
	for _, address := range []string{"nobody@corp.example", "never-joined@acme.example"} {
		testkit.Equal(t, "the answer for "+address, ask(address).text("main"), known)
	}
	first := s.expect(server, map[string]int{ann: 1})[ann][0].link()

	request, err := http.NewRequest(http.MethodPost, s.URL+"/forgot-password", strings.NewReader("email="+ann))
	testkit.Must(t, err)
	request.Host = "elsewhere.example"
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "X-Forwarded-Host": {"elsewhere.example"}}
	response, err := s.HTTP.Do(request)
	testkit.Must(t, err)
	testkit.Must(t, response.Body.Close())
	second := s.expect(server, map[string]int{ann: 1})[ann][0].link()
	contains(t, "the link asked for under another host", second, s.URL+"/link/")
	testkit.Equal(t, "before a link is used", oldSession.role(), fullAdmin)

	who := s.visitor()
	who.post(first, "password", "a brand new password")
	testkit.Equal(t, "roles after it", []string{who.role(), oldSession.role()}, []string{fullAdmin, nobody})
	testkit.Equal(t, "the old password", s.visitor().signIn(ann).status, http.StatusUnauthorized)
	testkit.Equal(t, "both links", []int{who.open(first).status, who.open(second).status}, []int{http.StatusNotFound, http.StatusNotFound})

	ask(bo)
	links := s.expect(server, map[string]int{bo: 2})[bo]
	contains(t, "the first account's message", links[0].text, "as a member of Acme Freight")
	contains(t, "the second account's message", links[1].text, "as a member of Rival")
	clock.Advance(time.Hour)
	testkit.Equal(t, "a link after an hour", who.open(links[0].link()).status, http.StatusNotFound)

	for _, address := range []string{ann, "nobody@corp.example"} {
		statuses := []int{ask(address).status, ask(address).status, ask(address).status, ask(address).status}
		testkit.Equal(t, "four requests for "+address, statuses, []int{http.StatusOK, http.StatusOK, http.StatusOK, http.StatusTooManyRequests})
	}
	for number := range 14 {
		testkit.Equal(t, "a request within the IP address's limit", ask(fmt.Sprint(number, "@corp.example")).status, http.StatusOK)
	}
	testkit.Equal(t, "the 21st from one IP address", ask(bo).status, http.StatusTooManyRequests)
	testkit.Equal(t, "signing in all the same", s.visitor().signIn(bo).status, http.StatusOK)
}

func TestAnOutageLosesNothing(t *testing.T) {
	s, clock := newTimedSite(t)
	admin := s.join(ann, "")
	server := s.withEmail()
	server.stop()

	s.invite(bo, "acme")
	invitation := s.invite(bo, "acme")
	s.join("joined-by-hand@acme.example", "acme")
	s.invite("removed@acme.example", "acme")
	s.API(http.MethodDelete, "/people/"+s.personID("removed@acme.example", "acme"), "")
	s.invite("refused@elsewhere.example", "acme")
	s.post("/invitations", `{"email": "by-hand@acme.example", "tenant": "acme", "send_email": false}`)
	s.visitor().post("/forgot-password", "email", ann)
	testkit.Eventually(t, "the overview tells of the outage", func() bool {
		return strings.Contains(admin.open("/").text("main"), "it refused the connection. Farecap keeps trying to send 3 messages")
	})
	contains(t, "an invitation meanwhile", admin.post("/tenants/acme/team", "email", "late@acme.example").text("main"), "Email is failing")
	s.API(http.MethodDelete, "/people/"+s.personID("late@acme.example", "acme"), "")
	var stored string
	testkit.Must(t, s.Store.Read.Raw("SELECT sealed_text FROM emails WHERE recipient = ?", bo).Scan(&stored).Error)
	testkit.Equal(t, "a waiting link is readable", stored == "" || strings.Contains(stored, filepath.Base(invitation)), false)

	s.Stop()
	clock.Advance(48 * time.Hour)
	server = startMailpit(t, server.smtpPort, "--smtp-allowed-recipients", `@(acme|corp)\.example$`)
	previous := s.Config
	s = newSite(t, func(config *web.Config) { config.Store = previous.Store })
	s.Store.Publish(store.Queued, 0)
	testkit.Equal(t, "the link that arrives", s.expect(server, map[string]int{bo: 1})[bo][0].link(), invitation)
	log := s.get("/email/messages")
	contains(t, "a refused recipient", log.Text(`items.#(to=="refused@elsewhere.example").problem`), "550")
	contains(t, "an old reset", log.Text(`items.#(kind=="password_reset").problem`), "its link expired")

	server.stop()
	server = startMailpit(t, server.smtpPort)
	s.post("/email/retry", "")
	s.post("/email/retry", "")
	s.expect(server, map[string]int{"refused@elsewhere.example": 1})
}

// certificateFlags gives Mailpit a certificate for 127.0.0.1, and returns a pool that trusts it.
func certificateFlags(t *testing.T) ([]string, *x509.CertPool) {
	source := httptest.NewTLSServer(nil)
	defer source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	write := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		testkit.Must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	pool := x509.NewCertPool()
	pool.AddCert(source.Certificate())
	return []string{
		"--smtp-tls-cert", write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})),
		"--smtp-tls-key", write(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"--smtp-auth-file", write([]byte("farecap:hunter2\n")),
	}, pool
}

func TestEachKindOfServer(t *testing.T) {
	s := newSite(t)
	flags, trusted := certificateFlags(t)
	plain := startMailpit(t, testkit.FreePort(t))
	startTLS := startMailpit(t, testkit.FreePort(t), append([]string{"--smtp-require-starttls"}, flags...)...)
	implicitTLS := startMailpit(t, testkit.FreePort(t), append([]string{"--smtp-require-tls"}, flags...)...)
	for _, c := range []struct {
		name, security, password, problem string
		server                            *mailpit
		roots                             *x509.CertPool
	}{
		{name: "STARTTLS", server: startTLS, security: "starttls", password: "hunter2", roots: trusted},
		{name: "TLS", server: implicitTLS, security: "tls", password: "hunter2", roots: trusted},
		{name: "a wrong password", server: startTLS, security: "starttls", password: "wrong", roots: trusted, problem: "535"},
		{name: "an untrusted certificate", server: startTLS, security: "starttls", password: "hunter2", problem: "its TLS certificate is not valid"},
		{name: "TLS for STARTTLS", server: startTLS, security: "tls", password: "hunter2", roots: trusted, problem: "try STARTTLS"},
		{name: "no STARTTLS on offer", server: plain, security: "starttls", password: "hunter2", problem: "the test: it does not support STARTTLS"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.Email.RootCAs = c.roots
			s.put("/email", fmt.Sprintf(`{"host": "127.0.0.1", "port": %d, "security": %q, "username": "farecap", "password": %q, "from": "Färecap <farecap@corp.example>"}`,
				c.server.smtpPort, c.security, c.password))
			answer := s.Do(http.MethodPost, "/api/v1/email/test", `{"to": "Ann <`+ann+`>"}`)
			contains(t, "the answer", answer.Body, c.problem)
			testkit.Equal(t, "it arrived: "+answer.Body, len(c.server.take()[ann]) == 1, c.problem == "")
		})
	}
	testkit.Equal(t, "the password is shown", strings.Contains(s.get("/email").Body+s.get("/audit").Body, "hunter2"), false)
	for body, problem := range map[string]string{
		`{"host": "smtp.example:587", "password": "a"}`:                 "with no port",
		`{"host": "smtp.example"}`:                                      "must be entered again",
		`{"host": "smtp.example", "password": "a", "security": "none"}`: "to send a password to another machine",
		`{"port": 465}`:      "must be TLS on port 465",
		`{"password": null}`: "is needed with a username",
		`{"from": "a@b.example\r\nBcc: c@d.example"}`: "must be an address",
	} {
		t.Run(problem, func(t *testing.T) {
			contains(t, "the answer", s.Do(http.MethodPut, "/api/v1/email", body).Body, problem)
		})
	}
}

func TestPeopleGetWhatTheyChoose(t *testing.T) {
	stripe := httptest.NewServer(fakestripe.New(time.Now))
	t.Cleanup(stripe.Close)
	s, clock := newTimedSite(t, func(config *web.Config) {
		config.Stripe.Key = fakestripe.TestKey
		config.Stripe.URL = stripe.URL
	})
	s.put("/plans/default", `{"monthly_fee_usd": 49, "markup_percent": 50, "policy": {"max_usd_per_run": 20, "max_usd_per_day": 100}}`)
	s.join("chose-nothing@acme.example", "acme")
	people := map[string]*visitor{ann: s.join(ann, ""), bo: s.join(bo, "acme"), cy: s.join(cy, "rival")}
	server := s.withEmail()
	for _, who := range people {
		who.post("/account/email", "version", "1", "topics", "run.stopped", "topics", "halt.set", "topics", "digest.ready", "topics", "statement.closed")
	}
	stopRun := func(name string) {
		s.post("/tenants/acme/runs/"+name+"/tool-calls", `{"name": "search"}`)
		s.post("/tenants/acme/runs/"+name+"/stop", "")
	}

	t.Run("an alert", func(t *testing.T) {
		stopRun("nightly")
		message := s.expect(server, map[string]int{ann: 1, bo: 1})[bo][0]
		testkit.Equal(t, "subject and link", []string{message.subject, message.link()}, []string{"Run stopped · Acme Freight · nightly", s.URL + "/tenants/acme/runs/nightly"})
		s.put("/halt", `{"halted": true}`)
		s.put("/halt", `{"halted": false}`)
		s.expect(server, map[string]int{ann: 1, bo: 1, cy: 1})
		contains(t, "a member's choice of an admins' alert", people[bo].post("/account/email", "version", "2", "topics", "call.overrun").text("main"), "may list only")
	})
	t.Run("a digest", func(t *testing.T) {
		s.put("/tenants/acme/workflows/news", `{"kind": "digest", "sources": [{"name": "Prices", "text": "A seat costs $15. <img src=x>"}]}`)
		run := s.post("/tenants/acme/workflows/news/runs", "{}").Text("id")
		testkit.Eventually(t, "the digest ends", func() bool { return s.get("/tenants/acme/runs/"+run).Text("status") == "finished" })
		message := s.expect(server, map[string]int{ann: 1, bo: 1})[bo][0]
		contains(t, "the subject", message.subject, "Digest news · Acme Freight")
		contains(t, "the text", message.text, "A seat costs $15")
		contains(t, "the HTML", message.html, "A seat costs $15")
		testkit.Equal(t, "a source's HTML gets in", strings.Contains(message.html, "<img"), false)
	})
	t.Run("a flood", func(t *testing.T) {
		people[ann].post("/account/email", "version", "2", "topics", "statement.closed")
		for number := range 31 {
			stopRun(fmt.Sprint("run-", number))
		}
		contains(t, "the 30th of the hour", s.expect(server, map[string]int{bo: 28})[bo][27].text, "further ones are left out")
		clock.Advance(time.Hour)
		stopRun("later")
		s.expect(server, map[string]int{bo: 1})
	})
	t.Run("a closed statement", func(t *testing.T) {
		s.post("/tenants/acme/runs/big/charges", `{"cost_usd": "8.22"}`)
		clock.Advance(25 * 24 * time.Hour)
		s.post("/billing/sync", "")
		s.post("/billing/sync", "")
		message := s.expect(server, map[string]int{ann: 2, bo: 1, cy: 1})[bo][0]
		total := people[bo].open(message.link()).text(".facts .total dd")
		contains(t, "the page's total", total, "$")
		contains(t, "the message", message.text, "Total: "+total)
		contains(t, "the message", message.text, "Usage: $12.3")
		for _, cost := range []string{"8.2", "cost", "argin", "arkup"} {
			testkit.Equal(t, "the message has "+cost, strings.Contains(message.text, cost), false)
		}
	})
	t.Run("closing a tenant", func(t *testing.T) {
		people[ann].post("/billing/close/acme", "id", "acme")
		testkit.Equal(t, "messages about it", strings.Contains(s.get("/email/messages").Body, "Acme"), false)
	})
}

func TestEmailInABrowser(t *testing.T) {
	s := newSite(t)
	server := startMailpit(t, testkit.FreePort(t))
	chromium := browser.Start(t)
	admin := chromium.Tab()
	admin.Visit(s.invite(ann, ""))
	admin.Fill("Password", password)
	admin.Follow("Continue")
	admin.Visit(s.URL + "/settings/email")
	admin.Fill("SMTP server", "127.0.0.1")
	admin.Fill("Port", fmt.Sprint(server.smtpPort))
	admin.Choose("Security", "none")
	admin.Fill("From", "Farecap <farecap@corp.example>")
	admin.Follow("Save server")
	admin.Click("Send a test email")
	admin.Follow("Send")
	admin.Sees("The mail server took the test for " + ann)
	admin.Visit(s.URL + "/tenants/acme/team")
	admin.Click("Invite")
	admin.Fill("Email", bo)
	admin.Follow("Create invitation")
	admin.Sees("It is being emailed to them")
	invitation := s.expect(server, map[string]int{ann: 1, bo: 1})[bo][0]
	contains(t, "the invitation", invitation.text, ann+" has invited you to Farecap, as a member of Acme Freight.")

	member := chromium.Tab()
	member.Visit(invitation.link())
	member.Fill("Password", password)
	member.Follow("Continue")
	member.Visit(s.URL + "/account")
	member.Click("Limit reached")
	member.Follow("Save choices")
	screenshot(t, member, "email-account")
	testkit.Equal(t, "topics", s.get("/people/"+s.personID(bo, "acme")+"/subscriptions").Get("topics").Raw, `["limit.reached"]`)
	member.Follow("Sign out")
	member.Follow("I forgot my password")
	member.Fill("Email", bo)
	member.Follow("Send the link")
	member.Sees("a link to reset it is on its way")
	screenshot(t, member, "email-forgot")
	s.expect(server, map[string]int{bo: 1})
}
