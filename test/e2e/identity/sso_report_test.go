package identity_test

import (
	"net/http"
	"testing"

	"github.com/farecap/farecap/test/oidcserver"
	"github.com/farecap/farecap/test/testkit"
)

func TestTestingTheSignInReportsTheGroups(t *testing.T) {
	s := newSite(t)
	s.join("ann@corp.example", "")
	s.withSSO(oidcserver.IDToken)
	cases := []struct{ name, claims, report, tested string }{
		{"an invited admin with another group", claims("ann@corp.example", "Platform"), `You are not in the admin group "platform". Your groups are: Platform.`, "false"},
		{"a member with no groups", claims("di@acme.example"), `You are not in the admin group "platform". The provider sent no groups for you.`, "false"},
		{"the admin group", claims("bo@corp.example", "platform"), "You signed in as bo@corp.example. Your groups are: platform.", "true"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			who := s.visitor()
			last := who.post(who.open("/sso/start?next=/settings/sso").url, "claims", c.claims)
			contains(t, "the page after the test", last.text("body"), c.report)
			testkit.Equal(t, "tested", s.API(http.MethodGet, "/sso", "").Text("tested"), c.tested)
		})
	}
}
