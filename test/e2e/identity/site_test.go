// Package identity_test tries single sign-on against a real OpenID provider, and email against a real SMTP server.
package identity_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/farecap/farecap/test/apptest"
	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/testkit"
	"github.com/farecap/farecap/web"
)

const password = "a long enough password"

// site is an installation with the tenants acme and rival.
type site struct {
	*apptest.Server
	t *testing.T
}

func newSite(t *testing.T, changes ...func(*web.Config)) *site {
	s := &site{Server: apptest.Start(t, changes...), t: t}
	s.put("/tenants/acme", `{"name": "Acme Freight"}`)
	s.put("/tenants/rival", `{"name": "Rival"}`)
	return s
}

func (s *site) put(path, body string) { s.API(http.MethodPut, path, body) }

func (s *site) post(path, body string) apptest.Response { return s.API(http.MethodPost, path, body) }

func (s *site) get(path string) apptest.Response { return s.API(http.MethodGet, path, "") }

// invite returns the link of an invitation to a tenant or, with none, to be an admin.
func (s *site) invite(email, tenant string) string {
	whose := `"admin": true`
	if tenant != "" {
		whose = `"tenant": "` + tenant + `"`
	}
	return s.post("/invitations", `{"email": "`+email+`", `+whose+`}`).Text("url")
}

// join invites someone, who chooses a password and is signed in.
func (s *site) join(email, tenant string) *visitor {
	who := s.visitor()
	who.post(s.invite(email, tenant), "password", password)
	return who
}

func (s *site) personID(email, tenant string) string {
	return s.get("/people?tenant=" + tenant + "&search=" + url.QueryEscape(email)).Text("items.0.id")
}

// visitor keeps cookies and follows redirects, as a browser does.
type visitor struct {
	*site
	client *http.Client
}

func (s *site) visitor() *visitor {
	jar, err := cookiejar.New(nil)
	testkit.Must(s.t, err)
	return &visitor{site: s, client: &http.Client{Jar: jar, Transport: s.HTTP.Transport}}
}

type page struct {
	*goquery.Document
	status int
	url    string
}

func (p page) text(selector string) string {
	return strings.Join(strings.Fields(p.Find(selector).Text()), " ")
}

func (v *visitor) open(address string) page { return v.send(http.MethodGet, address, nil) }

// post sends a form of names and values, in turn.
func (v *visitor) post(address string, fields ...string) page {
	form := url.Values{}
	for at := 0; at < len(fields); at += 2 {
		form.Add(fields[at], fields[at+1])
	}
	return v.send(http.MethodPost, address, strings.NewReader(form.Encode()))
}

func (v *visitor) send(method, address string, body io.Reader) page {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.URL + address
	}
	request, err := http.NewRequest(method, address, body)
	testkit.Must(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	testkit.Must(v.t, err)
	defer response.Body.Close()
	document, err := goquery.NewDocumentFromReader(response.Body)
	testkit.Must(v.t, err)
	return page{Document: document, status: response.StatusCode, url: response.Request.URL.String()}
}

func (v *visitor) signIn(email string) page {
	return v.post("/sign-in", "email", email, "password", password)
}

// The roles that the sidebar can show.
const (
	nobody         = ""
	fullAdmin      = "Admin All tenants"
	readOnlyAdmin  = "Read-only All tenants"
	acmeMember     = "Acme Freight"
	readOnlyMember = "Read-only Acme Freight"
)

// role returns what the sidebar says that the visitor is.
func (v *visitor) role() string {
	account := v.open("/account")
	return strings.TrimSpace(account.text(".side .brand .badge") + " " + account.text(".side .who small"))
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s lacks %q: %.2000s", what, part, text)
	}
}

// screenshot saves the page if FARECAP_SCREENSHOTS names a folder.
func screenshot(t *testing.T, tab *browser.Tab, name string) {
	if folder := os.Getenv("FARECAP_SCREENSHOTS"); folder != "" {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name+".png"), tab.Screenshot(), 0o600))
	}
}
