// Package auth turns keys, passwords, single sign-on, links and sessions into an Actor. It stores only their hashes.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MinAdminKeyLength is the fewest characters that FARECAP_ADMIN_KEY may have.
const MinAdminKeyLength = 32

// Service is the installation's keys and people.
type Service struct {
	// FindModel, if set, returns the code unknown_model for a model that can't be called. Set it before the first call.
	FindModel func(ctx context.Context, name string) error

	store *store.Store
	// adminKey is nil when there is none.
	adminKey *digest
	keys     *store.Cache[digest, *knownKey]
	origins  *store.Cache[struct{}, BrowserOrigins]
	hasher   *hasher
	// discovery is what the OpenID provider last published, or nil.
	discovery atomic.Pointer[discovery]

	// used holds the last use of keys, by id, until SaveUse writes them.
	usedMu sync.Mutex
	used   map[int64]models.Time
}

// New makes the service. adminKey is FARECAP_ADMIN_KEY, or empty.
func New(st *store.Store, adminKey string) (*Service, error) {
	s := &Service{store: st, hasher: newHasher(), used: map[int64]models.Time{}}
	s.keys = store.NewTenantCache(st, s.loadKey, func(key *knownKey) int64 { return key.actor.TenantID })
	s.origins = newOriginsCache(st)
	if adminKey = strings.TrimSpace(adminKey); adminKey != "" {
		if utf8.RuneCountInString(adminKey) < MinAdminKeyLength {
			return nil, errors.New("FARECAP_ADMIN_KEY must have 32 characters or more: make one with `openssl rand -hex 32`")
		}
		s.adminKey = new(digestOf(adminKey))
	}
	return s, nil
}

// digest is the hash of a key or a token. Those are random and long, so a fast hash will do.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func (d digest) String() string { return hex.EncodeToString(d[:]) }

// newToken returns a secret of 130 random bits, and the hash to store.
func newToken(prefix string) (token, hash string) {
	token = prefix + strings.ToLower(rand.Text())
	return token, digestOf(token).String()
}

func (s *Service) read(ctx context.Context) *gorm.DB { return s.store.Read.WithContext(ctx) }

// RunKeyLife is how long a run key lasts without being used.
const RunKeyLife = 30 * 24 * time.Hour

// CleanUp deletes what has expired: sessions, links, counts of sign-in attempts, idle run keys, and keys that expired
// a while ago: a day if a key made them, and otherwise 30 days.
func (s *Service) CleanUp(ctx context.Context) error {
	db := s.store.Write.WithContext(ctx)
	now := s.store.Clock.Now()
	errs := []error{s.SaveUse(ctx)}
	for _, table := range []string{"sessions", "links", "sign_in_attempts"} {
		errs = append(errs, db.Exec("DELETE FROM "+table+" WHERE expires <= ?", now).Error)
	}
	stale := now.Add(-RunKeyLife)
	errs = append(errs, store.DeleteInBatches(ctx, s.store, "api_keys", "kind = 'run' AND created <= ? AND last_used <= ?", stale, stale))
	const expired = "expires <> 0 AND expires <= ? AND (parent_id IS NOT NULL OR expires <= ?)"
	errs = append(errs, store.DeleteInBatches(ctx, s.store, "api_keys", expired, now.Add(-24*time.Hour), stale))
	return errors.Join(errs...)
}
