package api

import (
	"context"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
)

func (a *API) addEmail() {
	const tag = "Email"
	Handle(a, Op{Route: "GET /email", ID: "get-email", Tag: tag, Summary: "Read the SMTP settings", Admin: true}, a.getEmail)
	Handle(a, Op{Route: "PUT /email", ID: "put-email", Tag: tag, Summary: "Set up or change the SMTP server", Admin: true}, a.putEmail)
	Handle(a, Op{Route: "DELETE /email", ID: "delete-email", Tag: tag, Summary: "Turn email off, and discard unsent messages", Admin: true}, a.deleteEmail)
	Handle(a, Op{Route: "POST /email/test", ID: "test-email", Tag: tag, Summary: "Send a test email now", Admin: true}, a.testEmail)
	Handle(a, Op{Route: "POST /email/retry", ID: "retry-email", Tag: tag, Summary: "Try every unsent message again now", Admin: true}, a.retryEmail)
	Handle(a, Op{Route: "GET /email/messages", ID: "list-email-messages", Tag: tag, Summary: "List the messages of the last 30 days", Admin: true}, a.listMessages)
	Handle(a, Op{Route: "GET /people/{id}/subscriptions", ID: "get-subscriptions", Tag: tag, Summary: "Read what a person gets by email", Admin: true}, a.getSubscriptions)
	Handle(a, Op{Route: "PUT /people/{id}/subscriptions", ID: "put-subscriptions", Tag: tag, Summary: "Choose what a person gets by email", Admin: true}, a.putSubscriptions)
}

func (a *API) getEmail(ctx context.Context, r Request[None, None]) (email.Settings, error) {
	return a.Email.Settings(ctx, r.Actor)
}

// smtpChange gives the change its name in the API's schema.
type smtpChange email.Change

func (a *API) putEmail(ctx context.Context, r Request[None, smtpChange]) (email.Settings, error) {
	return a.Email.Save(ctx, r.Actor, email.Change(r.Body))
}

func (a *API) deleteEmail(ctx context.Context, r Request[None, None]) (None, error) {
	return None{}, a.Email.Delete(ctx, r.Actor)
}

type emailTest struct {
	To string `json:"to"`
}

func (a *API) testEmail(ctx context.Context, r Request[None, emailTest]) (None, error) {
	return None{}, a.Email.SendTest(ctx, r.Actor, r.Body.To)
}

func (a *API) retryEmail(ctx context.Context, r Request[None, None]) (None, error) {
	return None{}, a.Email.Retry(ctx, r.Actor)
}

type emailMessage struct {
	At       time.Time    `json:"at"`
	To       string       `json:"to"`
	Kind     email.Kind   `json:"kind" enum:"invitation,password_reset,alert,balance_alert,digest,statement"`
	Subject  string       `json:"subject"`
	Status   email.Status `json:"status" enum:"pending,sent,failed"`
	Attempts int          `json:"attempts"`
	Problem  string       `json:"problem" doc:"Why the latest attempt failed"`
}

func (a *API) listMessages(ctx context.Context, r Request[Paged, None]) (List[emailMessage], error) {
	page, err := a.Email.Log(ctx, r.Actor, r.Params.Paging())
	return ListOf(page, func(m email.Message) emailMessage {
		return emailMessage{At: m.Created.Time(), To: m.Recipient, Kind: m.Kind, Subject: m.Subject, Status: m.Status, Attempts: m.Attempts, Problem: m.Problem}
	}), err
}

func (a *API) getSubscriptions(ctx context.Context, r Request[ByID, None]) (auth.Subscriptions, error) {
	person, err := a.Auth.Person(ctx, r.Actor, r.Params.Number())
	return person.Subscriptions(), err
}

type subscriptionsChange struct {
	Version *int64                     `json:"version,omitempty" doc:"The version that was read. If it has changed since, the response is 409."`
	Topics  models.Field[[]auth.Topic] `json:"topics,omitzero" doc:"Types of alert, and statement.closed. Replaces the whole list."`
}

func (a *API) putSubscriptions(ctx context.Context, r Request[ByID, subscriptionsChange]) (auth.Subscriptions, error) {
	person, err := a.Auth.Person(ctx, r.Actor, r.Params.Number())
	if err != nil {
		return auth.Subscriptions{}, err
	}
	topics := person.Subscriptions().Topics
	r.Body.Topics.Apply(&topics, nil)
	return a.Notify.Subscribe(ctx, r.Actor, person.ID, topics, r.Body.Version)
}
