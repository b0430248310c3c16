package auth

import (
	"cmp"
	"context"
	"errors"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

func deadLink() error {
	return models.Errorf(models.NotFound, "This link has been used or has expired. Ask for a new one.")
}

// findLink returns a live link, and the person that it is for, who is nobody yet in Setup.
func (s *Service) findLink(ctx context.Context, token string) (row linkRow, person Person, err error) {
	row, err = store.First[linkRow](s.read(ctx).Where("hash = ? AND expires > ?", digestOf(token).String(), s.store.Clock.Now()), "link")
	if err == nil && row.PersonID != nil {
		person, err = store.First[Person](s.read(ctx).Where("id = ?", *row.PersonID), "person")
	}
	if models.Is(err, models.NotFound) {
		err = deadLink()
	}
	return row, person, err
}

// Peek says what a link is for, without using it up. A dead one is NotFound.
func (s *Service) Peek(ctx context.Context, token string) (Link, error) {
	row, person, err := s.findLink(ctx, token)
	if err != nil {
		return Link{}, err
	}
	link := Link{Token: token, Purpose: row.Purpose, Email: person.Email, Expires: row.Expires.Time()}
	link.NeedsSSO, err = s.needsSSO(ctx, row.Purpose, person)
	return link, err
}

// needsSSO reports whether a link is of no use because passwords are off. Links from the server's console always work.
func (s *Service) needsSSO(ctx context.Context, purpose Purpose, person Person) (bool, error) {
	if purpose == Setup || purpose == Recovery || purpose == SignInOnce {
		return false, nil
	}
	return s.PasswordIsOff(ctx, person)
}

// Redeem uses a link up and starts a session. typed has what the link's Purpose asks for; if that
// is refused, the link still works.
func (s *Service) Redeem(ctx context.Context, token string, typed Credentials) (session Session, err error) {
	row, person, err := s.findLink(ctx, token)
	if err != nil {
		return session, err
	}
	if needed, err := s.needsSSO(ctx, row.Purpose, person); needed || err != nil {
		return session, cmp.Or(err, passwordsAreOff())
	}
	var emailErr, passwordErr error
	if row.Purpose == Setup {
		person.Invited = true
		person.Email, emailErr = parseEmail(typed.Email)
	}
	if row.Purpose != SignInOnce {
		person.PasswordHash, passwordErr = s.hasher.hashNew(ctx, typed.Password)
	}
	if err = errors.Join(emailErr, passwordErr); err != nil {
		return session, err
	}
	// Refresh makes two set-ups take turns, so that only one finds no admin.
	edit := store.Edit{Action: "person." + string(row.Purpose), Subject: person.Email, TenantID: person.TenantID, Refresh: row.Purpose == Setup, OwnAccount: true}
	err = s.store.Change(ctx, person.actor(), edit, func(tx *gorm.DB) (err error) {
		if used := tx.Where("hash = ?", row.Hash).Delete(&linkRow{}); used.RowsAffected == 0 {
			return cmp.Or(used.Error, deadLink())
		}
		if row.Purpose == SignInOnce {
			session, err = s.startSession(tx, person, sessionRow{Method: byLink, KeyID: row.KeyID, CreatorID: row.CreatorID, ReadOnly: row.ReadOnly}, linkSessionLife)
		} else {
			session, err = s.join(tx, row.Purpose, person)
		}
		return err
	})
	return session, err
}

// join stores the password that a person has chosen. Once an admin has one, every set-up link is dead.
func (s *Service) join(tx *gorm.DB, purpose Purpose, person Person) (session Session, err error) {
	hash := person.PasswordHash
	if purpose == Setup {
		if needed, err := needsSetup(tx); !needed {
			return session, cmp.Or(err, deadLink())
		}
		person, err = s.enrol(tx, person)
	}
	if err == nil && person.TenantID == 0 && !person.ReadOnly {
		err = endSetup(tx)
	}
	if err == nil {
		err = setPassword(tx, person.ID, hash)
	}
	if err != nil {
		return session, err
	}
	sso, err := loadSSO(tx)
	if err != nil {
		return session, err
	}
	if sso.refusesPassword(person) { // A recovered admin gets in this once, to repair single sign-on.
		return s.startSession(tx, person, sessionRow{Method: byLink}, linkSessionLife)
	}
	return s.startSession(tx, person, sessionRow{Method: byPassword}, passwordSessionLife)
}
