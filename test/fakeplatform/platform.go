// Package fakeplatform is the rest of a provider's API for tests: images, audio, moderation, Gemini's embeddings, files,
// stored responses and batches. It refuses what the vendors' SDKs and docs don't allow, and leaves conversations to a fakeprovider.
package fakeplatform

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/farecap/farecap/test/fakeprovider"
)

// Platform is a running fake.
type Platform struct {
	URL      string
	provider *fakeprovider.Provider
	mux      *http.ServeMux

	mu        sync.Mutex
	intercept Intercept
	requests  []string
	serial    int
	files     map[string]*file
	batches   []*batch
	responses map[string][]byte
}

// Intercept answers a request in the platform's place. It may call serve, to let the platform answer.
type Intercept func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start serves until the test ends.
func Start(t testing.TB, provider *fakeprovider.Provider) *Platform {
	p := &Platform{provider: provider, mux: http.NewServeMux(), files: map[string]*file{}, responses: map[string][]byte{}}
	p.mux.Handle("/", provider)
	p.addMedia()
	p.addGemini()
	p.addFiles()
	p.addBatches()
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

// Intercept sets who gets each request first, or nobody.
func (p *Platform) Intercept(intercept Intercept) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Count returns how many requests began so, as in "POST /v1/images".
func (p *Platform) Count(prefix string) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, request := range p.requests {
		if strings.HasPrefix(request, prefix) {
			count++
		}
	}
	return count
}

func (p *Platform) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests = append(p.requests, r.Method+" "+r.URL.Path)
	intercept := p.intercept
	p.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+fakeprovider.Key && cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key")) != fakeprovider.Key:
		fail(w, http.StatusUnauthorized, "Incorrect API key provided")
	case intercept != nil:
		intercept(w, r, p.mux.ServeHTTP)
	default:
		p.mux.ServeHTTP(w, r)
	}
}

// handle adds a route that runs under the platform's lock.
func (p *Platform) handle(pattern string, handler http.HandlerFunc) {
	p.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		handler(w, r)
	})
}

func (p *Platform) newID(prefix string) string {
	p.serial++
	return fmt.Sprintf("%s%06d", prefix, p.serial)
}

func isAnthropic(r *http.Request) bool { return r.Header.Get("Anthropic-Version") != "" }

func respond(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, format, args...)
}

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","message":%q}}`, message)
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }
