package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/farecap/farecap/models"
)

// The lengths that a password may have, in characters.
const (
	MinPasswordLength = 10
	MaxPasswordLength = 256
)

// Each hash takes 19 MiB, so few run at once, and a flood of sign-ins is turned away.
const (
	hashesAtOnce  = 2
	hashesWaiting = 64
)

type hashCost struct{ memoryKiB, passes uint32 }

// currentCost is OWASP's least for Argon2id. Each stored hash names its own, so it can be raised.
var currentCost = hashCost{19 * 1024, 2}

const costFormat = "m=%d,t=%d,p=1"

// hasher admits work that hashes passwords.
type hasher struct{ admitted, running chan struct{} }

func newHasher() *hasher {
	return &hasher{make(chan struct{}, hashesAtOnce+hashesWaiting), make(chan struct{}, hashesAtOnce)}
}

func (h *hasher) do(ctx context.Context, work func() error) error {
	select {
	case h.admitted <- struct{}{}:
		defer func() { <-h.admitted }()
	default:
		return models.Errorf(models.RateLimited, "Too many people are signing in at once. Try again in a moment.")
	}
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// hashNew checks a new password and hashes it.
func (h *hasher) hashNew(ctx context.Context, password string) (hash string, err error) {
	if length := utf8.RuneCountInString(password); length < MinPasswordLength || length > MaxPasswordLength {
		return "", models.Invalid("password", "must have %d to %d characters", MinPasswordLength, MaxPasswordLength)
	}
	if strings.TrimSpace(password) == "" {
		return "", models.Invalid("password", "must not be only spaces")
	}
	err = h.do(ctx, func() error {
		hash = hashPassword(password, []byte(rand.Text()), currentCost)
		return nil
	})
	return hash, err
}

// hashPassword returns the PHC string. It normalises first, as keyboards compose accents differently.
func hashPassword(password string, salt []byte, cost hashCost) string {
	const size = 32
	sum := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, cost.passes, cost.memoryKiB, 1, size)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, cost.memoryKiB, cost.passes, encode(salt), encode(sum))
}

// passwordMatches takes as long when there is no hash, so that timing doesn't tell who has an account.
func passwordMatches(password, hash string) bool {
	cost := currentCost
	salt := []byte(nil)
	if parts := strings.Split(hash, "$"); len(parts) == 6 {
		// A damaged hash fails the comparison below.
		_, _ = fmt.Sscanf(parts[3], costFormat, &cost.memoryKiB, &cost.passes)
		salt, _ = base64.RawStdEncoding.DecodeString(parts[4])
	}
	return subtle.ConstantTimeCompare([]byte(hashPassword(password, salt, cost)), []byte(hash)) == 1
}
