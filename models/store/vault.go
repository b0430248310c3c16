package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// SecretFile holds the encryption secret, in the data folder, when none is given.
const SecretFile = "secret"

// Vault encrypts the secrets that Farecap must be able to read back: providers', Stripe's, webhooks'.
type Vault struct {
	aead         cipher.AEAD
	pseudonymKey []byte
}

// NewVault derives a key from a secret.
func NewVault(secret string) (*Vault, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), nil, "farecap vault", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	pseudonymKey, err := hkdf.Key(sha256.New, []byte(secret), nil, "farecap pseudonyms", 32)
	return &Vault{aead, pseudonymKey}, err
}

// Pseudonym returns 32 hex digits that stand for a name, and that nobody without the secret can work out.
func (v *Vault) Pseudonym(name string) string {
	mac := hmac.New(sha256.New, v.pseudonymKey)
	mac.Write([]byte(name))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Seal encrypts a secret for a text column. Nothing stays nothing.
func (v *Vault) Seal(secret string) string {
	if secret == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString(v.aead.Seal(nil, nil, []byte(secret), nil))
}

// Reseal is Seal for a secret that replaces a stored one. If the two are the same it returns the stored text, so that
// comparing sealed texts tells whether the secret has changed.
func (v *Vault) Reseal(sealed, secret string) (string, error) {
	stored, err := v.Open(sealed)
	if err != nil || stored == secret {
		return sealed, err
	}
	return v.Seal(secret), nil
}

// Open decrypts what Seal made.
func (v *Vault) Open(sealed string) (string, error) {
	if sealed == "" {
		return "", nil
	}
	raw, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		raw, err = v.aead.Open(nil, nil, raw, nil)
	}
	if err != nil {
		return "", fmt.Errorf("decrypt a stored secret: %w", err)
	}
	return string(raw), nil
}

// openVault refuses a secret that is not the one that this database was made with.
func (s *Store) openVault(ctx context.Context) error {
	secret, err := s.config.secret()
	if err != nil {
		return err
	}
	s.Vault, err = NewVault(secret)
	if err != nil {
		return err
	}
	db := s.Write.WithContext(ctx)
	if err = db.Exec("UPDATE installation SET secret_check = ? WHERE secret_check = ''", s.Vault.Seal("farecap")).Error; err != nil {
		return err
	}
	var check string
	if err = db.Raw("SELECT secret_check FROM installation").Scan(&check).Error; err != nil {
		return err
	}
	if _, err = s.Vault.Open(check); err != nil {
		return errors.New("this database was made with another secret: set FARECAP_SECRET to that one, the same on every node")
	}
	return nil
}

func (c Config) secret() (string, error) {
	if c.Secret != "" {
		return c.Secret, nil
	}
	path := filepath.Join(c.Dir, SecretFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		if err = keepSecret(path, rand.Text()+rand.Text()); err == nil {
			text, err = os.ReadFile(path)
		}
	}
	return strings.TrimSpace(string(text)), err
}

// keepSecret links a finished file into place, so that two starts at once agree on one secret.
func keepSecret(path, secret string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), SecretFile)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(secret + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		if err = os.Link(draft.Name(), path); errors.Is(err, os.ErrExist) {
			err = nil
		}
		syncFolderOf(path)
	}
	return errors.Join(err, os.Remove(draft.Name()))
}
