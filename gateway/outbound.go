package gateway

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/offline"
	"github.com/farecap/farecap/gateway/wire"
)

// forwardedHeaders are the only ones of a caller's that a provider sees. Others could choose the
// admin's project or who is billed.
var forwardedHeaders = [...]string{"Anthropic-Version", "Anthropic-Beta", "Openai-Beta"}

var (
	jsonHeader       = []string{jsonType}
	agentHeader      = []string{"farecap"}
	anthropicVersion = []string{"2023-06-01"}
)

// outbound is one HTTP request to a model's provider.
type outbound struct {
	model    *catalog.Model
	protocol wire.Protocol
	body     []byte
	// stream asks for a streamed reply, and counting for a count of the input.
	stream, counting bool
	// betas are those of Anthropic's that our edits need.
	betas []string
	// cloudBetasOnly leaves out the betas that a cloud may not know.
	cloudBetasOnly bool

	tenantID int64
	task     string
	// from is the app's own request, or nil if it has none in this protocol.
	from *http.Request
}

// outbound returns a request on the call's behalf.
func (c *call) outbound(model *catalog.Model, protocol wire.Protocol, body []byte) *outbound {
	out := &outbound{model: model, protocol: protocol, body: body, tenantID: c.run.TenantID, task: c.task}
	out.from = c.requestIn(protocol)
	return out
}

// requestIn returns the app's own request if that is of a protocol's family, or else nil.
func (c *call) requestIn(protocol wire.Protocol) *http.Request {
	if c.caller == nil || c.caller.protocol.Endpoint().Family != protocol.Endpoint().Family {
		return nil
	}
	return c.caller.request
}

// address returns the URL that the request goes to.
func (o *outbound) address() string {
	provider := &o.model.Provider
	endpoint := o.protocol.Endpoint()
	path := endpoint.PathFor(o.model.Upstream, o.stream)
	switch {
	case o.counting:
		path = endpoint.CountPathFor(o.model.Upstream)
	case o.protocol == wire.Embeddings:
		path = provider.EmbeddingsPath() + path
	}
	if provider.Cloud == catalog.Vertex {
		return provider.BaseURL + o.vertexPath(path)
	}
	if o.from != nil && o.from.URL.RawQuery == "beta=true" && !strings.Contains(path, "?") {
		path += "?beta=true"
	}
	return joinURL(provider.BaseURL, path)
}

// joinURL adds a path to a base URL. Either may have a query: a base URL from the environment can.
func joinURL(baseURL, path string) string {
	base, query, hasQuery := strings.Cut(baseURL, "?")
	switch {
	case !hasQuery:
		return base + path
	case strings.Contains(path, "?"):
		return base + path + "&" + query
	}
	return base + path + "?" + query
}

// post sends a request, which the provider processes once at most.
func (g *Gateway) post(ctx context.Context, o *outbound) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.address(), bytes.NewReader(o.body))
	if err != nil {
		return nil, err
	}
	o.setHeaders(request.Header)
	provider := &o.model.Provider
	if provider.Cloud != "" {
		o.setCloudHeaders(request.Header)
	}
	if provider.Cloud == "" || provider.APIKey != "" {
		return g.transport.RoundTrip(request)
	}
	if err = g.credentials.Authorize(provider, request, o.body); err != nil {
		return nil, err
	}
	answer, err := g.transport.RoundTrip(request)
	if err == nil {
		g.credentials.NoteAnswer(provider, answer.StatusCode)
	}
	return answer, err
}

func (o *outbound) setHeaders(header http.Header) {
	provider := &o.model.Provider
	family := o.protocol.Endpoint().Family
	header["Content-Type"] = jsonHeader
	header["User-Agent"] = agentHeader
	switch {
	case provider.APIKey == "":
	case family == wire.Anthropic:
		header["X-Api-Key"] = []string{provider.APIKey}
	case family == wire.Google:
		header["X-Goog-Api-Key"] = []string{provider.APIKey}
	default:
		header["Authorization"] = []string{"Bearer " + provider.APIKey}
	}
	if family == wire.Anthropic {
		header["Anthropic-Version"] = anthropicVersion
	}
	if provider.Traits().ReadsTask {
		header.Set(offline.TaskHeader, o.task)
	}
	for _, name := range forwardedHeaders {
		if o.from != nil && o.from.Header[name] != nil {
			header[name] = o.from.Header[name]
		}
	}
	for name, value := range provider.HeadersFor(o.tenantID) {
		if name == "Anthropic-Beta" {
			addBeta(header, value)
		} else {
			header[name] = []string{value}
		}
	}
	for _, beta := range o.betas {
		addBeta(header, beta)
	}
}

// addBeta adds to the list of Anthropic's betas, which the caller's own stay in.
func addBeta(header http.Header, beta string) {
	header.Set("Anthropic-Beta", strings.Join(append([]string{beta}, header["Anthropic-Beta"]...), ","))
}
