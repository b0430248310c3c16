package auth

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const defaultGroupsClaim = "groups"

// SSOSettings say how people sign in through the installation's OpenID provider. They hold no secret.
type SSOSettings struct {
	Version int64 `json:"version"`
	SSOConnection
	MemberGroup         string      `json:"member_group"`
	ReadOnlyMemberGroup string      `json:"read_only_member_group"`
	Domains             []SSODomain `json:"domains"`
	PasswordsOff        bool        `json:"passwords_off"`
}

// SSOConnection is the part of the settings on which an admin's sign-in depends.
type SSOConnection struct {
	Issuer             string `json:"issuer" doc:"Empty while single sign-on is off"`
	ClientID           string `json:"client_id"`
	ExtraScopes        string `json:"extra_scopes"`
	GroupsClaim        string `json:"groups_claim"`
	AdminGroup         string `json:"admin_group"`
	ReadOnlyAdminGroup string `json:"read_only_admin_group"`
}

// Enabled reports whether single sign-on is set up.
func (c SSOConnection) Enabled() bool { return c.Issuer != "" }

// SSOStatus is the settings, with what an admin needs to know about them.
type SSOStatus struct {
	SSOSettings
	HasClientSecret bool `json:"has_client_secret"`
	Tested          bool `json:"tested" doc:"Whether a full admin has signed in with these settings, through admin_group if that is set"`
}

// ssoConfig is what is stored.
type ssoConfig struct {
	SSOSettings
	SealedSecret string `json:"sealed_secret"`
	// TenantIDs has the id of each tenant in Domains, by its domain.
	TenantIDs map[string]int64 `json:"tenant_ids"`
}

// ssoTest records the settings with which a full admin last signed in.
type ssoTest struct {
	Connection   SSOConnection `json:"connection"`
	SealedSecret string        `json:"sealed_secret"`
}

const (
	ssoSetting     store.Setting[ssoConfig] = "sso"
	ssoTestSetting store.Setting[ssoTest]   = "sso_test"
)

func loadSSO(db *gorm.DB) (ssoConfig, error) {
	config, err := ssoSetting.Get(db)
	config.Version = max(config.Version, 1)
	config.GroupsClaim = cmp.Or(config.GroupsClaim, defaultGroupsClaim)
	return config, err
}

func (c *ssoConfig) asTest() ssoTest { return ssoTest{c.SSOConnection, c.SealedSecret} }

func (c *ssoConfig) status(db *gorm.DB) (SSOStatus, error) {
	test, err := ssoTestSetting.Get(db)
	return SSOStatus{SSOSettings: c.SSOSettings, HasClientSecret: c.SealedSecret != "", Tested: test == c.asTest()}, err
}

// SSO returns the single sign-on settings to an admin.
func (s *Service) SSO(ctx context.Context, actor models.Actor) (SSOStatus, error) {
	if err := actor.RequireAdmin(); err != nil {
		return SSOStatus{}, err
	}
	config, err := loadSSO(s.read(ctx))
	if err != nil {
		return SSOStatus{}, err
	}
	return config.status(s.read(ctx))
}

// SSOChange names the settings to change.
type SSOChange struct {
	Version             *int64                    `json:"version,omitempty" doc:"The version that was read. If it has changed since, the response is 409."`
	Issuer              models.Field[string]      `json:"issuer,omitzero" doc:"The provider's issuer URL"`
	ClientID            models.Field[string]      `json:"client_id,omitzero"`
	ClientSecret        models.Field[string]      `json:"client_secret,omitzero" doc:"Never returned. A public client has none."`
	ExtraScopes         models.Field[string]      `json:"extra_scopes,omitzero" doc:"Asked for beside openid, email and profile. Separate them with spaces."`
	GroupsClaim         models.Field[string]      `json:"groups_claim,omitzero" doc:"groups by default"`
	AdminGroup          models.Field[string]      `json:"admin_group,omitzero"`
	ReadOnlyAdminGroup  models.Field[string]      `json:"read_only_admin_group,omitzero"`
	MemberGroup         models.Field[string]      `json:"member_group,omitzero" doc:"Who gets full access among those at a tenant's domain"`
	ReadOnlyMemberGroup models.Field[string]      `json:"read_only_member_group,omitzero" doc:"If empty, everyone else at a tenant's domain is a read-only member"`
	Domains             models.Field[[]SSODomain] `json:"domains,omitzero" doc:"Replaces the whole list"`
	PasswordsOff        models.Field[bool]        `json:"passwords_off,omitzero" doc:"For admins, and for members at their tenant's domains"`
}

// applyTo makes the change to everything but the secret, and checks the text fields.
func (c *SSOChange) applyTo(settings *SSOSettings) error {
	var errs []error
	applyText := func(name string, field models.Field[string], stored *string) {
		field.Apply(stored, "")
		*stored = strings.TrimSpace(*stored)
		if *stored != "" {
			errs = append(errs, models.CheckName(name, *stored))
		}
	}
	applyText("issuer", c.Issuer, &settings.Issuer)
	applyText("client_id", c.ClientID, &settings.ClientID)
	applyText("extra_scopes", c.ExtraScopes, &settings.ExtraScopes)
	applyText("groups_claim", c.GroupsClaim, &settings.GroupsClaim)
	applyText("admin_group", c.AdminGroup, &settings.AdminGroup)
	applyText("read_only_admin_group", c.ReadOnlyAdminGroup, &settings.ReadOnlyAdminGroup)
	applyText("member_group", c.MemberGroup, &settings.MemberGroup)
	applyText("read_only_member_group", c.ReadOnlyMemberGroup, &settings.ReadOnlyMemberGroup)
	c.Domains.Apply(&settings.Domains, nil)
	c.PasswordsOff.Apply(&settings.PasswordsOff, false)

	settings.Issuer = strings.TrimSuffix(settings.Issuer, "/.well-known/openid-configuration")
	settings.ExtraScopes = strings.Join(strings.Fields(strings.ReplaceAll(settings.ExtraScopes, ",", " ")), " ")
	settings.GroupsClaim = cmp.Or(settings.GroupsClaim, defaultGroupsClaim)
	if settings.ClientID == "" {
		errs = append(errs, models.Invalid("client_id", "must not be empty"))
	}
	return errors.Join(checkIssuer(settings.Issuer), errors.Join(errs...))
}

func checkIssuer(issuer string) error {
	parsed, valid := publicnet.ParseURL(issuer)
	if !valid {
		return models.Invalid("issuer", "must be a web address such as https://accounts.google.com")
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	switch {
	case parsed.Scheme != "https" && parsed.Hostname() != "localhost" && !address.IsLoopback():
		return models.Invalid("issuer", "must start with https://, unless the provider is on this machine")
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return models.Invalid("issuer", "must have no user name, query or fragment")
	}
	return nil
}

// SaveSSO sets single sign-on up, or changes it. It refuses a change that could lock every admin out.
func (s *Service) SaveSSO(ctx context.Context, actor models.Actor, change SSOChange) (status SSOStatus, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return status, err
	}
	// Refresh makes edits take turns with each other, and with the removal of admins.
	edit := store.Edit{Action: "sso.save", Subject: "Single sign-on", Refresh: true}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := loadSSO(tx)
		if err != nil {
			return err
		}
		if err = store.Expect(&models.Versioned{Version: before.Version}, change.Version); err != nil {
			return err
		}
		after := before
		err = errors.Join(change.applyTo(&after.SSOSettings), s.applyClientSecret(&before, &after, change.ClientSecret), after.resolveDomains(tx))
		if err != nil {
			return err
		}
		status, err = after.status(tx)
		if err != nil {
			return err
		}
		if err = checkPasswordsOff(before.SSOSettings, status); err != nil {
			return err
		}
		changes.NoteSecret("client_secret", after.SealedSecret != before.SealedSecret, after.SealedSecret != "")
		err = replaceSSO(tx, &before, &after, changes)
		status.Version = after.Version
		return err
	})
	return status, err
}

// applyClientSecret keeps a stored secret from being sent to an issuer that it was not meant for.
func (s *Service) applyClientSecret(before, after *ssoConfig, secret models.Field[string]) (err error) {
	if !secret.Named {
		if before.SealedSecret != "" && after.Issuer != before.Issuer {
			return models.Invalid("client_secret", "must be entered again when the issuer changes")
		}
		return nil
	}
	var typed string
	secret.Apply(&typed, "")
	after.SealedSecret, err = s.store.Vault.Reseal(before.SealedSecret, strings.TrimSpace(typed))
	return err
}

// checkPasswordsOff lets the client secret be rotated while passwords are off, but nothing else that an admin's sign-in needs.
func checkPasswordsOff(before SSOSettings, after SSOStatus) error {
	switch {
	case !after.PasswordsOff:
		return nil
	case !before.PasswordsOff && !after.Tested:
		return models.Errorf(models.Conflict, "Passwords can be switched off only after a full admin has signed in with these settings, through the admin group if there is one. Save with passwords on, and test the sign-in first.")
	case before.PasswordsOff && before.SSOConnection != after.SSOConnection:
		return models.Errorf(models.Conflict, "That change could lock every admin out. Switch passwords on with it, test the sign-in, and then switch them off again.")
	}
	return nil
}

// DeleteSSO turns single sign-on off and passwords on. It refuses unless a full admin has a password.
func (s *Service) DeleteSSO(ctx context.Context, actor models.Actor) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	edit := store.Edit{Action: "sso.delete", Subject: "Single sign-on", Refresh: true}
	return s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := loadSSO(tx)
		if err != nil {
			return err
		}
		var after ssoConfig
		after.Version = before.Version
		after.GroupsClaim = defaultGroupsClaim
		return keepingAnAdmin(tx, "No full admin has a password, so nobody could sign in. Switch passwords on, and invite an admin to choose one first.", func() error {
			return errors.Join(replaceSSO(tx, &before, &after, changes), ssoTestSetting.Set(tx, ssoTest{}))
		})
	})
}

// replaceSSO stores new settings, and ends the sessions that could not have begun under them.
func replaceSSO(tx *gorm.DB, before, after *ssoConfig, changes *store.Changes) error {
	if err := store.Compare(changes, before.SSOSettings, after.SSOSettings); err != nil || len(*changes) == 0 {
		return err
	}
	after.Version++
	if err := ssoSetting.Set(tx, *after); err != nil {
		return err
	}
	if before.Issuer != after.Issuer { // A subject means something only to its issuer.
		if err := tx.Model(&Person{}).Where("sso_subject <> ''").Update("sso_subject", "").Error; err != nil {
			return err
		}
	}
	err := endSessions(tx, bySSO, func(person Person) bool { return !after.covers(person) })
	if err != nil {
		return err
	}
	return endSessions(tx, byPassword, after.refusesPassword)
}

// endSessions ends the sessions that began by one method, of the people who match.
func endSessions(tx *gorm.DB, method signInMethod, matches func(Person) bool) error {
	var people []Person
	signedIn := tx.Model(&sessionRow{}).Select("person_id").Where("method = ?", method)
	if err := tx.Select("id, email, tenant_id").Where("id IN (?)", signedIn).Find(&people).Error; err != nil {
		return err
	}
	var ids []int64
	for _, person := range people {
		if matches(person) {
			ids = append(ids, person.ID)
		}
	}
	for chunk := range slices.Chunk(ids, store.BatchSize) {
		if err := tx.Where("method = ? AND person_id IN ?", method, chunk).Delete(&sessionRow{}).Error; err != nil {
			return err
		}
	}
	return nil
}
