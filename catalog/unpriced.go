package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	// Callers can invent any number of names, so only so many are reported at a time.
	maxUnpriced          = 100
	maxUnpricedPerTenant = 5
	unpricedKept         = 30 * 24 * time.Hour
	maxSimilarModels     = 8
)

// unpricedError marks the refusal of a model that lacks only a price.
type unpricedError struct{ refusal *models.Error }

func (e unpricedError) Error() string { return e.refusal.Error() }
func (e unpricedError) Unwrap() error { return e.refusal }

type unpricedModel struct {
	Name     string `gorm:"primaryKey"`
	TenantID int64
	At       models.Time
}

// ModelForCall is Model for a name that a tenant's call asks for. If that has no price, it
// looks in the price feed, and failing that tells the admins.
func (c *Catalog) ModelForCall(ctx context.Context, name string, tenantID int64) (*Model, error) {
	model, err := c.Model(ctx, name)
	if !errors.As(err, new(unpricedError)) {
		return model, err
	}
	if refreshErr := c.refreshIfOlder(ctx, minFeedGap); refreshErr != nil {
		return nil, refreshErr
	}
	if model, err = c.Model(ctx, name); errors.As(err, new(unpricedError)) {
		if reportErr := c.reportUnpriced(ctx, name, tenantID); reportErr != nil {
			slog.Warn("an unpriced model could not be reported", "cause", reportErr)
		}
	}
	return model, err
}

func (c *Catalog) reportUnpriced(ctx context.Context, name string, tenantID int64) error {
	open, err := c.openUnpriced(ctx)
	var ofTenant int
	for _, row := range open {
		if row.Name == name {
			return nil
		}
		if row.TenantID == tenantID {
			ofTenant++
		}
	}
	if err != nil || len(open) >= maxUnpriced || ofTenant >= maxUnpricedPerTenant {
		return err
	}
	now := c.store.Clock.Now()
	err = c.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		return errors.Join(
			tx.Where("at < ?", now.Add(-unpricedKept)).Delete(&unpricedModel{}).Error,
			tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&unpricedModel{Name: name, TenantID: tenantID, At: now}).Error,
			store.Raise(tx, models.Alert{
				Type: models.ModelUnpriced, Once: name, At: now,
				Message: "Calls to the model " + name + " are refused, as it has no price. Set its price, or copy another model’s, on the Models page.",
			}),
		)
	})
	c.store.Publish(store.Alerted, 0)
	return err
}

// openUnpriced lists the recently reported names that still can't be called, the latest first.
func (c *Catalog) openUnpriced(ctx context.Context) ([]unpricedModel, error) {
	view, err := c.view(ctx)
	if err != nil {
		return nil, err
	}
	var rows []unpricedModel
	err = c.store.Read.WithContext(ctx).Where("at >= ?", c.store.Clock.Now().Add(-unpricedKept)).Order("at DESC, name").Find(&rows).Error
	return slices.DeleteFunc(rows, func(row unpricedModel) bool { return view.canCall(row.Name) }), err
}

// Unpriced is a model that a call has asked for, and that has no price.
type Unpriced struct {
	Name    string    `json:"name"`
	Asked   time.Time `json:"first_asked_at"`
	Similar []string  `json:"similar" doc:"Priced models with the most similar names, for price_like"`
}

// Unpriced lists for an admin the models that calls were refused for, the latest first.
func (c *Catalog) Unpriced(ctx context.Context, actor models.Actor) ([]Unpriced, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return nil, err
	}
	rows, err := c.openUnpriced(ctx)
	listed := make([]Unpriced, len(rows))
	for at, row := range rows {
		listed[at] = Unpriced{Name: row.Name, Asked: row.At.Time(), Similar: view.similarTo(row.Name)}
	}
	return listed, err
}

// DismissUnpriced takes a model off that list until a call asks for it again.
func (c *Catalog) DismissUnpriced(ctx context.Context, actor models.Actor, name string) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	if err := models.CheckName("name", name); err != nil {
		return err
	}
	return c.store.Change(ctx, actor, store.Edit{Action: "model.dismiss", Subject: name}, func(tx *gorm.DB) error {
		if err := tx.Where("name = ?", name).Delete(&unpricedModel{}).Error; err != nil {
			return err
		}
		return store.Resolve(tx.Where("once = ?", name), models.ModelUnpriced)
	})
}

// similarTo ranks the priced models by the words that their names share with a name and those that they don't, then by how it starts, newest first.
func (v *view) similarTo(name string) []string {
	type candidate struct {
		name                            string
		words, otherWords, commonPrefix int
	}
	wanted := nameWords(name)
	var candidates []candidate
	for _, model := range v.callable() {
		if model.Source == Demo {
			continue
		}
		shared := slices.DeleteFunc(nameWords(model.Name), func(word string) bool { return !slices.Contains(wanted, word) })
		next := candidate{name: model.Name, words: len(shared), otherWords: len(nameWords(model.Name)) - len(shared)}
		for next.commonPrefix < min(len(name), len(model.Name)) && name[next.commonPrefix] == model.Name[next.commonPrefix] {
			next.commonPrefix++
		}
		candidates = append(candidates, next)
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(b.words-a.words, a.otherWords-b.otherWords, b.commonPrefix-a.commonPrefix, strings.Compare(b.name, a.name))
	})
	var names []string
	for _, similar := range candidates[:min(len(candidates), maxSimilarModels)] {
		names = append(names, similar.name)
	}
	return names
}

// nameWords returns the runs of letters in a name, which leaves out its version.
func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(char rune) bool { return char < 'a' || char > 'z' })
}
