package catalog

import (
	"crypto/rand"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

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
