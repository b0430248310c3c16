package catalog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"

	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// feedVendor keeps each line as text, so that one which can't be read spoils no other.
type feedVendor struct {
	ID       string           `json:"id"`
	Listings []jsontext.Value `json:"models"`
}

// parseFeed takes the same two forms as LoadPrices.
func parseFeed(data []byte) ([]feedVendor, error) {
	var file struct {
		Vendors []feedVendor `json:"providers"`
	}
	var err error
	if jsontext.Value(data).Kind() == '[' {
		err = json.Unmarshal(data, &file.Vendors)
	} else {
		err = json.Unmarshal(data, &file)
	}
	if err != nil || !slices.ContainsFunc(file.Vendors, func(v feedVendor) bool { return len(v.Listings) > 0 }) {
		return nil, errors.Join(errors.New("it is not a price catalogue"), err)
	}
	return file.Vendors, nil
}

// applyFeed adds the feed's new models, and leaves all else that differs for an admin to approve.
func (c *Catalog) applyFeed(ctx context.Context, feed []feedVendor) error {
	view, err := c.view(ctx)
	if err != nil {
		return err
	}
	var waiting []feedPrice
	if err = c.store.Read.WithContext(ctx).Where("state IN ?", waitingStates).Find(&waiting).Error; err != nil {
		return err
	}
	fresh, outdated := compareRows(view.differences(feed), waiting, c.store.Clock())
	if len(fresh)+len(outdated) == 0 {
		return nil
	}
	edit := store.Edit{Action: "catalogue.fetch", Subject: fmt.Sprintf("%d new or changed prices", len(fresh)), Refresh: true, Signal: store.Alerted}
	return c.store.Change(ctx, models.Farecap, edit, func(tx *gorm.DB) error {
		for some := range slices.Chunk(outdated, store.BatchSize) {
			if err := tx.Where("state IN ?", waitingStates).Delete(&feedPrice{}, some).Error; err != nil {
				return err
			}
		}
		return errors.Join(tx.CreateInBatches(fresh, store.BatchSize).Error, newFeedRevision(tx), c.alertToChanges(tx, view, fresh))
	})
}

// differences returns a row for each line of the feed that is not in force as it stands.
func (v *view) differences(feed []feedVendor) (rows []feedPrice) {
	now := v.clock()
	for _, source := range feed {
		seller := v.prices().vendor(source.ID)
		seen := map[string]bool{}
		for _, text := range source.Listings {
			var listed listing
			if seller == nil || json.Unmarshal(text, &listed) != nil || models.CheckName("id", listed.ID) != nil || seen[listed.ID] {
				continue
			}
			seen[listed.ID] = true
			if state, differs := judgeListing(&listed, seller.lineFor(listed.ID), now); differs {
				rows = append(rows, feedPrice{Vendor: seller.ID, Model: listed.ID, State: state, Date: now.UTC().Format(time.DateOnly), Listing: string(text)})
			}
		}
	}
	return rows
}

// lineFor finds the line that a feed's line would take the place of, or nil.
func (v *vendor) lineFor(id string) *listing {
	for _, listed := range slices.Concat(v.Listings, v.supplements) {
		if listed.ID == id {
			return listed
		}
	}
	return v.find(id)
}

func judgeListing(listed, current *listing, now time.Time) (state feedState, differs bool) {
	_, priced := listed.priceAt(now, standardTier)
	switch {
	case !priced: // Approving it could not make the model callable.
		return "", false
	case current != nil:
		return feedPending, !samePrices(listed, current, now)
	case hasDoubtfulRate(listed):
		return feedPending, true
	}
	return feedAdded, true
}

// hasDoubtfulRate reports whether any of a line's prices would make some tokens free.
func hasDoubtfulRate(listed *listing) bool {
	isZero := func(r budget.Rates) bool {
		return min(r.Input, r.Output, r.CacheRead, r.CacheWrite, r.CacheWrite1h) == 0
	}
	for _, entry := range listed.Prices {
		sheets := []sheet{entry.Sheet}
		for _, variant := range listed.Variants {
			sheets = append(sheets, entry.Sheet.with(variant.Sheet))
		}
		for _, rates := range sheets {
			price, _ := rates.price()
			if rates.Input == nil && price.UnitPrices != (budget.UnitPrices{}) { // It is not priced in tokens.
				continue
			}
			if isZero(price.Rates) || slices.ContainsFunc(price.Tiers, func(tier budget.Tier) bool { return isZero(tier.Rates) }) {
				return true
			}
		}
	}
	return false
}

// samePrices reports whether two lines price every call alike from now on.
func samePrices(a, b *listing, now time.Time) bool {
	if reflect.DeepEqual(a.Prices, b.Prices) && reflect.DeepEqual(a.Variants, b.Variants) {
		return true
	}
	_, _, differs := firstDifference(a, b, now)
	return !differs
}

// firstDifference finds an instant from now on, and a service tier, at which two lines' prices differ.
func firstDifference(a, b *listing, now time.Time) (at time.Time, tier string, differs bool) {
	entries := slices.Concat(a.Prices, b.Prices)
	tiers := []string{standardTier}
	for _, variant := range slices.Concat(a.Variants, b.Variants) {
		entries = append(entries, variant.scheduled)
		if tier := variant.When["service_tier"]; !slices.Contains(tiers, tier) && tier != "default" {
			tiers = append(tiers, tier)
		}
	}
	for _, tier := range tiers {
		for _, at := range changePoints(entries, now) {
			priceA, knownA := a.priceAt(at, tier)
			priceB, knownB := b.priceAt(at, tier)
			if knownA != knownB || knownA && !reflect.DeepEqual(priceA, priceB) {
				return at, tier, true
			}
		}
	}
	return now, standardTier, false
}

// changePoints lists now and each later start date, with every time of day at which a price changes.
func changePoints(entries []scheduled, now time.Time) []time.Time {
	const day = 24 * time.Hour
	days := []time.Time{now}
	for _, entry := range entries {
		if start := time.Unix(int64(entry.Constraint.StartDate), 0); start.After(now) {
			days = append(days, start)
		}
	}
	points := slices.Clone(days)
	for _, entry := range entries {
		for _, first := range days {
			if window := entry.Constraint; window.StartTime != window.EndTime {
				midnight := first.Truncate(day).Add(day)
				points = append(points, midnight.Add(time.Duration(window.StartTime)*time.Second), midnight.Add(time.Duration(window.EndTime)*time.Second))
			}
		}
	}
	return points
}

// compareRows keeps a row that already waits for the same prices, with its id and any refusal. It returns
// the rows to insert, and the ids of the waiting rows that the feed no longer has.
func compareRows(rows, waiting []feedPrice, now time.Time) (fresh []feedPrice, outdated []int64) {
	unmatched := map[[2]string]feedPrice{}
	for _, row := range waiting {
		unmatched[row.key()] = row
	}
	for _, row := range rows {
		if old, found := unmatched[row.key()]; found && samePrices(old.listing(), row.listing(), now) {
			delete(unmatched, row.key())
		} else {
			fresh = append(fresh, row)
		}
	}
	for _, row := range unmatched {
		outdated = append(outdated, row.ID)
	}
	return fresh, outdated
}

func (c *Catalog) alertToChanges(tx *gorm.DB, v *view, fresh []feedPrice) error {
	pending := slices.DeleteFunc(slices.Clone(fresh), func(row feedPrice) bool { return row.State != feedPending || !v.usesVendor(row.Vendor) })
	if len(pending) == 0 {
		return nil
	}
	subject := pending[0].Model
	if len(pending) > 1 {
		subject += fmt.Sprintf(" and %d more", len(pending)-1)
	}
	return store.Raise(tx, models.Alert{
		Type: models.PricesChanged, Once: fmt.Sprint(pending[0].ID), At: c.store.Clock.Now(),
		Message: "The price feed has new prices for " + subject + ". They apply once you approve them on the Models page.",
	})
}
