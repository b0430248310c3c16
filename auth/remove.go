package auth

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// maxListedCredentials bounds each list in Issued.
const maxListedCredentials = 10

// Issued is what one person has made that still works. The lists have only the first few of each count.
type Issued struct {
	Keys     []Key
	KeyCount int64
	// Invitees are the emails that their unused invitations are for.
	Invitees        []string
	InvitationCount int64
}

// personBehind returns the id of the person that an actor is, or of the one who made its key, or 0.
func personBehind(tx *gorm.DB, actor models.Actor) (id int64, err error) {
	if isPerson(actor) {
		return actor.ID, nil
	}
	err = tx.Model(&Key{}).Select("creator_id").Where("id = ?", actor.ID).Scan(&id).Error
	return id, err
}

func madeBy(db *gorm.DB, personID int64) *gorm.DB {
	return db.Where("creator_id <> 0 AND creator_id = ?", personID)
}

// IssuedBy returns to an admin the keys and invitations that removing a person would revoke.
func (s *Service) IssuedBy(ctx context.Context, actor models.Actor, personID int64) (issued Issued, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return issued, err
	}
	keys := madeBy(s.read(ctx).Model(&Key{}), personID).Session(&gorm.Session{})
	invitations := madeBy(s.read(ctx).Table("links"), personID).Joins("JOIN people ON people.id = person_id").
		Where("purpose = ? AND expires > ?", Invitation, s.store.Clock.Now()).Session(&gorm.Session{})
	err = errors.Join(
		keys.Count(&issued.KeyCount).Error,
		keys.Order("kind <> 'admin', id DESC").Limit(maxListedCredentials).Find(&issued.Keys).Error,
		invitations.Count(&issued.InvitationCount).Error,
		invitations.Order("expires DESC").Limit(maxListedCredentials).Pluck("email", &issued.Invitees).Error,
	)
	return issued, err
}

// Remove takes away a person's access at once, and revokes the links that they made and, unless
// keepKeys is set, their keys. It refuses to remove the last admin who can sign in.
func (s *Service) Remove(ctx context.Context, actor models.Actor, id int64, keepKeys bool) error {
	person, err := s.Person(ctx, actor, id)
	if err = cmp.Or(actor.RequireAdmin(), err); err != nil {
		return err
	}
	// Refresh drops the cached keys, and makes two admins who remove each other take turns.
	edit := store.Edit{Action: "person.remove", Subject: person.Email, TenantID: person.TenantID, Refresh: true}
	return s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		err := keepingAnAdmin(tx, lastAdminMessage, func() error { return s.deletePerson(tx, person) })
		if err != nil || keepKeys {
			return err
		}
		revoked := madeBy(tx, id).Delete(&Key{})
		if revoked.RowsAffected > 0 {
			*changes = store.Changes{{Field: "keys_revoked", After: strconv.FormatInt(revoked.RowsAffected, 10)}}
		}
		return revoked.Error
	})
}

func (s *Service) deletePerson(tx *gorm.DB, person Person) error {
	return errors.Join(
		tx.Delete(&Person{}, person.ID).Error,
		tx.Clauses(clause.OnConflict{DoNothing: true}).Create(s.removalOf(person)).Error,
		revokeLinksMadeBy(tx, person.ID),
	)
}

// revokeLinksMadeBy ends the links that a person made, of which they may have copies, and the sessions that those began.
func revokeLinksMadeBy(tx *gorm.DB, personID int64) error {
	return errors.Join(madeBy(tx, personID).Delete(&linkRow{}).Error, madeBy(tx, personID).Delete(&sessionRow{}).Error)
}
