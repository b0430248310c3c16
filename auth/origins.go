package auth

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"gorm.io/gorm"

	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
)

const (
	maxOrigins = 200
	// anySubdomain starts the host of an origin that stands for all of a domain's subdomains.
	anySubdomain = "*."
)

// BrowserOrigins are the sites whose pages may read from the API.
type BrowserOrigins struct {
	Origins []string `json:"origins" doc:"Such as https://app.example.com, or https://*.example.com for its subdomains"`
	Version int64    `json:"version"`
}

// BrowserOriginsChange replaces the list, if it names one.
type BrowserOriginsChange struct {
	Origins models.Field[[]string] `json:"origins"`
	Version *int64                 `json:"version"`
}

const browserOrigins store.Setting[BrowserOrigins] = "browser_origins"

// loadOrigins returns version 1 for a list that was never saved, as the empty list always exists.
func loadOrigins(db *gorm.DB) (BrowserOrigins, error) {
	listed, err := browserOrigins.Get(db)
	listed.Version = max(listed.Version, 1)
	return listed, err
}

func newOriginsCache(st *store.Store) *store.Cache[struct{}, BrowserOrigins] {
	return store.NewCache(st, func(ctx context.Context, _ struct{}) (BrowserOrigins, error) {
		return loadOrigins(st.Read.WithContext(ctx))
	})
}

// BrowserOrigins returns the list, for admins.
func (s *Service) BrowserOrigins(ctx context.Context, actor models.Actor) (BrowserOrigins, error) {
	if err := actor.RequireAdmin(); err != nil {
		return BrowserOrigins{}, err
	}
	return loadOrigins(s.read(ctx))
}

// AllowsOrigin reports whether the list covers the Origin header of a request.
func (s *Service) AllowsOrigin(ctx context.Context, origin string) (bool, error) {
	listed, err := s.origins.Get(ctx, struct{}{})
	return slices.ContainsFunc(listed.Origins, func(pattern string) bool { return originMatches(pattern, origin) }), err
}

func originMatches(pattern, origin string) bool {
	scheme, domain, isWildcard := strings.Cut(pattern, anySubdomain)
	if !isWildcard {
		return pattern == origin
	}
	return strings.HasPrefix(origin, scheme) && strings.HasSuffix(origin, "."+domain)
}

// SetBrowserOrigins stores the list, on every node. It fails if an item is no origin, or if the version is out of date.
func (s *Service) SetBrowserOrigins(ctx context.Context, actor models.Actor, change BrowserOriginsChange) (saved BrowserOrigins, err error) {
	if err = actor.RequireAdmin(); err != nil {
		return saved, err
	}
	edit := store.Edit{Action: "origins.save", Subject: "Browser origins", Refresh: true}
	err = s.store.Revise(ctx, actor, edit, func(tx *gorm.DB, changes *store.Changes) error {
		before, err := loadOrigins(tx)
		if err != nil {
			return err
		}
		if err = store.Expect(&models.Versioned{Version: before.Version}, change.Version); err != nil {
			return err
		}
		typed := before.Origins
		change.Origins.Apply(&typed, nil)
		saved.Version = before.Version + 1
		saved.Origins, err = normalizeOrigins(typed)
		if err != nil {
			return err
		}
		if err = store.Compare(changes, before, saved); err != nil {
			return err
		}
		return browserOrigins.Set(tx, saved)
	})
	return saved, err
}

// normalizeOrigins writes each origin as browsers send it, and drops repeats.
func normalizeOrigins(typed []string) (origins []string, err error) {
	if len(typed) > maxOrigins {
		return nil, models.Invalid("origins", "may list at most %d origins. Use https://*.example.com for many subdomains", maxOrigins)
	}
	for _, text := range typed {
		origin, valid := normalizeOrigin(strings.TrimSpace(text))
		if !valid {
			return nil, models.Invalid("origins", "has %q. Write a scheme and a host with no path, such as https://app.example.com or https://*.example.com",
				models.Storable(text, models.MaxNameLength))
		}
		if !slices.Contains(origins, origin) {
			origins = append(origins, origin)
		}
	}
	return origins, nil
}

var (
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	originHost   = regexp.MustCompile(`^((\*\.)?[\w-]+(\.[\w-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?$`)
)

func normalizeOrigin(text string) (origin string, valid bool) {
	address, err := url.Parse(text)
	if err != nil || len(text) > models.MaxNameLength || defaultPorts[address.Scheme] == "" {
		return "", false
	}
	if address.User != nil || strings.Trim(address.Path, "/") != "" || address.RawQuery != "" || address.Fragment != "" {
		return "", false
	}
	host, err := idna.ToASCII(strings.ToLower(address.Host))
	host = strings.TrimSuffix(host, ":"+defaultPorts[address.Scheme])
	return address.Scheme + "://" + host, err == nil && originHost.MatchString(host)
}
