package gateway

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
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

// send posts a body to a model's provider, once, with any Anthropic betas that our edits need.
func (c *call) send(ctx context.Context, model *catalog.Model, protocol wire.Protocol, path string, body []byte, betas ...string) (*http.Response, error) {
	provider := model.Provider
	family := protocol.Endpoint().Family
	base, query, _ := strings.Cut(provider.BaseURL, "?")
	if provider.Protocol == catalog.Offline && family == wire.OpenAI {
		base = "/v1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // Without it, the transport can't resend.
	request.URL.RawQuery = query
	c.address(request, provider, family)
	for _, beta := range betas {
		addBeta(request.Header, beta)
	}
	if provider.Protocol == catalog.Offline {
		request.Header.Set(offline.TaskHeader, c.task)
		return offline.Transport{Clock: c.config.Store.Clock}.RoundTrip(request)
	}
	return c.transport.RoundTrip(request)
}

func (c *call) address(request *http.Request, provider catalog.Provider, family wire.Family) {
	header := request.Header
	header["Content-Type"] = jsonHeader
	header["User-Agent"] = agentHeader
	switch {
	case provider.APIKey == "":
	case family == wire.Anthropic:
		header["X-Api-Key"] = []string{provider.APIKey}
	default:
		header["Authorization"] = []string{"Bearer " + provider.APIKey}
	}
	if family == wire.Anthropic {
		header["Anthropic-Version"] = anthropicVersion
	}
	if c.caller != nil {
		c.forwardHeaders(request)
	}
	for name, value := range provider.HeadersFor(c.run.TenantID) {
		if name == "Anthropic-Beta" {
			addBeta(header, value)
		} else {
			header[name] = []string{value}
		}
	}
}

// addBeta adds to the list of Anthropic's betas, which the caller's own stay in.
func addBeta(header http.Header, beta string) {
	header.Set("Anthropic-Beta", strings.Join(append([]string{beta}, header["Anthropic-Beta"]...), ","))
}

func (c *call) forwardHeaders(request *http.Request) {
	header := request.Header
	from := c.caller.request
	for _, name := range forwardedHeaders {
		if values := from.Header[name]; values != nil {
			header[name] = values
		}
	}
	if from.URL.RawQuery == "beta=true" && request.URL.RawQuery == "" {
		request.URL.RawQuery = from.URL.RawQuery
	}
}

func isRedirect(status int) bool {
	return status >= http.StatusMultipleChoices && status < http.StatusBadRequest
}

// secrets matches keys, whole or partly masked, and the ids of the admin's account.
var secrets = regexp.MustCompile(`\b(?:sk|xai|gsk)[-_][\w*.-]{6,}[\w*]|\b(?:org|proj)[-_][A-Za-z0-9]{12,}|[\w-]+\*{4,}[\w-]*`)

// scrub takes the provider's secrets out of its error, and leaves the wording, which clients match on.
func scrub(text []byte, provider catalog.Provider) []byte {
	const hidden, minKeyLength = "[hidden]", 4
	if len(provider.APIKey) >= minKeyLength {
		text = bytes.ReplaceAll(text, []byte(provider.APIKey), []byte(hidden))
	}
	return secrets.ReplaceAll(text, []byte(hidden))
}
