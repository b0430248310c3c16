package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/farecap/farecap/internal/publicnet"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

// PublicFeedURL is where the makers of the built-in catalogue publish its latest prices.
const PublicFeedURL = "https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json"

const (
	feedEvery = 24 * time.Hour
	// minFeedGap is the least time between two fetches by any nodes, whether or not the first succeeded.
	minFeedGap  = time.Hour
	feedTimeout = 10 * time.Second
)

// FeedStatus says how the latest fetch of the price feed went.
type FeedStatus struct {
	Tried   time.Time `json:"tried_at,omitzero"`
	Fetched time.Time `json:"fetched_at,omitzero"`
	Problem string    `json:"problem,omitzero"`
}

// storedFeedStatus is a FeedStatus as it is stored.
type storedFeedStatus struct {
	Tried   models.Time `json:"tried_at,omitzero"`
	Fetched models.Time `json:"fetched_at,omitzero"`
	Problem string      `json:"problem,omitzero"`
}

const feedStatus store.Setting[storedFeedStatus] = "price_feed"

// ParseFeedURL reads an admin's choice of price feed: an address, "off", or nothing for the public one.
func ParseFeedURL(typed string) (string, error) {
	typed = cmp.Or(strings.TrimSpace(typed), PublicFeedURL)
	if strings.EqualFold(typed, "off") {
		return "", nil
	}
	if _, valid := publicnet.ParseURL(typed); !valid {
		return "", errors.New("must be an http or https address, or off")
	}
	return typed, nil
}

// usesFeed keeps an installation that calls no vendor from calling the public feed. An admin's own feed needs any provider.
func (c *Catalog) usesFeed(v *view) bool {
	return c.env.FeedURL != "" && slices.ContainsFunc(v.providers, func(p Provider) bool { return p.atVendor || c.env.FeedURL != PublicFeedURL })
}

// RefreshPrices fetches the price feed if a day has passed since it was last fetched.
func (c *Catalog) RefreshPrices(ctx context.Context) error { return c.refreshIfOlder(ctx, feedEvery) }

// refreshIfOlder returns once any fetch that this node has begun is over. A feed that fails is no error: its status says so.
func (c *Catalog) refreshIfOlder(ctx context.Context, age time.Duration) error {
	view, err := c.view(ctx)
	if err != nil || !c.usesFeed(view) {
		return err
	}
	done := c.fetching.DoChan(age.String(), func() (any, error) {
		return nil, c.refresh(context.WithoutCancel(ctx), age)
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Catalog) refresh(ctx context.Context, age time.Duration) error {
	status, due, err := c.claimFetch(ctx, age)
	if err != nil || !due {
		return err
	}
	feed, err := c.fetchFeed(ctx)
	if err == nil {
		err = c.applyFeed(ctx, feed)
	}
	if err == nil {
		status.Fetched = status.Tried
		status.Problem = ""
	} else {
		const maxProblemLength = 300
		status.Problem = models.Storable(err.Error(), maxProblemLength)
		slog.Warn("the price feed could not be read", "cause", err)
	}
	return feedStatus.Set(c.store.Write.WithContext(ctx), status)
}

// claimFetch reports whether a fetch is due, and if so notes it, so that no other node makes the same one.
func (c *Catalog) claimFetch(ctx context.Context, age time.Duration) (status storedFeedStatus, due bool, err error) {
	now := c.store.Clock.Now()
	check := func(db *gorm.DB) error {
		status, err = feedStatus.Get(db)
		// A time far ahead was written under a wrong clock, and must not hold up the feed.
		due = err == nil && now.Time().Sub(status.Tried.Time()).Abs() >= minFeedGap && now.Time().Sub(status.Fetched.Time()).Abs() >= age
		return err
	}
	if err = check(c.store.Read.WithContext(ctx)); !due {
		return status, false, err
	}
	err = c.store.Write.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		const lock = "UPDATE installation SET generation = generation"
		if err := errors.Join(tx.Exec(lock).Error, check(tx)); err != nil || !due {
			return err
		}
		status.Tried = now
		return feedStatus.Set(tx, status)
	})
	return status, due, err
}

func (c *Catalog) fetchFeed(ctx context.Context) ([]feedVendor, error) {
	ctx, cancel := context.WithTimeout(ctx, feedTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.env.FeedURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxPriceFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxPriceFileBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", MaxPriceFileBytes>>20)
	}
	return parseFeed(data)
}
