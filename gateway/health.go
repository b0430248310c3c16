package gateway

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/models"
)

const (
	// failuresToSkip is how many calls must fail in a row before a model's other providers go first.
	failuresToSkip = 3
	// A provider is skipped for minSkip, and twice as long after each further failure, up to maxSkip.
	minSkip = 30 * time.Second
	maxSkip = 8 * time.Minute
	// A provider's figures are of its latest calls within healthWindow, at most healthSamples of them.
	healthWindow  = time.Hour
	healthSamples = 200
)

// health is what this node has seen of each provider.
type health struct {
	mu        sync.Mutex
	providers map[string]*providerRecord
	// skips are by provider and model, as rate limits and outages are.
	skips map[providerModel]skip
}

type providerModel struct{ provider, model string }

type skip struct {
	failures int
	until    time.Time
}

type providerRecord struct {
	// streak counts the failures since its last answer.
	streak  int
	samples [healthSamples]sample
	next    int
}

// sample is how one call went.
type sample struct {
	at time.Time
	// failure is empty unless the provider failed. firstToken is negative if no stream brought any.
	failure    string
	firstToken time.Duration
	// isOutage says that no request could have brought the failure about. Only such failures make others' calls skip the provider.
	isOutage bool
	// retryAfter is how long the provider asked to be left alone.
	retryAfter time.Duration
}

func sampleOf(a *attempt, got *response, fault *models.Error, now time.Time) sample {
	seen := sample{at: now, firstToken: -1}
	if !got.firstToken.IsZero() {
		seen.firstToken = got.firstToken.Sub(a.sent)
	}
	switch {
	case !isProviderFailure(got, fault):
	case fault != nil:
		seen.failure = noteFor(fault).String()
		seen.isOutage = noteFor(fault).Kind != models.NoteUntranslatable
	case got.reply != nil, got.media != nil:
		seen.failure = models.Note{Kind: models.NoteProviderError}.String()
		seen.isOutage = true
	default:
		seen.failure = models.Note{Kind: models.NoteProviderStatus, Number: int64(got.status)}.String()
		seen.isOutage = got.status == http.StatusTooManyRequests || got.status == http.StatusRequestTimeout || got.status >= http.StatusInternalServerError
		seen.retryAfter = retryAfterIn(got, now)
	}
	return seen
}

func retryAfterIn(got *response, now time.Time) time.Duration {
	// OpenAI sends both, and the first is the more exact.
	for _, field := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if count, err := strconv.ParseFloat(got.header.Get(field.name), 64); err == nil && count >= 0 {
			return time.Duration(min(count*float64(field.unit), float64(maxSkip)))
		}
	}
	if date, err := http.ParseTime(got.header.Get("Retry-After")); err == nil {
		return min(date.Sub(now), maxSkip)
	}
	if got.status == http.StatusTooManyRequests {
		return minSkip
	}
	return 0
}

// note returns the length of the provider's streak of failures, after one more call.
func (h *health) note(model *catalog.Model, seen sample) (streak int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	record := h.providers[model.Provider.Name]
	if record == nil {
		record = &providerRecord{}
		h.providers[model.Provider.Name] = record
	}
	record.samples[record.next] = seen
	record.next = (record.next + 1) % healthSamples
	record.streak++
	if seen.failure == "" {
		record.streak = 0
	}
	if model.Providers != nil {
		h.noteSkip(providerModel{model.Provider.Name, model.Name}, seen)
	}
	return record.streak
}

func (h *health) noteSkip(key providerModel, seen sample) {
	current := h.skips[key]
	if !seen.isOutage {
		if !seen.at.Before(current.until) || current.failures >= failuresToSkip { // A call that was out already doesn't undo a Retry-After.
			delete(h.skips, key)
		}
		return
	}
	pause := seen.retryAfter
	if seen.at.Before(current.until) { // Calls that fail together are one failure.
		pause = max(pause, current.until.Sub(seen.at))
	} else {
		current.failures++
	}
	if current.failures >= failuresToSkip && pause <= 0 {
		const maxDoublings = 4
		pause = minSkip << min(current.failures-failuresToSkip, maxDoublings)
	}
	current.until = seen.at.Add(pause)
	h.skips[key] = current
}

func (h *health) isSkipped(model *catalog.Model, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return now.Before(h.skips[providerModel{model.Provider.Name, model.Name}].until)
}

// ProviderHealth is how a provider's latest calls went on this node: at most 200, of the last hour.
type ProviderHealth struct {
	Provider string `json:"provider"`
	Calls    int    `json:"calls"`
	Errors   int    `json:"errors"`
	// LastError is a sentence.
	LastError   string    `json:"last_error,omitzero"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// FirstTokenMS is nil if none of the calls was a stream.
	FirstTokenMS  *int64   `json:"first_token_ms,omitzero" doc:"The median time to a stream's first token"`
	SkippedModels []string `json:"skipped_models,omitzero" doc:"The models whose other providers go first at present"`
}

// ProviderHealth tells an admin about each provider that has had a call lately, by name.
func (g *Gateway) ProviderHealth(actor models.Actor) ([]ProviderHealth, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	now := g.config.Store.Clock()
	g.health.mu.Lock()
	defer g.health.mu.Unlock()
	var all []ProviderHealth
	for name, record := range g.health.providers {
		summary := record.summary(now)
		summary.Provider = name
		for key, skipped := range g.health.skips {
			if key.provider == name && now.Before(skipped.until) {
				summary.SkippedModels = append(summary.SkippedModels, key.model)
			}
		}
		slices.Sort(summary.SkippedModels)
		if summary.Calls > 0 {
			all = append(all, summary)
		}
	}
	slices.SortFunc(all, func(a, b ProviderHealth) int { return strings.Compare(a.Provider, b.Provider) })
	return all, nil
}

func (r *providerRecord) summary(now time.Time) (summary ProviderHealth) {
	var waits []time.Duration
	for _, seen := range slices.Concat(r.samples[r.next:], r.samples[:r.next]) {
		if now.Sub(seen.at) > healthWindow {
			continue
		}
		summary.Calls++
		if seen.failure != "" {
			summary.Errors++
			summary.LastError = seen.failure
			summary.LastErrorAt = seen.at.UTC()
		}
		if seen.firstToken >= 0 {
			waits = append(waits, seen.firstToken)
		}
	}
	if len(waits) > 0 {
		slices.Sort(waits)
		summary.FirstTokenMS = new(waits[len(waits)/2].Milliseconds())
	}
	return summary
}
