package email

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/mail"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// Security is how the connection to the server is encrypted.
type Security string

// The kinds of security. There is no falling back from one to another.
const (
	StartTLS     Security = "starttls"
	ImplicitTLS  Security = "tls"
	NoEncryption Security = "none"
)

var defaultPorts = map[Security]int64{StartTLS: 587, ImplicitTLS: 465, NoEncryption: 25}

// Settings name the SMTP server. They hold no secret.
type Settings struct {
	Version     int64    `json:"version"`
	Host        string   `json:"host" doc:"Empty while email is off"`
	Port        int64    `json:"port" doc:"0 for the usual port of the security"`
	Security    Security `json:"security" enum:"starttls,tls,none"`
	Username    string   `json:"username"`
	HasPassword bool     `json:"has_password"`
	From        string   `json:"from"`
}

// Enabled reports whether email is set up.
func (s Settings) Enabled() bool { return s.Host != "" }

func (s Settings) port() int64 { return cmp.Or(s.Port, defaultPorts[s.Security]) }

// server is what is stored.
type server struct {
	Settings
	SealedPassword string `json:"sealed_password"`
}

const serverSetting store.Setting[server] = "smtp"

func loadServer(db *gorm.DB) (server, error) {
	stored, err := serverSetting.Get(db)
	stored.Version = max(stored.Version, 1)
	stored.Security = cmp.Or(stored.Security, StartTLS)
	return stored, err
}

// Enabled reports whether email is set up.
func Enabled(db *gorm.DB) (bool, error) {
	stored, err := loadServer(db)
	return stored.Enabled(), err
}

// Settings returns the SMTP settings to an admin.
func (s *Service) Settings(ctx context.Context, actor models.Actor) (Settings, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Settings{}, err
	}
	stored, err := loadServer(s.store.Read.WithContext(ctx))
	return stored.Settings, err
}

// Change names the settings to change.
type Change struct {
	Version  *int64                 `json:"version,omitempty" doc:"The version that was read. If it has changed since, the response is 409."`
	Host     models.Field[string]   `json:"host,omitzero"`
	Port     models.Field[int64]    `json:"port,omitzero" doc:"By default 587 for starttls, 465 for tls and 25 for none"`
	Security models.Field[Security] `json:"security,omitzero" doc:"starttls, tls or none. starttls by default."`
	Username models.Field[string]   `json:"username,omitzero"`
	Password models.Field[string]   `json:"password,omitzero" doc:"Never returned"`
	From     models.Field[string]   `json:"from,omitzero" doc:"Such as Farecap <farecap@example.com>"`
}

func (c *Change) applyTo(settings *Settings) {
	c.Host.Apply(&settings.Host, "")
	c.Port.Apply(&settings.Port, 0)
	c.Security.Apply(&settings.Security, StartTLS)
	c.Username.Apply(&settings.Username, "")
	c.From.Apply(&settings.From, "")
	settings.Host = strings.ToLower(strings.TrimSpace(settings.Host))
	settings.Username = strings.TrimSpace(settings.Username)
	settings.From = strings.TrimSpace(settings.From)
}

// localHosts are those to which the SMTP library sends a password without encryption.
var localHosts = []string{"localhost", "127.0.0.1", "::1"}

// hostNames allows the underscores of containers' names.
var hostNames = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.VerifyDNSLength(true))

func isHost(text string) bool {
	if _, err := netip.ParseAddr(text); err == nil {
		return true
	}
	_, err := hostNames.ToASCII(text)
	return err == nil && !strings.ContainsAny(text, ":/@ \t\r\n")
}

func (s Settings) check() error {
	var errs []error
	if !isHost(s.Host) {
		errs = append(errs, models.Invalid("host", "must be a name such as smtp.example.com, with no port"))
	}
	if s.Port < 0 || s.Port > math.MaxUint16 {
		errs = append(errs, models.Invalid("port", "must be from 1 to 65535"))
	}
	switch {
	case defaultPorts[s.Security] == 0:
		errs = append(errs, models.Invalid("security", "must be starttls, tls or none"))
	case s.Port == defaultPorts[ImplicitTLS] && s.Security != ImplicitTLS:
		errs = append(errs, models.Invalid("security", "must be TLS on port 465"))
	case s.Security == NoEncryption && s.HasPassword && !slices.Contains(localHosts, s.Host):
		errs = append(errs, models.Invalid("security", "must be STARTTLS or TLS to send a password to another machine"))
	}
	switch {
	case s.Username != "" && !s.HasPassword:
		errs = append(errs, models.Invalid("password", "is needed with a username"))
	case s.Username != "" || s.HasPassword:
		errs = append(errs, models.CheckName("username", s.Username))
	}
	if _, err := mail.ParseAddress(s.From); err != nil || models.CheckName("from", s.From) != nil {
		errs = append(errs, models.Invalid("from", "must be an address such as Farecap <farecap@example.com>"))
	}
	return errors.Join(errs...)
}

// applyPassword keeps a stored password from being sent to a server that it was not meant for.
func (s *Service) applyPassword(before, after *server, password models.Field[string]) (err error) {
	if !password.Named {
		if before.HasPassword && after.Host != before.Host {
			return models.Invalid("password", "must be entered again when the server changes")
		}
		return nil
	}
	var typed string
	password.Apply(&typed, "")
	after.SealedPassword, err = s.store.Vault.Reseal(before.SealedPassword, strings.TrimSpace(typed))
	after.HasPassword = after.SealedPassword != ""
	return err
}

// Save sets email up, or changes its server. Whatever is waiting is tried at once.
func (s *Service) Save(ctx context.Context, actor models.Actor, change Change) (settings Settings, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return settings, err
	}
	// Refresh makes two edits take turns.
	edit := store.Edit{Action: "email.save", Subject: "Email", Refresh: true, Signal: store.Queued}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := loadServer(tx)
		if err != nil {
			return err
		}
		if err = store.Expect(&models.Versioned{Version: before.Version}, change.Version); err != nil {
			return err
		}
		after := before
		change.applyTo(&after.Settings)
		err = s.applyPassword(&before, &after, change.Password)
		if err = errors.Join(err, after.check()); err != nil {
			return err
		}
		if after != before {
			after.Version++
		}
		changes.NoteSecret("password", after.SealedPassword != before.SealedPassword, after.HasPassword)
		settings = after.Settings
		return errors.Join(serverSetting.Set(tx, after), store.Compare(changes, before.Settings, after.Settings), s.makeDue(tx, Pending))
	})
	return settings, err
}

// Delete turns email off, and discards what has not been sent.
func (s *Service) Delete(ctx context.Context, actor models.Actor) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	return s.store.Change(ctx, actor, store.Edit{Action: "email.delete", Subject: "Email", Refresh: true}, func(tx *gorm.DB) error {
		before, err := loadServer(tx)
		if err != nil {
			return err
		}
		off := server{Settings: Settings{Version: before.Version + 1}}
		return errors.Join(serverSetting.Set(tx, off), tx.Where("status <> ?", Sent).Delete(&Message{}).Error)
	})
}
