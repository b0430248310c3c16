// Package gateway is the one path for a model call, for apps and workflows alike. Each stage has a file of its name:
// authenticate and parse (for apps; see serveCall), then route, bound, hold, send, relay and settle (see serve).
//
// caller and downstream face the client; edit, send and response face the provider; and transport makes HTTP requests.
package gateway

import (
	"context"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/otel/trace"

	"github.com/farecap/farecap/approvals"
	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/cloud"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
	"github.com/farecap/farecap/models/store"
	"github.com/farecap/farecap/tenants"
)

// cacheSize bounds the bytes of all cached answers.
const cacheSize = 256 << 20

// Config is what a gateway needs.
type Config struct {
	Store     *store.Store
	Ledger    *ledger.Ledger
	Tenants   *tenants.Service
	Catalog   *catalog.Catalog
	Approvals *approvals.Service
	// Closing, once closed, ends the requests that wait for an approval, which would hold up a shutdown.
	Closing <-chan struct{}
	// Authenticate finds the actor behind a key.
	Authenticate func(ctx context.Context, key string) (models.Actor, error)
	// MaxBody is the most bytes that a request may have.
	MaxBody int64
	// Memory is how many bytes all open requests may take together.
	Memory int64
	// PublicURL is where callers reach the gateway, without a slash at its end.
	PublicURL string
	// RunURL, if set, returns the address of a run's page, for a refusal to link to.
	RunURL func(tenant, run string) string
	// BalanceURL, if set, returns the address of the page on which a tenant buys credit.
	BalanceURL func(tenant string) string
	// Observe, if set, hears of every model call as it ends. It must not block.
	Observe func(Observation)
	// Tracer, if set, makes a span of every model call.
	Tracer trace.Tracer
}

// Disposition is how a call was served, as Farecap-Decision tells the caller.
type Disposition string

// The dispositions.
const (
	Proceed   Disposition = "proceed"
	Downgrade Disposition = "downgrade"
	Cached    Disposition = "cached"
	// Refused is a call that never went out.
	Refused Disposition = "refused"
)

// ProviderError is an Observation's code for a provider's own error, which was passed on.
const ProviderError models.Code = "provider_error"

// Observation is one call that has ended. Each field has few values, so all can be labels of a metric.
type Observation struct {
	// Protocol is chat, responses, embeddings, messages, gemini, workflow or a media endpoint's name.
	Protocol    string
	Disposition Disposition
	// Code is empty for a call that was answered.
	Code models.Code
}

// Gateway is an http.Handler for /v1/ and /v1beta/.
type Gateway struct {
	config    Config
	transport *http.Transport
	timeouts  timeouts
	cache     *cache
	lines     *lines
	limiter   *admission.Limiter
	turns     turnMemory
	// disk shares out temporary files, and platform routes the requests about files and provider batches.
	disk     *admission.Limiter
	platform *http.ServeMux
	// noCounter has when a counting endpoint was found missing.
	noCounter   *lru.Cache[string, time.Time]
	health      *health
	credentials cloud.Credentials
	refused     *lru.Cache[servedModel, refusedFields]
}

// timeouts is how long the gateway waits for others.
type timeouts struct {
	// silence is for a provider's next byte, and grace for the end of a stream whose caller has left.
	silence, grace time.Duration
	// caller is for a request's body to arrive, and for each write to be taken.
	caller time.Duration
	// keepAlive is the longest that a stream stays quiet while tool calls are kept back.
	keepAlive time.Duration
}

var defaultTimeouts = timeouts{silence: 15 * time.Minute, grace: 30 * time.Second, caller: 2 * time.Minute, keepAlive: 10 * time.Second}

// New makes a gateway.
func New(config Config) *Gateway {
	g := &Gateway{
		config: config, transport: newTransport(config.Store.Clock), limiter: newLimiter(config),
		disk:      newDiskLimiter(),
		timeouts:  defaultTimeouts,
		cache:     &cache{store: config.Store, size: cacheSize, flights: map[string]chan struct{}{}},
		lines:     &lines{store: config.Store},
		turns:     turnMemory{newLRU[wire.Digest, turnUsage](maxRememberedTurns)},
		noCounter: newLRU[string, time.Time](maxRememberedTurns),
		refused:   newLRU[servedModel, refusedFields](maxRememberedTurns),
		health:    &health{providers: map[string]*providerRecord{}, skips: map[providerModel]skip{}},
	}
	g.platform = g.newPlatform()
	return g
}

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It refuses only a size below 1.
	return cache
}

// report tells Config.Observe of a call that has ended.
func (g *Gateway) report(protocol string, answered *result, err error) {
	if g.config.Observe != nil {
		g.config.Observe(Observation{Protocol: protocol, Disposition: dispositionOf(answered), Code: errorCode(answered, err)})
	}
}

// dispositionOf takes nil for a call that never went out.
func dispositionOf(answered *result) Disposition {
	if answered == nil {
		return Refused
	}
	return answered.disposition()
}

// errorCode is empty for a call that was answered.
func errorCode(answered *result, err error) models.Code {
	switch {
	case err != nil:
		return forCaller(err).Code
	case answered.failed:
		return ProviderError
	}
	return ""
}
