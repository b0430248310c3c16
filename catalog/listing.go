package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/farecap/farecap/budget"
)

const (
	standardTier = ""
	fastTier     = "fast"
	// freeListing is the one line whose empty price is known to mean free, and not unknown.
	freeListing = "moderation"
)

// fastMultiples is what Anthropic's fast mode multiplies a model's rates by. The catalogue lacks it.
var fastMultiples = map[string]int64{
	"claude-opus-4-6": 6, "claude-opus-4-7": 6, "claude-opus-4-8": 2, "claude-opus-5": 2, "claude-opus-5-5": 2, "claude-opus-5-6": 2,
}

// geminiTenths is what Gemini's service tiers cost, in tenths of the standard one. The catalogue lacks them.
var geminiTenths = map[string]int64{"flex": 5, "priority": 18}

// listing is one model in a vendor's list.
type listing struct {
	ID            string    `json:"id"`
	Match         rule      `json:"match"`
	ContextWindow int64     `json:"context_window"`
	Deprecated    bool      `json:"deprecated"`
	Prices        schedule  `json:"prices"`
	Variants      []variant `json:"price_variants"`

	vendor *vendor
}

// goesBy takes a name in lower case.
func (l *listing) goesBy(name string) bool {
	return l.Match.names(name) || strings.EqualFold(name, l.ID) && l.Match.matches(name)
}

// schedule is a model's prices over time. The last whose constraint holds applies, or else the first.
type schedule []scheduled

type scheduled struct {
	Constraint constraint `json:"constraint"`
	Sheet      sheet      `json:"prices"`
}

// variant replaces some rates under a condition. For each rate, the first that applies wins.
type variant struct {
	scheduled
	When map[string]string `json:"when"`
}

func (s *schedule) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '[' {
		return json.Unmarshal(data, (*[]scheduled)(s))
	}
	*s = make(schedule, 1)
	return json.Unmarshal(data, &(*s)[0].Sheet)
}

func (s schedule) at(now time.Time) sheet {
	for i, entry := range slices.Backward(s) {
		if i == 0 || entry.Constraint.applies(now) {
			return entry.Sheet
		}
	}
	return sheet{}
}

// priceAt reports false if the catalogue has no usable price. A nil listing has none.
func (l *listing) priceAt(now time.Time, serviceTier string) (budget.Price, bool) {
	if l == nil {
		return budget.Price{}, false
	}
	if serviceTier == standardTier {
		price, known := l.Prices.at(now).price()
		return price, known || l.ID == freeListing
	}
	rates, varied := l.ratesWhen(now, "service_tier", serviceTier)
	price, known := rates.price()
	if multiple, listed := fastMultiples[l.ID]; listed && !varied && serviceTier == fastTier {
		return price.Scaled(multiple, 1), known
	}
	if tenths, listed := geminiTenths[serviceTier]; listed && !varied && strings.HasPrefix(l.ID, "gemini-") {
		return price.Scaled(tenths, 10), known
	}
	return price, known && varied
}

// ratesWhen returns the rates under one condition, and whether any variant is for it.
func (l *listing) ratesWhen(now time.Time, condition, value string) (rates sheet, varied bool) {
	rates = l.Prices.at(now)
	for _, variant := range slices.Backward(l.Variants) {
		if len(variant.When) == 1 && variant.When[condition] == value && variant.Constraint.applies(now) {
			rates = rates.with(variant.Sheet)
			varied = true
		}
	}
	return rates, varied
}

func (l *listing) pricesOutput() bool {
	return len(l.Prices) > 0 && !slices.ContainsFunc(l.Prices, func(entry scheduled) bool { return entry.Sheet.Output == nil })
}

// constraint is a first day, or a stretch of every day, in UTC. The zero one always holds.
type constraint struct {
	Type      string    `json:"type"`
	StartDate date      `json:"start_date"`
	StartTime timeOfDay `json:"start_time"`
	EndTime   timeOfDay `json:"end_time"`
}

// UnmarshalJSON refuses a kind of constraint that we don't know, which would otherwise always hold.
func (c *constraint) UnmarshalJSON(data []byte) error {
	type plain constraint
	return json.Unmarshal(data, (*plain)(c), json.RejectUnknownMembers(true))
}

func (c constraint) applies(now time.Time) bool {
	clock := clockOf(now)
	switch {
	case now.Unix() < int64(c.StartDate):
		return false
	case c.StartTime < c.EndTime:
		return c.StartTime <= clock && clock < c.EndTime
	}
	return clock >= c.StartTime || clock < c.EndTime
}

// date is in seconds since 1970, and timeOfDay in seconds since midnight.
type (
	date      int64
	timeOfDay int32
)

func (d *date) UnmarshalText(text []byte) error {
	day, err := time.Parse(time.DateOnly, string(text))
	*d = date(day.Unix())
	return err
}

func (t *timeOfDay) UnmarshalText(text []byte) error {
	at, err := time.Parse("15:04:05Z07:00", string(text))
	*t = clockOf(at)
	return err
}

func clockOf(at time.Time) timeOfDay {
	hour, minute, second := at.UTC().Clock()
	return timeOfDay(hour*3600 + minute*60 + second)
}
