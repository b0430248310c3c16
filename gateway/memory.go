package gateway

import (
	"context"
	"net/http"

	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
	"github.com/farecap/farecap/models"
)

// maxOpenRequests is how many requests a node serves at once.
const maxOpenRequests = 20_000

// bodyMemory is what a request's or a reply's body adds to the resident set: the body and the edited copy that is
// sent on, and as much again until the collector runs.
func bodyMemory(size int64) int64 { return 4 * size }

// newLimiter makes the memory at least twice what the largest request takes, as a lone tenant may have half.
func newLimiter(config Config) *admission.Limiter {
	largestRequest := bodyMemory(config.MaxBody) + wire.LargestScanMemory
	return admission.New(admission.Size{Requests: maxOpenRequests, Bytes: max(config.Memory, 2*largestRequest)}, bodyMemory)
}

// InUse returns the requests that are open, and the memory that is set aside for them.
func (g *Gateway) InUse() admission.Size { return g.limiter.Used() }

// enter authenticates a request, and sets memory aside for a body of that size, which is negative if it is not known.
func (g *Gateway) enter(r *http.Request, size int64) (models.Actor, *admission.Ticket, error) {
	actor, err := g.authenticate(r)
	if err != nil {
		return actor, nil, err
	}
	ticket, err := g.limiter.Enter(admission.PartyOf(actor, r.Header.Get("Farecap-Tenant")), min(max(size, 0), g.config.MaxBody))
	return actor, ticket, err
}

// scanWithin scans a body once its tenant's share of memory has space for the worst case, and then keeps
// only what the scan took. A small body of many values takes far more than its bytes.
func scanWithin(ticket *admission.Ticket, protocol wire.Protocol, body []byte, counting bool) (*wire.Request, error) {
	if err := ticket.SetExtra(wire.MaxScanMemory(body)); err != nil {
		return nil, err
	}
	if counting {
		body = wire.RequestToCount(protocol, body)
	}
	request, err := wire.Scan(protocol, body)
	if err != nil {
		return nil, err
	}
	return request, ticket.SetExtra(request.ScanMemory())
}

// freeReplyBytes is how much of a reply may be in memory uncounted, so that small calls never take the limiter's lock for it.
const freeReplyBytes = 64 << 10

// replyMemory counts the part of a provider's reply that has been read and not yet passed on.
type replyMemory struct {
	ctx               context.Context
	ticket            *admission.Ticket
	buffered, allowed int64
}

// reserve waits until the call's ticket allows for that many bytes of its reply. Meanwhile the reply stays in the network.
func (m *replyMemory) reserve(bytes int64) error {
	if bytes <= max(m.allowed, freeReplyBytes) {
		return nil
	}
	m.allowed = min(max(bytes, m.allowed+m.allowed/4), maxReplyBytes)
	return m.ticket.Await(m.ctx, m.allowed)
}

func (m *replyMemory) add(bytes int) error {
	m.buffered = max(m.buffered+int64(bytes), 0)
	return m.reserve(m.buffered)
}
