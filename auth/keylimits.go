package auth

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
)

// maxAllowedModels bounds a key's list of models.
const maxAllowedModels = 200

// KeyLimits are what a key is limited to. The zero value limits nothing. They never change once the key is made.
type KeyLimits struct {
	Caps budget.Caps `gorm:"serializer:json"`
	// AllowedModels is nil when all are allowed.
	AllowedModels []string `gorm:"serializer:json"`
	// User is the end user that all of the key's calls are for, or the only one that it may read.
	User string `gorm:"column:user_label"`
	// Expires is 0 for never.
	Expires models.Time
}

// HasExpired reports whether the key no longer works at an instant.
func (l KeyLimits) HasExpired(now models.Time) bool { return l.Expires != 0 && l.Expires <= now }

// check checks the limits of a new key by themselves.
func (l KeyLimits) check(kind KeyKind, now models.Time) error {
	var errs []error
	if l.HasExpired(now) {
		errs = append(errs, models.Invalid("expires_at", "must be in the future"))
	}
	if field := l.firstSpendingLimit(); field != "" && !kind.Spends() {
		errs = append(errs, models.Invalid(field, "is only for a key that can call models"))
	}
	if l.User != "" && (kind == AdminKey || kind == PortalKey) {
		errs = append(errs, models.Invalid("user", "is only for a reader key, or a key that can call models"))
	}
	if l.User != "" {
		errs = append(errs, models.CheckID("user", l.User))
	}
	if len(l.AllowedModels) > maxAllowedModels {
		return models.Invalid("allowed_models", "may list at most %d models", maxAllowedModels)
	}
	for _, model := range l.AllowedModels {
		errs = append(errs, models.CheckName("allowed_models", model))
	}
	return errors.Join(errs...)
}

func (l KeyLimits) firstSpendingLimit() string {
	switch caps := l.Caps.OfKey(); {
	case caps != nil:
		return caps[0].Name
	case l.AllowedModels != nil:
		return "allowed_models"
	}
	return ""
}

func (l KeyLimits) trimmed() KeyLimits {
	l.User = strings.TrimSpace(l.User)
	l.AllowedModels = slices.Clone(l.AllowedModels)
	for index, model := range l.AllowedModels {
		l.AllowedModels[index] = strings.TrimSpace(model)
	}
	return l
}

// under returns the limits of a key that another key makes. It takes those that it leaves out from its maker, and
// is refused if it names a looser one.
func (l KeyLimits) under(maker KeyLimits) (KeyLimits, error) {
	errs := []error{l.Caps.Within(maker.Caps, "this key's own")}
	if maker.Expires != 0 && l.Expires > maker.Expires {
		errs = append(errs, models.Invalid("expires_at", "must not be after this key's own expiry, %s", maker.Expires.Time().Format(time.RFC3339)))
	}
	if maker.User != "" && l.User != "" && l.User != maker.User {
		errs = append(errs, models.Invalid("user", "must be the user that this key is bound to"))
	}
	for _, model := range l.AllowedModels {
		if maker.AllowedModels != nil && !slices.Contains(maker.AllowedModels, model) {
			errs = append(errs, models.Invalid("allowed_models", "names %q, which this key may not call itself", model))
		}
	}
	l.Caps.Day = cmp.Or(l.Caps.Day, maker.Caps.Day)
	l.Caps.Month = cmp.Or(l.Caps.Month, maker.Caps.Month)
	l.Caps.Total = cmp.Or(l.Caps.Total, maker.Caps.Total)
	l.Expires = cmp.Or(l.Expires, maker.Expires)
	l.User = cmp.Or(l.User, maker.User)
	if l.AllowedModels == nil {
		l.AllowedModels = maker.AllowedModels
	}
	return l, models.JoinErrors(errs...)
}

// limitsUnder is KeyLimits.under for whoever makes a key. A person has no limits to pass on.
func limitsUnder(db *gorm.DB, actor models.Actor, limits KeyLimits) (KeyLimits, error) {
	var maker Key
	if id := keyOf(actor); id != nil {
		if err := db.Where("id = ?", *id).Find(&maker).Error; err != nil {
			return limits, err
		}
	}
	return limits.under(maker.KeyLimits)
}

// termsOf returns a key's limits, with those of its makers.
func termsOf(db *gorm.DB, key Key) (*models.KeyTerms, error) {
	terms := &models.KeyTerms{ID: key.ID, Label: key.label(), User: key.User, AllowedModels: key.AllowedModels, Caps: key.Caps}
	if key.ParentID == nil {
		return terms, nil
	}
	var maker Key
	err := db.Where("id = ?", *key.ParentID).Take(&maker).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, errUnknownKey()
	}
	if err == nil {
		terms.Maker, err = termsOf(db, maker)
	}
	return terms, err
}

// KeyTerms returns, by id, the limits of those of some keys that still exist and have a cap or a list of models.
func KeyTerms(db *gorm.DB, ids []int64) (map[int64]*models.KeyTerms, error) {
	var keys []Key
	if err := db.Where("id IN ? AND (caps <> '{}' OR allowed_models LIKE '[%')", ids).Find(&keys).Error; err != nil {
		return nil, err
	}
	byID := map[int64]*models.KeyTerms{}
	for _, key := range keys {
		terms, err := termsOf(db, key)
		if err != nil {
			return nil, err
		}
		byID[key.ID] = terms
	}
	return byID, nil
}
