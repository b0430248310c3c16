package tracing

import (
	"context"
	"log/slog"
	"sync"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/farecap/farecap/models"
)

const maxErrorLength = 400

// Status is the state of tracing on one node, since it started.
type Status struct {
	Enabled  bool   `json:"enabled"`
	Problem  string `json:"problem,omitzero" doc:"Why tracing is off although the environment asks for it"`
	Endpoint string `json:"endpoint,omitzero"`
	Protocol string `json:"protocol,omitzero" enum:"http/protobuf,http/json,grpc"`

	Exported     int64     `json:"exported_spans"`
	Failed       int64     `json:"failed_spans" doc:"Spans whose export failed. They are not sent again"`
	Failing      bool      `json:"failing" doc:"True if the latest export failed"`
	LastExported time.Time `json:"last_exported_at,omitzero"`
	LastError    string    `json:"last_error,omitzero"`
	LastFailed   time.Time `json:"last_failed_at,omitzero"`
}

// Status returns the current state.
func (s *Service) Status() Status {
	s.exporter.mu.Lock()
	defer s.exporter.mu.Unlock()
	return s.exporter.status
}

// watchedExporter records the outcome of each export.
type watchedExporter struct {
	sdktrace.SpanExporter
	mu     sync.Mutex
	status Status
}

// ExportSpans logs the start of an outage and returns no error, as the SDK would print every one.
func (e *watchedExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	e.mu.Lock()
	defer e.mu.Unlock()
	status := &e.status
	if err == nil {
		status.Exported += int64(len(spans))
		status.LastExported = time.Now().UTC()
	} else {
		status.Failed += int64(len(spans))
		status.LastFailed = time.Now().UTC()
		status.LastError = models.Storable(err.Error(), maxErrorLength)
	}
	if err != nil && !status.Failing {
		slog.Warn("spans can't be exported, and are dropped", "error", status.LastError)
	}
	status.Failing = err != nil
	return nil
}
