package handlers

import (
	"net/http"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/notify"
	"github.com/farecap/farecap/views"
)

// addPeople serves a tenant's team, and the admins as the team of no tenant.
func (p *Panel) addPeople() {
	for _, path := range []string{"/settings/admins", "/tenants/:tenant/team"} {
		wrap := OfTenant
		if path == views.TeamPath(nil) {
			wrap = func(handler func(*Request, *models.Terms) error) Handler { return Admins(OfTenant(handler)) }
		}
		p.GET(path, wrap(p.teamPage))
		p.POST(path, wrap(p.invite))
		p.POST(path+"/:person/remove", wrap(p.removePerson))
		p.POST(path+"/:person/sign-out", wrap(p.signPersonOut))
	}
	p.POST("/tenants/:tenant/team/sign-in-link", OfTenant(p.signInLink))
	p.ownAccount(http.MethodGet, "/account", p.accountPage)
	p.ownAccount(http.MethodPost, "/account/password", p.changePassword)
	p.ownAccount(http.MethodPost, "/account/sign-out", p.signOutEverywhere)
}

func (p *Panel) teamPage(r *Request, terms *models.Terms) (err error) {
	page := views.TeamPage{Terms: terms, Issued: map[int64]auth.Issued{}}
	page.People, err = p.Auth.People(r.Ctx, r.Actor, terms.TenantID(), r.QueryParam("q"), r.Paging())
	if err != nil {
		return err
	}
	if r.Actor.IsAdmin() {
		for _, person := range page.People.Items {
			page.Issued[person.ID], err = p.Auth.IssuedBy(r.Ctx, r.Actor, person.ID)
			if err != nil {
				return err
			}
		}
	}
	return r.Show(views.Team(&page))
}

func (p *Panel) invite(r *Request, terms *models.Terms) error {
	link, err := p.Auth.Invite(r.Ctx, r.Actor, terms, r.Form.Text("email"), r.Form.YesOrNo("read_only"))
	if err != nil {
		return r.RerenderForm(err, OfTenant(p.teamPage))
	}
	emailed, err := p.Mailer.SendInvitation(r.Ctx, r.Actor, link)
	if err != nil {
		return err
	}
	outage, err := p.Email.Outage(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	note := "Send it to them yourself."
	if emailed && outage.Problem != "" {
		note = "Email is failing, so it will be emailed only once that is repaired. Send it to them yourself."
	} else if emailed {
		note = "It is being emailed to them. You can also send it yourself."
	}
	if link.NeedsSSO {
		note += " Passwords are off, so it leads them to single sign-on."
	} else {
		note += " It lets them choose a password, once, within a week."
	}
	return r.Reveal(views.Secret{Title: "Invitation for " + link.Email, Note: note, Value: r.Origin + link.Path()}, views.TeamPath(terms))
}

func (p *Panel) signInLink(r *Request, terms *models.Terms) error {
	if err := r.Actor.RequireAdmin(); err != nil {
		return err
	}
	email := r.Form.Text("email")
	readOnly, err := p.Auth.ReadOnlyOr(r.Ctx, terms, email, r.Form.YesOrNo("read_only"))
	var link auth.Link
	if err == nil {
		link, err = p.Auth.SignInLink(r.Ctx, r.Actor, terms, email, readOnly)
	}
	if err != nil {
		return r.RerenderForm(err, OfTenant(p.teamPage))
	}
	note := "It signs in whoever opens it first, within 15 minutes."
	return r.Reveal(views.Secret{Title: "Sign-in link for " + link.Email, Note: note, Value: r.Origin + link.Path()}, views.TeamPath(terms))
}

func (p *Panel) removePerson(r *Request, terms *models.Terms) error {
	keepKeys := r.Form.Checked("keep_keys")
	done := "They are removed and signed out. Any keys and invitations that they created are revoked."
	if keepKeys {
		done = "They are removed and signed out. The keys that they created still work."
	}
	return r.Finish(p.Auth.Remove(r.Ctx, r.Actor, r.ID("person"), keepKeys), OfTenant(p.teamPage), views.TeamPath(terms), done)
}

func (p *Panel) signPersonOut(r *Request, terms *models.Terms) error {
	return r.Finish(p.Auth.SignOutEverywhere(r.Ctx, r.Actor, r.ID("person")), OfTenant(p.teamPage), views.TeamPath(terms), "They are signed out everywhere.")
}

func (p *Panel) accountPage(r *Request) error {
	person, err := p.Auth.Person(r.Ctx, r.Actor, r.Actor.ID)
	if err != nil {
		return err
	}
	page := views.AccountPage{Person: person}
	sendsEmail, err := email.Enabled(p.Store.Read.WithContext(r.Ctx))
	if err != nil {
		return err
	}
	if sendsEmail {
		page.Topics = notify.TopicsFor(person.TenantID)
	}
	page.PasswordIsOff, err = p.Auth.PasswordIsOff(r.Ctx, person)
	return r.showUnless(err, views.Account(&page))
}

func (p *Panel) changePassword(r *Request) error {
	typed := r.Form.Values
	session, err := p.Auth.ChangePassword(r.Ctx, r.Actor, typed.Get("current_password"), typed.Get("password"), r.RealIP())
	if err == nil {
		r.keep(session)
	}
	return r.Finish(err, p.accountPage, "/account", "Your password is changed, and you are signed out everywhere else.")
}

func (p *Panel) signOutEverywhere(r *Request) error {
	return r.Finish(p.Auth.SignOutEverywhere(r.Ctx, r.Actor, r.Actor.ID), p.accountPage, "/sign-in", "You are signed out everywhere.")
}
