package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

type feedState string

const (
	// An added line prices only names that had no price. An approved one replaces the catalogue's.
	feedAdded    feedState = "added"
	feedApproved feedState = "approved"
	feedPending  feedState = "pending"
	feedDeclined feedState = "declined"
)

var waitingStates = []feedState{feedPending, feedDeclined}

// feedPrice is one line of the price feed, as it was on a date.
type feedPrice struct {
	ID            int64 `gorm:"primaryKey"`
	Vendor, Model string
	State         feedState
	Date          string
	Listing       string
}

func (p feedPrice) key() [2]string { return [2]string{p.Vendor, p.Model} }

func (p feedPrice) listing() *listing {
	var listed listing
	_ = json.Unmarshal([]byte(p.Listing), &listed) // It was read once before it was stored. A line with no rates is unpriced.
	return &listed
}

// feedRevision changes with the rows, so that a node need not read them again after other edits.
const feedRevision store.Setting[string] = "price_feed_revision"

func newFeedRevision(tx *gorm.DB) error { return feedRevision.Set(tx, rand.Text()) }

// fedPrices is a catalogue with the feed's lines of one revision.
type fedPrices struct {
	base, merged *priceList
	revision     string
}

// loadPrices returns the prices in force: the catalogue's, with the lines that came from the feed.
func (c *Catalog) loadPrices(tx *gorm.DB) (func() *priceList, error) {
	base, err := c.loadCatalogue(tx)
	revision, revisionErr := feedRevision.Get(tx)
	if err = errors.Join(err, revisionErr); err != nil || revision == "" {
		return base, err
	}
	fed := c.fed.Load()
	if fed == nil || fed.base != base() || fed.revision != revision {
		var rows []feedPrice
		if err = tx.Where("state NOT IN ?", waitingStates).Order("id").Find(&rows).Error; err != nil {
			return nil, err
		}
		fed = &fedPrices{base: base(), merged: base().with(rows), revision: revision}
		c.fed.Store(fed)
	}
	return func() *priceList { return fed.merged }, nil
}

// with returns a copy of the list with the feed's lines, but for those that the list has a later word on.
func (l *priceList) with(rows []feedPrice) *priceList {
	merged := l.clone()
	for _, row := range rows {
		seller := merged.vendor(row.Vendor)
		if seller == nil {
			continue
		}
		current := seller.lineFor(row.Model)
		listed := row.listing()
		listed.vendor = seller
		switch {
		case current == nil:
			seller.supplement(*listed)
		case row.State == feedAdded, row.Date < l.Date && !slices.Contains(current.vendor.supplements, current):
		case current.vendor == seller && current.ID == row.Model:
			*current = *listed
		default:
			seller.Listings = slices.Insert(seller.Listings, 0, listed)
		}
	}
	return merged
}

func (l *priceList) clone() *priceList {
	copied := *l
	copied.Vendors = nil
	for _, original := range l.Vendors {
		seller := *original
		seller.Listings = nil
		seller.supplements = nil
		seller.resells = nil
		for _, listed := range original.Listings {
			seller.Listings = append(seller.Listings, new(*listed))
		}
		for _, listed := range original.supplements {
			seller.supplement(*listed)
		}
		copied.Vendors = append(copied.Vendors, &seller)
	}
	copied.link()
	return &copied
}

// usesVendor reports whether a vendor's prices could apply to any provider's calls.
func (v *view) usesVendor(id string) bool {
	seller := v.prices().vendor(id)
	return seller != nil && slices.ContainsFunc(v.providers, func(p Provider) bool {
		proxiesMaker := p.Vendor == "" && seller.protocol() == p.Protocol && seller.makesModels()
		sellsClaude := p.Protocol == Bedrock && id == vendorAnthropic
		return proxiesMaker || sellsClaude || p.vendor == seller || p.vendor != nil && slices.Contains(p.vendor.resells, seller)
	})
}

func (v *vendor) makesModels() bool {
	return slices.ContainsFunc(v.Listings, func(listed *listing) bool { return v.Makes.matches(listed.ID) })
}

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
