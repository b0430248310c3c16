package handlers

import (
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addDoor() {
	p.public(http.MethodGet, "/sign-in", p.signInPage)
	p.public(http.MethodPost, "/sign-in", withForm(p.signIn))
	p.public(http.MethodGet, "/link/:token", p.linkPage)
	p.public(http.MethodPost, "/link/:token", withForm(p.join))
	p.POST("/sign-out", p.signOut)
}

func (p *Panel) signInPage(r *Request) error {
	needsSetup, err := p.Auth.NeedsSetup(r.Ctx)
	if err != nil {
		return err
	}
	return r.Show(views.SignIn(r.QueryParam("next"), needsSetup))
}

func credentials(form *views.Form) auth.Credentials {
	return auth.Credentials{Email: form.Text("email"), Password: form.Values.Get("password"), Tenant: form.Text("tenant")}
}

func (p *Panel) signIn(r *Request) error {
	session, err := p.Auth.SignIn(r.Ctx, credentials(r.Form), r.RealIP())
	if err != nil {
		return r.Again(err, p.signInPage)
	}
	return r.enter(session, localPath(r.Form.Text("next")))
}

// localPath keeps a sign-in from leading to another site. Browsers read \ as /, and skip tabs.
func localPath(next string) string {
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) || strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	return next
}

func (p *Panel) linkPage(r *Request) error {
	link, err := p.Auth.Peek(r.Ctx, r.Param("token"))
	if err != nil {
		return err
	}
	if link.Purpose != auth.SignInOnce {
		return r.Show(views.Join(link))
	}
	session, err := p.Auth.Redeem(r.Ctx, link.Token, auth.Credentials{})
	if err != nil {
		return err
	}
	return r.enter(session, "/")
}

func (p *Panel) join(r *Request) error {
	session, err := p.Auth.Redeem(r.Ctx, r.Param("token"), credentials(r.Form))
	if err != nil {
		return r.Again(err, p.linkPage)
	}
	return r.enter(session, "/")
}

func (r *Request) keep(session auth.Session) {
	r.setCookie(sessionCookie, session.Token, session.Expires.Sub(r.Now))
}

func (r *Request) enter(session auth.Session, path string) error {
	r.keep(session)
	return r.Redirect(http.StatusSeeOther, path)
}

func (p *Panel) signOut(r *Request) error {
	if err := p.Auth.SignOut(r.Ctx, r.cookie(sessionCookie)); err != nil {
		return err
	}
	r.setCookie(sessionCookie, "", -time.Second)
	return r.Done("/sign-in", "You are signed out.")
}
