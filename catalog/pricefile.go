package catalog

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// MaxPriceFileBytes is the maximum number of bytes that LoadPrices takes.
const MaxPriceFileBytes = 8 << 20

// scripts/export-prices writes this file. Its licence is in prices.LICENSE.
//
//go:embed prices.json.gz
var builtInFile []byte

var builtIn = sync.OnceValue(func() *priceList {
	list := &priceList{}
	text, err := gzip.NewReader(bytes.NewReader(builtInFile))
	if err == nil {
		err = json.UnmarshalRead(text, list)
	}
	if err != nil {
		panic(fmt.Errorf("the built-in price catalogue is damaged: %w", err))
	}
	list.link()
	list.addOverlay()
	return list
})

type priceFile struct {
	ID   int64 `gorm:"primaryKey"`
	Date string
	Data []byte
}

// Edition describes the price catalogue in use.
type Edition struct {
	Date    string `json:"date" format:"date"`
	Source  string `json:"source"`
	Models  int    `json:"models"`
	BuiltIn bool   `json:"built_in"`
	// Feed is nil unless the price feed is in use.
	Feed *FeedStatus `json:"feed,omitzero"`
}

// Edition tells an admin which price catalogue is in use.
func (c *Catalog) Edition(ctx context.Context, actor models.Actor) (Edition, error) {
	view, err := c.adminView(ctx, actor)
	if err != nil {
		return Edition{}, err
	}
	list := view.prices()
	edition := Edition{Date: list.Date, Source: list.Source, BuiltIn: list.fileID == 0}
	for _, vendor := range list.Vendors {
		edition.Models += len(vendor.Listings)
	}
	if !c.usesFeed(view) {
		return edition, nil
	}
	status, err := feedStatus.Get(c.store.Read.WithContext(ctx))
	edition.Feed = &FeedStatus{Tried: status.Tried.Time(), Fetched: status.Fetched.Time(), Problem: status.Problem}
	return edition, err
}

// LoadPrices replaces the price catalogue on every node. It takes what scripts/export-prices
// writes, or the package's own data.json, which has no date and so gets today's.
func (c *Catalog) LoadPrices(ctx context.Context, actor models.Actor, data []byte) (Edition, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Edition{}, err
	}
	if len(data) > MaxPriceFileBytes {
		return Edition{}, models.Errorf(models.TooLarge, "A price catalogue may be %d MiB at most.", MaxPriceFileBytes>>20)
	}
	list, err := parsePrices(data, c.store.Clock().UTC().Format(time.DateOnly))
	if err != nil {
		return Edition{}, models.Invalid("file", "is not a price catalogue: %.300v", err)
	}
	if list.Date < builtIn().Date {
		return Edition{}, models.Invalid("file", "is from %s, which is older than the built-in catalogue of %s", list.Date, builtIn().Date)
	}
	return c.replacePrices(ctx, actor, list.Date, &priceFile{Date: list.Date, Data: data})
}

// ResetPrices goes back to the built-in price catalogue.
func (c *Catalog) ResetPrices(ctx context.Context, actor models.Actor) (Edition, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Edition{}, err
	}
	return c.replacePrices(ctx, actor, "built-in", nil)
}

func (c *Catalog) replacePrices(ctx context.Context, actor models.Actor, subject string, file *priceFile) (Edition, error) {
	err := c.store.Change(ctx, actor, store.Edit{Action: "catalogue.load", Subject: subject, Refresh: true}, func(tx *gorm.DB) error {
		if err := errors.Join(tx.Exec("DELETE FROM price_files").Error, dropApprovedPrices(tx)); err != nil || file == nil {
			return err
		}
		return tx.Create(file).Error
	})
	if err != nil {
		return Edition{}, err
	}
	return c.Edition(ctx, actor)
}

func parsePrices(data []byte, undated string) (*priceList, error) {
	list := &priceList{}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if jsontext.Value(data).Kind() == '[' {
		err = json.Unmarshal(data, &list.Vendors)
	} else {
		err = json.Unmarshal(data, list)
	}
	if err != nil {
		return nil, err
	}
	list.Date = cmp.Or(list.Date, undated)
	list.Source = cmp.Or(list.Source, "a loaded file")
	if _, err = time.Parse(time.DateOnly, list.Date); err != nil {
		return nil, errors.New("its date is not like 2027-01-15")
	}
	list.link()
	list.addOverlay()
	if !slices.ContainsFunc(list.Vendors, func(v *vendor) bool { return len(v.Listings) > 0 }) {
		return nil, errors.New("it lists no models")
	}
	return list, nil
}

// loadCatalogue prefers an admin's file until an upgrade brings a newer built-in one.
func (c *Catalog) loadCatalogue(tx *gorm.DB) (func() *priceList, error) {
	var file priceFile
	if err := tx.Select("id", "date").Find(&file).Error; err != nil || file.ID == 0 || file.Date < builtIn().Date {
		return builtIn, err
	}
	list := c.loaded.Load()
	if list == nil || list.fileID != file.ID {
		err := tx.Take(&file).Error
		if err == nil {
			list, err = parsePrices(file.Data, file.Date)
		}
		if err != nil {
			return nil, fmt.Errorf("read the loaded price catalogue: %w", err)
		}
		list.fileID = file.ID
		c.loaded.Store(list)
	}
	return func() *priceList { return list }, nil
}
