// Package traceparent carries a caller's W3C trace context from a request to the work that it starts.
package traceparent

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
)

const header = "traceparent"

// Adopt returns the request with its headers' trace context in its own context. A malformed header is ignored.
func Adopt(r *http.Request) *http.Request {
	if r.Header.Get(header) == "" {
		return r
	}
	return r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header)))
}

// Of returns a context's parent span as text to store, or "" if it has none.
func Of(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[header]
}

// With returns a context whose spans are children of a parent that Of gave.
func With(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{header: parent})
}
