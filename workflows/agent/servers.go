package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/farecap/farecap/internal/prose"
	"github.com/farecap/farecap/internal/publicnet"
)

const (
	connectTimeout = 30 * time.Second
	maxReplyBytes  = 8 << 20
)

// Server is an MCP server, reached over streamable HTTP.
type Server struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	SealedToken string `json:"sealed_token,omitzero"`
}

// session is a connection to a server, with the tools that it listed.
type session struct {
	*mcp.ClientSession
	listed []tool
}

// session connects on first use, so that a resumed run troubles only the servers that it still needs.
func (t *toolbox) session(ctx context.Context, server int) (*session, error) {
	if known := t.sessions[server]; known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	connected, err := t.connect(ctx, t.servers[server])
	if err != nil {
		return nil, err
	}
	// Even a resumed run lists the tools, as that is where the SDK learns which arguments go in headers too.
	opened := &session{ClientSession: connected}
	t.sessions[server] = opened
	opened.listed, err = listTools(ctx, connected, server)
	if err != nil {
		t.hangUp(server)
	}
	return opened, err
}

// connect leaves the SDK its retries: they only resume reading an answer, and never send a call again.
func (t *toolbox) connect(ctx context.Context, server Server) (*mcp.ClientSession, error) {
	token, err := t.run.Store.Vault.Open(server.SealedToken)
	if err != nil {
		return nil, err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "farecap", Version: "1"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	return client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: server.URL, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: bearer{t.transport, t.run.Terms.Tenant.ID, token}, CheckRedirect: sameOrigin, Timeout: callTimeout},
	}, nil)
}

func listTools(ctx context.Context, session *mcp.ClientSession, server int) (tools []tool, _ error) {
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool{describe(listed), listed.Name, server})
		if len(tools) > maxTools {
			return nil, fmt.Errorf("an agent can have %d tools at most", maxTools)
		}
		if definitionsSize(tools) > maxDefinitions {
			return nil, fmt.Errorf("their definitions have over %d MiB", maxDefinitions>>20)
		}
	}
	return tools, nil
}

// sameOrigin follows /mcp to /mcp/, as many servers ask, but takes the token nowhere else.
func sameOrigin(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 3
	switch first := earlier[0]; {
	case len(earlier) > maxRedirects || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host:
		return errors.New("it redirected elsewhere")
	case next.Method != first.Method: // Only 307 and 308 keep a request's body.
		return errors.New("it has moved to another path, so save its new address")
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
	const maxLength = 300
	return prose.Clip(strings.ReplaceAll(prose.Tidy(publicnet.Explain(err)), t.servers[server].URL, t.servers[server].Name), maxLength)
}

// bearer adds a server's token to each request.
type bearer struct {
	next     *Transport
	tenantID int64
	token    string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.next.roundTrip(b.tenantID, request)
}
