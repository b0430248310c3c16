package gateway

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/budget"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/ledger"
	"github.com/farecap/farecap/models"
)

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protocol, counting := wire.Route(r.URL.Path)
	to := &caller{w: w, request: r, protocol: protocol, timeouts: g.timeouts.caller}
	switch {
	case r.URL.Path == "/v1/models" && r.Method == http.MethodGet:
		to.failIf(g.listModels(to))
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// Codex falls back to HTTP at once on this status, and retries on any other.
		refusal := models.Errorf(models.UnsupportedEndpoint, "Farecap doesn't serve WebSockets. Send the request over HTTP.")
		w.Header().Set("Farecap-Error", string(refusal.Code))
		to.respond(http.StatusUpgradeRequired, jsonType, wire.ErrorBody(to.family(), refusal))
	case protocol == nil || r.Method != http.MethodPost:
		to.fail(unsupported(r.URL.Path))
	default:
		g.serveCall(to, counting)
	}
}

// unsupported explains an unknown path, which often comes of a base URL with a /v1 too few or too many.
func unsupported(path string) error {
	if protocol, _ := wire.Route("/v1" + path); protocol != nil || path == "/models" {
		return models.Errorf(models.UnsupportedEndpoint, "The path must start with /v1. Add /v1 to the client's base URL.")
	}
	if strings.HasPrefix(path, "/v1/v1/") {
		return models.Errorf(models.UnsupportedEndpoint, "The path has /v1 twice. Remove /v1 from the client's base URL, as the client adds it.")
	}
	return models.Errorf(models.UnsupportedEndpoint, "Farecap serves POST /v1/chat/completions, /v1/responses, /v1/responses/compact, "+
		"/v1/embeddings, /v1/messages and /v1/messages/count_tokens, and GET /v1/models. It can't cap any other endpoint.")
}

// IsAPIClient reports whether a request is from a program that expects JSON, and not from a browser.
func IsAPIClient(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	if strings.Contains(accept, "text/html") {
		return false
	}
	return auth.KeyIn(r.Header) != "" || strings.Contains(accept+r.Header.Get("Content-Type"), "json")
}

// Refuse answers a request that is kept from the gateway, as the gateway itself would.
func Refuse(w http.ResponseWriter, r *http.Request, refusal error) {
	protocol, _ := wire.Route(r.URL.Path)
	(&caller{w: w, request: r, protocol: protocol, timeouts: defaultTimeouts.caller}).fail(refusal)
}

func (g *Gateway) serveCall(to *caller, counting bool) {
	body := newBuffer()
	defer body.release()
	c, err := g.callFrom(to, body)
	if counting {
		if err == nil {
			err = c.relayCount(to.request.Context())
		}
		to.failIf(err)
		return
	}
	var answered *result
	if err == nil {
		defer c.release()
		to.w.Header()["Farecap-Run"] = []string{c.run.Name}
		answered, err = c.do(to.request.Context())
	}
	g.observe(to.protocol.Endpoint().Name, answered, err)
	to.finish(answered, err)
}

// callFrom checks who is calling before it reads what they ask.
func (g *Gateway) callFrom(to *caller, body *buffer) (*call, error) {
	r := to.request
	actor, err := g.spender(r)
	if err != nil {
		return nil, err
	}
	c := &call{Gateway: g, caller: to, task: r.Header.Get("Farecap-Task"), trusted: actor.Kind == models.ServiceKey}
	c.run, err = runFrom(r.Header, actor)
	if err != nil {
		return nil, err
	}
	if c.task != "" {
		if err = models.CheckName("Farecap-Task", c.task); err != nil {
			return nil, err
		}
	}
	c.terms, err = g.termsFor(r, actor)
	if err != nil {
		return nil, err
	}
	if err = g.readBody(to, body); err != nil {
		return nil, err
	}
	request, err := scanWithin(admission.TicketOf(r.Body), to.protocol, body.bytes)
	if err != nil {
		return nil, err
	}
	c.run.TenantID = c.terms.Tenant.ID
	c.inputs = []*input{{Request: request}}
	c.asked = models.Asked{
		Protocol: to.protocol.Endpoint().Name, Model: models.Storable(request.Model, models.MaxNameLength),
		Output: request.Output, NoLimit: request.NoLimit,
	}
	return c, nil
}

func (g *Gateway) spender(r *http.Request) (models.Actor, error) {
	key := auth.KeyIn(r.Header)
	if key == "" {
		return models.Actor{}, models.Errorf(models.Unauthorized, "Send a Farecap key, in Authorization: Bearer or in x-api-key.")
	}
	actor, err := g.config.Authenticate(r.Context(), key)
	if err == nil && !actor.Spends() {
		err = models.Errorf(models.Forbidden, "This key can't call models. Use a service, tenant or run key.")
	}
	return actor, err
}

func (g *Gateway) termsFor(r *http.Request, actor models.Actor) (*models.Terms, error) {
	terms, err := g.config.Tenants.ForCall(r.Context(), actor, r.Header.Get("Farecap-Tenant"))
	if models.Is(err, models.NotFound) {
		err = models.Errorf(models.Forbidden, "Farecap-Tenant names no tenant that this key may spend for.")
	}
	return terms, err
}

// sessionHeaders are those in which coding agents name their session: Claude Code, Codex and OpenCode.
var sessionHeaders = [...]string{"X-Claude-Code-Session-Id", "Session-Id", "Session_id", "X-Session-Id"}

func runFrom(header http.Header, actor models.Actor) (run ledger.RunRef, err error) {
	run.Name = header.Get("Farecap-Run")
	run.User = header.Get("Farecap-User")
	if actor.Kind == models.RunKey && cmp.Or(run.Name, actor.Run) != actor.Run {
		return run, models.Errorf(models.Forbidden, "A run key may only spend in its own run. Leave out Farecap-Run.")
	}
	run.Name = cmp.Or(run.Name, actor.Run)
	for at := 0; run.Name == "" && at < len(sessionHeaders); at++ {
		run.Name = header.Get(sessionHeaders[at])
	}
	run.KeyID = actor.KeyID()
	run.SingleCall = run.Name == ""
	if run.SingleCall {
		run.Name = ledger.NewRunName()
	}
	if text := header.Get("Farecap-Cap-Usd"); text != "" {
		limit, err := budget.ParseMoney(text)
		if err != nil {
			return run, models.Invalid("Farecap-Cap-Usd", "%v", err)
		}
		run.Cap = &limit
	}
	return run, models.CheckID("Farecap-Run", run.Name)
}

func (g *Gateway) readBody(to *caller, body *buffer) (err error) {
	r := to.request
	// The server lifts this deadline once the body has been read.
	_ = http.NewResponseController(to.w).SetReadDeadline(time.Now().Add(g.timeouts.caller))
	var source io.Reader = r.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		var unpacked *gzip.Reader
		unpacked, err = gzip.NewReader(io.LimitReader(r.Body, g.config.MaxBody))
		source = admission.Unpacked(r.Body, unpacked)
	default:
		return models.Errorf(models.InvalidRequest, "Send the request uncompressed, or as gzip.")
	}
	if err == nil {
		err = body.readAll(source, r.ContentLength, g.config.MaxBody)
	}
	switch {
	case errors.Is(err, errTooLong):
		return models.Errorf(models.TooLarge, "A request may have at most %d bytes.", g.config.MaxBody)
	case models.Is(err, models.RateLimited):
		return err
	case err != nil:
		return models.Errorf(models.InvalidRequest, "The request's body could not be read to its end.")
	}
	return nil
}
