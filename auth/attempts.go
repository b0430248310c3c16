package auth

import (
	"context"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
)

// The wrong passwords allowed in one window. The limit for an email alone is the higher, so that
// one stranger can't lock its owner out.
const (
	attemptWindow     = 15 * time.Minute
	triesPerPair      = 10
	triesPerEmail     = 50
	triesPerAddress   = 100
	ipv6HouseholdBits = 64
)

// The password resets that can be asked for in one window.
const (
	resetsPerEmail   = 3
	resetsPerAddress = 20
)

// attempt counts the tries of one subject. It is a row, so that all nodes share it.
type attempt struct {
	Subject string
	Tries   int64
	Expires models.Time
}

func (attempt) TableName() string { return "sign_in_attempts" }

// subjectOf names what is counted: an email from an IP address, where either may be "*" for any.
func subjectOf(email, address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip.WithZone(""), ipv6HouseholdBits).Masked().String()
	}
	return digestOf(email + "\n" + address).String()
}

// attemptLimits returns the most tries for each subject that an attempt counts against.
func attemptLimits(email, address string) map[string]int64 {
	return map[string]int64{subjectOf(email, address): triesPerPair, subjectOf(email, "*"): triesPerEmail, subjectOf("*", address): triesPerAddress}
}

// resetLimits is attemptLimits for a request to reset a password.
func resetLimits(email, address string) map[string]int64 {
	return map[string]int64{"reset " + subjectOf(email, "*"): resetsPerEmail, "reset " + subjectOf("*", address): resetsPerAddress}
}

// guess runs a check of a password, unless there have been too many wrong ones.
func (s *Service) guess(ctx context.Context, email, address string, right func() bool) (bool, error) {
	var matched bool
	limits := attemptLimits(email, address)
	err := s.hasher.do(ctx, func() error {
		if err := s.checkAttempts(ctx, limits, "Too many wrong passwords."); err != nil {
			return err
		}
		if matched = right(); matched {
			return nil
		}
		// A guess counts even if the guesser hangs up.
		return s.countAttempt(context.WithoutCancel(ctx), limits)
	})
	return matched, err
}

func (s *Service) checkAttempts(ctx context.Context, limits map[string]int64, refusal string) error {
	var attempts []attempt
	now := s.store.Clock.Now()
	err := s.read(ctx).Where("subject IN ? AND expires > ?", slices.Collect(maps.Keys(limits)), now).Order("expires DESC").Find(&attempts).Error
	for _, counted := range attempts {
		if counted.Tries >= limits[counted.Subject] {
			minutes := math.Ceil(counted.Expires.Sub(now).Minutes())
			return models.Errorf(models.RateLimited, "%s Try again in %.0f min.", refusal, minutes)
		}
	}
	return err
}

func (s *Service) countAttempt(ctx context.Context, limits map[string]int64) error {
	const count = `
		INSERT INTO sign_in_attempts AS old (subject, tries, expires) VALUES (?, 1, ?) ON CONFLICT (subject) DO UPDATE SET
			tries = CASE WHEN old.expires > ? THEN old.tries + 1 ELSE 1 END,
			expires = CASE WHEN old.expires > ? THEN old.expires ELSE excluded.expires END`
	now := s.store.Clock.Now()
	return s.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		for _, subject := range slices.Sorted(maps.Keys(limits)) {
			if err := tx.Exec(count, subject, now.Add(attemptWindow), now, now).Error; err != nil {
				return err
			}
		}
		return nil
	})
}
