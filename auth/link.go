package auth

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Purpose is what a link is for.
type Purpose string

// The purposes.
const (
	// Setup asks for the first admin's email and password.
	Setup Purpose = "setup"
	// Invitation asks for a password, for someone new or someone who has lost theirs.
	Invitation Purpose = "invitation"
	// Recovery is an admin's invitation from the command line. It works even while passwords are off.
	Recovery Purpose = "recovery"
	// Reset is the link that someone who has forgotten their password gets by email.
	Reset Purpose = "reset"
	// SignInOnce asks for nothing.
	SignInOnce Purpose = "sign_in"
)

const (
	invitationLife = 7 * 24 * time.Hour
	signInLinkLife = 15 * time.Minute
	// consoleLinkLife is for links that a command prints, which may wait in a terminal or a log.
	consoleLinkLife = 24 * time.Hour
)

// Link works once, until it expires.
type Link struct {
	Token   string
	Purpose Purpose
	// Email is empty for Setup.
	Email   string
	Expires time.Time
	// NeedsSSO says that the person must use single sign-on, and can't choose a password.
	NeedsSSO bool
}

// Path is the link's address in the panel.
func (l Link) Path() string { return "/link/" + l.Token }

type linkRow struct {
	Hash     string
	Purpose  Purpose
	PersonID *int64
	KeyID    *int64
	// CreatorID is the person who made the link, directly or through an admin key of theirs, or 0.
	CreatorID int64
	ReadOnly  bool
	Expires   models.Time
}

func (linkRow) TableName() string { return "links" }

func (s *Service) addLink(tx *gorm.DB, row linkRow, life time.Duration) (Link, error) {
	token, hash := newToken("")
	row.Hash = hash
	row.Expires = s.store.Clock.Now().Add(life)
	return Link{Token: token, Purpose: row.Purpose, Expires: row.Expires.Time()}, createFor(tx, &row)
}

// linkFor enrols a person and makes them a link. A new invitation ends the one before.
func (s *Service) linkFor(ctx context.Context, actor models.Actor, person Person, purpose Purpose, life time.Duration) (link Link, err error) {
	person.Email, err = parseEmail(person.Email)
	if err != nil {
		return link, err
	}
	row := linkRow{Purpose: purpose, KeyID: keyOf(actor), ReadOnly: person.ReadOnly && purpose == SignInOnce}
	// Refresh makes two admins who make each other read-only take turns.
	edit := store.Edit{Action: "link." + string(purpose), Subject: person.Email, TenantID: person.TenantID, Refresh: person.TenantID == 0 && person.ReadOnly}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) (err error) {
		if purpose == SignInOnce {
			person, err = s.enrol(tx, person)
		} else {
			person, err = s.enrolInvited(tx, person, changes)
		}
		if err == nil && purpose == Recovery { // Their account at the provider may be what they have lost.
			err = tx.Model(&Person{ID: person.ID}).Update("sso_subject", "").Error
		}
		if err == nil && actor.IsAdmin() {
			row.CreatorID, err = personBehind(tx, actor)
		}
		row.PersonID = &person.ID
		if err == nil {
			link, err = s.addLink(tx, row, life)
		}
		return err
	})
	if err != nil {
		return Link{}, err
	}
	link.Email = person.Email
	link.NeedsSSO, err = s.needsSSO(ctx, purpose, person)
	return link, err
}

// enrolInvited gives a person the access that an invitation names, and ends their earlier links that set a password.
func (s *Service) enrolInvited(tx *gorm.DB, invited Person, changes *store.Changes) (person Person, err error) {
	var before Person
	if err = tx.Where("tenant_id = ? AND email = ?", invited.TenantID, invited.Email).Limit(1).Find(&before).Error; err != nil {
		return person, err
	}
	err = keepingAnAdmin(tx, lastAdminMessage, func() (err error) {
		person, err = s.enrol(tx, invited)
		return err
	})
	if err != nil {
		return person, err
	}
	if before.role() != person.role() {
		*changes = store.Changes{{Field: "role", Before: before.role(), After: person.role()}}
	}
	if person.ReadOnly {
		err = revokeLinksMadeBy(tx, person.ID)
	}
	return person, errors.Join(
		err,
		withdrawLinkEmails(tx, person.ID),
		s.whereRemoved(tx, person).Delete(&removedPerson{}).Error,
		tx.Where("person_id = ? AND purpose IN ?", person.ID, []Purpose{Invitation, Recovery, Reset}).Delete(&linkRow{}).Error,
	)
}

// SetupLink makes the link that a start prints while there is no admin. It is nil once there is one.
func (s *Service) SetupLink(ctx context.Context) (*Link, error) {
	if needed, err := s.NeedsSetup(ctx); !needed {
		return nil, err
	}
	link, err := s.addLink(s.store.Write.WithContext(ctx), linkRow{Purpose: Setup}, consoleLinkLife)
	return &link, err
}

// Invite makes a link with which a person chooses a password: a member of the tenant, or an admin if
// that is nil. For someone who has a password, it is the way to reset it. A nil readOnly leaves their
// access as it is, and gives someone new full access.
func (s *Service) Invite(ctx context.Context, actor models.Actor, tenant *models.Terms, email string, readOnly *bool) (link Link, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return link, err
	}
	person := Person{Email: email, Invited: true}
	if tenant != nil && tenant.Tenant.Closed != 0 {
		return link, tenant.Blocked()
	}
	person.TenantID = tenant.TenantID()
	person.ReadOnly, err = s.ReadOnlyOr(ctx, tenant, email, readOnly)
	if err != nil {
		return link, err
	}
	return s.linkFor(ctx, actor, person, Invitation, invitationLife)
}

// ReadOnlyOr returns the choice if one was made, and otherwise whether that member, or with no tenant that admin, is read-only now.
func (s *Service) ReadOnlyOr(ctx context.Context, tenant *models.Terms, email string, choice *bool) (bool, error) {
	if choice != nil {
		return *choice, nil
	}
	email, err := parseEmail(email)
	if err != nil {
		return false, err
	}
	var person Person
	err = s.read(ctx).Where("tenant_id = ? AND email = ?", tenant.TenantID(), email).Limit(1).Find(&person).Error
	return person.ReadOnly, err
}

// SignInLink makes a link that signs a member of one tenant in, once. The member is added if new,
// and has nothing to do with an admin or another tenant's member of the same email.
func (s *Service) SignInLink(ctx context.Context, actor models.Actor, tenant *models.Terms, email string, readOnly bool) (Link, error) {
	if err := actor.Reach(tenant.Tenant.ID); err != nil {
		return Link{}, err
	}
	switch {
	case actor.Kind != models.PortalKey && !actor.IsAdmin():
		return Link{}, models.Errorf(models.Forbidden, "Only a portal key or an admin may create sign-in links.")
	case tenant.Tenant.Closed != 0:
		return Link{}, tenant.Blocked()
	}
	life := signInLinkLife
	if actor.Kind == models.System {
		life = consoleLinkLife
	}
	return s.linkFor(ctx, actor, Person{Email: email, TenantID: tenant.Tenant.ID, ReadOnly: readOnly}, SignInOnce, life)
}

// RecoverAdmin makes a link for a full admin, who is added if new. It is for a command, which
// has the database and so needs no credential.
func (s *Service) RecoverAdmin(ctx context.Context, email string) (Link, error) {
	return s.linkFor(ctx, models.Farecap, Person{Email: email, Invited: true}, Recovery, consoleLinkLife)
}

// AdminSignInLink is RecoverAdmin with no password to choose, for the demo.
func (s *Service) AdminSignInLink(ctx context.Context, email string) (Link, error) {
	return s.linkFor(ctx, models.Farecap, Person{Email: email}, SignInOnce, consoleLinkLife)
}
