package auth

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// access is what the settings give an identity to one account.
type access int

const (
	noAccess access = iota
	// domainAccess is read-only access for being at a tenant's domain. An invitation overrides it.
	domainAccess
	readOnlyAccess
	fullAccess
)

func (c *ssoConfig) usesGroups() bool {
	return c.AdminGroup+c.ReadOnlyAdminGroup+c.MemberGroup+c.ReadOnlyMemberGroup != ""
}

// accessTo returns an identity's access to the admins' accounts, or to those of its domain's tenant.
func (c *ssoConfig) accessTo(who identity, tenantID int64) access {
	fullGroup := c.MemberGroup
	readOnlyGroup := c.ReadOnlyMemberGroup
	if tenantID == 0 {
		fullGroup = c.AdminGroup
		readOnlyGroup = c.ReadOnlyAdminGroup
	}
	switch {
	case fullGroup != "" && slices.Contains(who.groups, fullGroup):
		return fullAccess
	case readOnlyGroup != "" && slices.Contains(who.groups, readOnlyGroup):
		return readOnlyAccess
	case readOnlyGroup == "" && tenantID != 0:
		return domainAccess
	}
	return noAccess
}

// admit starts a session as an admin if the identity may be one, and otherwise as a member of its domain's tenant.
func (s *Service) admit(ctx context.Context, config *ssoConfig, who identity) (Session, error) {
	refusal := noAccessError(config, who)
	for _, tenantID := range slices.Compact([]int64{0, config.tenantOf(who.email)}) {
		person := Person{Email: who.email, TenantID: tenantID}
		err := s.read(ctx).Where("tenant_id = ? AND email = ?", tenantID, who.email).Limit(1).Find(&person).Error
		if err != nil {
			return Session{}, err
		}
		allowed := config.accessTo(who, tenantID)
		isInvited := person.Invited && !person.SSOManaged
		switch {
		case person.SSOSubject != "" && person.SSOSubject != who.subject:
			return Session{}, models.Errorf(models.Forbidden, "%s was used here by another account at the provider. Ask an admin to remove it and invite you.", who.email)
		case allowed != noAccess || isInvited:
			session, err := s.startSSOSession(ctx, config, who, person, allowed)
			if !models.Is(err, models.Forbidden) {
				return session, err
			}
			refusal = err
		case person.SSOManaged:
			if err = s.revokeAccess(ctx, person); err != nil {
				return Session{}, err
			}
		}
	}
	return Session{}, refusal
}

func noAccessError(config *ssoConfig, who identity) error {
	return models.Errorf(models.Forbidden, "%s has no access to Farecap. Ask an admin for it.%s", who.email, config.groupsSentence(who))
}

// startSSOSession adds or updates a person, and signs them in. It is Forbidden if an admin has removed them.
func (s *Service) startSSOSession(ctx context.Context, config *ssoConfig, who identity, person Person, allowed access) (session Session, err error) {
	before := person
	if allowed > domainAccess || !person.Invited || person.SSOManaged {
		person.SSOManaged = true
		person.ReadOnly = allowed != fullAccess
	}
	person.Invited = true
	person.SSOSubject = who.subject
	edit := store.Edit{Action: "person.single_sign_on", Subject: person.Email, TenantID: person.TenantID, OwnAccount: true}
	err = s.store.Revise(ctx, person.actor(), edit, func(tx *gorm.DB, changes *store.Changes) error {
		if err := s.checkNotRemoved(tx, person); err != nil {
			return err
		}
		row := sessionRow{Method: bySSO}
		isLast, err := isLastPasswordAdmin(tx, before)
		if err != nil {
			return err
		}
		if isLast && person.ReadOnly {
			row.ReadOnly = true
			person.ReadOnly = false
		}
		if before.ID == 0 || before.ReadOnly != person.ReadOnly {
			*changes = store.Changes{{Field: "role", Before: before.role(), After: person.role()}}
		}
		if err = s.saveSSOPerson(tx, &person); err != nil {
			return err
		}
		session, err = s.startSession(tx, person, row, ssoSessionLife)
		if err != nil || !session.Actor.IsAdmin() || session.Actor.ReadOnly {
			return err
		}
		if allowed != fullAccess && config.AdminGroup != "" { // An invitation says nothing of whether the group is right.
			return endSetup(tx)
		}
		return errors.Join(ssoTestSetting.Set(tx, config.asTest()), endSetup(tx))
	})
	return session, err
}

func (s *Service) saveSSOPerson(tx *gorm.DB, person *Person) error {
	if person.ID == 0 {
		enrolled, err := s.enrol(tx, *person)
		person.ID = enrolled.ID
		return err
	}
	if err := tx.Select("invited", "read_only", "sso_subject", "sso_managed").Updates(person).Error; err != nil || !person.ReadOnly {
		return err
	}
	return revokeLinksMadeBy(tx, person.ID)
}

// revokeAccess ends every way in of a person whose groups no longer give them access. They stay listed, with their keys.
func (s *Service) revokeAccess(ctx context.Context, person Person) error {
	isLast, err := isLastPasswordAdmin(s.read(ctx), person)
	if err != nil || isLast {
		return err
	}
	edit := store.Edit{Action: "person.access_lost", Subject: person.Email, TenantID: person.TenantID}
	return s.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error {
		return errors.Join(
			tx.Select("sso_subject", "password_hash", "topics").Updates(&Person{ID: person.ID}).Error,
			endAccess(tx, person.ID),
			revokeLinksMadeBy(tx, person.ID),
		)
	})
}

// isLastPasswordAdmin reports whether a person is the only full admin, and can sign in with a password. A mistake
// in the groups must not take that away, or nobody could correct it.
func isLastPasswordAdmin(db *gorm.DB, person Person) (bool, error) {
	if person.TenantID != 0 || person.ReadOnly || !person.HasPassword() {
		return false, nil
	}
	config, err := loadSSO(db)
	if err != nil || config.PasswordsOff {
		return false, err
	}
	var others int64
	err = fullAdmins(db).Where("id <> ?", person.ID).Count(&others).Error
	return others == 0, err
}

// removedPerson keeps single sign-on from adding someone again, until they are invited.
type removedPerson struct {
	TenantID  int64
	EmailHash string
}

func (removedPerson) TableName() string { return "removed_people" }

func (s *Service) removalOf(person Person) *removedPerson {
	return &removedPerson{TenantID: person.TenantID, EmailHash: s.store.Vault.Pseudonym("removed\n" + person.Email)}
}

func (s *Service) whereRemoved(tx *gorm.DB, person Person) *gorm.DB {
	return tx.Model(&removedPerson{}).Where(s.removalOf(person), "TenantID", "EmailHash")
}

func (s *Service) checkNotRemoved(tx *gorm.DB, person Person) error {
	var removals int64
	if err := s.whereRemoved(tx, person).Count(&removals).Error; err != nil || removals == 0 {
		return err
	}
	return models.Errorf(models.Forbidden, "An admin removed %s. Ask one to invite you again.", person.Email)
}
