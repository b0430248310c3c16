package agent

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/internal/publicnet"
)

const (
	connectTimeout = 30 * time.Second
	largestReply   = 8 << 20
)

// Server is an MCP server, reached over streamable HTTP.
type Server struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	SealedToken string `json:"sealed_token,omitzero"`
}

// session connects on first use, so that a resumed run troubles only the servers that it still needs.
func (t *toolbox) session(ctx context.Context, server int) (*mcp.ClientSession, error) {
	if session := t.sessions[server]; session != nil {
		return session, nil
	}
	token, err := t.run.Store.Vault.Open(t.servers[server].SealedToken)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "farecap", Version: "1"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   t.servers[server].URL,
		HTTPClient: &http.Client{Transport: bearer{t.transport, token}, CheckRedirect: sameOrigin, Timeout: callTimeout},
		// A tool call must never be sent twice.
		MaxRetries: -1, DisableStandaloneSSE: true,
	}, nil)
	if err == nil {
		t.sessions[server] = session
	}
	return session, err
}

// sameOrigin follows /mcp to /mcp/, as many servers ask, but takes the token nowhere else.
func sameOrigin(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 3
	if first := earlier[0].URL; len(earlier) > mostRedirects || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return errors.New("it redirected elsewhere")
	}
	return nil
}

func (t *toolbox) hangUp(server int) {
	if session := t.sessions[server]; session != nil {
		delete(t.sessions, server)
		go session.Close() // Saying goodbye to a server that hangs must not hold up the run.
	}
}

func (t *toolbox) close() {
	for server := range t.sessions {
		t.hangUp(server)
	}
}

// explain keeps the server's address, which may hold a secret, out of what users and models read.
func (t *toolbox) explain(server int, err error) string {
	const longest = 300
	return prose.Clip(strings.ReplaceAll(prose.Tidy(publicnet.Explain(err)), t.servers[server].URL, t.servers[server].Name), longest)
}

// bearer adds a server's token to each request, and bounds each reply.
type bearer struct {
	next  http.RoundTripper
	token string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	response, err := b.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestReply)
	}
	return response, err
}
