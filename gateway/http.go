package gateway

import (
	"net/http"
	"strings"

	"github.com/farecap/farecap/auth"
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/models"
)

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if allowBrowsers(w, r) {
		return
	}
	protocol, counting := wire.Route(r.URL.Path)
	to := &caller{w: w, request: r, protocol: protocol, counting: counting, timeout: g.timeouts.caller}
	switch {
	case (r.URL.Path == "/v1/models" || r.URL.Path == "/v1beta/models") && r.Method == http.MethodGet:
		to.failIf(g.listModels(to))
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// Codex falls back to HTTP at once on this status, and retries on any other.
		refusal := models.Errorf(models.UnsupportedEndpoint, "Farecap doesn't serve WebSockets. Send the request over HTTP.")
		w.Header().Set("Farecap-Error", string(refusal.Code))
		to.respond(http.StatusUpgradeRequired, jsonType, wire.ErrorBody(to.family(), refusal))
	case protocol == nil || r.Method != http.MethodPost:
		g.serveOther(to)
	case protocol == wire.Gemini && strings.HasSuffix(r.URL.Path, ":streamGenerateContent") && r.URL.Query().Get("alt") != "sse":
		to.fail(models.Errorf(models.InvalidRequest, "Add ?alt=sse to the path, as Google's SDKs do. Farecap streams only server-sent events."))
	default:
		g.serveCall(to)
	}
}

// serveOther is for the requests that are no conversation.
func (g *Gateway) serveOther(to *caller) {
	switch endpoint, model := mediaRoute(to.request); {
	case endpoint != nil:
		g.serveMedia(to, endpoint, model)
	case to.protocol == nil && g.isPlatform(to.request):
		g.platform.ServeHTTP(to.w, to.request)
	default:
		to.fail(unsupported(to.request.URL.Path))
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
		"/v1/embeddings, /v1/messages and /v1/messages/count_tokens, images, audio, moderations, files and batches, "+
		"Gemini's :generateContent, :streamGenerateContent, :countTokens and embeddings, and GET /v1/models. It can't cap any other endpoint.")
}

// IsAPIClient reports whether a request is from a program that expects JSON, and not from a browser.
func IsAPIClient(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	if strings.Contains(accept, "text/html") {
		return false
	}
	return auth.KeyIn(r.Header) != "" || strings.Contains(accept+r.Header.Get("Content-Type"), "json")
}

// serveCall takes an app's request through the stages that only apps have. Its others are in serve.
func (g *Gateway) serveCall(to *caller) {
	ctx := to.request.Context()
	var span *callSpan
	finish := func(answered *result, err error) {
		span.end(ctx, answered, err)
		if !to.counting {
			g.report(to.protocol.Endpoint().Name, answered, err)
		}
		to.finish(answered, err)
	}
	actor, ticket, err := g.enter(to.request, to.request.ContentLength)
	if err != nil {
		finish(nil, err)
		return
	}
	defer ticket.Leave()
	if !to.counting {
		span = g.startSpan(to.protocol.Endpoint().Name)
	}
	body := newBuffer()
	defer body.release()
	c, err := g.parse(to, actor, ticket, body)
	if err != nil {
		finish(nil, err)
		return
	}
	defer c.release()
	span.follow(c)
	if to.counting {
		to.failIf(g.relayCount(ctx, c))
		return
	}
	to.w.Header()["Farecap-Run"] = []string{c.run.Name}
	finish(g.serve(ctx, c))
}
