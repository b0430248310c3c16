package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// PriceChange is a price from the feed that waits for an admin.
type PriceChange struct {
	ID     int64  `json:"id"`
	Vendor string `json:"vendor"`
	Model  string `json:"model"`
	// Current is nil for a model that has no price yet.
	Current  *budget.Price `json:"current,omitzero"`
	Proposed *budget.Price `json:"proposed,omitzero"`
	// From and ServiceTier say where the two differ, if they are the same for a standard call now.
	From        *time.Time `json:"from,omitzero"`
	ServiceTier string     `json:"service_tier,omitzero"`
}

// PriceChanges lists the prices that wait for approval, of the vendors whose prices are in use.
func (c *Catalog) PriceChanges(ctx context.Context, actor models.Actor) ([]PriceChange, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return nil, err
	}
	var rows []feedPrice
	if err = c.store.Read.WithContext(ctx).Where("state = ?", feedPending).Order("vendor, model").Find(&rows).Error; err != nil {
		return nil, err
	}
	var changes []PriceChange
	for _, row := range rows {
		if !view.usesVendor(row.Vendor) {
			continue
		}
		if change, differs := view.describeChange(row); differs {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (v *view) describeChange(row feedPrice) (change PriceChange, differs bool) {
	now := v.clock()
	proposed := row.listing()
	current := v.prices().vendor(row.Vendor).lineFor(row.Model)
	if current == nil {
		current = &listing{}
	}
	at, tier, differs := firstDifference(proposed, current, now)
	change = PriceChange{ID: row.ID, Vendor: row.Vendor, Model: row.Model, ServiceTier: tier}
	if at.After(now) {
		change.From = new(at.UTC())
	}
	if price, known := current.priceAt(at, tier); known {
		change.Current = &price
	}
	if price, known := proposed.priceAt(at, tier); known {
		change.Proposed = &price
	}
	return change, differs
}

// DecidePrices approves or declines waiting prices. A declined one is offered again only if the feed changes it.
// It fails with a Conflict if one no longer waits, so that nobody approves a price that they have not seen.
func (c *Catalog) DecidePrices(ctx context.Context, actor models.Actor, ids []int64, approve bool) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	if len(ids) == 0 {
		return models.Errorf(models.InvalidRequest, "Select at least one price.")
	}
	edit := store.Edit{Action: "catalogue.decline", Subject: fmt.Sprintf("%d prices", len(ids)), Refresh: true}
	if approve {
		edit.Action = "catalogue.approve"
	}
	return c.store.Change(ctx, actor, edit, func(tx *gorm.DB) error {
		for _, id := range ids {
			if err := c.decidePrice(tx, id, approve); err != nil {
				return err
			}
		}
		return errors.Join(newFeedRevision(tx), store.Resolve(tx, models.PricesChanged))
	})
}

func (c *Catalog) decidePrice(tx *gorm.DB, id int64, approve bool) error {
	var row feedPrice
	if err := tx.Where("id = ? AND state = ?", id, feedPending).Find(&row).Error; err != nil {
		return err
	}
	if row.ID == 0 {
		return models.Errorf(models.Conflict, "One of these prices was already approved or declined, or has changed again. Check the list again.")
	}
	if !approve {
		return tx.Model(&row).Update("state", feedDeclined).Error
	}
	if err := tx.Where("vendor = ? AND model = ? AND id <> ?", row.Vendor, row.Model, id).Delete(&feedPrice{}).Error; err != nil {
		return err
	}
	return tx.Model(&row).Updates(feedPrice{State: feedApproved, Date: c.store.Clock().UTC().Format(time.DateOnly)}).Error
}

// dropApprovedPrices lets a catalogue that an admin loads, or goes back to, have the last word on its own models.
func dropApprovedPrices(tx *gorm.DB) error {
	return errors.Join(tx.Model(&feedPrice{}).Where("state = ?", feedApproved).Update("state", feedAdded).Error, newFeedRevision(tx))
}
