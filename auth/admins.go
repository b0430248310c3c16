package auth

import (
	"context"

	"gorm.io/gorm"

	"github.com/farecap/farecap/email"
	"github.com/farecap/farecap/models"
)

// fullAdmins selects the admins who can make changes, and have joined by a password or by single sign-on.
func fullAdmins(db *gorm.DB) *gorm.DB {
	return db.Model(&Person{}).Where("tenant_id = 0 AND NOT read_only AND (password_hash <> '' OR sso_subject <> '')")
}

func needsSetup(db *gorm.DB) (bool, error) {
	var admins int64
	err := fullAdmins(db).Count(&admins).Error
	return err == nil && admins == 0, err
}

// NeedsSetup reports whether no full admin has joined yet.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) { return needsSetup(s.read(ctx)) }

// endSetup revokes the set-up links, now that there is a full admin.
func endSetup(tx *gorm.DB) error { return tx.Where("purpose = ?", Setup).Delete(&linkRow{}).Error }

func anAdminCanSignIn(tx *gorm.DB) (bool, error) {
	config, err := loadSSO(tx)
	if err != nil {
		return false, err
	}
	query := fullAdmins(tx)
	if config.PasswordsOff {
		query = query.Where("sso_subject <> ''")
	}
	var admins int64
	err = query.Count(&admins).Error
	return admins > 0, err
}

const lastAdminMessage = "This is the last admin who can sign in. Invite another first."

// keepingAnAdmin makes a change, and refuses it with the message if it leaves no full admin who can sign in.
func keepingAnAdmin(tx *gorm.DB, message string, change func() error) error {
	couldBefore, err := anAdminCanSignIn(tx)
	if err != nil {
		return err
	}
	if err = change(); err != nil || !couldBefore {
		return err
	}
	can, err := anAdminCanSignIn(tx)
	if err != nil || can {
		return err
	}
	return models.Errorf(models.Conflict, "%s", message)
}

// SignInOptions say what the sign-in page offers.
type SignInOptions struct {
	NeedsSetup, SSO, PasswordsOff bool
	// CanReset says that a forgotten password can be reset by email.
	CanReset bool
}

// SignInOptions returns the ways to sign in.
func (s *Service) SignInOptions(ctx context.Context) (SignInOptions, error) {
	config, err := loadSSO(s.read(ctx))
	if err != nil {
		return SignInOptions{}, err
	}
	options := SignInOptions{SSO: config.Enabled(), PasswordsOff: config.PasswordsOff}
	options.CanReset, err = email.Enabled(s.read(ctx))
	if err != nil {
		return options, err
	}
	options.NeedsSetup, err = s.NeedsSetup(ctx)
	return options, err
}
