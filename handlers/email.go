package handlers

import (
	"context"
	"net/http"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/views"
)

func (p *Panel) addEmail() {
	p.GET(views.EmailSettingsPath, Admins(p.emailPage))
	p.POST(views.EmailSettingsPath, Admins(p.saveEmail))
	p.POST(views.EmailSettingsPath+"/test", Admins(p.testEmail))
	p.POST(views.EmailSettingsPath+"/retry", Admins(p.retryEmail))
	p.POST(views.EmailSettingsPath+"/delete", Admins(p.deleteEmail))
	p.ownAccount(http.MethodPost, "/account/email", p.subscribe)
}

func (p *Panel) emailPage(r *Request) (err error) {
	var page views.EmailPage
	page.Settings, err = p.Email.Settings(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	page.Outage, err = p.Email.Outage(r.Ctx, r.Actor)
	if err != nil {
		return err
	}
	page.Log, err = p.Email.Log(r.Ctx, r.Actor, r.Paging())
	return r.showUnless(err, views.EmailSettings(&page))
}

// smtpPasswordField is not "password", which a refused form leaves empty as a person's own.
const smtpPasswordField = "smtp_password"

func (p *Panel) saveEmail(r *Request) error {
	change := email.Change{
		Version: r.Form.Version(), Host: models.Set(r.Form.Text("host")), Port: models.Set(views.OrZero(r.Form, "port", budget.ParseCount)),
		Security: models.Set(email.Security(r.Form.Text("security"))), From: models.Set(r.Form.Text("from")),
		Username: models.Set(r.Form.Text("username")), Password: typedSecret(r.Form, smtpPasswordField),
	}
	err := r.Save(func(ctx context.Context) error {
		_, err := p.Email.Save(ctx, r.Actor, change)
		return models.RenameFields(err, func(field string) string {
			if field == "password" {
				return smtpPasswordField
			}
			return field
		})
	})
	return r.Finish(err, p.emailPage, views.EmailSettingsPath, "Saved. Send a test email to check it.")
}

func (p *Panel) testEmail(r *Request) error {
	to := r.Form.Text("to")
	return r.Finish(p.Email.SendTest(r.Ctx, r.Actor, to), p.emailPage, views.EmailSettingsPath, "The mail server took the test for "+to+".")
}

func (p *Panel) retryEmail(r *Request) error {
	return r.Finish(p.Email.Retry(r.Ctx, r.Actor), p.emailPage, views.EmailSettingsPath, "The unsent messages are being tried again. Reload to see how that went.")
}

func (p *Panel) deleteEmail(r *Request) error {
	return r.Finish(p.Email.Delete(r.Ctx, r.Actor), p.emailPage, views.EmailSettingsPath, "Email is off.")
}

func (p *Panel) subscribe(r *Request) error {
	var topics []auth.Topic
	for _, topic := range r.Form.Values["topics"] {
		topics = append(topics, auth.Topic(topic))
	}
	_, err := p.Notify.Subscribe(r.Ctx, r.Actor, r.Actor.ID, topics, r.Form.Version())
	return r.Finish(err, p.accountPage, "/account", "Saved.")
}

func (p *Panel) emailConcerns(r *Request) ([]views.Concern, error) {
	outage, err := p.Email.Outage(r.Ctx, r.Actor)
	if err != nil || outage.Waiting == 0 {
		return nil, err
	}
	return []views.Concern{{
		Tone: views.Loud, Badge: "Email", Action: views.Link{Href: views.EmailSettingsPath, Label: "Open Email"},
		Title: "Email is not going out", Text: views.OutageText(outage),
	}}, nil
}
