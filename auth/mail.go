package auth

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/jobs"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// resetJob's key is an address. Looking it up in a job keeps a request's timing from telling who has an account.
const resetJob jobs.Kind = "password.reset"

const resetLinkLife = time.Hour

// Mailer sends people their links by email.
type Mailer struct {
	auth   *Service
	outbox *email.Service
}

// NewMailer makes a mailer, and gives the queue its password resets.
func NewMailer(auth *Service, outbox *email.Service, queue *jobs.Queue) *Mailer {
	m := &Mailer{auth: auth, outbox: outbox}
	queue.Handle(resetJob, 1, m.sendResetLinks)
	return m
}

// SendInvitation queues an invitation that the actor has just made. It reports false if email is not set up.
func (m *Mailer) SendInvitation(ctx context.Context, actor models.Actor, link Link) (bool, error) {
	if enabled, err := email.Enabled(m.auth.read(ctx)); !enabled {
		return false, err
	}
	_, person, err := m.auth.findLink(ctx, link.Token)
	if err != nil {
		return false, err
	}
	inviter := "An admin"
	if isPerson(actor) {
		inviter = actor.Name
	}
	step := "Choose a password here. The link works once, within a week:"
	if link.NeedsSSO {
		step = "Sign in here, with single sign-on:"
	}
	err = m.auth.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		account, err := describeAccount(tx, person)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("%s has invited you to Farecap, as %s.\n\n%s\n\n%s\n", inviter, account, step, m.outbox.Origin+link.Path())
		return m.queue(tx, person, email.Invitation, link, email.Content{Subject: "You are invited to Farecap", Text: text})
	})
	m.auth.store.Publish(store.Queued, 0)
	return err == nil, err
}

func (m *Mailer) queue(tx *gorm.DB, person Person, kind email.Kind, link Link, content email.Content) error {
	message := email.Message{PersonID: person.ID, TenantID: person.TenantID, Recipient: person.Email, Kind: kind, Expires: models.At(link.Expires)}
	return m.outbox.Queue(tx, message, content)
}

// withdrawLinkEmails keeps the messages whose links have just been ended from being sent.
func withdrawLinkEmails(tx *gorm.DB, personID int64) error {
	return email.Withdraw(tx, personID, email.Invitation, email.PasswordReset)
}

// describeAccount returns words such as "a member of Acme".
func describeAccount(tx *gorm.DB, person Person) (string, error) {
	role := "a " + person.role()
	if strings.HasPrefix(person.role(), "a") {
		role = "an " + person.role()
	}
	if person.TenantID == 0 {
		return role, nil
	}
	var tenant string
	err := tx.Table("tenants").Select("name").Where("id = ?", person.TenantID).Scan(&tenant).Error
	return role + " of " + tenant, err
}

// RequestReset has a link sent for each account of an address that signs in with a password. It does the same
// work, and gives the same answer, whether or not there is one. ip is the client's address, for the limit on requests.
func (m *Mailer) RequestReset(ctx context.Context, address, ip string) error {
	enabled, err := email.Enabled(m.auth.read(ctx))
	if err != nil {
		return err
	}
	if !enabled {
		return models.Errorf(models.Conflict, "This installation sends no email. Ask an admin to invite you again.")
	}
	address, err = parseEmail(address)
	if err != nil {
		return err
	}
	limits := resetLimits(address, ip)
	if err = m.auth.checkAttempts(ctx, limits, "Too many reset links have been asked for."); err != nil {
		return err
	}
	if err = m.auth.countAttempt(ctx, limits); err != nil {
		return err
	}
	defer m.auth.store.Publish(store.Queued, 0)
	return jobs.Ensure(m.auth.store.Write.WithContext(ctx), resetJob, address, m.auth.store.Clock())
}

func (m *Mailer) sendResetLinks(ctx context.Context, job jobs.Job) (time.Time, error) {
	accounts, err := m.auth.accountsOf(ctx, job.Key, "")
	if err != nil {
		return time.Time{}, err
	}
	sso, err := loadSSO(m.auth.read(ctx))
	if err != nil {
		return time.Time{}, err
	}
	for _, person := range accounts {
		if sso.refusesPassword(person) {
			continue
		}
		if err = m.sendResetLink(ctx, person); err != nil {
			return time.Time{}, err
		}
	}
	return time.Time{}, nil
}

// sendResetLink leaves earlier links working, so that a stranger's request can't spoil the owner's.
func (m *Mailer) sendResetLink(ctx context.Context, person Person) error {
	const text = "Someone asked to reset the password with which you sign in to Farecap as %s.\n\n" +
		"Choose a new one here. The link works once, within an hour:\n\n%s\n\nIf that was not you, ignore this message. Your password has not changed.\n"
	edit := store.Edit{Action: "link." + string(Reset), Subject: person.Email, TenantID: person.TenantID, Signal: store.Queued}
	return m.auth.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error {
		account, err := describeAccount(tx, person)
		if err != nil {
			return err
		}
		link, err := m.auth.addLink(tx, linkRow{Purpose: Reset, PersonID: &person.ID}, resetLinkLife)
		if err != nil {
			return err
		}
		content := email.Content{Subject: "Reset your Farecap password", Text: fmt.Sprintf(text, account, m.outbox.Origin+link.Path())}
		return m.queue(tx, person, email.PasswordReset, link, content)
	})
}
