package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// useGrain is how closely a key's last use is kept. Writing each use would cost a row a call.
const useGrain = time.Minute

var environmentAdmin = models.Actor{Kind: models.AdminKey, Name: models.EnvironmentAdminName}

// knownKey is a key as the cache holds it.
type knownKey struct {
	actor    models.Actor
	limits   KeyLimits
	lastUsed atomic.Int64
}

// KeyIn finds a request's key, where either vendor's SDKs put it.
func KeyIn(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token != "" && strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return cmp.Or(header.Get("X-Api-Key"), header.Get("X-Goog-Api-Key"))
}

// Authenticate returns the actor behind a key, or Unauthorized.
func (s *Service) Authenticate(ctx context.Context, key string) (models.Actor, error) {
	key = strings.TrimSpace(key)
	hash := digestOf(key)
	switch {
	case key == "":
		return models.Actor{}, models.Errorf(models.Unauthorized, "Send a Farecap key in the Authorization header, as Bearer KEY.")
	case s.adminKey != nil && subtle.ConstantTimeCompare(hash[:], s.adminKey[:]) == 1:
		return environmentAdmin, nil
	case !strings.HasPrefix(key, keyPrefix):
		return models.Actor{}, models.Errorf(models.Unauthorized, "That is not a Farecap key. Create one in the panel, or with POST /api/v1/keys.")
	}
	known, err := s.keys.Get(ctx, hash)
	if err != nil {
		return models.Actor{}, err
	}
	if known.limits.Expires != 0 && known.limits.HasExpired(s.store.Clock.Now()) {
		return models.Actor{}, models.Errorf(models.Unauthorized, "That key expired at %s. Ask for a new one.", known.limits.Expires.Time().Format(time.RFC3339))
	}
	s.noteUse(known)
	return known.actor, nil
}

func (s *Service) loadKey(ctx context.Context, hash digest) (*knownKey, error) {
	key, err := store.First[Key](s.read(ctx).Where("hash = ?", hash.String()), "key")
	if models.Is(err, models.NotFound) {
		return nil, errUnknownKey()
	}
	known := &knownKey{actor: key.actor(), limits: key.KeyLimits}
	known.lastUsed.Store(int64(key.LastUsed))
	if err == nil && (known.actor.Spends() || key.Kind == ReaderKey) {
		known.actor.Key, err = termsOf(s.read(ctx), key)
	}
	return known, err
}

func errUnknownKey() error {
	return models.Errorf(models.Unauthorized, "That key is not known. It may have been revoked, or have expired.")
}

func (s *Service) noteUse(key *knownKey) {
	now := s.store.Clock.Now()
	last := key.lastUsed.Load()
	if now.Sub(models.Time(last)) < useGrain || !key.lastUsed.CompareAndSwap(last, int64(now)) {
		return
	}
	s.usedMu.Lock()
	defer s.usedMu.Unlock()
	s.used[key.actor.ID] = now
}

// SaveUse writes when keys were last used on this node. Call it every few seconds, and at shutdown.
func (s *Service) SaveUse(ctx context.Context) error {
	s.usedMu.Lock()
	used := s.used
	s.used = map[int64]models.Time{}
	s.usedMu.Unlock()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(used)), store.BatchSize) {
		err := s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) (err error) {
			for i := 0; i < len(ids) && err == nil; i++ {
				at := used[ids[i]]
				err = tx.Exec("UPDATE api_keys SET last_used = ? WHERE id = ? AND last_used < ?", at, ids[i], at).Error
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
