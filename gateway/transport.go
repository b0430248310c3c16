package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http2"

	"github.com/farecap/farecap/catalog"
	"github.com/farecap/farecap/gateway/offline"
	"github.com/farecap/farecap/models"
)

const connectWithin = 10 * time.Second

// newTransport is used without an http.Client, so no redirect is followed.
//
// It sends a request again only if the provider can't have processed it: when HTTP/2 says so, with REFUSED_STREAM or
// with a GOAWAY that excludes the stream, or when no byte of it was written.
func newTransport(clock models.Clock) *http.Transport {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: connectWithin,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 1024,
		// HTTP/1 can't tell whether a request on a closing connection was read, so an idle one must end here first.
		IdleConnTimeout: 4 * time.Second,
	}
	useHTTP2(transport)
	transport.RegisterProtocol(string(catalog.Offline), offline.Transport{Clock: clock})
	return transport
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectWithin}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn}, nil
}

// bulkConn writes a body in large pieces, through shared memory. A TCP connection would allocate a small buffer for each body.
type bulkConn struct{ net.Conn }

type bulkBuffer [128 << 10]byte

var bulkBuffers = sync.Pool{New: func() any { return new(bulkBuffer) }}

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := bulkBuffers.Get().(*bulkBuffer)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}

// useHTTP2 keeps HTTP/2 connections open for much longer than the transport's others.
//
//nolint:staticcheck // Go 1.26's own HTTP/2 has no idle timeout of its own, and also resends after a PROTOCOL_ERROR.
func useHTTP2(transport *http.Transport) {
	h2, _ := http2.ConfigureTransports(transport) // It fails only for a transport that has HTTP/2 already.
	h2.IdleConnTimeout = 15 * time.Minute
	h2.ReadIdleTimeout = 30 * time.Second // Its pings find a dead connection, and keep routers from forgetting a live one.
}

func isRedirect(status int) bool {
	return status >= http.StatusMultipleChoices && status < http.StatusBadRequest
}
