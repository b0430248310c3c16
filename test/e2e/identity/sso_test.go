package identity_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/farecap/farecap/test/browser"
	"github.com/farecap/farecap/test/oidcserver"
	"github.com/farecap/farecap/test/testkit"
)

// withSSO sets single sign-on up, with both admin groups, a member group, and acme's domain.
func (s *site) withSSO(claimsIn oidcserver.ClaimsIn) *oidcserver.Server {
	provider := oidcserver.Start(s.t, s.URL+"/sso/callback", claimsIn)
	s.put("/sso", fmt.Sprintf(`{"issuer": %q, "client_id": %q, "client_secret": %q, "admin_group": "platform", "read_only_admin_group": "finance",
		"member_group": "owners", "domains": [{"domain": "acme.example", "tenant": "acme"}]}`, provider.Issuer, oidcserver.ClientID, oidcserver.ClientSecret))
	return provider
}

// claims are those of a person with a verified email.
func claims(email string, groups ...string) string {
	list := strings.ReplaceAll(fmt.Sprintf("%q", groups), `" "`, `","`)
	return fmt.Sprintf(`{"sub": "id of %s", "email": %q, "email_verified": true, "groups": %s}`, email, email, list)
}

// sso signs in from a new browser, and returns it with the page that it ends on.
func (s *site) sso(claims string) (*visitor, page) {
	who := s.visitor()
	return who, who.post(who.open("/sso/start").url, "claims", claims)
}

func (s *site) roleBySSO(claims string) string {
	who, _ := s.sso(claims)
	return who.role()
}

func (s *site) refusedBySSO(claims, reason string) {
	s.t.Helper()
	who, last := s.sso(claims)
	contains(s.t, "the refusal", last.text("main"), reason)
	testkit.Equal(s.t, "the role after a refusal", who.role(), nobody)
}

func TestSSOGivesEachPersonTheirRole(t *testing.T) {
	cases := []struct{ name, claims, role, refusal string }{
		{name: "the admin group", claims: claims("ann@corp.example", "staff", "platform"), role: fullAdmin},
		{name: "the read-only admin group", claims: claims("fay@corp.example", "finance"), role: readOnlyAdmin},
		{name: "both admin groups", claims: claims("bo@corp.example", "finance", "platform"), role: fullAdmin},
		{name: "a domain and the member group", claims: claims("Cy@ACME.example", "owners"), role: acmeMember},
		{name: "a domain alone", claims: claims("di@acme.example"), role: readOnlyMember},
		{name: "one group as text", claims: `{"sub": "1", "email": "a@corp.example", "email_verified": "true", "groups": "platform"}`, role: fullAdmin},
		{name: "Entra's claim", claims: `{"sub": "2", "email": "b@acme.example", "xms_edov": true}`, role: readOnlyMember},
		{name: "no rule", claims: claims("ed@corp.example", "owners", "Platform"), refusal: "ed@corp.example has no access to Farecap. Ask an admin for it. Your groups are: owners, Platform."},
		{name: "a subdomain", claims: claims("ed@eu.acme.example"), refusal: "The provider sent no groups for you."},
		{name: "a longer domain", claims: claims("ed@notacme.example"), refusal: "has no access"},
		{name: "an unverified email", claims: `{"sub": "3", "email": "c@acme.example", "email_verified": false, "groups": ["platform"]}`, refusal: "has not verified"},
		{name: "no word on the email", claims: `{"sub": "4", "email": "d@acme.example", "groups": ["platform"]}`, refusal: "has not verified"},
		{name: "no email", claims: `{"sub": "5", "email_verified": true, "groups": ["platform"]}`, refusal: "sent no email address"},
		{name: "another's address", claims: `{"sub": "6", "email": "ann@corp.example", "email_verified": true}`, refusal: "another account at the provider"},
	}
	for _, claimsIn := range []oidcserver.ClaimsIn{oidcserver.IDToken, oidcserver.UserInfo} {
		s := newSite(t)
		s.withSSO(claimsIn)
		for _, c := range cases {
			t.Run(string(claimsIn)+"/"+c.name, func(t *testing.T) {
				who, last := s.sso(c.claims)
				contains(t, "the last page", last.text("main"), c.refusal)
				testkit.Equal(t, "role", who.role(), c.role)
			})
		}
		s.put("/sso", `{"groups_claim": "https://example.com/roles", "read_only_member_group": "staff"}`)
		testkit.Equal(t, "by a claim named as a URL", s.roleBySSO(`{"sub": "7", "email": "e@acme.example", "email_verified": true, "https://example.com/roles": ["staff"]}`), readOnlyMember)
		s.refusedBySSO(claims("di@acme.example"), "has no access")
		contains(t, "turning it off", s.Do(http.MethodDelete, "/api/v1/sso", "").Body, "No full admin has a password")
	}
}

func TestSSOFollowsAPersonsChanges(t *testing.T) {
	s := newSite(t)
	s.withSSO(oidcserver.IDToken)
	founder := s.join("founder@corp.example", "")

	t.Run("the only admin with a password survives a mistake in the groups", func(t *testing.T) {
		testkit.Equal(t, "in the group", s.roleBySSO(claims("founder@corp.example", "platform")), fullAdmin)
		testkit.Equal(t, "in the wrong group", s.roleBySSO(claims("founder@corp.example", "finance")), readOnlyAdmin)
		s.refusedBySSO(claims("founder@corp.example"), "has no access")
		testkit.Equal(t, "the password's session", founder.role(), fullAdmin)
	})
	t.Run("losing a group ends every way in", func(t *testing.T) {
		const email = "ann@corp.example"
		byPassword := s.join(email, "")
		first, _ := s.sso(claims(email, "platform"))
		testkit.Equal(t, "accounts with her address", s.get("/people?search=ann").Get("items.#").Int(), 1)
		invitation := first.post("/settings/admins", "email", "friend@corp.example").text(".secret pre")

		s.sso(claims(email, "finance"))
		testkit.Equal(t, "earlier sessions", []string{first.role(), byPassword.role()}, []string{readOnlyAdmin, readOnlyAdmin})
		testkit.Equal(t, "an invitation that she made", s.visitor().open(invitation).status, http.StatusNotFound)

		s.refusedBySSO(claims(email), "has no access")
		testkit.Equal(t, "earlier sessions", []string{first.role(), byPassword.role()}, []string{nobody, nobody})
		testkit.Equal(t, "her password", s.visitor().signIn(email).status, http.StatusUnauthorized)
		testkit.Equal(t, "back in the group", s.roleBySSO(claims(email, "platform")), fullAdmin)
		testkit.Equal(t, "her roles in the audit log", s.get("/audit?search=ann@corp").Get(`items.#(action=="person.single_sign_on")#.changes.0.after`).Raw, `["admin","read-only admin"]`)
	})
	t.Run("a removed person stays out until invited", func(t *testing.T) {
		const email = "bo@acme.example"
		who, _ := s.sso(claims(email))
		s.API(http.MethodDelete, "/people/"+s.personID(email, "acme"), "")
		testkit.Equal(t, "their session", who.role(), nobody)
		s.refusedBySSO(claims(email, "owners"), "An admin removed "+email)
		s.invite(email, "acme")
		testkit.Equal(t, "invited, and in no group", s.roleBySSO(claims(email)), acmeMember)
	})
	t.Run("an invited admin needs no group", func(t *testing.T) {
		s.post("/invitations", `{"email": "cy@corp.example", "admin": true, "read_only": true}`)
		testkit.Equal(t, "role", s.roleBySSO(claims("cy@corp.example")), readOnlyAdmin)
	})
	t.Run("another tenant's account is not reached", func(t *testing.T) {
		atRival := s.join("di@acme.example", "rival")
		testkit.Equal(t, "roles", []string{s.roleBySSO(claims("di@acme.example")), atRival.role()}, []string{readOnlyMember, "Rival"})
		s.join("ed@rival.example", "rival")
		s.refusedBySSO(claims("ed@rival.example"), "has no access")
	})
	t.Run("a domain that is taken away signs its people out", func(t *testing.T) {
		who, _ := s.sso(claims("fay@acme.example"))
		s.put("/sso", `{"domains": [{"domain": "acme.example", "tenant": "rival"}]}`)
		testkit.Equal(t, "roles", []string{who.role(), s.roleBySSO(claims("fay@acme.example"))}, []string{nobody, "Read-only Rival"})
		founder.post("/billing/close/rival", "id", "rival")
		testkit.Equal(t, "domains after its tenant closes", s.get("/sso").Get("domains").Raw, "[]")
		s.refusedBySSO(claims("fay@acme.example"), "has no access")
	})
}

func TestPasswordsGoOffWithoutALockOut(t *testing.T) {
	s := newSite(t)
	provider := s.withSSO(oidcserver.IDToken)
	founder := s.join("founder@corp.example", "")
	covered := s.join("bo@acme.example", "acme")
	contractor := s.join("cy@elsewhere.example", "acme")
	invitation := s.invite("di@acme.example", "acme")
	refused := func(method, path, body, reason string) {
		t.Helper()
		answer := s.Do(method, "/api/v1"+path, body)
		testkit.Equal(t, "status", answer.Status, http.StatusConflict)
		contains(t, "the refusal", answer.Body, reason)
	}

	s.sso(claims("fay@corp.example", "finance"))
	refused(http.MethodPut, "/sso", `{"passwords_off": true}`, "only after a full admin has signed in")
	ann, _ := s.sso(claims("ann@corp.example", "platform"))
	refused(http.MethodPut, "/sso", `{"passwords_off": true, "client_secret": "a typo"}`, "only after a full admin has signed in")
	s.put("/sso", `{"passwords_off": true}`)
	s.put("/sso", s.get("/sso").Body)
	testkit.Equal(t, "who is still signed in", []string{founder.role(), covered.role(), contractor.role(), ann.role()}, []string{nobody, nobody, acmeMember, fullAdmin})
	contains(t, "an admin's password", founder.signIn("founder@corp.example").text("main"), "Passwords are switched off")
	contains(t, "an invitation", covered.post(invitation, "password", password).text("main"), "You need no password")
	testkit.Equal(t, "after trying those", []string{founder.role(), covered.role()}, []string{nobody, nobody})
	testkit.Equal(t, "a member with no other way in", s.visitor().signIn("cy@elsewhere.example").text(".who small"), acmeMember)
	refused(http.MethodPut, "/sso", `{"admin_group": "a typo"}`, "could lock every admin out")
	refused(http.MethodDelete, "/people/"+s.personID("ann@corp.example", ""), "", "the last admin")
	refused(http.MethodPost, "/invitations", `{"email": "ann@corp.example", "admin": true, "read_only": true}`, "the last admin")

	provider.Stop()
	recovery, err := s.Auth.RecoverAdmin(t.Context(), "fay@corp.example")
	testkit.Must(t, err)
	fay := s.visitor()
	fay.post(recovery.Path(), "password", password)
	testkit.Equal(t, "a recovered admin", fay.role(), fullAdmin)
	fay.post("/settings/sso/delete")
	founder.signIn("founder@corp.example")
	testkit.Equal(t, "with single sign-on off", []string{founder.role(), fay.role(), ann.role()}, []string{fullAdmin, fullAdmin, nobody})
}

// authorize signs in at the provider, with the request changed as told, and returns where it sends the browser back to.
func (v *visitor) authorize(change func(url.Values)) string {
	var callback string
	v.client.CheckRedirect = func(request *http.Request, _ []*http.Request) error {
		switch request.URL.Path {
		case "/auth":
			query := request.URL.Query()
			change(query)
			request.URL.RawQuery = query.Encode()
		case "/sso/callback":
			callback = request.URL.String()
			return http.ErrUseLastResponse
		}
		return nil
	}
	v.post(v.open("/sso/start?again=true&next=//example.com").url, "claims", claims("ann@corp.example", "platform"))
	v.client.CheckRedirect = nil
	return callback
}

func TestSSOTakesOnlyTheAnswerThatItAskedFor(t *testing.T) {
	s := newSite(t)
	provider := s.withSSO(oidcserver.IDToken)
	unchanged := func(url.Values) {}
	fails := func(t *testing.T, who *visitor, callback, reason string) {
		t.Helper()
		contains(t, "the page", who.open(callback).text("main"), reason)
		testkit.Equal(t, "role", who.role(), nobody)
	}
	for parameter, reason := range map[string]string{"state": "began in another browser", "nonce": "for another sign-in", "code_challenge": "it answered invalid_grant"} {
		t.Run("another "+parameter, func(t *testing.T) {
			who := s.visitor()
			fails(t, who, who.authorize(func(query url.Values) { query.Set(parameter, strings.Repeat("A", 43)) }), reason)
		})
	}
	t.Run("another browser", func(t *testing.T) {
		fails(t, s.visitor(), s.visitor().authorize(unchanged), "began in another browser")
	})
	t.Run("two tabs, and then Back", func(t *testing.T) {
		who := s.visitor()
		first := who.authorize(unchanged)
		second := who.authorize(unchanged)
		testkit.Equal(t, "where they lead", []string{who.open(first).url, who.open(second).url, who.open(second).url}, []string{s.URL + "/", s.URL + "/", s.URL + "/"})
		who.post("/sign-out")
		fails(t, who, second, "has expired")
	})
	t.Run("the settings change halfway", func(t *testing.T) {
		who := s.visitor()
		callback := who.authorize(unchanged)
		s.put("/sso", `{"client_secret": "wrong"}`)
		fails(t, who, callback, "settings changed")
		fails(t, who, who.authorize(unchanged), "it refused Farecap's client ID or secret")
	})
	t.Run("an issuer as people paste it", func(t *testing.T) {
		for _, ending := range []string{"/", "/.well-known/openid-configuration "} {
			s.put("/sso", fmt.Sprintf(`{"issuer": %q, "client_secret": %q}`, provider.Issuer+ending, oidcserver.ClientSecret))
			testkit.Equal(t, "role", s.roleBySSO(claims("ann@corp.example", "platform")), fullAdmin)
		}
	})
	t.Run("the provider stops halfway", func(t *testing.T) {
		who := s.visitor()
		callback := who.authorize(unchanged)
		provider.Stop()
		fails(t, who, callback, "The sign-in provider could not be used")
	})
}

func TestSSOSettingsAreChecked(t *testing.T) {
	s := newSite(t)
	s.put("/sso", `{"issuer": "http://127.0.0.1:1", "client_id": "farecap", "client_secret": "hunter2", "domains": [{"domain": " @Bücher.Example ", "tenant": "acme"}]}`)
	testkit.Equal(t, "a domain as typed", s.get("/sso").Text("domains.0.domain"), "xn--bcher-kva.example")
	testkit.Equal(t, "the secret is shown", strings.Contains(s.get("/sso").Body+s.get("/audit").Body, "hunter2"), false)
	contains(t, "a provider that is down", s.visitor().open("/sso/start").text("main"), "it refused the connection")
	for body, problem := range map[string]string{
		`{"issuer": "http://id.example", "client_secret": "a"}`:                                                "must start with https://",
		`{"issuer": "http://127.0.0.1:2"}`:                                                                     "must be entered again",
		`{"client_id": " "}`:                                                                                   "must not be empty",
		`{"domains": [{"domain": "a@b.example", "tenant": "acme"}]}`:                                           "must pair a domain",
		`{"domains": [{"domain": "a.example", "tenant": "none"}]}`:                                             "not the id of an open tenant",
		`{"domains": [{"domain": "a.example", "tenant": "acme"}, {"domain": "A.example", "tenant": "rival"}]}`: "to two tenants",
		`{"version": 1}`: "Someone else changed this",
	} {
		t.Run(problem, func(t *testing.T) { contains(t, "the answer", s.Do(http.MethodPut, "/api/v1/sso", body).Body, problem) })
	}
}

func TestSSOInABrowser(t *testing.T) {
	s := newSite(t)
	provider := oidcserver.Start(t, s.URL+"/sso/callback", oidcserver.UserInfo)
	chromium := browser.Start(t)
	admin := chromium.Tab()
	admin.Visit(s.invite("ann@corp.example", ""))
	admin.Fill("Password", password)
	admin.Follow("Continue")
	admin.Visit(s.URL + "/settings/sso")
	admin.Fill("Issuer URL", provider.Issuer)
	admin.Fill("Client ID", oidcserver.ClientID)
	admin.Fill("Client secret", oidcserver.ClientSecret)
	admin.Fill("Admin group", "platform")
	admin.Fill("Read-only admin group", "finance")
	admin.Fill("Domains", "acme.example, acme\n")
	admin.Follow("Save single sign-on")
	admin.Follow("Test the sign-in")
	admin.Fill("Claims", claims("ann@corp.example", "platform"))
	admin.Follow("Allow")
	admin.Sees("An admin has signed in with these settings")
	admin.Click("Switch passwords off")
	admin.Follow("Save single sign-on")
	admin.Sees("Saved.")
	screenshot(t, admin, "sso-settings")

	finance := chromium.Tab()
	finance.Visit(s.URL + "/plans/default")
	screenshot(t, finance, "sso-sign-in")
	finance.Follow("Continue with single sign-on")
	finance.Follow("Deny")
	finance.Sees("access_denied: The person said no")
	screenshot(t, finance, "sso-failed")
	finance.Follow("Try again")
	finance.Fill("Claims", claims("fay@corp.example", "finance"))
	finance.Follow("Allow")
	testkit.Equal(t, "where signing in leads", finance.URL(), s.URL+"/plans/default")
	finance.Sees("Read-only")
	screenshot(t, finance, "read-only-plan")
}
