package gateway

import (
	"github.com/farecap/farecap/gateway/wire"
	"github.com/farecap/farecap/internal/admission"
)

// BodyMemory is what a request's body adds to the resident set: the body and the edited copy that is
// sent on, and as much again until the collector runs.
func BodyMemory(size int64) int64 { return 4 * size }

// RequestMemory is the most that one request with a body of that size can take.
func RequestMemory(size int64) int64 { return BodyMemory(size) + wire.LargestScanMemory }

// scanWithin scans a body once its tenant's share of memory has space for the worst case, and then keeps
// only what the scan took. A small body of many values takes far more than its bytes.
func scanWithin(ticket *admission.Ticket, protocol wire.Protocol, body []byte) (*wire.Request, error) {
	if err := ticket.SetExtra(wire.MaxScanMemory(body)); err != nil {
		return nil, err
	}
	request, err := wire.Scan(protocol, body)
	if err != nil {
		return nil, err
	}
	return request, ticket.SetExtra(request.ScanMemory())
}
