package handlers

import (
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addSignIn() {
	p.public(http.MethodGet, "/sign-in", p.signInPage)
	p.public(http.MethodPost, "/sign-in", withForm(p.signIn))
	p.public(http.MethodGet, "/link/:token", p.linkPage)
	p.public(http.MethodPost, "/link/:token", withForm(p.join))
	p.public(http.MethodGet, "/forgot-password", forgotPasswordPage)
	p.public(http.MethodPost, "/forgot-password", withForm(p.requestReset))
	p.ownAccount(http.MethodPost, "/sign-out", p.signOut)
}

func (p *Panel) signInPage(r *Request) error {
	options, err := p.Auth.SignInOptions(r.Ctx)
	if err != nil {
		return err
	}
	unsent := r.unsentForm()
	if unsent == nil && r.QueryParam("expired") != "" {
		unsent = &views.UnsentForm{}
	}
	return r.Show(views.SignIn(r.QueryParam("next"), options, unsent))
}

func credentials(form *views.Form) auth.Credentials {
	return auth.Credentials{Email: form.Text("email"), Password: form.Values.Get("password"), Tenant: form.Text("tenant")}
}

func (p *Panel) signIn(r *Request) error {
	session, err := p.Auth.SignIn(r.Ctx, credentials(r.Form), r.RealIP())
	if err != nil {
		return r.RerenderForm(err, p.signInPage)
	}
	if unsent := r.unsentForm(); unsent != nil {
		r.keep(session)
		return r.Show(views.Resend(unsent))
	}
	return r.enter(session, localPath(r.Form.Text("next")))
}

func forgotPasswordPage(r *Request) error { return r.Show(views.ForgotPassword()) }

func (p *Panel) requestReset(r *Request) error {
	const done = "If that address has an account with a password, a link to reset it is on its way. It works for an hour."
	return r.Finish(p.Mailer.RequestReset(r.Ctx, r.Form.Text("email"), r.RealIP()), forgotPasswordPage, "/sign-in", done)
}

// keepUnsentForm answers a form whose session has ended with a sign-in page that holds what was typed.
func keepUnsentForm(r *Request) error {
	unsent := r.formToResend()
	if unsent == nil {
		return r.Redirect(http.StatusSeeOther, "/sign-in?expired=true")
	}
	r.status = http.StatusUnauthorized
	options, err := r.panel.Auth.SignInOptions(r.Ctx)
	return r.showUnless(err, views.SignIn("", options, unsent))
}

// formToResend returns this request's form, or nil if it is empty or has a password or a file.
func (r *Request) formToResend() *views.UnsentForm {
	if r.Form == nil || len(r.Form.Values) == 0 || r.Form.Values.Has("password") || r.Request().MultipartForm != nil {
		return nil
	}
	return &views.UnsentForm{Action: r.Form.Action, Values: r.Form.Values}
}

// unsentForm returns the form that the sign-in form carries, or nil.
func (r *Request) unsentForm() *views.UnsentForm {
	if r.Form == nil {
		return nil
	}
	values, err := url.ParseQuery(r.Form.Values.Get("unsent_values"))
	if err != nil || len(values) == 0 {
		return nil
	}
	return &views.UnsentForm{Action: localPath(r.Form.Text("unsent_action")), Values: values}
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
	if link.NeedsSSO {
		return r.Show(views.JoinBySSO(link))
	}
	if link.Purpose != auth.SignInOnce {
		return r.Show(views.Join(link))
	}
	// A chat app fetches a link to preview it, so only a POST uses it up.
	return r.Show(views.SignInByLink(link))
}

func (p *Panel) join(r *Request) error {
	session, err := p.Auth.Redeem(r.Ctx, r.Param("token"), credentials(r.Form))
	if err != nil {
		return r.RerenderForm(err, p.linkPage)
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
