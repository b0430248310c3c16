// Package signing has what webhooks share in both directions: their secrets and their signatures.
package signing

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
)

const secretPrefix = "whsec_"

// SecretRule says what IsSecret requires. It reads on from the name of a field.
const SecretRule = "must be whsec_ and the base64 of 24 to 64 random bytes"

// NewSecret returns a random secret in the form that Standard Webhooks libraries take.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// IsSecret reports whether text is a secret of the form and length that Standard Webhooks specifies.
func IsSecret(text string) bool {
	encoded, hasPrefix := strings.CutPrefix(text, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	return hasPrefix && err == nil && len(key) >= 24 && len(key) <= 64
}
