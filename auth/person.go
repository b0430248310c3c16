package auth

import (
	"cmp"
	"context"
	"net/mail"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Person is an admin, or a member of one tenant. One email may be several people, and nothing that
// one of them can do reaches another.
type Person struct {
	ID int64 `gorm:"primaryKey"`
	// Email is in lower case.
	Email string
	// TenantID is 0 for an admin.
	TenantID int64
	ReadOnly bool
	// Invited is false for a member who only ever comes by an app's sign-in links.
	Invited      bool
	PasswordHash string
	// SSOSubject is the OpenID provider's id for them, once they have signed in through it.
	SSOSubject string `gorm:"column:sso_subject"`
	// SSOManaged says that their access follows their groups and domain, rather than an invitation.
	SSOManaged bool `gorm:"column:sso_managed"`
	// Topics are what they get by email, separated by spaces. See Subscriptions.
	Topics        string
	TopicsVersion int64
	Created       models.Time
	LastSignIn    models.Time
}

// HasPassword reports whether the person can sign in without a link.
func (p Person) HasPassword() bool { return p.PasswordHash != "" }

func (p Person) actor() models.Actor {
	if p.TenantID == 0 {
		return models.Actor{Kind: models.Admin, ID: p.ID, Name: p.Email, ReadOnly: p.ReadOnly}
	}
	return models.Actor{Kind: models.Member, ID: p.ID, Name: p.Email, TenantID: p.TenantID, ReadOnly: p.ReadOnly}
}

// role names the person's access for the audit log. It is empty for someone who has not been added yet.
func (p Person) role() string {
	switch {
	case p.ID == 0 && !p.Invited:
		return ""
	case p.ReadOnly:
		return "read-only " + string(p.actor().Kind)
	}
	return string(p.actor().Kind)
}

func isPerson(actor models.Actor) bool {
	return actor.Kind == models.Admin || actor.Kind == models.Member
}

// parseEmail takes an address as people type or paste it: "Ann <Ann@Example.com>" too.
func parseEmail(text string) (string, error) {
	if err := models.CheckName("email", strings.TrimSpace(text)); err != nil {
		return "", err
	}
	address, err := mail.ParseAddress(strings.TrimSpace(text))
	if err != nil {
		return "", models.Invalid("email", "must be an address such as name@example.com")
	}
	return strings.ToLower(norm.NFC.String(address.Address)), nil
}

// enrol finds or adds a person. An invitation decides whether they are read-only; a sign-in link
// does so only for someone who was never invited.
func (s *Service) enrol(tx *gorm.DB, person Person) (Person, error) {
	person.Created = s.store.Clock.Now()
	conflict := clause.OnConflict{
		Columns:   []clause.Column{{Name: "tenant_id"}, {Name: "email"}},
		DoUpdates: clause.AssignmentColumns([]string{"read_only", "invited", "sso_managed"}),
		Where:     clause.Where{Exprs: []clause.Expression{gorm.Expr("excluded.invited OR NOT people.invited")}},
	}
	if err := tx.Clauses(conflict).Create(&person).Error; err != nil {
		return Person{}, err
	}
	return store.First[Person](tx.Where("tenant_id = ? AND email = ?", person.TenantID, person.Email), "person")
}

// People returns a page of a tenant's members, or of the admins if tenantID is 0, by email.
func (s *Service) People(ctx context.Context, actor models.Actor, tenantID int64, search string, paging store.Paging) (store.Page[Person], error) {
	if actor.Kind != models.Member || actor.TenantID != tenantID {
		if err := actor.RequireAdmin(); err != nil {
			return store.Page[Person]{}, err
		}
	}
	query := store.Matching(s.read(ctx).Where("tenant_id = ?", tenantID), search, "email")
	return store.ListByName(query, "email", paging, func(p Person) string { return p.Email })
}

// Person returns anyone to an admin, and to a member only themselves.
func (s *Service) Person(ctx context.Context, actor models.Actor, id int64) (Person, error) {
	if actor.Kind != models.Member || actor.ID != id {
		if err := actor.RequireAdmin(); err != nil {
			return Person{}, err
		}
	}
	return store.First[Person](s.read(ctx).Where("id = ?", id), "person")
}

// ChangePassword changes the actor's own password and signs them out everywhere. It returns the
// session to go on with. address is the client's IP address.
func (s *Service) ChangePassword(ctx context.Context, actor models.Actor, current, password, address string) (session Session, err error) {
	if !isPerson(actor) {
		return session, models.Errorf(models.Forbidden, "Only a person who is signed in has a password.")
	}
	person, err := s.Person(ctx, actor, actor.ID)
	if err != nil {
		return session, err
	}
	if off, err := s.PasswordIsOff(ctx, person); off || err != nil {
		return session, cmp.Or(err, passwordsAreOff())
	}
	right, err := s.guess(ctx, person.Email, address, func() bool { return passwordMatches(current, person.PasswordHash) })
	if !right {
		return session, cmp.Or[error](err, models.Invalid("current_password", "is incorrect"))
	}
	hash, err := s.hasher.hashNew(ctx, password)
	if err != nil {
		return session, err
	}
	edit := store.Edit{Action: "person.password", Subject: person.Email, TenantID: person.TenantID, OwnAccount: true}
	err = s.store.Change(ctx, actor, edit, func(tx *gorm.DB) (err error) {
		if err = setPassword(tx, person.ID, hash); err == nil {
			session, err = s.startSession(tx, person, sessionRow{Method: byPassword}, passwordSessionLife)
		}
		return err
	})
	return session, err
}

func setPassword(tx *gorm.DB, personID int64, hash string) error {
	if err := tx.Model(&Person{ID: personID}).Update("password_hash", hash).Error; err != nil {
		return err
	}
	return endAccess(tx, personID)
}

// endAccess ends a person's sessions, and the links that could start another.
func endAccess(tx *gorm.DB, personID int64) error {
	if err := tx.Where("person_id = ?", personID).Delete(&sessionRow{}).Error; err != nil {
		return err
	}
	if err := withdrawLinkEmails(tx, personID); err != nil {
		return err
	}
	return tx.Where("person_id = ?", personID).Delete(&linkRow{}).Error
}
