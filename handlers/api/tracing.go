package api

import (
	"context"

	"github.com/farecap/farecap/internal/tracing"
)

// tracingStatus gives the status its name in the API's schema.
type tracingStatus tracing.Status

// AddTracing adds the call that reports on this node's tracing.
func (a *API) AddTracing(service *tracing.Service) {
	op := Op{Route: "GET /tracing", ID: "get-tracing", Tag: "Operating", Summary: "Read whether this node exports spans, and its last error", Admin: true}
	Handle(a, op, func(context.Context, Request[None, None]) (tracingStatus, error) {
		return tracingStatus(service.Status()), nil
	})
}
