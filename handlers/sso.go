package handlers

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addSSO() {
	p.public(http.MethodGet, views.SSOStartPath, p.startSSO)
	p.public(http.MethodGet, views.SSOCallbackPath, p.finishSSO)
	p.GET(views.SSOSettingsPath, Admins(p.ssoPage))
	p.POST(views.SSOSettingsPath, Admins(p.saveSSO))
	p.POST(views.SSOSettingsPath+"/delete", Admins(p.deleteSSO))
}

// pendingSignIn is the content of the cookie that ties the provider's answer to the browser that asked for it.
type pendingSignIn struct {
	Attempt auth.SSOAttempt
	Next    string
}

// setSSOCookie keeps one cookie for each attempt, so that sign-ins in two tabs both work.
func (r *Request) setSSOCookie(state, value string, life time.Duration) {
	r.setCookieAt(views.SSOCallbackPath, ssoCookiePrefix+state, value, life)
}

func (p *Panel) startSSO(r *Request) error {
	const maxNextLength = 1000 // A cookie holds 4,096 bytes.
	next := localPath(r.QueryParam("next"))
	if len(next) > maxNextLength {
		next = "/"
	}
	address, attempt, err := p.Auth.BeginSSO(r.Ctx, p.Origin+views.SSOCallbackPath, r.QueryParam("again") != "")
	if err != nil {
		return r.ssoFailed(err, next)
	}
	content, err := json.Marshal(pendingSignIn{Attempt: attempt, Next: strings.ToValidUTF8(next, "")})
	if err != nil {
		return err
	}
	r.setSSOCookie(attempt.State, p.Store.Vault.Seal(string(content)), auth.SSOAttemptLife)
	return r.Redirect(http.StatusSeeOther, address)
}

// takePendingSignIn returns the attempt that the provider is answering, and forgets it.
func (r *Request) takePendingSignIn() (pending pendingSignIn, found bool) {
	content, err := r.panel.Store.Vault.Open(r.cookie(ssoCookiePrefix + r.QueryParam("state")))
	if err != nil || json.Unmarshal([]byte(content), &pending) != nil {
		return pendingSignIn{}, false
	}
	r.setSSOCookie(pending.Attempt.State, "", -time.Second)
	return pending, true
}

func (p *Panel) finishSSO(r *Request) error {
	pending, found := r.takePendingSignIn()
	if !found && r.Actor.Kind != "" { // They have pressed Back after signing in.
		return r.Redirect(http.StatusSeeOther, "/")
	}
	session, err := p.Auth.FinishSSO(r.Ctx, pending.Attempt, r.QueryParams())
	if err != nil {
		return r.ssoFailed(err, pending.Next)
	}
	if pending.Next != views.SSOSettingsPath {
		return r.enter(session, pending.Next)
	}
	r.keep(session)
	if !session.Actor.IsAdmin() { // The settings' test was run as a member.
		return r.Done("/", session.SSOReport)
	}
	return r.Done(views.SSOSettingsPath, session.SSOReport)
}

func (r *Request) ssoFailed(err error, next string) error {
	fault := models.AsError(err)
	if fault.Code == models.Internal {
		return err
	}
	r.status = fault.Code.Status()
	return r.Show(views.SSOFailed(fault.Message, localPath(next)))
}

func (p *Panel) ssoPage(r *Request) error {
	status, err := p.Auth.SSO(r.Ctx, r.Actor)
	return r.showUnless(err, views.SSOSettings(status))
}

// typedSecret reads a field that is left empty to keep what is stored, and has a switch that removes it.
func typedSecret(form *views.Form, name string) models.Field[string] {
	switch {
	case form.Text(name) != "":
		return models.Set(form.Values.Get(name))
	case form.Checked("remove_" + name):
		return models.Reset[string]()
	}
	return models.Field[string]{}
}

// typedDomains reads lines of a domain and a tenant's id, as typed or as pasted from a spreadsheet.
func typedDomains(text string) (domains []auth.SSODomain) {
	const separators = " \t,=:"
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if at := strings.IndexAny(line, separators); at >= 0 {
			domains = append(domains, auth.SSODomain{Domain: line[:at], Tenant: strings.TrimLeft(line[at:], separators)})
		} else if line != "" {
			domains = append(domains, auth.SSODomain{Domain: line})
		}
	}
	return domains
}

func (p *Panel) saveSSO(r *Request) error {
	text := func(name string) models.Field[string] { return models.Set(r.Form.Text(name)) }
	status, err := p.Auth.SaveSSO(r.Ctx, r.Actor, auth.SSOChange{
		Version: r.Form.Version(), Issuer: text("issuer"), ClientID: text("client_id"), ClientSecret: typedSecret(r.Form, "client_secret"),
		ExtraScopes: text("extra_scopes"), GroupsClaim: text("groups_claim"),
		AdminGroup: text("admin_group"), ReadOnlyAdminGroup: text("read_only_admin_group"),
		MemberGroup: text("member_group"), ReadOnlyMemberGroup: text("read_only_member_group"),
		Domains: models.Set(typedDomains(r.Form.Text("domains"))), PasswordsOff: models.Set(r.Form.Checked("passwords_off")),
	})
	done := "Saved."
	if !status.Tested {
		done = "Saved. Now test the sign-in."
	}
	return r.Finish(err, p.ssoPage, views.SSOSettingsPath, done)
}

func (p *Panel) deleteSSO(r *Request) error {
	return r.Finish(p.Auth.DeleteSSO(r.Ctx, r.Actor), p.ssoPage, views.SSOSettingsPath, "Single sign-on is off.")
}
