package auth

import (
	"context"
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
	edit := store.Edit{Action: "link." + string(purpose), Subject: person.Email, TenantID: person.TenantID}
	err = s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		enrolled, err := s.enrol(tx, person)
		if err == nil && actor.IsAdmin() {
			row.CreatorID, err = personBehind(tx, actor)
		}
		if err == nil && purpose == Invitation {
			err = tx.Where("person_id = ? AND purpose = ?", enrolled.ID, Invitation).Delete(&linkRow{}).Error
		}
		row.PersonID = &enrolled.ID
		if err == nil {
			link, err = s.addLink(tx, row, life)
		}
		return err
	})
	link.Email = person.Email
	return link, err
}

func needsSetup(db *gorm.DB) (bool, error) {
	var admins int64
	err := db.Model(&Person{}).Where("tenant_id = 0 AND password_hash <> ''").Count(&admins).Error
	return err == nil && admins == 0, err
}

// NeedsSetup reports whether no admin can sign in with a password yet.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) { return needsSetup(s.read(ctx)) }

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
	switch {
	case tenant == nil && readOnly != nil && *readOnly:
		return link, models.Invalid("read_only", "is only for members")
	case tenant != nil && tenant.Tenant.Closed != 0:
		return link, tenant.Blocked()
	case tenant != nil:
		person.TenantID = tenant.Tenant.ID
		person.ReadOnly, err = s.ReadOnlyOr(ctx, tenant, email, readOnly)
		if err != nil {
			return link, err
		}
	}
	return s.linkFor(ctx, actor, person, Invitation, invitationLife)
}

// ReadOnlyOr returns the choice if one was made, and otherwise whether that member is read-only now.
func (s *Service) ReadOnlyOr(ctx context.Context, tenant *models.Terms, email string, choice *bool) (bool, error) {
	if choice != nil {
		return *choice, nil
	}
	email, err := parseEmail(email)
	if err != nil {
		return false, err
	}
	var person Person
	err = s.read(ctx).Where("tenant_id = ? AND email = ?", tenant.Tenant.ID, email).Limit(1).Find(&person).Error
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

// RecoverAdmin makes an invitation for an admin, who is added if new. It is for a command, which
// has the database and so needs no credential.
func (s *Service) RecoverAdmin(ctx context.Context, email string) (Link, error) {
	return s.linkFor(ctx, models.Farecap, Person{Email: email, Invited: true}, Invitation, consoleLinkLife)
}

// AdminSignInLink is RecoverAdmin with no password to choose, for the demo.
func (s *Service) AdminSignInLink(ctx context.Context, email string) (Link, error) {
	return s.linkFor(ctx, models.Farecap, Person{Email: email}, SignInOnce, consoleLinkLife)
}
