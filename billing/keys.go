package billing

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// The secrets that were saved in the panel, sealed.
const (
	savedKey            store.Setting[string] = "stripe_key"
	savedWebhookSecrets store.Setting[string] = "stripe_webhook_secrets"
)

// contact is what Stripe last said of the meter. It tells a server without a key, beside a cron job
// that has one, which books to show.
type contact struct {
	Live  bool   `json:"live"`
	Meter string `json:"meter"`
	// Failure is why nothing can be sent at all.
	Failure string `json:"failure"`
}

const lastContact store.Setting[contact] = "stripe_contact"

var (
	keyShape     = regexp.MustCompile(`^[sr]k_(test|live)_\w{1,250}$`)
	secretsShape = regexp.MustCompile(`^(whsec_[\w+/=]{1,250} ?){1,4}$`)

	errNoKey = models.Errorf(models.Conflict, "There is no Stripe key. Set STRIPE_API_KEY, or save a key on the Billing page.")
)

func isLive(key string) bool { return strings.Contains(key, "_live_") }

func (s *Service) secret(ctx context.Context, fromEnvironment string, saved store.Setting[string]) (string, error) {
	if given := strings.TrimSpace(fromEnvironment); given != "" {
		return given, nil
	}
	sealed, err := saved.Get(s.store.Read.WithContext(ctx))
	if err != nil {
		return "", err
	}
	return s.store.Vault.Open(sealed)
}

// Connection describes the link to Stripe, without its secrets.
type Connection struct {
	HasKey, KeyFromEnvironment                     bool
	HasWebhookSecret, WebhookSecretFromEnvironment bool
	Live                                           bool
	// Meter is the meter's id once it has been found. Failure is why nothing can be sent at all.
	Meter, Failure string
}

// Connection says how Farecap is connected to Stripe. It makes no request.
func (s *Service) Connection(ctx context.Context, actor models.Actor) (Connection, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Connection{}, err
	}
	key, keyErr := s.secret(ctx, s.config.Key, savedKey)
	secrets, secretsErr := s.secret(ctx, s.config.WebhookSecrets, savedWebhookSecrets)
	last, err := lastContact.Get(s.store.Read.WithContext(ctx))
	if key != "" && isLive(key) != last.Live {
		last = contact{Live: isLive(key)}
	}
	return Connection{
		HasKey: key != "", KeyFromEnvironment: s.config.Key != "",
		HasWebhookSecret: secrets != "", WebhookSecretFromEnvironment: s.config.WebhookSecrets != "",
		Live: last.Live, Meter: last.Meter, Failure: last.Failure,
	}, cmp.Or(keyErr, secretsErr, err)
}

// SaveKey stores a Stripe key, once Stripe has accepted it.
func (s *Service) SaveKey(ctx context.Context, actor models.Actor, key string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	key = strings.TrimSpace(key)
	switch {
	case s.config.Key != "":
		return models.Invalid("key", "is set by STRIPE_API_KEY: change it there")
	case !keyShape.MatchString(key):
		return models.Invalid("key", "must be a secret or restricted key, which starts with sk_ or rk_")
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	if _, err := s.newClient(key).meters(ctx); err != nil {
		return models.Invalid("key", "could not be checked. %s", strings.TrimSuffix(models.AsError(err).Message, "."))
	}
	return s.store.Change(ctx, actor, store.Edit{Action: "stripe.key", Subject: modeName(isLive(key)), Refresh: true}, func(tx *gorm.DB) error {
		if err := savedKey.Set(tx, s.store.Vault.Seal(key)); err != nil {
			return err
		}
		return lastContact.Set(tx, contact{Live: isLive(key)})
	})
}

// RemoveKey forgets the saved Stripe key. Usage then waits in the ledger, and the books of the key's mode stay on show.
func (s *Service) RemoveKey(ctx context.Context, actor models.Actor) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	if s.config.Key != "" {
		return models.Errorf(models.Conflict, "The key is set by STRIPE_API_KEY. Remove it there.")
	}
	return s.store.Change(ctx, actor, store.Edit{Action: "stripe.key.remove", Subject: "Stripe"}, func(tx *gorm.DB) error {
		return savedKey.Set(tx, "")
	})
}

// SaveWebhookSecrets stores the signing secrets of Stripe's event destinations, given with commas
// or spaces between them.
func (s *Service) SaveWebhookSecrets(ctx context.Context, actor models.Actor, secrets string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	secrets = strings.Join(splitSecrets(secrets), " ")
	switch {
	case s.config.WebhookSecrets != "":
		return models.Invalid("webhook_secret", "is set by STRIPE_WEBHOOK_SECRET: change it there")
	case !secretsShape.MatchString(secrets):
		return models.Invalid("webhook_secret", "must be one to four signing secrets, each starting with whsec_")
	}
	return s.storeWebhookSecrets(ctx, actor, "stripe.webhook_secret", secrets)
}

// RemoveWebhookSecrets forgets the saved signing secrets, after which Stripe's events are refused.
func (s *Service) RemoveWebhookSecrets(ctx context.Context, actor models.Actor) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	if s.config.WebhookSecrets != "" {
		return models.Errorf(models.Conflict, "The signing secrets are set by STRIPE_WEBHOOK_SECRET. Remove them there.")
	}
	return s.storeWebhookSecrets(ctx, actor, "stripe.webhook_secret.remove", "")
}

func (s *Service) storeWebhookSecrets(ctx context.Context, actor models.Actor, action, secrets string) error {
	return s.store.Change(ctx, actor, store.Edit{Action: action, Subject: "Stripe"}, func(tx *gorm.DB) error {
		return savedWebhookSecrets.Set(tx, s.store.Vault.Seal(secrets))
	})
}

func splitSecrets(secrets string) []string {
	return strings.Fields(strings.ReplaceAll(secrets, ",", " "))
}

func modeName(live bool) string {
	if live {
		return "live mode"
	}
	return "test mode"
}
