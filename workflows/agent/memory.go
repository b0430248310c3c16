package agent

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/farecap/farecap/internal/admission"
)

const (
	// The SDK decodes a reply several times over, and each of its JSON values into a map or an interface.
	memoryPerByte  = 8
	memoryPerValue = 150
)

var errNoMemory = errors.New("its reply did not fit the memory that is left for this tenant's agents")

// Transport dials MCP servers for all of a node's agents, and shares out the memory that their replies take.
type Transport struct {
	next   http.RoundTripper
	memory *admission.Limiter
}

// NewTransport returns a Transport that dials through next.
func NewTransport(next http.RoundTripper) *Transport {
	size := admission.Size{Requests: 1 << 20, Bytes: 512 << 20}
	return &Transport{next: next, memory: admission.New(size, func(int64) int64 { return 0 })}
}

func (t *Transport) roundTrip(tenantID int64, request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	ticket, err := t.memory.Enter(admission.Party{TenantID: tenantID}, 0)
	if err != nil {
		return nil, errors.Join(errNoMemory, response.Body.Close())
	}
	response.Body = &replyBody{ReadCloser: http.MaxBytesReader(nil, response.Body, maxReplyBytes), ticket: ticket}
	return response, nil
}

// replyBody holds memory for what has been read of a reply, until it is closed.
type replyBody struct {
	io.ReadCloser

	// The SDK may close a body while another goroutine reads it.
	mu     sync.Mutex
	ticket *admission.Ticket
	memory int64
}

func (b *replyBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	values := bytes.Count(into[:n], []byte(",")) + bytes.Count(into[:n], []byte("{")) + bytes.Count(into[:n], []byte("["))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.memory += int64(n*memoryPerByte + values*memoryPerValue)
	if b.ticket != nil && b.ticket.SetExtra(b.memory) != nil {
		return 0, errNoMemory
	}
	return n, err
}

func (b *replyBody) Close() error {
	b.mu.Lock()
	if b.ticket != nil {
		b.ticket.Leave()
		b.ticket = nil
	}
	b.mu.Unlock()
	return b.ReadCloser.Close()
}
