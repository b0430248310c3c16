package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	passwordSessionLife = 30 * 24 * time.Hour
	// An app that signs its customer in can do so again, and may have withdrawn their access by then.
	linkSessionLife = 12 * time.Hour
	// Groups are checked only at a sign-in, so this is how long access can outlast them.
	ssoSessionLife = 12 * time.Hour
	// maxAccountsTried bounds the hashing for one sign-in.
	maxAccountsTried = 10
)

// Session is a person's stay in the panel. Its Token goes in a cookie.
type Session struct {
	Token   string
	Expires time.Time
	Actor   models.Actor
	// SSOReport says what the provider told of the person, if the session began by single sign-on.
	SSOReport string
}

// signInMethod is how a session began.
type signInMethod string

const (
	byPassword signInMethod = "password"
	byLink     signInMethod = "link"
	bySSO      signInMethod = "sso"
)

type sessionRow struct {
	Method   signInMethod
	Hash     string
	PersonID int64
	KeyID    *int64
	// CreatorID is that of the sign-in link that began the session, or 0.
	CreatorID int64
	ReadOnly  bool
	Expires   models.Time
}

func (sessionRow) TableName() string { return "sessions" }

func (s *Service) startSession(tx *gorm.DB, person Person, row sessionRow, life time.Duration) (Session, error) {
	now := s.store.Clock.Now()
	token, hash := newToken("")
	row.Hash = hash
	row.PersonID = person.ID
	row.Expires = now.Add(life)
	person.ReadOnly = person.ReadOnly || row.ReadOnly
	err := createFor(tx, &row)
	if err == nil {
		err = tx.Model(&Person{ID: person.ID}).Update("last_sign_in", now).Error
	}
	return Session{Token: token, Expires: row.Expires.Time(), Actor: person.actor()}, err
}

// Credentials are what a person types into a form.
type Credentials struct {
	Email, Password string
	// Tenant, by its id or its name, picks one of several accounts that have the same email and password.
	Tenant string
}

// SignIn starts a session for the account that the email and password fit: the named tenant's, or else an
// admin's first, then the oldest. address is the client's IP address, for the limit on attempts.
func (s *Service) SignIn(ctx context.Context, typed Credentials, address string) (session Session, err error) {
	wrong := models.Errorf(models.Unauthorized, "That email and password don't match an account.")
	email, err := parseEmail(typed.Email)
	if err != nil || len(typed.Password) > MaxPasswordLength*utf8.UTFMax {
		return session, wrong
	}
	accounts, err := s.accountsOf(ctx, email, typed.Tenant)
	if err != nil {
		return session, err
	}
	sso, err := loadSSO(s.read(ctx))
	if err != nil {
		return session, err
	}
	// An account whose password is off must not hide another that has the same one.
	if usable := slices.DeleteFunc(slices.Clone(accounts), sso.refusesPassword); len(usable) > 0 {
		accounts = usable
	}
	if len(accounts) == 0 {
		accounts = []Person{{}}
	}
	var at int
	right, err := s.guess(ctx, email, address, func() bool {
		at = slices.IndexFunc(accounts, func(p Person) bool { return passwordMatches(typed.Password, p.PasswordHash) })
		return at >= 0
	})
	if !right {
		return session, cmp.Or[error](err, wrong)
	}
	if sso.refusesPassword(accounts[at]) {
		return session, passwordsAreOff()
	}
	err = s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
		// The password may have been changed while it was being checked. This also locks the row.
		same := tx.Model(&accounts[at]).Where("password_hash = ?", accounts[at].PasswordHash).Update("invited", true)
		if same.RowsAffected == 0 {
			return cmp.Or[error](same.Error, wrong)
		}
		session, err = s.startSession(tx, accounts[at], sessionRow{Method: byPassword}, passwordSessionLife)
		return err
	})
	return session, err
}

func (s *Service) accountsOf(ctx context.Context, email, tenant string) (accounts []Person, err error) {
	query := s.read(ctx).Where("email = ? AND password_hash <> ''", email)
	if strings.TrimSpace(tenant) != "" {
		query = query.Where("tenant_id IN (?)", store.MatchingWhole(s.read(ctx).Table("tenants").Select("id"), tenant, "slug", "name"))
	}
	err = query.Order("tenant_id <> 0, id").Limit(maxAccountsTried).Find(&accounts).Error
	return accounts, err
}

// SessionActor returns the person behind a session's token, or Unauthorized. It is not cached, so
// signing out and removal take effect at once.
func (s *Service) SessionActor(ctx context.Context, token string) (models.Actor, error) {
	query := s.read(ctx).Select("people.id, email, tenant_id, people.read_only OR sessions.read_only AS read_only").
		Joins("JOIN sessions ON sessions.person_id = people.id").
		Where("hash = ? AND expires > ?", digestOf(token).String(), s.store.Clock.Now())
	person, err := store.First[Person](query, "session")
	if models.Is(err, models.NotFound) {
		err = models.Errorf(models.Unauthorized, "Sign in to continue.")
	}
	if err != nil {
		return models.Actor{}, err
	}
	return person.actor(), nil
}

// SignOut ends one session.
func (s *Service) SignOut(ctx context.Context, token string) error {
	return s.store.Write.WithContext(ctx).Where("hash = ?", digestOf(token).String()).Delete(&sessionRow{}).Error
}

// SignOutEverywhere ends all of a person's sessions and unused links. People may do it to
// themselves, and admins to anyone.
func (s *Service) SignOutEverywhere(ctx context.Context, actor models.Actor, personID int64) error {
	person, err := s.Person(ctx, actor, personID)
	if err != nil {
		return err
	}
	edit := store.Edit{Action: "person.sign_out", Subject: person.Email, TenantID: person.TenantID, OwnAccount: personID == actor.ID}
	return s.store.Change(ctx, actor, edit, func(tx *gorm.DB) error { return endAccess(tx, personID) })
}
